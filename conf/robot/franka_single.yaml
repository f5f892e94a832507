# One upright Franka arm, a Panda or an FR3. robot=panda_single and robot=fr3_single have their whole
# range. Enable cam_side for a policy that takes two outside views.
defaults:
  - chain: franka
  - arm@groups.arm: franka
  - optional topics: franka_single
  - optional sim: franka_single
  - _self_
name: franka_single
units: radians
floor_z: null
confirmed: false
groups:
  arm:
    home: [0, -0.7854, 0, -2.3562, 0, 1.5708, 0.7854, 1]
cameras:
  cam_high: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  cam_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}
  cam_side: {enabled: false, max_age_s: null, max_frozen_s: null, fixed: true}

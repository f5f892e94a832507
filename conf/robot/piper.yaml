# Two AgileX Piper arms. Measure your own mounts before you rely on the world frame.
defaults:
  - chain: piper
  - arm@groups.left_arm: piper
  - arm@groups.right_arm: piper
  - optional topics: piper
  - optional sim: piper
  - _self_
name: piper
units: radians
floor_z: null
confirmed: false
groups:
  left_arm:
    mount:
      xyz: [-0.25, 0, 0]
      wxyz: [0.7071067812, 0, 0, 0.7071067812]
  right_arm:
    mount:
      xyz: [0.25, 0, 0]
      wxyz: [0.7071067812, 0, 0, 0.7071067812]
cameras:
  cam_high: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  cam_left_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}
  cam_right_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

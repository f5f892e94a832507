# Two Franka arms on tilted mounts, Pandas or FR3s. robot=panda and robot=fr3 have their whole range.
defaults:
  - chain: franka
  - arm@groups.left_arm: franka
  - arm@groups.right_arm: franka
  - optional topics: franka
  - optional sim: franka
  - _self_
name: franka
units: radians
floor_z: null
confirmed: false
groups:
  left_arm:
    home: [-1.88733017, -0.98627802, 1.34066187, -1.77472402, 0.08241637, 1.8024626, 0.79725709, 1]
    mount:
      xyz: [0.036395, 0.050681, 0.0508858]
      wxyz: [0.8658066723, -0.4368783191, 0.022287915, -0.2429390651]
  right_arm:
    home: [-1.88733017, -0.98627802, 1.34066187, -1.77472402, 0.08241637, 1.8024626, 0.79725709, 1]
    mount:
      xyz: [0.036395, -0.050681, 0.0508858]
      wxyz: [0.8658066723, 0.4368783191, 0.022287915, 0.2429390651]
cameras:
  cam_high: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  cam_left_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}
  cam_right_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

# Two I2RT YAM arms. Measure your own mounts before you rely on the world frame.
defaults:
  - chain: yam
  - arm@groups.left_arm: yam
  - arm@groups.right_arm: yam
  - optional sim: yam
  - _self_
name: yam
units: radians
floor_z: null
confirmed: false
doubts:
  - >-
    eva sends nothing between trials, and a YAM in gravity compensation can then drift. Check that
    your node holds its pose: EVA-Client's does only with YAM_IDLE_MODE=hold_position.
groups:
  left_arm:
    mount:
      xyz: [0, 0.25, 0]
      wxyz: [1, 0, 0, 0]
  right_arm:
    mount:
      xyz: [0, -0.25, 0]
      wxyz: [1, 0, 0, 0]
cameras:
  cam_high: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  cam_left_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}
  cam_right_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

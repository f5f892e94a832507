# One I2RT YAM arm.
defaults:
  - chain: yam
  - arm@groups.arm: yam
  - optional sim: yam_single
  - _self_
name: yam_single
units: radians
floor_z: null
confirmed: false
doubts:
  - >-
    eva sends nothing between trials, and a YAM in gravity compensation can then drift. Check that
    your node holds its pose: EVA-Client's does only with YAM_IDLE_MODE=hold_position.
cameras:
  cam_high: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  cam_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

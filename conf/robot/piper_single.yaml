# One AgileX Piper arm.
defaults:
  - chain: piper
  - arm@groups.arm: piper
  - optional topics: piper_single
  - optional sim: piper_single
  - _self_
name: piper_single
units: radians
floor_z: null
confirmed: false
cameras:
  cam_high: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  cam_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

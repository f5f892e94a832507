# Two ARX X5 arms. Measure your own mounts before you rely on the world frame.
defaults:
  - chain: arx_x5
  - arm@groups.left_arm: arx_x5
  - arm@groups.right_arm: arx_x5
  - optional sim: arx_x5
  - _self_
name: arx_x5
units: radians
floor_z: null
confirmed: false
doubts:
  - >-
    ARX's URDF of the X5 has no joint limits. Those in robot.groups.*.limits keep within two third
    parties' figures, which differ, so check them against your arms.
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

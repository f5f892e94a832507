work_area:
  arm: left_arm
  xyz: [-0.16, 0.24, 0]
  yaw_deg: 90

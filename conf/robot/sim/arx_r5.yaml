work_area:
  arm: left_arm
  xyz: [-0.14, 0.28, 0]
  yaw_deg: 90
  ready: [-0.37, 1.69, 1.27, -1.15, 0, 1.2]
stiffness: 400
lag_s: 0.1
cameras:
  cam_high: {position: [0.52, -0.36, 0.42], look_at: [-0.04, 0, 0.11], fov_deg: 42, size: [320, 240]}
  cam_left_wrist: {arm: left_arm, size: [128, 96]}
  cam_right_wrist: {arm: right_arm, size: [128, 96]}

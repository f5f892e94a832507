work_area:
  arm: left_arm
  xyz: [0.28, 0.14, 0]
  yaw_deg: 0
  ready: [-0.6, 1.83, 1.44, -1.17, 0, 0.98]
stiffness: 400
lag_s: 0.1
cameras:
  cam_high: {position: [0.6, 0.36, 0.48], look_at: [-0.05, -0.08, 0.13], fov_deg: 42, size: [320, 240]}
  cam_left_wrist: {arm: left_arm, size: [128, 96]}
  cam_right_wrist: {arm: right_arm, size: [128, 96]}

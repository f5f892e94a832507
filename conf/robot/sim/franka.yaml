work_area:
  arm: right_arm
  xyz: [0.6, -0.15, 0]
  yaw_deg: 0
  ready: [-1.88, -0.64, 1.42, -2.43, -0.42, 2.5, -0.34]
stiffness: 2000
lag_s: 0.1
cameras:
  cam_high: {position: [0.72, 0.5, 0.58], look_at: [-0.1, -0.06, 0.17], fov_deg: 42, size: [320, 240]}
  cam_left_wrist: {arm: left_arm, size: [128, 96]}
  cam_right_wrist: {arm: right_arm, size: [128, 96]}

work_area:
  arm: left_arm
  xyz: [0.45, 0.25, 0.75]
  yaw_deg: 0
  ready: [-0.27, 2.07, -1.18, 0.67, 0, 1.3]
stiffness: 400
lag_s: 0.1
cameras:
  cam_high: {position: [0.78, -0.45, 0.55], look_at: [-0.1, 0, 0.17], fov_deg: 42, size: [320, 240]}
  cam_left_wrist: {arm: left_arm, size: [128, 96]}
  cam_right_wrist: {arm: right_arm, size: [128, 96]}

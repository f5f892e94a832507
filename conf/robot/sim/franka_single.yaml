work_area:
  arm: arm
  xyz: [0.5, 0, 0]
  yaw_deg: 0
  ready: [0, 0.33, 0, -2.38, 0, 2.71, -0.79]
stiffness: 2000
lag_s: 0.1
cameras:
  cam_high: {position: [0.78, -0.45, 0.55], look_at: [-0.1, 0, 0.17], fov_deg: 42, size: [320, 240]}
  cam_wrist: {arm: arm, size: [128, 96]}
  cam_side: {position: [0.1, 0.9, 0.5], look_at: [-0.1, 0, 0.17], fov_deg: 42, size: [320, 240]}

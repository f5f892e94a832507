work_area:
  arm: arm
  xyz: [0.5, 0, 0]
  yaw_deg: 0
  ready: [-0.13, 0.34, -0.03, -2.37, 0.02, 2.71, -0.96]
stiffness: 2000
lag_s: 0.1
cameras:
  cam_high: {position: [0.72, 0.5, 0.58], look_at: [-0.1, -0.06, 0.17], fov_deg: 42, size: [320, 240]}
  cam_wrist: {arm: arm, size: [128, 96]}
  cam_side: {position: [0.3, -0.85, 0.55], look_at: [-0.1, 0, 0.17], fov_deg: 42, size: [320, 240]}

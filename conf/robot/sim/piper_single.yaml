work_area:
  arm: arm
  xyz: [0.24, -0.08, 0]
  yaw_deg: 0
  ready: [-0.32, 1.54, -0.89, 0, 1.01, 1.25]
stiffness: 400
lag_s: 0.1
cameras:
  cam_high: {position: [0.52, -0.36, 0.42], look_at: [-0.04, 0, 0.11], fov_deg: 42, size: [320, 240]}
  cam_wrist: {arm: arm, size: [128, 96]}

work_area:
  arm: arm
  xyz: [-0.5, 0, 0]
  yaw_deg: 180
  ready: [-3.57, -1.01, 1.41, 1.17, 1.57, 1.15]
stiffness: 2000
lag_s: 0.1
cameras:
  cam_high: {position: [0.72, 0.5, 0.58], look_at: [-0.1, -0.06, 0.17], fov_deg: 42, size: [320, 240]}
  cam_wrist: {arm: arm, size: [128, 96]}

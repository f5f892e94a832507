work_area:
  arm: left_arm
  xyz: [0.45, 0.25, 0.75]
  yaw_deg: 0
  ready: [-0.5, 2.16, -1.35, 0.75, 0.01, 1.07]
stiffness: 400
lag_s: 0.1
cameras:
  cam_high: {position: [0.72, 0.5, 0.58], look_at: [-0.1, -0.06, 0.17], fov_deg: 42, size: [320, 240]}
  cam_left_wrist: {arm: left_arm, size: [128, 96]}
  cam_right_wrist: {arm: right_arm, size: [128, 96]}

work_area:
  arm: left_arm
  xyz: [0.6, 0.25, 0.7]
  yaw_deg: 0
  ready: [-0.57, -1.13, 0.61, -1.63, 0.18, -0.36, -0.95]
stiffness: 2000
lag_s: 0.1
cameras:
  top_head: {position: [0.72, 0.5, 0.58], look_at: [-0.1, -0.06, 0.17], fov_deg: 42, size: [320, 240]}
  hand_left: {arm: left_arm, size: [128, 96]}
  hand_right: {arm: right_arm, size: [128, 96]}

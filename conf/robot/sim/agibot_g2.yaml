work_area:
  arm: left_arm
  xyz: [0.6, 0.25, 0.7]
  yaw_deg: 0
  ready: [-0.6, -0.94, 0.67, -1.65, 0.31, -0.49, -0.88]
stiffness: 2000
lag_s: 0.1
cameras:
  top_head: {position: [0.78, -0.45, 0.55], look_at: [-0.1, 0, 0.17], fov_deg: 42, size: [320, 240]}
  hand_left: {arm: left_arm, size: [128, 96]}
  hand_right: {arm: right_arm, size: [128, 96]}

work_area:  # only from a 6 cm stand can five joints point straight down at all of it
  arm: arm
  xyz: [0.15, 0.078, -0.06]
  yaw_deg: 35  # so that the folded hand is clear of the post
  ready: [-0.11, -0.15, 0.6, 1.13, 0.55]
stiffness: 400
lag_s: 0.1
cameras:
  front: {position: [0.6, 0.36, 0.48], look_at: [-0.05, -0.08, 0.13], fov_deg: 42, size: [320, 240]}
  wrist: {arm: arm, size: [128, 96]}

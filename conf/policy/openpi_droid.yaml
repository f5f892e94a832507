# openpi's DROID checkpoints that give joint velocities, such as pi05_droid. For robot=franka_single.
defaults: [openpi_droid_position, _self_]
actions:
  kind: joint_velocity
  relative_to: measured
  units: radians
  scale: 3  # a value of 1 aims 0.2 rad ahead of the joint, for one tick
  clip: 1
  gripper: {open: 0, closed: 1, threshold: 0.5}
  width: 8

# openpi's DROID checkpoints that give joint positions (jointpos, full_droid_finetune).
# The server does not say which kind it is. For robot=franka_single.
defaults: [openpi, _self_]
rate_hz: 15
execute_ticks: 8
start_pose: [0, -0.628319, 0, -2.513274, 0, 1.884956, 0]  # DROID's reset pose
cameras:
  observation/exterior_image_1_left: cam_high
  observation/wrist_image_left: cam_wrist
images_key: null
image_layout: hwc
state_keys:
  observation/joint_position: [0, 7]
  observation/gripper_position: [7, 8]
state: {kind: joint_position, units: radians, gripper: {open: 0, closed: 1}, width: 8}
actions:
  kind: joint_position
  units: radians
  gripper: {open: 0, closed: 1, threshold: 0.5}
  width: 8

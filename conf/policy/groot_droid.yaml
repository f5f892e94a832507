# GR00T's DROID checkpoints, N1.6 and N1.7. For robot=franka_single.
defaults: [groot, _self_]
rate_hz: 15
execute_ticks: 15
start_pose: [0, -0.628319, 0, -2.513274, 0, 1.884956, 0]  # DROID's reset pose
cameras: {exterior_image_1_left: cam_high, wrist_image_left: cam_wrist}
image_size: [180, 320]
state_keys: {eef_9d: [0, 9], gripper_position: [9, 10], joint_position: [10, 17]}
action_keys: {joint_position: [0, 7], gripper_position: [7, 8]}
state:
  kind: pose
  frame: root
  tool: panda_link8
  rotation: 6d_rows
  units: radians
  gripper: {open: 0, closed: 1}
  # N1.7 was trained on a frame whose x, y and z are the flange's -y, z and -x.
  order: [position, -arm.r12, arm.r13, -arm.r11, -arm.r22, arm.r23, -arm.r21, gripper, joints]
  width: 17
actions:
  kind: joint_position  # the server has already added the state to its relative actions
  units: radians
  gripper: {open: 0, closed: 1, threshold: 0.5}
  width: 8

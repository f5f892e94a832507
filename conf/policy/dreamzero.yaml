# DreamZero's DROID checkpoint. For robot=franka_single with robot.cameras.cam_side.enabled=true.
defaults: [_base, _self_]
_target_: eva.policies.dreamzero.DreamZero
address: ws://127.0.0.1:5000
api_key_env: DREAMZERO_API_KEY  # the environment variable that holds a gateway's key, if any
rate_hz: 15
execute_ticks: 24
start_pose: [0, -0.628319, 0, -2.513274, 0, 1.884956, 0]  # DROID's reset pose
timeouts:
  connect_s: 60  # a reset makes the server write a video
  warmup_s: 900
  reply_s: 15
cameras:
  exterior_image_0_left: cam_high
  exterior_image_1_left: cam_side
  wrist_image_left: cam_wrist
history: [-23, -16, -8, 0]  # ticks of motion; four frames across one chunk of 24 rows
state_keys: {joint_position: [0, 7], gripper_position: [7, 8]}
state: {kind: joint_position, units: radians, gripper: {open: 0, closed: 1}, width: 8}
actions:
  kind: joint_position
  units: radians
  gripper: {open: 0, closed: 1, threshold: 0.5}
  width: 8

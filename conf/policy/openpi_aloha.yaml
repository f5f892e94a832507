# openpi's ALOHA checkpoints: two arms of six joints, with ALOHA's own zero and signs.
defaults: [openpi, _self_]
rate_hz: 50
execute_ticks: 25
cameras: {cam_high: cam_high, cam_left_wrist: cam_left_wrist, cam_right_wrist: cam_right_wrist}
optional_cameras: [cam_left_wrist, cam_right_wrist]  # the server masks a missing one
state: {kind: joint_position, units: radians, gripper: {closed: 0, open: 1}, width: 14}
actions: {kind: joint_position, units: radians, gripper: {closed: 0, open: 1}, width: 14}

# A policy of your own: an openpi server, with the settings below changed.
# Start from groot, starvla, dreamzero, lerobot or a preset in the same way.
defaults: [openpi, _self_]

address: ws://127.0.0.1:8000
label: null  # the checkpoint's name; with one, its server may move while a campaign is paused
rate_hz: 30  # the rate that it was trained at

# By default it gets every camera under the robot's name for it. Otherwise, server's key: camera.
# cameras: {cam_high: cam_high, cam_wrist: cam_left_wrist}
image_size: [224, 224]

# By default its state and actions are absolute joints, in the robot's own order and units.
# Otherwise say what they are; nothing is guessed. docs/reference/action-spaces.md has every kind.
# actions: {kind: joint_position, units: degrees, gripper: {closed: 1, open: 0}}
# state: {kind: joint_position, units: degrees, gripper: {closed: 1, open: 0}}

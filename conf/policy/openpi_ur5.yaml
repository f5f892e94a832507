# A checkpoint that was trained by openpi's UR5 recipe. For robot=ur5e.
defaults: [openpi, _self_]
rate_hz: 20
execute_ticks: 10  # the recipe has no client; openpi's others also run half a second
cameras: {base_rgb: cam_high, wrist_rgb: cam_wrist}
images_key: null
image_layout: hwc
state_keys: {joints: [0, 6], gripper: [6, 7]}
state: {kind: joint_position, units: radians, gripper: {open: 0, closed: 1}, width: 7}
actions: {kind: joint_position, units: radians, gripper: {open: 0, closed: 1}, width: 7}

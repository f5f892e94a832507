# One SO-101 arm, in LeRobot's degrees. The gripper goes from 0 to 100.
enabled: true
joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll]
gripper: {closed: 0, open: 100}
home: [0, -95, 88, 65, 0, 2]  # folded, just above where it lies unpowered
limits:  # 10 past the URDF's, and a whole turn of the roll. An arm's calibration narrows them
  lower: [-120, -110, -107, -105, -180]
  upper: [120, 110, 107, 105, 180]
  speed: [260, 260, 260, 260, 260]
tool: gripper_frame_link
grasp: {approach: [0, 0, 1], closing: [1, 0, 0], point: [0, 0, 0], width: 0.07}
workspace: null

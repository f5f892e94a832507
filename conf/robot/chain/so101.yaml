# One SO-101 arm, from so101_new_calib.urdf: metres, radians and kilograms. It gives no ranges,
# since an arm's own calibration does.
joints:
  - {name: shoulder_pan, type: revolute, parent: base_link, child: shoulder_link,
     xyz: [0.0388353, 0, 0.0624], rpy: [3.14159, 0, -3.14159], axis: [0, 0, 1], mass: 0.1}
  - {name: shoulder_lift, type: revolute, parent: shoulder_link, child: upper_arm_link,
     xyz: [-0.0303992, -0.0182778, -0.0542], rpy: [-1.5708, -1.5708, 0],
     axis: [0, 0, 1], mass: 0.103}
  - {name: elbow_flex, type: revolute, parent: upper_arm_link, child: lower_arm_link,
     xyz: [-0.11257, -0.028, 0], rpy: [0, 0, 1.5708], axis: [0, 0, 1], mass: 0.104}
  - {name: wrist_flex, type: revolute, parent: lower_arm_link, child: wrist_link,
     xyz: [-0.1349, 0.0052, 0], rpy: [0, 0, -1.5708], axis: [0, 0, 1], mass: 0.079}
  - {name: wrist_roll, type: revolute, parent: wrist_link, child: gripper_link,
     xyz: [0, -0.0611, 0.0181], rpy: [1.5708, 0.0486795, 3.14159], axis: [0, 0, 1], mass: 0.087}
  - {name: gripper_frame_joint, type: fixed, parent: gripper_link, child: gripper_frame_link,
     xyz: [-0.0079, -0.000218121, -0.0981274], rpy: [0, 3.14159, 0]}
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base_link:
    - {start: [0.019, 0, 0.011], end: [0.003, 0, 0.027], radius: 0.058}
  shoulder_link:
    - {start: [-0.033, 0, -0.04], end: [-0.025, -0.001, 0.026], radius: 0.031}
    - {start: [0, 0, 0.042], end: [0, 0, -0.005], radius: 0.013}
  upper_arm_link:
    - {start: [-0.113, -0.032, 0.028], end: [-0.113, -0.031, 0.008], radius: 0.015}
    - {start: [-0.125, -0.007, 0.008], end: [-0.007, 0, 0.001], radius: 0.023}
    - {start: [-0.123, -0.007, 0.03], end: [-0.007, -0.005, 0.037], radius: 0.023}
  lower_arm_link:
    - {start: [-0.005, 0.003, 0.003], end: [-0.129, 0.003, 0.01], radius: 0.022}
    - {start: [-0.009, 0.001, 0.036], end: [-0.129, 0.004, 0.029], radius: 0.022}
  wrist_link:
    - {start: [0.002, -0.009, -0.002], end: [-0.001, -0.047, 0.015], radius: 0.022}
    - {start: [0, -0.01, 0.038], end: [0, -0.057, 0.038], radius: 0.023}
  gripper_link:
    - {start: [-0.013, -0.002, -0.025], end: [0.048, -0.003, -0.027], radius: 0.034}
    - {start: [-0.017, 0, -0.09], end: [0.039, 0, -0.089], radius: 0.015}
    - {start: [-0.021, 0, -0.064], end: [0.072, 0, -0.065], radius: 0.017}

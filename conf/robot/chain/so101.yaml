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

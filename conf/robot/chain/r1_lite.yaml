# The Galaxea R1-lite's torso and arms, from its URDF: metres, radians and kilograms.
held: {torso_joint1: -0.657, torso_joint2: 1.516, torso_joint3: 0.845}
joints:
  - {name: torso_joint1, type: revolute, parent: base_link, child: torso_link1,
     xyz: [0.091831, 0.00036033, 0.14865],
     axis: [0, 1, 0], range: [-1.5708, 0.436333], mass: 4.807}
  - {name: torso_joint2, type: revolute, parent: torso_link1, child: torso_link2,
     xyz: [0, -0.00185, 0.35], axis: [0, 1, 0], range: [-2.705262, 2.705262], mass: 2.779}
  - {name: torso_joint3, type: revolute, parent: torso_link2, child: torso_link3,
     xyz: [0.000096485, 0, 0.35], axis: [0, -1, 0], range: [-1.5708, 1.5708], mass: 5.433}
  - {name: left_arm_base_joint, type: fixed, parent: torso_link3, child: left_arm_base_link,
     xyz: [0, 0.335, 0.12306], mass: 0.786}
  - {name: left_arm_joint1, type: revolute, parent: left_arm_base_link, child: left_arm_link1,
     xyz: [0, 0, 0.08605], axis: [0, 0, 1], range: [-2.8798, 2.8798], mass: 0.839}
  - {name: left_arm_joint2, type: revolute, parent: left_arm_link1, child: left_arm_link2,
     xyz: [0, 0.03075, 0.04925], axis: [0, 1, 0], range: [0, 3.1416], mass: 1.09}
  - {name: left_arm_joint3, type: revolute, parent: left_arm_link2, child: left_arm_link3,
     xyz: [-0.3, 0.00025004, 0], axis: [0, 1, 0], range: [-3.3161, 0], mass: 0.739}
  - {name: left_arm_joint4, type: revolute, parent: left_arm_link3, child: left_arm_link4,
     xyz: [0.1747, 0.00049739, 0.075485], axis: [0, 1, 0], range: [-1.5708, 1.5708], mass: 0.419}
  - {name: left_arm_joint5, type: revolute, parent: left_arm_link4, child: left_arm_link5,
     xyz: [0.08, -0.031498, 0.0405], axis: [0, 0, 1], range: [-1.5708, 1.5708], mass: 0.054}
  - {name: left_arm_joint6, type: revolute, parent: left_arm_link5, child: left_arm_link6,
     xyz: [0.022503, 0, -0.0405], axis: [1, 0, 0], range: [-2.8798, 2.8798], mass: 0.031}
  - {name: left_gripper_joint, type: fixed, parent: left_arm_link6, child: left_gripper_link,
     xyz: [0.08165, 0, 0], mass: 0.604}
  - {name: right_arm_base_joint, type: fixed, parent: torso_link3, child: right_arm_base_link,
     xyz: [0, -0.335, 0.12306], mass: 0.786}
  - {name: right_arm_joint1, type: revolute, parent: right_arm_base_link, child: right_arm_link1,
     xyz: [0, 0, 0.08605], axis: [0, 0, 1], range: [-2.8798, 2.8798], mass: 0.839}
  - {name: right_arm_joint2, type: revolute, parent: right_arm_link1, child: right_arm_link2,
     xyz: [0, 0.03075, 0.04925], axis: [0, 1, 0], range: [0, 3.1416], mass: 1.09}
  - {name: right_arm_joint3, type: revolute, parent: right_arm_link2, child: right_arm_link3,
     xyz: [-0.3, 0.00025004, 0], axis: [0, 1, 0], range: [-3.3161, 0], mass: 0.739}
  - {name: right_arm_joint4, type: revolute, parent: right_arm_link3, child: right_arm_link4,
     xyz: [0.1747, 0.00049739, 0.075485], axis: [0, 1, 0], range: [-1.5708, 1.5708], mass: 0.419}
  - {name: right_arm_joint5, type: revolute, parent: right_arm_link4, child: right_arm_link5,
     xyz: [0.08, -0.031498, 0.0405], axis: [0, 0, 1], range: [-1.5708, 1.5708], mass: 0.054}
  - {name: right_arm_joint6, type: revolute, parent: right_arm_link5, child: right_arm_link6,
     xyz: [0.022503, 0, -0.0405], axis: [1, 0, 0], range: [-2.8798, 2.8798], mass: 0.031}
  - {name: right_gripper_joint, type: fixed, parent: right_arm_link6, child: right_gripper_link,
     xyz: [0.08165, 0, 0], mass: 0.604}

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
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base_link:
    - {start: [-0.093, 0.205, 0.139], end: [-0.086, -0.225, 0.138], radius: 0.182}
    - {start: [0.138, -0.214, 0.146], end: [0.135, 0.204, 0.144], radius: 0.128}
    - {start: [0.283, -0.13, 0.132], end: [0.274, 0.131, 0.137], radius: 0.138}
  torso_link1:
    - {start: [0, -0.06, 0], end: [0, 0.057, 0], radius: 0.067}
    - {start: [0, -0.002, 0.35], end: [0.004, -0.001, 0.086], radius: 0.09}
  torso_link2:
    - {start: [0, -0.051, 0.35], end: [0, -0.051, 0], radius: 0.071}
    - {start: [0, 0.044, 0], end: [0, 0.044, 0.35], radius: 0.074}
  torso_link3:  # estimated from its joints and its centre of mass
    - {start: [0, -0.335, 0.063], end: [0, 0.335, 0.063], radius: 0.06}
    - {start: [-0.04, -0.06, 0.04], end: [-0.04, 0.06, 0.04], radius: 0.12}
    - {start: [0, 0, 0.1], end: [0.02, 0, 0.62], radius: 0.06}
    - {start: [0.03, -0.08, 0.64], end: [0.03, 0.08, 0.64], radius: 0.045}
  left_arm_base_link:
    - {start: [0, 0, 0.02], end: [0, 0, 0.033], radius: 0.064}
  left_arm_link1:
    - {start: [0, 0, 0.049], end: [0, 0, 0.036], radius: 0.05}
  left_arm_link2:
    - {start: [-0.289, -0.031, -0.002], end: [0.019, -0.031, -0.001], radius: 0.052}
  left_arm_link3:
    - {start: [0.044, -0.031, 0.079], end: [-0.003, -0.031, -0.001], radius: 0.049}
    - {start: [0.175, -0.029, 0.075], end: [0.116, -0.031, 0.077], radius: 0.042}
  left_arm_link4:
    - {start: [0.032, -0.031, 0.014], end: [0.013, -0.009, 0.002], radius: 0.036}
    - {start: [0.076, -0.029, 0.046], end: [0.08, -0.031, 0.072], radius: 0.035}
  left_arm_link5:
    - {start: [-0.015, 0, -0.04], end: [-0.015, 0, -0.041], radius: 0.032}
    - {start: [0.013, 0, -0.04], end: [0.017, 0, -0.031], radius: 0.032}
  left_arm_link6:
    - {start: [0.039, 0, 0.053], end: [0.054, 0, 0.081], radius: 0.03}
    - {start: [0.072, -0.043, 0], end: [0.133, -0.048, 0], radius: 0.028}
    - {start: [0.039, 0.014, 0.001], end: [0.128, 0.016, -0.001], radius: 0.055}
  right_arm_base_link:
    - {start: [0, 0, 0.02], end: [0, 0, 0.033], radius: 0.064}
  right_arm_link1:
    - {start: [0, 0, 0.049], end: [0, 0, 0.036], radius: 0.05}
  right_arm_link2:
    - {start: [-0.289, -0.031, -0.002], end: [0.019, -0.031, -0.001], radius: 0.052}
  right_arm_link3:
    - {start: [0.044, -0.031, 0.079], end: [-0.003, -0.031, -0.001], radius: 0.049}
    - {start: [0.175, -0.029, 0.075], end: [0.116, -0.031, 0.077], radius: 0.042}
  right_arm_link4:
    - {start: [0.032, -0.031, 0.014], end: [0.013, -0.009, 0.002], radius: 0.036}
    - {start: [0.076, -0.029, 0.046], end: [0.08, -0.031, 0.072], radius: 0.035}
  right_arm_link5:
    - {start: [-0.015, 0, -0.04], end: [-0.015, 0, -0.041], radius: 0.032}
    - {start: [0.013, 0, -0.04], end: [0.017, 0, -0.031], radius: 0.032}
  right_arm_link6:
    - {start: [0.039, 0, 0.053], end: [0.054, 0, 0.081], radius: 0.03}
    - {start: [0.072, -0.043, 0], end: [0.133, -0.048, 0], radius: 0.028}
    - {start: [0.039, 0.014, 0.001], end: [0.128, 0.016, -0.001], radius: 0.055}

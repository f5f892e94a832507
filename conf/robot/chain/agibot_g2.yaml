# The AgiBot G2's body, arms and head, from its URDF: metres, radians and kilograms.
joints:
  - {name: idx01_body_joint1, type: revolute, parent: base_link, child: body_link1,
     xyz: [0.102, 0, 0.144], axis: [0, 1, 0], range: [-1.0822, 0.0001], mass: 20.787}
  - {name: idx02_body_joint2, type: revolute, parent: body_link1, child: body_link2,
     xyz: [0, 0, 0.36], axis: [0, 1, 0], range: [-0.0001, 2.653], mass: 12.41}
  - {name: idx03_body_joint3, type: revolute, parent: body_link2, child: body_link3,
     xyz: [0, 0, 0.38], axis: [0, 1, 0], range: [-1.907, 1.039], mass: 7.348}
  - {name: idx04_body_joint4, type: revolute, parent: body_link3, child: body_link4,
     axis: [1, 0, 0], range: [-0.4364, 0.4364], mass: 6.231}
  - {name: idx05_body_joint5, type: revolute, parent: body_link4, child: body_link5,
     xyz: [0, 0, 0.149], axis: [0, 0, 1], range: [-3.0456, 3.0456], mass: 7.901}
  - {name: idx20_arm_base_joint, type: fixed, parent: body_link5, child: arm_base_link,
     xyz: [0, 0, 0.3085], rpy: [-1.5707963268, 0, 0]}
  - {name: idx21_arm_l_joint1, type: revolute, parent: arm_base_link, child: arm_l_link1,
     xyz: [0, 0, 0.069], axis: [0, 0, 1], range: [-3.0718, 3.0718], mass: 2.17}
  - {name: idx22_arm_l_joint2, type: revolute, parent: arm_l_link1, child: arm_l_link2,
     xyz: [0, 0, 0.1745], rpy: [1.5708, 0, 0],
     axis: [0, 0, 1], range: [-2.0595, 2.0595], mass: 1.9}
  - {name: idx23_arm_l_joint3, type: revolute, parent: arm_l_link2, child: arm_l_link3,
     rpy: [-1.5708, 0, 0], axis: [0, 0, 1], range: [-3.0718, 3.0718], mass: 1.86}
  - {name: idx24_arm_l_joint4, type: revolute, parent: arm_l_link3, child: arm_l_link4,
     xyz: [0.0105, 0, 0.332], rpy: [1.5708, 0, 0],
     axis: [0, 0, 1], range: [-2.4959, 1.0123], mass: 1.027}
  - {name: idx25_arm_l_joint5, type: revolute, parent: arm_l_link4, child: arm_l_link5,
     xyz: [-0.0105, 0, 0], rpy: [-1.5708, 0, 0],
     axis: [0, 0, 1], range: [-3.0718, 3.0718], mass: 1.276}
  - {name: idx26_arm_l_joint6, type: revolute, parent: arm_l_link5, child: arm_l_link6,
     xyz: [0, 0, 0.278], rpy: [1.5708, 0, 0],
     axis: [0, 0, 1], range: [-1.0123, 1.0123], mass: 0.813}
  - {name: idx27_arm_l_joint7, type: revolute, parent: arm_l_link6, child: arm_l_link7,
     rpy: [1.5708, 0, 1.5708], axis: [0, 0, 1], range: [-1.5359, 1.5359], mass: 0.312}
  - {name: arm_l_end_joint, type: fixed, parent: arm_l_link7, child: arm_l_end_link,
     xyz: [0.09, 0, 0], rpy: [3.1415926536, -1.5707963268, 0]}
  - {name: idx52_gripper_l_center_joint, type: fixed, parent: arm_l_end_link, child: gripper_l_center_link,
     xyz: [0, 0, 0.14308]}
  - {name: idx61_arm_r_joint1, type: revolute, parent: arm_base_link, child: arm_r_link1,
     xyz: [0, 0, -0.069], rpy: [3.1415926536, 0, 0],
     axis: [0, 0, 1], range: [-3.0718, 3.0718], mass: 2.17}
  - {name: idx62_arm_r_joint2, type: revolute, parent: arm_r_link1, child: arm_r_link2,
     xyz: [0, 0, 0.1745], rpy: [1.5707963268, 0, 0],
     axis: [0, 0, 1], range: [-2.0595, 2.0595], mass: 1.9}
  - {name: idx63_arm_r_joint3, type: revolute, parent: arm_r_link2, child: arm_r_link3,
     rpy: [-1.5707963268, 0, 0], axis: [0, 0, 1], range: [-3.0718, 3.0718], mass: 1.86}
  - {name: idx64_arm_r_joint4, type: revolute, parent: arm_r_link3, child: arm_r_link4,
     xyz: [0.0105, 0, 0.332], rpy: [1.5707963268, 0, 0],
     axis: [0, 0, 1], range: [-2.4959, 1.0123], mass: 1.027}
  - {name: idx65_arm_r_joint5, type: revolute, parent: arm_r_link4, child: arm_r_link5,
     xyz: [-0.0105, 0, 0], rpy: [-1.5707963268, 0, 0],
     axis: [0, 0, 1], range: [-3.0718, 3.0718], mass: 1.276}
  - {name: idx66_arm_r_joint6, type: revolute, parent: arm_r_link5, child: arm_r_link6,
     xyz: [0, 0, 0.278], rpy: [1.5707963268, 0, 0],
     axis: [0, 0, 1], range: [-1.0123, 1.0123], mass: 0.813}
  - {name: idx67_arm_r_joint7, type: revolute, parent: arm_r_link6, child: arm_r_link7,
     rpy: [1.5707963268, 0, 1.5707963268], axis: [0, 0, 1], range: [-1.5359, 1.5359], mass: 0.312}
  - {name: arm_r_end_joint, type: fixed, parent: arm_r_link7, child: arm_r_end_link,
     xyz: [0.09, 0, 0], rpy: [3.1415926536, -1.5707963268, 0]}
  - {name: idx92_gripper_r_center_joint, type: fixed, parent: arm_r_end_link, child: gripper_r_center_link,
     xyz: [0, 0, 0.14308]}
  - {name: idx11_head_joint1, type: revolute, parent: body_link5, child: head_link1,
     xyz: [-0.013, 0, 0.496], axis: [0, 0, 1], range: [-0.781, 0.781], mass: 0.246}
  - {name: idx12_head_joint2, type: revolute, parent: head_link1, child: head_link2,
     xyz: [0.03335, 0, 0.07], axis: [1, 0, 0], range: [-0.151, 0.151], mass: 0.094}
  - {name: idx13_head_joint3, type: revolute, parent: head_link2, child: head_link3,
     xyz: [-0.03035, 0, 0], axis: [0, 1, 0], range: [-0.0181, 0.5231], mass: 17.82}

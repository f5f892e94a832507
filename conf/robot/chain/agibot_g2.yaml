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
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base_link:
    - {start: [-0.282, -0.153, 0.162], end: [0.296, -0.157, 0.16], radius: 0.235}
    - {start: [-0.276, 0.169, 0.158], end: [0.305, 0.168, 0.158], radius: 0.233}
  body_link1:
    - {start: [0, 0, 0.36], end: [0, 0, 0], radius: 0.118}
  body_link2:
    - {start: [0.005, -0.054, 0.007], end: [0.008, -0.055, 0.375], radius: 0.094}
    - {start: [0.009, 0.053, 0.379], end: [0.006, 0.053, 0.007], radius: 0.095}
  body_link3:
    - {start: [-0.002, -0.023, 0], end: [-0.001, 0.022, 0], radius: 0.11}
  body_link4:
    - {start: [-0.146, -0.001, -0.005], end: [-0.149, 0.003, 0.011], radius: 0.084}
    - {start: [0.098, 0, 0.009], end: [0.093, -0.001, 0.044], radius: 0.1}
    - {start: [0.002, 0, 0.071], end: [-0.033, -0.003, 0.026], radius: 0.131}
  body_link5:
    - {start: [-0.001, -0.001, 0.072], end: [-0.025, -0.005, 0.075], radius: 0.138}
    - {start: [-0.038, 0, 0.249], end: [-0.052, 0, 0.281], radius: 0.208}
  arm_l_link1:
    - {start: [0.002, -0.006, 0.172], end: [0, 0, 0.165], radius: 0.085}
  arm_l_link2:
    - {start: [0, 0.112, -0.001], end: [0.002, -0.007, 0], radius: 0.091}
  arm_l_link3:
    - {start: [0, 0, 0.225], end: [0.012, 0.002, 0.339], radius: 0.081}
  arm_l_link4:
    - {start: [0.001, -0.01, 0], end: [-0.011, 0.076, 0.003], radius: 0.084}
  arm_l_link5:
    - {start: [0.001, 0.001, 0.25], end: [-0.002, 0.001, 0.171], radius: 0.071}
  arm_l_link6:
    - {start: [0.027, 0, 0.001], end: [-0.027, 0, 0], radius: 0.048}
  arm_l_link7:
    - {start: [0.002, 0, 0.001], end: [0.066, 0.016, -0.002], radius: 0.069}
    - {start: [0.159, 0.031, -0.007], end: [0.205, 0.01, -0.006], radius: 0.082}
    - {start: [0.14, 0.094, 0.001], end: [0.142, 0.095, -0.029], radius: 0.039}
  arm_r_link1:
    - {start: [-0.001, 0.01, 0.167], end: [0.001, 0.001, 0.166], radius: 0.088}
  arm_r_link2:
    - {start: [0, 0.112, -0.001], end: [0.002, -0.007, 0], radius: 0.091}
  arm_r_link3:
    - {start: [0, 0, 0.226], end: [0.011, -0.003, 0.334], radius: 0.079}
  arm_r_link4:
    - {start: [0.001, -0.01, 0], end: [-0.011, 0.076, 0.003], radius: 0.084}
  arm_r_link5:
    - {start: [0.001, 0.001, 0.25], end: [-0.002, 0.001, 0.171], radius: 0.073}
  arm_r_link6:
    - {start: [0.027, 0, 0.001], end: [-0.027, 0, 0], radius: 0.047}
  arm_r_link7:
    - {start: [0.002, 0, 0.001], end: [0.071, -0.017, 0.002], radius: 0.069}
    - {start: [0.165, 0, -0.004], end: [0.154, -0.064, 0.015], radius: 0.071}
    - {start: [0.21, -0.002, -0.037], end: [0.209, 0.002, 0.024], radius: 0.053}
  head_link3:
    - {start: [0.006, 0, -0.124], end: [0.025, 0, 0.078], radius: 0.11}

# A Universal Robots UR5e with a DH AG95 gripper, from its URDF: metres, radians and kilograms.
joints:
  - {name: base_link-base_link_inertia, type: fixed, parent: base_link, child: base_link_inertia,
     rpy: [0, 0, 3.1415926536], mass: 4}
  - {name: shoulder_pan_joint, type: revolute, parent: base_link_inertia, child: shoulder_link,
     xyz: [0, 0, 0.1625], axis: [0, 0, 1], range: [-6.2831853072, 6.2831853072], mass: 3.761}
  - {name: shoulder_lift_joint, type: revolute, parent: shoulder_link, child: upper_arm_link,
     rpy: [1.570796327, 0, 0], axis: [0, 0, 1], range: [-6.2831853072, 6.2831853072], mass: 8.058}
  - {name: elbow_joint, type: revolute, parent: upper_arm_link, child: forearm_link,
     xyz: [-0.425, 0, 0], axis: [0, 0, 1], range: [-3.1415926536, 3.1415926536], mass: 2.846}
  - {name: wrist_1_joint, type: revolute, parent: forearm_link, child: wrist_1_link,
     xyz: [-0.3922, 0, 0.1333], axis: [0, 0, 1], range: [-6.2831853072, 6.2831853072], mass: 1.37}
  - {name: wrist_2_joint, type: revolute, parent: wrist_1_link, child: wrist_2_link,
     xyz: [0, -0.0997, 0], rpy: [1.570796327, 0, 0],
     axis: [0, 0, 1], range: [-6.2831853072, 6.2831853072], mass: 1.3}
  - {name: wrist_3_joint, type: revolute, parent: wrist_2_link, child: wrist_3_link,
     xyz: [0, 0.0996, 0], rpy: [1.5707963266, 3.1415926536, 3.1415926536],
     axis: [0, 0, 1], range: [-6.2831853072, 6.2831853072], mass: 0.365}
  - {name: wrist_3-flange, type: fixed, parent: wrist_3_link, child: flange,
     rpy: [0, -1.5707963268, -1.5707963268]}
  - {name: flange-tool0, type: fixed, parent: flange, child: tool0,
     rpy: [1.5707963268, 0, 1.5707963268]}
  - {name: gripper_base_joint, type: fixed, parent: tool0, child: ag95_base_link,
     mass: 0.053}
  - {name: grasp_joint, type: fixed, parent: ag95_base_link, child: grasp_link,
     xyz: [0, 0, 0.19], rpy: [1.5707963268, -1.5707963268, 0]}
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base_link:
    - {start: [0, 0, 0.038], end: [0, 0, 0.038], radius: 0.085}
  shoulder_link:
    - {start: [0, -0.003, -0.007], end: [0, -0.015, 0], radius: 0.084}
  upper_arm_link:
    - {start: [-0.01, 0, 0.13], end: [-0.332, 0, 0.131], radius: 0.089}
    - {start: [-0.427, 0, 0.16], end: [-0.376, -0.001, 0.161], radius: 0.068}
    - {start: [-0.42, -0.001, 0.09], end: [-0.372, -0.001, 0.097], radius: 0.07}
  forearm_link:
    - {start: [-0.38, -0.001, -0.015], end: [-0.381, 0.003, 0.037], radius: 0.055}
    - {start: [-0.331, -0.001, 0.009], end: [-0.072, 0.001, 0.023], radius: 0.066}
    - {start: [-0.005, 0.001, 0.043], end: [-0.057, -0.001, 0.022], radius: 0.066}
  wrist_1_link:
    - {start: [0.001, -0.014, -0.005], end: [0, 0, -0.031], radius: 0.058}
    - {start: [0, 0.034, 0.007], end: [0, 0.04, -0.004], radius: 0.039}
  wrist_2_link:
    - {start: [0, 0.01, -0.001], end: [0, -0.008, -0.004], radius: 0.058}
  wrist_3_link:
    - {start: [-0.017, -0.002, -0.028], end: [-0.042, 0, 0.185], radius: 0.046}
    - {start: [0.018, -0.001, -0.028], end: [0.042, 0, 0.185], radius: 0.046}

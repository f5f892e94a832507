# One Franka arm and hand, from a Panda's URDF: metres, radians and kilograms. An FR3 has the same
# geometry and other ranges, so they are left out.
joints:
  - {name: panda_fixed, type: fixed, parent: base_link, child: panda_link0}
  - {name: panda_joint1, type: revolute, parent: panda_link0, child: panda_link1,
     xyz: [0, 0, 0.333], axis: [0, 0, 1], mass: 2.797}
  - {name: panda_joint2, type: revolute, parent: panda_link1, child: panda_link2,
     rpy: [-1.5707963268, 0, 0], axis: [0, 0, 1], mass: 2.542}
  - {name: panda_joint3, type: revolute, parent: panda_link2, child: panda_link3,
     xyz: [0, -0.316, 0], rpy: [1.5707963268, 0, 0],
     axis: [0, 0, 1], mass: 2.251}
  - {name: panda_joint4, type: revolute, parent: panda_link3, child: panda_link4,
     xyz: [0.0825, 0, 0], rpy: [1.5707963268, 0, 0],
     axis: [0, 0, 1], mass: 2.204}
  - {name: panda_joint5, type: revolute, parent: panda_link4, child: panda_link5,
     xyz: [-0.0825, 0.384, 0], rpy: [-1.5707963268, 0, 0],
     axis: [0, 0, 1], mass: 2.285}
  - {name: panda_joint6, type: revolute, parent: panda_link5, child: panda_link6,
     rpy: [1.5707963268, 0, 0], axis: [0, 0, 1], mass: 1.353}
  - {name: panda_joint7, type: revolute, parent: panda_link6, child: panda_link7,
     xyz: [0.088, 0, 0], rpy: [1.5707963268, 0, 0],
     axis: [0, 0, 1], mass: 0.36}
  - {name: panda_joint8, type: fixed, parent: panda_link7, child: panda_link8,
     xyz: [0, 0, 0.107]}
  - {name: panda_hand_joint, type: fixed, parent: panda_link8, child: panda_hand,
     rpy: [0, 0, -0.7853981634]}
  - {name: ee_fixed_joint, type: fixed, parent: panda_hand, child: ee_link,
     xyz: [0, 0, 0.1]}
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base_link:
    - {start: [-0.118, -0.051, 0.023], end: [-0.118, 0.049, 0.025], radius: 0.044}
    - {start: [-0.006, 0.003, 0.062], end: [-0.026, 0.013, 0.049], radius: 0.1}
    - {start: [0.005, -0.073, 0.035], end: [-0.074, -0.053, 0.037], radius: 0.045}
  panda_link1:
    - {start: [0, 0, -0.14], end: [0, -0.054, 0.002], radius: 0.077}
  panda_link2:
    - {start: [0, -0.142, 0], end: [0, 0.003, 0.054], radius: 0.077}
  panda_link3:
    - {start: [0.083, 0.043, 0], end: [0, 0, -0.08], radius: 0.07}
  panda_link4:
    - {start: [0, 0, 0.042], end: [-0.082, 0.083, 0], radius: 0.07}
  panda_link5:
    - {start: [0, 0.064, 0.003], end: [0, 0.01, -0.244], radius: 0.068}
  panda_link6:
    - {start: [0.006, 0.011, 0.01], end: [0.012, -0.013, 0.009], radius: 0.062}
    - {start: [0.076, 0.032, 0.003], end: [0.085, -0.019, 0.002], radius: 0.059}
  panda_link7:
    - {start: [-0.051, -0.05, 0.087], end: [0.05, 0.049, 0.089], radius: 0.057}
    - {start: [-0.057, -0.057, 0.15], end: [0.057, 0.056, 0.15], radius: 0.03}
    - {start: [0.041, 0.042, 0.197], end: [-0.041, -0.042, 0.197], radius: 0.024}

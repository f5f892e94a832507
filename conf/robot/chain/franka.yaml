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

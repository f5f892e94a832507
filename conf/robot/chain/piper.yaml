# One AgileX Piper arm, from its URDF: metres, radians and kilograms.
joints:
  - {name: base_to_dummy, type: fixed, parent: dummy_link, child: base_link,
     mass: 1.02}
  - {name: joint1, type: revolute, parent: base_link, child: link1,
     xyz: [0, 0, 0.123], axis: [0, 0, 1], range: [-2.618, 2.618], mass: 0.71}
  - {name: joint2, type: revolute, parent: link1, child: link2,
     rpy: [1.5708, -0.1359, -3.1416], axis: [0, 0, 1], range: [0, 3.14], mass: 1.17}
  - {name: joint3, type: revolute, parent: link2, child: link3,
     xyz: [0.28503, 0, 0], rpy: [0, 0, -1.7939], axis: [0, 0, 1], range: [-2.967, 0], mass: 0.5}
  - {name: joint4, type: revolute, parent: link3, child: link4,
     xyz: [-0.021984, -0.25075, 0], rpy: [1.5708, 0, 0],
     axis: [0, 0, 1], range: [-1.745, 1.745], mass: 0.38}
  - {name: joint5, type: revolute, parent: link4, child: link5,
     rpy: [-1.5708, 0, 0], axis: [0, 0, 1], range: [-1.22, 1.22], mass: 0.383}
  - {name: joint6, type: revolute, parent: link5, child: link6,
     xyz: [0.000088259, -0.091, 0], rpy: [1.5708, 0, 0],
     axis: [0, 0, 1], range: [-2.0944, 2.0944], mass: 0.007}
  - {name: joint6_to_gripper_base, type: fixed, parent: link6, child: gripper_base,
     mass: 0.45}

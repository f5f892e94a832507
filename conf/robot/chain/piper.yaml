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
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base_link:
    - {start: [0.019, 0.02, 0.002], end: [0.027, -0.019, 0.015], radius: 0.028}
    - {start: [-0.043, 0, 0.012], end: [-0.004, -0.002, 0.026], radius: 0.043}
    - {start: [0, 0, 0.065], end: [-0.026, 0.002, 0.059], radius: 0.043}
  link1:
    - {start: [0.001, -0.007, -0.006], end: [0.001, 0.007, -0.006], radius: 0.047}
  link2:
    - {start: [0, 0, 0], end: [0.093, -0.024, -0.003], radius: 0.055}
    - {start: [0.284, -0.003, 0], end: [0.194, -0.024, 0.001], radius: 0.057}
  link3:
    - {start: [-0.023, -0.202, 0], end: [-0.028, -0.117, 0], radius: 0.033}
    - {start: [-0.017, -0.049, 0], end: [0, 0, 0], radius: 0.048}
  link4:
    - {start: [0, 0.002, -0.01], end: [0, 0.003, -0.002], radius: 0.041}
  link5:
    - {start: [0, -0.07, 0], end: [0, -0.006, -0.012], radius: 0.036}
  link6:
    - {start: [0.001, -0.038, 0.116], end: [-0.001, 0.038, 0.116], radius: 0.023}
    - {start: [0, 0, 0.01], end: [0, 0, 0.01], radius: 0.031}
    - {start: [0.002, 0.03, 0.06], end: [-0.002, -0.03, 0.06], radius: 0.047}

# One I2RT YAM arm with its linear gripper, from the maker's URDF: metres, radians and kilograms.
joints:
  - {name: joint1, type: revolute, parent: base, child: link1,
     xyz: [0, 0, 0.068], rpy: [0, 1.5708, 3.1415963], axis: [-1, 0, 0],
     range: [-2.61799, 3.14159], mass: 0.101}
  - {name: joint2, type: revolute, parent: link1, child: link2,
     xyz: [-0.0455, -0.0339, -0.02], rpy: [0, 0, -3.14159], axis: [0, 1, 0],
     range: [0, 3.66519], mass: 1.469}
  - {name: joint3, type: revolute, parent: link2, child: link3,
     xyz: [0, -0.0688, 0.264], rpy: [0, 0, -3.14159], axis: [0, 1, 0],
     range: [0, 3.14159], mass: 0.983}
  - {name: joint4, type: revolute, parent: link3, child: link4,
     xyz: [-0.06, -0.0688, -0.245], axis: [0, 1, 0], range: [-1.69297, 1.5708], mass: 0.462}
  - {name: joint5, type: revolute, parent: link4, child: link5,
     xyz: [-0.0405, 0.0339, -0.074], axis: [1, 0, 0], range: [-1.5708, 1.5708], mass: 0.403}
  - {name: joint6, type: revolute, parent: link5, child: gripper,
     xyz: [0.0405, 0, -0.0356], axis: [0, 0, -1], range: [-2.0944, 2.0944], mass: 0.553}
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base:
    - {start: [0, -0.09, 0.005], end: [0, 0.09, 0.005], radius: 0.036}
    - {start: [0, 0.001, 0.016], end: [0, 0.001, 0.053], radius: 0.036}
  link1:
    - {start: [-0.031, -0.029, -0.009], end: [-0.031, 0.029, -0.009], radius: 0.04}
  link2:
    - {start: [0, -0.033, 0], end: [0, -0.033, 0.075], radius: 0.047}
    - {start: [0, -0.032, 0.121], end: [0, -0.032, 0.188], radius: 0.034}
    - {start: [0, -0.033, 0.221], end: [0, -0.033, 0.264], radius: 0.047}
  link3:
    - {start: [-0.06, -0.035, -0.245], end: [-0.06, -0.034, -0.085], radius: 0.044}
    - {start: [-0.005, -0.066, -0.008], end: [-0.063, -0.056, -0.03], radius: 0.044}
    - {start: [-0.001, -0.002, -0.006], end: [-0.063, -0.009, -0.028], radius: 0.04}
  link4:
    - {start: [-0.061, 0.034, -0.054], end: [-0.069, 0.034, -0.069], radius: 0.045}
    - {start: [-0.002, 0.011, -0.011], end: [-0.002, 0.048, -0.013], radius: 0.041}
  link5:
    - {start: [0.04, 0, -0.002], end: [0.025, 0.001, 0.011], radius: 0.04}
  gripper:
    - {start: [0, 0, -0.012], end: [0, 0, -0.012], radius: 0.037}
    - {start: [0, -0.053, -0.135], end: [0, 0.051, -0.135], radius: 0.02}
    - {start: [0, -0.031, -0.079], end: [0, 0.032, -0.079], radius: 0.053}

# One ARX X5 arm, from the maker's URDF of the X5A: metres, radians and kilograms.
# The URDF's ranges are placeholders, so they are left out.
joints:
  - {name: joint1, type: revolute, parent: base_link, child: link1,
     xyz: [0, 0, 0.0605], axis: [0, 0, 1], mass: 0.067}
  - {name: joint2, type: revolute, parent: link1, child: link2,
     xyz: [0.02, 0, 0.04], axis: [0, 1, 0], mass: 1.08}
  - {name: joint3, type: revolute, parent: link2, child: link3,
     xyz: [-0.264, 0, 0], rpy: [3.1416, 0, 0], axis: [0, 1, 0], mass: 0.545}
  - {name: joint4, type: revolute, parent: link3, child: link4,
     xyz: [0.245, 0, -0.056], axis: [0, 1, 0], mass: 0.117}
  - {name: joint5, type: revolute, parent: link4, child: link5,
     xyz: [0.06775, 0.0005, -0.0865], axis: [0, 0, 1], mass: 0.635}
  - {name: joint6, type: revolute, parent: link5, child: link6,
     xyz: [0.02895, 0, 0.0865], rpy: [-3.1416, 0, 0], axis: [1, 0, 0], mass: 0.441}
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base_link:
    - {start: [0, 0, 0.005], end: [-0.001, 0.001, 0.039], radius: 0.037}
  link1:
    - {start: [0.018, -0.031, 0.034], end: [-0.004, -0.022, 0.005], radius: 0.027}
    - {start: [0.015, 0.031, 0.029], end: [-0.002, 0.017, 0.006], radius: 0.031}
  link2:  # an estimate, 3 mm wider than the same link of the R5
    - {start: [0, 0, 0], end: [-0.264, 0, 0], radius: 0.046}
  link3:
    - {start: [0.074, -0.003, -0.055], end: [-0.001, 0.001, -0.002], radius: 0.044}
    - {start: [0.243, 0.001, -0.056], end: [0.136, 0.001, -0.057], radius: 0.039}
  link4:
    - {start: [0.069, 0, -0.066], end: [0.045, 0.002, -0.055], radius: 0.038}
    - {start: [0.013, 0, -0.003], end: [0.013, 0, -0.003], radius: 0.044}
  link5:
    - {start: [-0.002, 0, 0.023], end: [0.005, 0, 0.089], radius: 0.037}
  link6:
    - {start: [0.023, 0, 0], end: [0.023, 0, 0], radius: 0.037}
    - {start: [0.082, -0.046, 0], end: [0.082, 0.046, 0], radius: 0.046}
    - {start: [0.138, -0.054, -0.003], end: [0.138, 0.05, -0.003], radius: 0.025}

# One ARX R5 arm, from its URDF: metres, radians and kilograms.
# The URDF's ranges are placeholders, so they are left out.
joints:
  - {name: joint1, type: revolute, parent: base_link, child: link1,
     xyz: [0, 0, 0.0565], axis: [0, 0, 1], mass: 0.097}
  - {name: joint2, type: revolute, parent: link1, child: link2,
     xyz: [0.02, 0, 0.047], axis: [0, 1, 0], mass: 1.199}
  - {name: joint3, type: revolute, parent: link2, child: link3,
     xyz: [-0.264, 0, 0], rpy: [-3.1416, 0, 0], axis: [0, 1, 0], mass: 0.841}
  - {name: joint4, type: revolute, parent: link3, child: link4,
     xyz: [0.245, -0.00005, -0.06], axis: [0, 1, 0], mass: 0.124}
  - {name: joint5, type: revolute, parent: link4, child: link5,
     xyz: [0.073914, 0.00005, -0.083391], axis: [0, 0, 1], mass: 0.636}
  - {name: joint6, type: revolute, parent: link5, child: link6,
     xyz: [0.025286, 0, 0.083391], rpy: [3.1416, 0, 0], axis: [1, 0, 0], mass: 0.441}
capsules:  # fitted around the maker's meshes, with the fingers anywhere in their travel
  base_link:
    - {start: [0, 0, 0.01], end: [-0.001, 0.001, 0.036], radius: 0.039}
  link1:
    - {start: [-0.002, -0.018, 0.011], end: [0.019, -0.025, 0.041], radius: 0.028}
    - {start: [-0.001, 0.022, 0.011], end: [0.016, 0.032, 0.04], radius: 0.028}
  link2:
    - {start: [0, 0.002, 0], end: [-0.263, 0, -0.001], radius: 0.043}
  link3:
    - {start: [0, -0.001, 0], end: [0.014, -0.001, -0.062], radius: 0.051}
    - {start: [0.245, -0.001, -0.06], end: [0.079, 0, -0.061], radius: 0.043}
  link4:
    - {start: [0.07, 0, -0.066], end: [0.056, 0.002, -0.055], radius: 0.038}
    - {start: [0.014, 0.02, -0.007], end: [0.015, -0.017, -0.006], radius: 0.038}
  link5:
    - {start: [-0.004, 0, 0.022], end: [0.002, 0, 0.09], radius: 0.037}
  link6:
    - {start: [0.021, 0, -0.001], end: [0.021, 0, -0.001], radius: 0.035}
    - {start: [0.082, -0.04, 0.001], end: [0.082, 0.04, -0.002], radius: 0.051}
    - {start: [0.14, 0.047, -0.001], end: [0.141, -0.044, -0.002], radius: 0.019}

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

# One I2RT YAM arm with its linear gripper. The Pro, Ultra and Big YAM differ.
enabled: true
joints: [joint1, joint2, joint3, joint4, joint5, joint6]
gripper: {closed: 0, open: 1}
home: [0, 0, 0, 0, 0, 0, 1]
limits:  # the ranges are I2RT's. It gives no speeds for the arm
  lower: [-2.61799, 0, 0, -1.69297, -1.5708, -2.0944]
  upper: [3.14159, 3.66519, 3.14159, 1.5708, 1.5708, 2.0944]
  speed: [3, 3, 3, 3, 3, 3]
tool: gripper
grasp: {approach: [0, 0, -1], closing: [0, 1, 0], point: [0, 0, -0.1347], width: 0.094}
workspace: null

# One ARX R5 arm.
enabled: true
joints: [joint1, joint2, joint3, joint4, joint5, joint6]
gripper: {closed: 0, open: 1}
home: [0, 0, 0, 0, 0, 0, 1]
limits:  # arx5-sdk's, for the X5 and L5. Its 3.5 for joint2 was 3.14, and the narrower is kept
  lower: [-3.14, -0.05, -0.1, -1.6, -1.57, -2]
  upper: [2.618, 3.14, 3.2, 1.55, 1.57, 2]
  speed: [5, 5, 5.5, 5.5, 5, 5]
tool: link6
grasp: {approach: [1, 0, 0], closing: [0, 1, 0], point: [0.14, 0, 0], width: 0.088}
workspace: null

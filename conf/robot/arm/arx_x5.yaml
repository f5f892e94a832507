# One ARX X5 arm.
enabled: true
joints: [joint1, joint2, joint3, joint4, joint5, joint6]
gripper: {closed: 0, open: 1}
home: [0, 0, 0, 0, 0, 0, 1]
limits:  # within both arx5-sdk's and those that EVA-Client's node gives as ARX's
  lower: [-2.6179, 0, 0, -1.57, -1.57, -2]
  upper: [2.6179, 3.14, 3.14, 1.55, 1.57, 2]
  speed: [5, 5, 5.5, 5.5, 5, 5]
tool: link6
grasp: {approach: [1, 0, 0], closing: [0, 1, 0], point: [0.14, 0, 0], width: 0.088}
workspace: null

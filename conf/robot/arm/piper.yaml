# One AgileX Piper arm. The gripper is in metres of opening.
enabled: true
joints: [joint1, joint2, joint3, joint4, joint5, joint6]
gripper: {closed: 0, open: 0.07}
home: [0, 0, 0, 0, 0, 0, 0]
limits:  # piper_sdk's
  lower: [-2.6179, 0, -2.967, -1.745, -1.22, -2.09439]
  upper: [2.6179, 3.14, 0, 1.745, 1.22, 2.09439]
  speed: [3, 3, 3, 3, 3, 3]
tool: gripper_base
grasp: {approach: [0, 0, 1], closing: [0, 1, 0], point: [0, 0, 0.12], width: 0.07}
workspace: null

# One Franka arm of either model. The gripper is a share of its 0.08 m.
enabled: true
joints: [panda_joint1, panda_joint2, panda_joint3, panda_joint4,
         panda_joint5, panda_joint6, panda_joint7]
gripper: {closed: 0, open: 1}
limits:  # what both a Panda and an FR3 allow
  lower: [-2.7437, -1.7628, -2.8973, -3.0421, -2.8065, 0.5445, -2.8973]
  upper: [2.7437, 1.7628, 2.8973, -0.1518, 2.8065, 3.7525, 2.8973]
  speed: [2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61]
tool: ee_link
grasp: {approach: [0, 0, 1], closing: [0, 1, 0], point: [0, 0, 0.0034], width: 0.08}
workspace: null

# The demo policy, answering in tool poses, so that eva's IK runs. Needs the ik extra.
defaults: [demo, _self_]
actions:
  kind: pose
  frame: world
  rotation: quaternion_xyzw
  units: radians
  gripper: {closed: 0, open: 1}

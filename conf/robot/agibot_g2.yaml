# An AgiBot G2: two arms, the head and the body. The grippers are in radians. Each limit is the
# narrower of the chain's URDF and of G2_omnipicker_fixed_dual.urdf in AgiBot's genie_sim.
defaults:
  - chain: agibot_g2
  - optional topics: agibot_g2
  - optional sim: agibot_g2
  - _self_
name: agibot_g2
units: radians
floor_z: null
confirmed: false
doubts:
  - >-
    Sources disagree on the G2's gripper direction. robot.groups.*.gripper follows the URDF, in
    which 0 is closed and -0.785 is open, so check it with an empty hand.
groups:
  left_arm:
    enabled: true
    joints: [idx21_arm_l_joint1, idx22_arm_l_joint2, idx23_arm_l_joint3, idx24_arm_l_joint4,
             idx25_arm_l_joint5, idx26_arm_l_joint6, idx27_arm_l_joint7]
    gripper: {closed: 0, open: -0.785}
    home: [0.739033, -0.717023, -1.524419, -1.537612, 0.27811, -0.925845, -0.839257, -0.785]
    limits:
      lower: [-3.0718, -2.0595, -3.0718, -2.4959, -3.0718, -1.0123, -1.5359]
      upper: [3.0718, 2.0595, 3.0718, 1.0123, 3.0718, 1.0123, 1.5359]
      speed: [3.14, 3.14, 3.14, 3.14, 3.14, 3.14, 3.14]
    tool: gripper_l_center_link
    grasp: {approach: [0, 0, 1], closing: [1, 0, 0], point: [0, 0, 0], width: 0.084}
    workspace: null
  right_arm:
    enabled: true
    joints: [idx61_arm_r_joint1, idx62_arm_r_joint2, idx63_arm_r_joint3, idx64_arm_r_joint4,
             idx65_arm_r_joint5, idx66_arm_r_joint6, idx67_arm_r_joint7]
    gripper: {closed: 0, open: -0.785}
    home: [-0.739033, -0.717023, 1.524419, -1.537612, -0.27811, -0.925845, 0.839257, -0.785]
    limits:
      lower: [-3.0718, -2.0595, -3.0718, -2.4959, -3.0718, -1.0123, -1.5359]
      upper: [3.0718, 2.0595, 3.0718, 1.0123, 3.0718, 1.0123, 1.5359]
      speed: [3.14, 3.14, 3.14, 3.14, 3.14, 3.14, 3.14]
    tool: gripper_r_center_link
    grasp: {approach: [0, 0, 1], closing: [1, 0, 0], point: [0, 0, 0], width: 0.084}
    workspace: null
  head:
    enabled: true
    joints: [idx11_head_joint1, idx12_head_joint2, idx13_head_joint3]
    gripper: null
    home: [0, 0, 0.11464]
    limits:
      lower: [-0.781, -0.151, -0.0181]
      upper: [0.781, 0.151, 0.5231]
      speed: [2.5, 2.5, 2.5]
  body:
    enabled: true
    joints: [idx01_body_joint1, idx02_body_joint2, idx03_body_joint3, idx04_body_joint4,
             idx05_body_joint5]
    gripper: null
    home: [-0.83423, 1.2172, 0.10025, 0, 0]
    limits:
      lower: [-1.06, 0, -1.907, -0.43, -3.0456]
      upper: [0, 2.65, 1.039, 0.43, 3.0456]
      speed: [1.21, 1.21, 1.21, 1.21, 1.21]
cameras:
  top_head: {enabled: true, max_age_s: null, max_frozen_s: null}
  hand_left: {enabled: true, max_age_s: null, max_frozen_s: null}
  hand_right: {enabled: true, max_age_s: null, max_frozen_s: null}

# A Galaxea R1-lite, with its torso held where chain.held says.
defaults:
  - chain: r1_lite
  - optional topics: r1_lite
  - optional sim: r1_lite
  - _self_
name: r1_lite
units: radians
floor_z: null
confirmed: false
groups:
  left_arm:
    enabled: true
    joints: [left_arm_joint1, left_arm_joint2, left_arm_joint3, left_arm_joint4,
             left_arm_joint5, left_arm_joint6]
    gripper: {closed: 0, open: 100}
    home: [0, 0, 0, 0, 0, 0, 100]
    limits:  # the speeds are a cautious choice: the URDF allows 10 to 33 rad/s
      lower: [-2.8798, 0, -3.3161, -1.5708, -1.5708, -2.8798]
      upper: [2.8798, 3.1416, 0, 1.5708, 1.5708, 2.8798]
      speed: [3, 3, 3, 3, 3, 3]
    tool: left_gripper_link
    grasp: {approach: [1, 0, 0], closing: [0, 1, 0], point: [0.07, 0, 0], width: 0.1}
    workspace: null
  right_arm:
    enabled: true
    joints: [right_arm_joint1, right_arm_joint2, right_arm_joint3, right_arm_joint4,
             right_arm_joint5, right_arm_joint6]
    gripper: {closed: 0, open: 100}
    home: [0, 0, 0, 0, 0, 0, 100]
    limits:  # the speeds are a cautious choice: the URDF allows 10 to 33 rad/s
      lower: [-2.8798, 0, -3.3161, -1.5708, -1.5708, -2.8798]
      upper: [2.8798, 3.1416, 0, 1.5708, 1.5708, 2.8798]
      speed: [3, 3, 3, 3, 3, 3]
    tool: right_gripper_link
    grasp: {approach: [1, 0, 0], closing: [0, 1, 0], point: [0.07, 0, 0], width: 0.1}
    workspace: null
cameras:
  cam_high: {enabled: true, max_age_s: null, max_frozen_s: null}
  cam_left_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}
  cam_right_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

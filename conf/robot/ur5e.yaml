# A UR5e with a DH AG95 gripper. The controller's own base frame is the link base_link_inertia.
defaults:
  - chain: ur5e
  - optional topics: ur5e
  - optional sim: ur5e
  - _self_
name: ur5e
units: radians
floor_z: null
confirmed: false
groups:
  arm:
    enabled: true
    joints: [shoulder_pan_joint, shoulder_lift_joint, elbow_joint, wrist_1_joint,
             wrist_2_joint, wrist_3_joint]
    gripper: {closed: 0, open: 1}
    home: [-3.34757978, -1.28827144, 1.42868168, 1.5116822, 1.60230219, -0.21513206, 1]
    limits:
      lower: [-6.2831, -6.2831, -3.1415, -6.2831, -6.2831, -6.2831]
      upper: [6.2831, 6.2831, 3.1415, 6.2831, 6.2831, 6.2831]
      speed: [3.1415, 3.1415, 3.1415, 3.1415, 3.1415, 3.1415]
    tool: grasp_link
    grasp: {approach: [1, 0, 0], closing: [0, 1, 0], point: [0, 0, 0], width: 0.095}
    workspace: null
cameras:
  cam_high: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  cam_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

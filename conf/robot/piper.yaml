# Two AgileX Piper arms.
defaults:
  - optional topics: piper
  - _self_
name: piper
units: radians
groups:
  left_arm: &arm
    joints: [joint1, joint2, joint3, joint4, joint5, joint6]
    gripper: {closed: 0.0, open: 0.07}
    home: [0, 0, 0, 0, 0, 0, 0]
    limits:
      lower: [-2.6179, 0, -2.967, -1.745, -1.22, -2.09439]
      upper: [2.6179, 3.14, 0, 1.745, 1.22, 2.09439]
      speed: [3, 3, 3, 3, 3, 3]
    enabled: true
  right_arm: *arm
cameras:
  cam_high: {enabled: true}
  cam_left_wrist: {enabled: true}
  cam_right_wrist: {enabled: true}

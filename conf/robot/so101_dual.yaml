# Two SO-101 arms, side by side. Measure your own mounts before you rely on the world frame.
defaults:
  - chain: so101
  - arm@groups.left_arm: so101
  - arm@groups.right_arm: so101
  - optional sim: so101_dual
  - _self_
name: so101_dual
robot_type: bi_so_follower
units: degrees
floor_z: null
confirmed: false
pose_doubts:
  - The zero of wrist_roll is wherever it was held during calibration, and the other zeros vary
    from arm to arm, so tool poses may be off.
groups:
  left_arm:
    mount: {xyz: [0, 0.2, 0]}
    features: [left_shoulder_pan.pos, left_shoulder_lift.pos, left_elbow_flex.pos,
               left_wrist_flex.pos, left_wrist_roll.pos, left_gripper.pos]
  right_arm:
    mount: {xyz: [0, -0.2, 0]}
    features: [right_shoulder_pan.pos, right_shoulder_lift.pos, right_elbow_flex.pos,
               right_wrist_flex.pos, right_wrist_roll.pos, right_gripper.pos]
cameras:
  front: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  left_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}
  right_wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

# One SO-101 arm. With transport=lerobot, its cameras are those of transport.cameras.
defaults:
  - chain: so101
  - arm@groups.arm: so101
  - optional sim: so101
  - _self_
name: so101
robot_type: so_follower
units: degrees
floor_z: null
confirmed: false
pose_doubts:
  - The zero of wrist_roll is wherever it was held during calibration, and the other zeros vary
    from arm to arm, so tool poses may be off.
groups:
  arm:
    features: [shoulder_pan.pos, shoulder_lift.pos, elbow_flex.pos, wrist_flex.pos, wrist_roll.pos,
               gripper.pos]
cameras:
  front: {enabled: true, max_age_s: null, max_frozen_s: null, fixed: true}
  wrist: {enabled: true, max_age_s: null, max_frozen_s: null}

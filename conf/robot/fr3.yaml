# robot=franka with the limits of an FR3.
defaults:
  - franka
  - limits@groups.left_arm.limits: fr3
  - limits@groups.right_arm.limits: fr3
  - _self_
name: fr3

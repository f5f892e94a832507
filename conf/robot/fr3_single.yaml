# robot=franka_single with the limits of an FR3.
defaults:
  - franka_single
  - limits@groups.arm.limits: fr3
  - _self_
name: fr3_single

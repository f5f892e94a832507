# robot=franka_single with the limits of a Panda, and its names on ROS.
defaults:
  - franka_single
  - limits@groups.arm.limits: panda
  - override topics: panda_single
  - _self_
name: panda_single

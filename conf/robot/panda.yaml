# robot=franka with the limits of a Panda, and its names on ROS.
defaults:
  - franka
  - limits@groups.left_arm.limits: panda
  - limits@groups.right_arm.limits: panda
  - override topics: panda
  - _self_
name: panda

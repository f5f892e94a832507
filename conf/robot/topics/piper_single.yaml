# AgileX's piper_ros, as start_single_piper launches it.
agilex:
  ros: [1, 2]
  groups:
    arm:
      state:
        topic: /joint_states_single
        names: &names [joint1, joint2, joint3, joint4, joint5, joint6, gripper]
        or_names: [joint0, joint1, joint2, joint3, joint4, joint5, joint6]  # the 2024 driver's
      command:
        topic: /joint_states  # the launch file remaps /joint_ctrl_single to this
        names: *names
        constants:
          # The last is the whole arm's speed: as much of its 3 rad/s as the guard's limits allow.
          velocity: [0, 0, 0, 0, 0, 0, {percent_of_speed: 3}]
          effort: [0, 0, 0, 0, 0, 0, 1]  # the last is the grip, from 0.5 to 3
  cameras:
    cam_high: {topic: /cam_high/color/image_raw}
    cam_wrist: {topic: /cam_wrist/color/image_raw}

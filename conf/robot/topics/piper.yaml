# EVA-Client's rig. Its joints are read by position, since their names vary.
puppet:
  ros: [1]
  groups:
    left_arm:
      state: {topic: /puppet/joint_left}
      command:
        topic: /puppet/master_joint_left
        names: &puppet_names [joint0, joint1, joint2, joint3, joint4, joint5, joint6]
      # With master arms that publish on the command topics, name those topics here.
      leader: {topic: /eva/hil/input_joint_state_arm_left, names: *puppet_names}
    right_arm:
      state: {topic: /puppet/joint_right}
      command: {topic: /puppet/master_joint_right, names: *puppet_names}
      leader: {topic: /eva/hil/input_joint_state_arm_right, names: *puppet_names}
  cameras: &cameras
    cam_high: {topic: /camera_f/color/image_raw}
    cam_left_wrist: {topic: /camera_l/color/image_raw}
    cam_right_wrist: {topic: /camera_r/color/image_raw}

# AgileX's piper_ros, started once for each arm in the namespaces /left and /right.
agilex:
  ros: [1, 2]
  groups:
    left_arm:
      state:
        topic: /left/joint_states_single
        names: &names [joint1, joint2, joint3, joint4, joint5, joint6, gripper]
        or_names: *puppet_names  # the 2024 driver's
      command:
        topic: /left/joint_ctrl_single
        names: *names
        constants: &constants
          # The last is the whole arm's speed: as much of its 3 rad/s as the guard's limits allow.
          velocity: [0, 0, 0, 0, 0, 0, {percent_of_speed: 3}]
          effort: [0, 0, 0, 0, 0, 0, 1]  # the last is the grip, from 0.5 to 3
    right_arm:
      state: {topic: /right/joint_states_single, names: *names, or_names: *puppet_names}
      command: {topic: /right/joint_ctrl_single, names: *names, constants: *constants}
  cameras: *cameras

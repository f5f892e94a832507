# Universal Robots' driver, which has no gripper. Set the three gripper keys for your own.
trajectory:
  ros: [2]
  groups:
    arm:
      state: &state
        topic: /joint_states
        names: &names [shoulder_pan_joint, shoulder_lift_joint, elbow_joint,
                       wrist_1_joint, wrist_2_joint, wrist_3_joint]
      command:
        # From ROS Lyrical on, the controller is joint_trajectory_controller.
        topic: /scaled_joint_trajectory_controller/joint_trajectory
        type: trajectory_msgs/JointTrajectory
        names: *names
      gripper_state: &gripper_state {topic: /gripper/joint_states}
      gripper_command: &gripper_command {topic: /gripper/commands, type: std_msgs/Float64MultiArray}
      gripper: &gripper {closed: 0, open: 1}
  cameras: &cameras
    cam_high: {topic: /cam_high/color/image_raw}
    cam_wrist: {topic: /cam_wrist/color/image_raw}

# Switch forward_position_controller in first. It ignores a step of over 0.04 rad.
streaming:
  ros: [2]
  groups:
    arm:
      state: *state
      command:
        topic: /forward_position_controller/commands
        type: std_msgs/Float64MultiArray
        rate_hz: 500
      gripper_state: *gripper_state
      gripper_command: *gripper_command
      gripper: *gripper
  cameras: *cameras

# ARX's R5 driver on ROS 2, started once for each arm in the namespaces /left and /right.
arx:
  ros: [2]
  groups:
    left_arm:
      state: {topic: /left/arm_status, type: arx5_arm_msg/RobotStatus, field: joint_pos}
      command:
        topic: /left/arm_cmd
        type: arx5_arm_msg/RobotCmd
        fields: {joint_pos: joints, gripper: gripper}
        constants: {mode: 5}  # joint position; unset, it would be 0, which is limp
      gripper: {closed: 0, open: 5}  # calibrate this for each arm
    right_arm:
      state: {topic: /right/arm_status, type: arx5_arm_msg/RobotStatus, field: joint_pos}
      command:
        topic: /right/arm_cmd
        type: arx5_arm_msg/RobotCmd
        fields: {joint_pos: joints, gripper: gripper}
        constants: {mode: 5}
      gripper: {closed: 0, open: 5}
  cameras: &cameras
    cam_high: {topic: /cam_high/color/image_raw}
    cam_left_wrist: {topic: /cam_left_wrist/color/image_raw}
    cam_right_wrist: {topic: /cam_right_wrist/color/image_raw}

# The same on ROS 1, as its open_double_arm.launch starts it. Its topics ignore namespaces there.
arx_double_arm:
  ros: [1]
  groups:
    left_arm:
      state: {topic: /joint_information, type: arm_control/JointInformation, field: joint_pos}
      command: {topic: /joint_control, type: arm_control/JointControl, fields: {joint_pos: all}}
      gripper: {closed: 0, open: 5}  # calibrate this for each arm
    right_arm:
      state: {topic: /joint_information2, type: arm_control/JointInformation, field: joint_pos}
      command: {topic: /joint_control2, type: arm_control/JointControl, fields: {joint_pos: all}}
      gripper: {closed: 0, open: 5}
  cameras: *cameras

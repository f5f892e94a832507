# Galaxea's driver. Its arm states may carry more than the six joints, which come first.
galaxea:
  ros: [2]
  groups:
    left_arm:
      state: {topic: /hdas/feedback_arm_left}
      gripper_state: {topic: /hdas/feedback_gripper_left}
      command:
        topic: /motion_target/target_joint_state_arm_left
        names: [left_arm_joint1, left_arm_joint2, left_arm_joint3,
                left_arm_joint4, left_arm_joint5, left_arm_joint6]
      gripper_command:
        topic: /motion_target/target_position_gripper_left
        names: [left_gripper_joint]
      leader: {topic: /eva/hil/input_joint_state_arm_left}
    right_arm:
      state: {topic: /hdas/feedback_arm_right}
      gripper_state: {topic: /hdas/feedback_gripper_right}
      command:
        topic: /motion_target/target_joint_state_arm_right
        names: [right_arm_joint1, right_arm_joint2, right_arm_joint3,
                right_arm_joint4, right_arm_joint5, right_arm_joint6]
      gripper_command:
        topic: /motion_target/target_position_gripper_right
        names: [right_gripper_joint]
      leader: {topic: /eva/hil/input_joint_state_arm_right}
  cameras:
    # The right eye, as in EVA-Client. Galaxea's own client reads left_raw.
    cam_high: {topic: /hdas/camera_head/right_raw/image_raw_color/compressed}
    cam_left_wrist: {topic: /hdas/camera_wrist_left/color/image_raw/compressed}
    cam_right_wrist: {topic: /hdas/camera_wrist_right/color/image_raw/compressed}

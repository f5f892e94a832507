# franka_ros2 with its MoveIt controller, once for each arm in the namespaces /left and /right.
# The names are an FR3's.
franka_ros2:
  ros: [2]
  groups:
    left_arm:
      state:
        topic: /left/franka/joint_states  # not joint_states, which is a 30 Hz copy
        names: &names [fr3_joint1, fr3_joint2, fr3_joint3, fr3_joint4,
                       fr3_joint5, fr3_joint6, fr3_joint7]
      command:
        topic: /left/fr3_arm_controller/joint_trajectory
        type: trajectory_msgs/JointTrajectory
        names: *names
      gripper_state: {topic: /left/franka_gripper/joint_states, names: [fr3_finger_joint1]}
      gripper_command: &move
        topic: /left/franka_gripper/move
        type: franka_msgs/Move
        action: true
        gripper: {closed: 0, open: 0.078}  # the whole width; a homed hand may fall short of 0.08
        constants: {speed: 0.1}
      gripper_grasp: &grasp
        topic: /left/franka_gripper/grasp
        type: franka_msgs/Grasp
        action: true
        # Metres a second and newtons. The hand lets go of what lies outside epsilon of the width.
        constants: {speed: 0.1, force: 20, epsilon.inner: 0.1, epsilon.outer: 0.1}
      gripper: {closed: 0, open: 0.04}  # metres for each finger
    right_arm:
      state:
        topic: /right/franka/joint_states
        names: *names
      command:
        topic: /right/fr3_arm_controller/joint_trajectory
        type: trajectory_msgs/JointTrajectory
        names: *names
      gripper_state: {topic: /right/franka_gripper/joint_states, names: [fr3_finger_joint1]}
      gripper_command:
        <<: *move
        topic: /right/franka_gripper/move
      gripper_grasp:
        <<: *grasp
        topic: /right/franka_gripper/grasp
      gripper: {closed: 0, open: 0.04}
  cameras:
    cam_high: {topic: /cam_high/color/image_raw}
    cam_left_wrist: {topic: /cam_left_wrist/color/image_raw}
    cam_right_wrist: {topic: /cam_right_wrist/color/image_raw}

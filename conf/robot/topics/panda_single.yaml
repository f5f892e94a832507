# franka_ros2 0.1 with its MoveIt controller. The names are a Panda's.
franka_ros2:
  ros: [2]
  groups:
    arm:
      state:
        topic: /franka/joint_states  # not joint_states, which is a 30 Hz copy
        names: &names [panda_joint1, panda_joint2, panda_joint3, panda_joint4,
                       panda_joint5, panda_joint6, panda_joint7]
      command:
        topic: /panda_arm_controller/joint_trajectory
        type: trajectory_msgs/JointTrajectory
        names: *names
      gripper_state: {topic: /panda_gripper/joint_states, names: [panda_finger_joint1]}
      gripper_command:
        topic: /panda_gripper/move
        type: franka_msgs/Move
        action: true
        gripper: {closed: 0, open: 0.078}  # the whole width; a homed hand may fall short of 0.08
        constants: {speed: 0.1}
      gripper_grasp:
        topic: /panda_gripper/grasp
        type: franka_msgs/Grasp
        action: true
        # Metres a second and newtons. The hand lets go of what lies outside epsilon of the width.
        constants: {speed: 0.1, force: 20, epsilon.inner: 0.1, epsilon.outer: 0.1}
      gripper: {closed: 0, open: 0.04}  # metres for each finger
  cameras:
    cam_high: {topic: /cam_high/color/image_raw}
    cam_wrist: {topic: /cam_wrist/color/image_raw}
    cam_side: {topic: /cam_side/color/image_raw}

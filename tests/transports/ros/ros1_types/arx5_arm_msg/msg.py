from definitions import generate

globals().update(
    generate(
        "arx5_arm_msg",
        RobotCmd="Header header; float64[6] end_pos; float64[6] joint_pos; float64 gripper; "
        "int64 mode",
        RobotStatus="Header header; float64[6] end_pos; float64[7] joint_pos; "
        "float64[7] joint_vel; float64[7] joint_cur",
    )
)

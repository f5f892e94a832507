"""franka_ros2's two actions, field for field. No wheel holds them for ROS 2."""

from definitions import action, generate

_RESULT, _FEEDBACK = "bool success; string error", "float64 current_width"
_GRASP = "float64 width; GraspEpsilon epsilon; float64 speed; float64 force"

globals().update(
    generate(
        "franka_msgs",
        GraspEpsilon="float64 inner; float64 outer",
        **action("Grasp", _GRASP, _RESULT, _FEEDBACK),
        **action("Move", "float64 width; float64 speed", _RESULT, _FEEDBACK),
    )
)

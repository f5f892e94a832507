from definitions import generate

_STATUS = "Header header; actionlib_msgs/GoalStatus status"

globals().update(
    generate(
        "control_msgs",
        GripperCommand="float64 position; float64 max_effort",
        GripperCommandGoal="GripperCommand command",
        GripperCommandResult="float64 position; float64 effort; bool stalled; bool reached_goal",
        GripperCommandActionGoal="Header header; actionlib_msgs/GoalID goal_id; "
        "GripperCommandGoal goal",
        GripperCommandActionResult=f"{_STATUS}; GripperCommandResult result",
        GripperCommandActionFeedback=f"{_STATUS}; GripperCommandResult feedback",
        GripperCommandAction="GripperCommandActionGoal action_goal; "
        "GripperCommandActionResult action_result; GripperCommandActionFeedback action_feedback",
    )
)

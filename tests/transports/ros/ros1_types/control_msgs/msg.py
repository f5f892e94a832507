from definitions import action, generate

_RESULT = "float64 position; float64 effort; bool stalled; bool reached_goal"

globals().update(
    generate(
        "control_msgs",
        GripperCommand="float64 position; float64 max_effort",
        **action("GripperCommand", "GripperCommand command", _RESULT, _RESULT),
    )
)

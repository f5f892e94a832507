"""LeRobot's names for what a frame holds."""

ACTION = "action"
STATE = "observation.state"
ENVIRONMENT = "observation.environment_state"
IMAGES = "observation.images."


def camera_of(key: str) -> str:
    """`observation.images.top` is `top`, and the older `observation.image` is `image`."""
    return key.removeprefix(IMAGES).removeprefix("observation.")

"""Whether a robot's state is like those that a checkpoint was trained on."""

import numpy as np

from eva.core.errors import InputError
from eva.core.values import Floats
from eva.robots.description import Robot
from eva.runtime.policy_client import PolicyClient

FAR = 0.25  # of a column's range, or of the median range for one that hardly moved
_FULL_SCALE = 100.0  # LeRobot's normalized positions end here
_NEARLY = 1.5


def misfits(client: PolicyClient, robot: Robot, poses: dict[str, Floats]) -> list[str]:
    """Warnings about `poses`, which are by name. Raises InputError on units that cannot be."""
    if client.info.state_range is None:
        return []
    low, high = np.array(client.info.state_range)
    found = []
    if client.settings.state == {"kind": "robot"} and robot.robot_type:
        found += _check_units(robot, np.maximum(-low, high))
    margin = FAR * np.maximum(high - low, np.median(high - low))
    for name, pose in poses.items():
        state = client.space.state(pose)
        far = [
            f"{client.space.state_columns[i]} is {state[i]:.3g} ({low[i]:.3g} to {high[i]:.3g})"
            for i in np.flatnonzero((state < low - margin) | (state > high + margin))
        ]
        if far:
            found.append(
                f"{name} lies far outside its training data: {', '.join(far)}. "
                "Check the units, the calibration and the start pose"
            )
    return found


def _check_units(robot: Robot, reach: Floats) -> list[str]:
    """Degrees and -100 to 100 look alike, but only degrees can pass 100."""
    joints = robot.posed
    beyond = joints & (reach > _FULL_SCALE + 1e-3)
    if robot.units == "normalized" and beyond.any():
        column = beyond.argmax()
        raise InputError(
            f"In a checkpoint's training data {robot.names[column]} reaches "
            f"{reach[column]:.4g}, so it is not in -100 to 100. Set transport.units=degrees."
        )
    at_the_end = joints & (reach > _FULL_SCALE - _NEARLY)
    if robot.units == "degrees" and not beyond.any() and at_the_end.sum() > 1:
        return [
            f"{at_the_end.sum()} joints of its training data stop just short of 100, as in "
            "LeRobot's -100 to 100. If it was recorded so, set transport.units=normalized"
        ]
    return []

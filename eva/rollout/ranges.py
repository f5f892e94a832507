"""Whether a robot's state is like those that a checkpoint was trained on."""

import numpy as np

from eva.core.errors import InputError
from eva.core.values import Floats
from eva.robots.description import Robot
from eva.runtime.policy_client import PolicyClient

FAR = 0.25  # of a column's range, or of the median range for one that hardly moved
_FULL_SCALE = 100.0  # LeRobot's normalized positions end here
_NEARLY = 1.5
_HALF_STEP_DEG = 180 / 4095  # LeRobot's degrees from a servo are whole numbers of these


def misfits(client: PolicyClient, robot: Robot, poses: dict[str, Floats]) -> list[str]:
    """Warnings about `poses`, which are by name. Raises InputError on units that cannot be."""
    if client.info.state_range is None:
        return []
    low, high = np.array(client.info.state_range)
    found = []
    if client.settings.state == {"kind": "robot"} and robot.robot_type:
        _check_units(robot, np.array([low, high]))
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


def _check_units(robot: Robot, ends: Floats) -> None:
    """Degrees and -100 to 100 look alike, but only degrees pass 100 or lie on a servo's steps."""
    joints, reach = robot.posed, abs(ends).max(axis=0)
    beyond = joints & (reach > _FULL_SCALE + 1e-3)
    steps = ends[:, joints][ends[:, joints] % 1 != 0] / _HALF_STEP_DEG  # 0 and 100 are steps too
    stepped = len(steps) >= 4 and (abs(steps - steps.round()) < 0.01).all()
    if robot.units == "normalized" and (beyond.any() or stepped):
        column = (reach * joints).argmax()
        found = f"{robot.names[column]} reaches {reach[column]:.4g}"
        raise InputError(
            f"In a checkpoint's training data {found if beyond.any() else 'joints move in degrees'}"
            ", so it is not in -100 to 100. Set transport.units=degrees."
        )
    at_the_end = joints & (reach > _FULL_SCALE - _NEARLY)
    if robot.units == "degrees" and not (beyond.any() or stepped) and at_the_end.sum() > 1:
        raise InputError(
            f"In a checkpoint's training data {at_the_end.sum()} joints stop just short of 100, as "
            "in LeRobot's -100 to 100. Set transport.units=normalized, or if they are degrees, "
            "'policy.state={kind:joint_position,units:degrees,gripper:{closed:0,open:100}}'."
        )

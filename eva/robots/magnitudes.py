"""Refuses a robot's file whose figures can only be in another unit, which would lift its limits."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from eva.core.errors import InputError
from eva.robots.description import TURN, Robot

_MOST_RAD = 2.1 * TURN
_MOST_RAD_A_SECOND = 50.0
_MOST_M = 10.0
_MOST_HAND_M = 1.0
_IN_METRES = "Give it in metres."


def check_magnitudes(robot: Robot) -> None:
    """Not one of `Robot`'s own checks, since a stored campaign must open whatever it holds."""
    for key, values, most, remedy in _figures(robot):
        if (excess := np.abs(values) > most).any():
            raise InputError(
                f"robot.{key} has {np.asarray(values)[excess][0]:g}, which is too large. {remedy}"
            )


def _figures(robot: Robot) -> Iterator[tuple[str, ArrayLike, ArrayLike, str]]:
    """Each key with its values, the most that they can be, and the remedy."""
    yield "floor_z", [robot.floor_z or 0], _MOST_M, _IN_METRES
    joints = robot.chain.joints if robot.chain else ()
    for joint in joints:
        yield f"chain's joint {joint.name}", joint.xyz, _MOST_M, _IN_METRES
    endless = {joint.name for joint in joints if joint.continuous}
    for name in robot.spans:
        group, key = robot.groups[name], f"groups.{name}"
        scale = robot.scale_of(group)
        remedy = f"Give it in {robot.units}, or set robot.units or robot.{key}.scale."
        most = _MOST_RAD_A_SECOND * scale
        if not group.velocity:
            yield f"{key}.limits.speed", group.limits.speed, most, remedy
            winds = np.isin(group.joints, [*endless, *group.continuous])
            most = np.where(winds, np.inf, _MOST_RAD * scale)
        yield f"{key}.limits.lower", group.limits.lower, most, remedy
        yield f"{key}.limits.upper", group.limits.upper, most, remedy
        yield f"{key}.mount.xyz", group.mount.xyz, _MOST_M, _IN_METRES
        if grasp := group.grasp:
            yield f"{key}.grasp", [*grasp.point, grasp.width], _MOST_HAND_M, _IN_METRES
        if box := group.workspace:  # one that is open along some axes may be meant
            shortest = np.subtract(box.upper, box.lower).min()
            yield f"{key}.workspace's shortest side", [shortest], _MOST_M, _IN_METRES

"""Which of a chunk's rows may run. A fault in a later row counts only if that row comes due."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from eva.core.errors import UnsafeAction
from eva.core.interfaces import ActionSpace
from eva.core.values import Floats
from eva.robots.description import Robot
from eva.runtime.guard import Guard

TOO_FAST = 1.5  # times a joint's speed limit, on most rows: no policy for this robot does that


class Fault(NamedTuple):
    """The first row that must not run, and why."""

    row: int
    error: UnsafeAction


def first_fault(
    targets: Floats,
    space: ActionSpace,
    guard: Guard,
    measured: Floats,
    commanded: Floats,
    rate_hz: float,
) -> Fault | None:
    """Raises UnsafeAction on a chunk that is wrong as a whole, as one in other units is."""
    start = commanded
    if space.from_measured:  # where its later rows lead is known only on their ticks
        targets, start = targets[:1], measured

    def error_in(count: int) -> UnsafeAction | None:
        try:
            joints = space.to_joints(targets[:count], start)
            guard.check_chunk(joints, measured, commanded, rate_hz)
        except UnsafeAction as error:
            return error
        return None

    if error_in(len(targets)) is None:
        return None
    row = bisect_left(range(len(targets)), True, key=lambda row: error_in(row + 1) is not None)
    error = error_in(row + 1)
    assert error is not None
    if row < max(2, len(targets) // 5):
        raise error
    if isinstance(robot := guard.body, Robot):
        steps = abs(np.diff(space.to_joints(targets[:row], start), axis=0))
        too_fast = np.median(steps, axis=0) * rate_hz > TOO_FAST * robot.speed
        if too_fast[~robot.grippers].any():
            raise error
    return Fault(row, error)

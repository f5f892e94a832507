"""The commands after a run's end, which leave the robot under no strain."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from eva.core.clock import Clock
from eva.core.errors import RigFault
from eva.core.interfaces import Transport
from eva.core.values import Floats
from eva.runtime.guard import ROUNDING
from eva.runtime.robot_guard import RobotGuard

GENTLE_LEAD_RAD = 0.1  # an arm that is freed this near its command does not snap
ARRIVAL_S = 0.3  # an arm that merely lags has caught up by then


def come_back(
    transport: Transport,
    guard: RobotGuard,
    clock: Clock,
    command: Floats,
    rate_hz: float,
    blocked: bool,
) -> Iterator[Floats]:
    """Bring the command back to an arm that does not reach it. Each is to be sent as it comes.

    An arm that is known to be `blocked` gets no time to arrive.
    """
    robot, deadline = guard.robot, clock.now() + (0.0 if blocked else ARRIVAL_S)
    while clock.now() < deadline:
        with suppress(RigFault):  # after a stall the first readings are old
            if _is_near(guard, command, _pose(transport, guard, clock)):
                return
        clock.sleep_until(min(deadline, clock.now() + 1 / rate_hz))
    if _is_near(guard, command, measured := _pose(transport, guard, clock)):
        return
    guard.check_reading(measured, command)
    goal = guard.hold(measured, command)
    # At the speed limit and not at once, in case it is the reading that is stuck.
    steps = max(1, math.ceil((abs(goal - command) / robot.speed).max() * rate_hz))
    for step in np.linspace(command, goal, steps + 1)[1:]:
        yield step
        clock.sleep_until(clock.now() + 1 / rate_hz)


def hold_here(
    transport: Transport, guard: RobotGuard, clock: Clock, command: Floats
) -> Iterator[Floats]:
    """Hold an arm that something else has been driving."""
    yield guard.hold(_pose(transport, guard, clock), command)


def _pose(transport: Transport, guard: RobotGuard, clock: Clock) -> Floats:
    """Where the arm is. A lost camera does not matter here."""
    observation = transport.observe()
    guard.check_fresh_state(observation, clock.now())
    return observation.joints


def _is_near(guard: RobotGuard, command: Floats, measured: Floats) -> bool:
    return bool(guard.robot.distances(command, measured).max() <= GENTLE_LEAD_RAD + ROUNDING)

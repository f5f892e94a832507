"""The checks of a robot that take more than one command: whether it keeps up, and what it does."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.errors import UnsafeAction
from eva.core.values import STATE, Floats, Observation
from eva.robots.kinematics import outside_workspace
from eva.runtime.guard import ROUNDING
from eva.runtime.robot_guard import RobotGuard

MAX_CATCH_UP_S = 0.9  # so that clipping that never stops ends a run within a second
WATCHED_S = 0.5  # how far back a measured speed is taken
# What a measurement may be off by, before it counts as past a limit.
STAMP_JITTER_S = 0.05
JOINT_NOISE_RAD = 0.05
TOOL_NOISE_M = 0.002


class NotFollowing(UnsafeAction):
    """A joint has stayed as far behind its command as it may."""


class Clipping:
    """Ends a run in which one joint's command is held back for much of any second."""

    def __init__(self, guard: RobotGuard, rate_hz: float) -> None:
        self._guard = guard
        robot, settings = guard.robot, guard.settings
        # A slow joint needs longer for the one jump that a chunk may start with.
        catch_up_s = np.minimum(settings.max_jump_rad / robot.speed, MAX_CATCH_UP_S)
        self._allowed = (np.maximum(catch_up_s, settings.max_clipped_s) * rate_hz).clip(min=1)
        self._span = max(2, round(rate_hz))
        self._commands = 0
        self._recent: deque[tuple[int, NDArray[np.bool_]]] = deque()  # the clipped ones, by number

    def count(
        self, target: Floats, command: Floats, clipped: tuple[str, ...], measured: Floats | None
    ) -> None:
        """Call for each command, before it is sent."""
        self._commands += 1
        if "speed" not in clipped and "lead" not in clipped:
            return
        robot = self._guard.robot
        wanted = robot.nearest(target, command).clip(robot.lower, robot.upper)
        self._recent.append((self._commands, abs(wanted - command) > ROUNDING))
        while self._recent[0][0] <= self._commands - self._span:
            self._recent.popleft()
        excess = np.sum([joints for _, joints in self._recent], axis=0) - self._allowed
        if excess[column := int(excess.argmax())] > 0:
            raise self._error(column, command, measured)

    def _error(self, column: int, command: Floats, measured: Floats | None) -> UnsafeAction:
        robot, name = self._guard.robot, self._guard.robot.names[column]
        lead = 0 if measured is None else robot.distances(command, measured)[column]
        if lead >= robot.max_lead_rad - ROUNDING:
            return NotFollowing(
                f"{name} does not follow: it stays {lead:.2f} rad from its command "
                f"(robot.max_lead_rad={robot.max_lead_rad}). "
                "Check that the arm is enabled and free to move."
            )
        return UnsafeAction(
            f"The targets for {name} keep passing its speed limit of {robot.speed[column]:.3g} "
            f"rad/s (guard.max_clipped_s={self._guard.settings.max_clipped_s}). "
            "Check the policy's output and policy.rate_hz."
        )


class LedMotion:
    """Holds the measured motion to the limits while a node obeys its own leader arm."""

    def __init__(self, guard: RobotGuard) -> None:
        self._robot = guard.robot
        self._recent: deque[tuple[float, Floats]] = deque()
        # The pose at the start, until the arm has been within all its limits.
        self._excused: Floats | None = None

    def check(self, observation: Observation) -> None:
        captured, joints = observation.captured[STATE], observation.joints
        start = joints if self._excused is None else self._excused
        problem = (
            self._past_a_limit(joints, start)
            or outside_workspace(self._robot, joints[None], (start,), TOOL_NOISE_M)
            or self._too_fast(captured, joints)
        )
        if problem:
            raise UnsafeAction(f"eva took the robot back from its leader arm: {problem}")
        inside = not (self._excess(joints).any() or outside_workspace(self._robot, joints[None]))
        self._excused = joints if inside else start
        self._recent.append((captured, joints))
        while len(self._recent) > 1 and self._recent[0][0] < captured - WATCHED_S:
            self._recent.popleft()

    def _excess(self, joints: Floats) -> Floats:
        robot = self._robot
        return np.where(robot.grippers, 0.0, abs(joints - joints.clip(robot.lower, robot.upper)))

    def _past_a_limit(self, joints: Floats, start: Floats) -> str | None:
        excess = self._excess(joints)
        for column in np.flatnonzero(excess > self._excess(start) + JOINT_NOISE_RAD):
            return f"{self._robot.names[column]} is {excess[column]:.2f} rad past its limit."
        return None

    def _too_fast(self, captured: float, joints: Floats) -> str | None:
        if not self._recent:
            return None
        robot = self._robot
        before: tuple[Any, ...] = tuple(map(np.array, zip(*self._recent, strict=True)))
        spans_s, moved = captured - before[0], robot.distances(before[1], joints)
        for row, column in np.argwhere(moved > np.outer(spans_s + STAMP_JITTER_S, robot.speed)):
            return (
                f"{robot.names[column]} moved {moved[row, column]:.2f} rad in {spans_s[row]:.2f} "
                f"s, and its speed limit is {robot.speed[column]:.3g} rad/s."
            )
        return None

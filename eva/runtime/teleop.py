"""Pilots that follow a person: a leader arm, or keys."""

from typing import Protocol

import numpy as np

from eva.core.interfaces import Teleoperable
from eva.core.values import Floats
from eva.runtime.pilot import Move, Pilot, Tick
from eva.runtime.robot_guard import RobotGuard

GRIPPER_PACE = 2.0  # strokes a second
KEY_LEAD_S = 0.25  # a held key gets no further ahead of the arm than this
_NUDGE = 1e-6  # for the Jacobian's finite differences
_DAMPING = 1e-4
_LEVER = 0.1  # metres; how much a turn of the tool counts against a shift


class Teleop(Pilot, Protocol):
    """A pilot that can be given the robot in mid-run, and starts from the last command."""

    def engage(self) -> None: ...

    def release(self) -> None: ...


class Leader:
    """Follows a leader arm. The gap at the start closes at homing speed, so nothing jumps."""

    instruction = ""

    def __init__(
        self, transport: Teleoperable, guard: RobotGuard, mode: str, rate_hz: float
    ) -> None:
        self.rate_hz = rate_hz
        self._transport = transport
        self._guard = guard
        self._mode = mode
        self._reach = _pace(guard) / rate_hz
        self._gap: Floats | None = None

    def engage(self) -> None:
        self._gap = None
        self._transport.engage(self._mode)

    def release(self) -> None:
        self._transport.release()

    def step(self, tick: Tick) -> Move:
        leader, robot = tick.observation.leader, self._guard.robot
        if self._transport.leader_drives:
            return Move(leader, applied=True)
        if leader is None:
            self._gap = None
            return Move(None)
        if self._mode == "relative":  # an offset can carry a sound pose past the limits
            leader = leader.clip(robot.lower, robot.upper)
        self._guard.check_path(leader[None])
        gap = tick.command - leader if self._gap is None else self._gap
        self._gap = gap - gap.clip(-self._reach, self._reach)
        return Move(leader + self._gap)


class Keyboard:
    """Nudges a goal, which the command follows at homing speed.

    A nudge that the guard would refuse raises UnsafeAction and changes nothing.
    """

    instruction = ""

    def __init__(self, guard: RobotGuard, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self._guard = guard
        self._pace = _pace(guard)
        self._ends: tuple[Floats, Floats] | None = None  # the last command, and the goal

    def engage(self) -> None:
        self._ends = None

    def release(self) -> None:
        pass

    @property
    def goal(self) -> Floats | None:
        """None until the first tick."""
        return self._ends[1] if self._ends else None

    def turn(self, column: int, amount: float) -> None:
        """Move one joint by radians, or a gripper by a share of its stroke."""
        if (goal := self.goal) is not None:
            self._aim(goal + amount * (np.arange(len(goal)) == column))

    def shift(self, arm: str, metres: Floats) -> None:
        """Move an arm's tool in the world's frame, keeping its orientation."""
        if (goal := self.goal) is None:
            return
        robot = self._guard.robot
        span = robot.spans[arm]
        nudges = _NUDGE * np.eye(robot.width)[span]
        joints = np.vstack([goal, goal + nudges])
        poses = robot.groups[arm].mount.matrix @ robot.path(arm).matrices(joints)
        places = np.hstack([poses[:, :3, 3], _LEVER * poses[:, :3, :3].reshape(-1, 9)])
        slopes = (places[1:] - places[0]) / _NUDGE
        normal = slopes @ slopes.T + _DAMPING * np.eye(len(slopes))
        self._aim(goal + np.linalg.solve(normal, slopes[:, :3] @ metres) @ nudges / _NUDGE)

    def step(self, tick: Tick) -> Move:
        goal = self._ends[1] if self._ends else tick.command
        # All of an arm's joints arrive together, so that its tool keeps to a line.
        ticks = abs(goal - tick.command) / self._pace * self.rate_hz
        ticks = np.where(self._guard.robot.grippers, ticks, self._arm_most(ticks))
        command = tick.command + (goal - tick.command) / ticks.clip(min=1)
        self._ends = command, goal
        return Move(command)

    def _aim(self, goal: Floats) -> None:
        assert self._ends
        (command, before), robot = self._ends, self._guard.robot
        goal = goal.clip(robot.lower, robot.upper)
        self._guard.check_path(goal[None])
        if self._arm_most(abs(before - command) / self._pace) < KEY_LEAD_S:
            self._ends = command, goal
        else:
            self._ends = command, np.where(robot.grippers, goal, before)

    def _arm_most(self, values: Floats) -> float:
        return float(values[~self._guard.robot.grippers].max())


def _pace(guard: RobotGuard) -> Floats:
    """A gentle speed for each column, a second."""
    robot = guard.robot
    gentle = np.minimum(robot.speed, guard.settings.home_speed_rad_s)
    return np.where(robot.grippers, GRIPPER_PACE, gentle)

"""Pilots that follow a person: a leader arm, or keys."""

from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from eva.core.errors import UnsafeAction
from eva.core.interfaces import Teleoperable
from eva.core.values import Floats
from eva.runtime.guard import ROUNDING
from eva.runtime.pilot import Move, Pilot, Tick
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settling import ARRIVAL_S, GENTLE_LEAD_RAD

GRIPPER_PACE = 2.0  # strokes a second
KEY_LEAD_S = 0.25  # a held key gets no further ahead of the command than this
SHIFT_S = 0.12  # one shift takes no longer, however far a singular pose would turn the joints
_LEAST_PUSH_RAD = 1e-3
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
            return Move(leader, applied=True, driven_by="person")
        if leader is None:
            self._gap = None
            return Move(None, driven_by="person")
        if self._mode == "relative":  # an offset can carry a sound pose past the limits
            leader = leader.clip(robot.lower, robot.upper)
        self._guard.check_path_from((tick.command,), leader[None])
        leader = robot.nearest(leader, tick.command - (0 if self._gap is None else self._gap))
        gap = self._guard.holding(tick.command - leader) if self._gap is None else self._gap
        self._gap = gap - gap.clip(-self._reach, self._reach)
        return Move(leader + self._gap, driven_by="person")


class Keyboard:
    """Nudges a goal, which the command follows at homing speed, and never far ahead of the arm.

    A nudge that the guard would refuse, or that pushes a blocked joint, raises UnsafeAction and
    changes nothing.
    """

    instruction = ""

    def __init__(self, guard: RobotGuard, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self._guard = guard
        self._pace = _pace(guard)
        self._ends: tuple[Floats, Floats] | None = None  # the last command, and the goal
        self._waited = 0  # ticks in a row on which the arm was too far behind
        self._taken_over = True  # the command is still as far ahead as another pilot left it
        self._blocked = np.zeros(guard.robot.width)  # the direction in which each joint is

    def engage(self) -> None:
        self._ends, self._waited, self._taken_over = None, 0, True
        self._blocked = np.zeros_like(self._blocked)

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
        turns = np.linalg.solve(normal, slopes[:, :3] @ metres) @ nudges / _NUDGE
        self._aim(goal + turns / max(1, self._arm_most(abs(turns) / self._pace) / SHIFT_S))

    def halt(self, columns: NDArray[np.bool_]) -> None:
        """Go no further than the last command in these columns."""
        if self._ends:
            command, goal = self._ends
            self._ends = command, np.where(columns, command, goal)

    def step(self, tick: Tick) -> Move:
        tick = replace(tick, command=self._guard.holding(tick.command))
        goal = self._ends[1] if self._ends else tick.command
        # All of an arm's joints arrive together, so that its tool keeps to a line.
        ticks = abs(goal - tick.command) / self._pace * self.rate_hz
        ticks = np.where(self._guard.robot.grippers, ticks, self._arm_most(ticks))
        command = tick.command + (goal - tick.command) / ticks.clip(min=1)
        self._ends = command, goal
        if tick.measured is not None:
            self._ends = self._near_the_arm(tick.command, command, goal, tick.measured)
        return Move(self._ends[0], driven_by="person")

    def _near_the_arm(
        self, last: Floats, command: Floats, goal: Floats, measured: Floats
    ) -> tuple[Floats, Floats]:
        """The command waits for an arm that lags, and gives up its goal for one that is blocked."""
        robot = self._guard.robot
        lead = np.where(robot.posed, last - robot.nearest(measured, last), 0.0)
        step = np.where(robot.grippers, 0.0, command - last)
        room = (GENTLE_LEAD_RAD - np.sign(step) * lead).clip(min=0)
        short = abs(step) > room + ROUNDING
        if short.any():  # all joints slow down alike, so that the tool keeps to its line
            share = (room[short] / abs(step[short])).min()
            command = np.where(robot.grippers, command, last + share * step)
        behind = short & (room < 0.1 * abs(step))
        far = abs(lead) > GENTLE_LEAD_RAD + ROUNDING
        self._taken_over &= bool(far.any())
        self._waited = self._waited + 1 if behind.any() or self._taken_over else 0
        self._blocked[abs(lead) < GENTLE_LEAD_RAD / 2] = 0
        if self._waited <= ARRIVAL_S * self.rate_hz:
            return command, goal
        self._blocked[behind] = np.sign(lead[behind])
        rest = command
        if self._taken_over:  # only once, or an arm that sags would sink after its command
            rest = last - lead + lead.clip(-GENTLE_LEAD_RAD, GENTLE_LEAD_RAD)
        self._taken_over, self._waited = False, 0
        return command, np.where(robot.grippers, goal, rest)

    def _aim(self, goal: Floats) -> None:
        assert self._ends
        (command, before), robot = self._ends, self._guard.robot
        if abs(goal[robot.held_at_zero]).max(initial=0) > ROUNDING:
            raise UnsafeAction("A key cannot drive a base, which would go on once it is let go.")
        goal = self._guard.holding(goal.clip(robot.lower, robot.upper))
        self._guard.check_path_from((before,), goal[None])
        for column in np.flatnonzero((goal - before) * self._blocked > _LEAST_PUSH_RAD):
            raise UnsafeAction(
                f"{robot.names[column]} does not follow, so it is pushed no further. "
                "Move it back, or check that the arm is enabled and free to move."
            )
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

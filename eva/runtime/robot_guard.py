"""The guard's checks of poses, speeds and the workspace, which take a robot's file."""

from collections.abc import Sequence

import numpy as np

from eva.core.errors import RigFault, UnsafeAction
from eva.core.values import Floats
from eva.robots.body import Body
from eva.robots.clearance import clearances
from eva.robots.description import Gripper, Robot
from eva.robots.kinematics import outside_workspace
from eva.runtime.guard import ROUNDING, Guard
from eva.runtime.settings import GuardSettings

MAX_GRIPPER_EXCESS = 0.5  # of its travel; a reading further out is in other units
_LEAP_S = 0.1  # between two readings, an arm strays no further than it goes in this time


def make_guard(body: Body, settings: GuardSettings) -> Guard:
    return RobotGuard(body, settings) if isinstance(body, Robot) else Guard(body, settings)


class RobotGuard(Guard):
    """A command is a pose, which is checked against where the robot really is."""

    def __init__(self, robot: Robot, settings: GuardSettings) -> None:
        super().__init__(robot, settings)
        self.robot = robot
        self._arm = robot.posed
        self._clearances = None if robot.min_clearance_m is None else clearances(robot)

    def check_chunk(
        self, actions: Floats, measured: Floats, commanded: Floats, rate_hz: float
    ) -> None:
        """Any row may be the first to run, so none may jump."""
        super().check_chunk(actions, measured, commanded, rate_hz)
        self.check_jump(actions[0], measured, commanded)
        robot = self.robot
        nearer = robot.distances(actions[0], measured) < robot.distances(actions[0], commanded)
        start = np.where(nearer, measured, commanded)
        path = np.vstack([start, robot.unwound(actions, start)])[:, self._arm]
        reach = np.outer(np.arange(-1, len(actions)).clip(min=0), robot.speed[self._arm]) / rate_hz
        # How far each row is from an arm that has followed the earlier ones at full speed.
        gains = np.array([path - reach, -path - reach])
        behind = (gains - np.minimum.accumulate(gains, axis=1)).max(axis=0)[1:]
        for row, column in np.argwhere(behind > self.settings.max_jump_rad + ROUNDING):
            raise UnsafeAction(
                f"Row {row} puts {np.array(robot.names)[self._arm][column]} "
                f"{behind[row, column]:.2f} rad beyond where the arm can be by then "
                f"(guard.max_jump_rad={self.settings.max_jump_rad}). "
                "Check the checkpoint, its normalisation statistics and policy.rate_hz."
            )

    def check_jump(self, first: Floats, measured: Floats, commanded: Floats) -> None:
        """Refuse a chunk that starts far from the arm.

        A moving arm trails its commands, so a start near the last command is near enough.
        """
        jump = self.robot.distances(np.array([measured, commanded]), first).min(axis=0)
        if jump[worst := jump.argmax()] > self.settings.max_jump_rad:
            raise UnsafeAction(
                f"The first target for {self.robot.names[worst]} is {jump[worst]:.2f} rad from "
                f"the measured pose (guard.max_jump_rad={self.settings.max_jump_rad}). Check the "
                "start pose, the joint order, and whether the policy returns deltas."
            )

    def limit(
        self, target: Floats, last: Floats, dt: float, measured: Floats | None = None
    ) -> tuple[Floats, tuple[str, ...]]:
        """The command that may follow `last` after `dt`, and the limits that acted on it."""
        self.check_path_from((last,), target[None])
        robot, clipped = self.robot, []
        target = robot.nearest(target, last)
        command = self._within_limits(target, last, dt)
        if (outside := command != target).any():
            if outside[self._arm].any():
                clipped.append("position")
            if outside[robot.grippers].any():
                clipped.append("gripper")
            if outside[robot.held_at_zero].any():
                clipped.append("bounds")
        reach = robot.speed * dt
        ranges = {"speed": (last - reach, last + reach)}
        if measured is not None:
            if self.leads(last, measured):
                self.check_reading(measured, last)
            here = robot.nearest(measured, last)
            lead = np.where(self._arm, robot.max_lead_rad, np.inf)
            # If the arm is pushed away, the command goes after it no faster than it may.
            ranges["lead"] = tuple(np.clip([here - lead, here + lead], *ranges["speed"]))
        for name, (lower, upper) in ranges.items():
            before, command = command, _clip(command, lower, upper)
            if command is not before:
                clipped.append(name)
        if clipped:  # clipping bends the path, so this is another pose than the one checked
            self.check_path_from((last,), command[None])
        return command, tuple(clipped)

    def leads(self, command: Floats, measured: Floats | None) -> bool:
        if measured is None:
            return False
        return bool(self.robot.distances(command, measured).max() > self.robot.max_lead_rad)

    def check_reading(self, measured: Floats, last: Floats) -> None:
        """Refuse a pose that has leapt away from the command. No command may go after it."""
        self.check_pose(measured)
        robot, distances = self.robot, self.robot.distances(last, measured)
        for column in np.flatnonzero(distances > robot.max_lead_rad + robot.speed * _LEAP_S):
            raise RigFault(
                f"The measured {robot.names[column]} has leapt to {distances[column]:.2f} rad from "
                "its command. Check the robot's node, and that nothing else drives the arm."
            )

    def hold(self, measured: Floats, commanded: Floats | None) -> Floats:
        """The command that keeps the robot where it is, after a time without eva's commands.

        A measured pose sags and a measured grip lets go, but the arm may have been moved.
        """
        self.check_pose(measured)
        measured = self.holding(measured)
        if commanded is None:
            return measured
        robot = self.robot
        measured = robot.nearest(measured, commanded)
        excused = np.where(self._arm, measured, 0.0)  # a joint past a limit is not pulled back
        commanded = commanded.clip(
            np.minimum(robot.lower, excused), np.maximum(robot.upper, excused)
        )
        near = abs(commanded - measured) <= self.settings.home_tolerance_rad
        return self.holding(np.where(near | robot.grippers, commanded, measured))

    def check_pose(self, measured: Floats) -> None:
        """Refuse to start from a pose that the robot's file says is impossible."""
        if excess := self._excess(measured[None]):
            raise RigFault(f"The measured {excess} in the robot's file.")
        robot = self.robot
        for name, span in robot.spans.items():
            ends, column = robot.groups[name].gripper, span.stop - 1
            if ends and abs(measured[column] - 0.5) > 0.5 + MAX_GRIPPER_EXCESS:
                value = robot.to_native(measured)[column]
                raise RigFault(
                    f"The measured {robot.names[column]} is {value:.4g}, but it closes at "
                    f"{ends.closed:g} and opens at {ends.open:g}. {_likely_unit(value, ends)} "
                    f"Set robot.groups.{name}.gripper.closed and .open to what the robot reports."
                )

    def _within_limits(self, target: Floats, last: Floats, dt: float) -> Floats:
        """A joint that stands past a limit comes back at homing speed, unless it is told faster."""
        robot = self.robot
        back = np.where(self._arm, self.settings.home_speed_rad_s * dt, np.inf)
        return _clip(
            target, np.minimum(robot.lower, last + back), np.maximum(robot.upper, last - back)
        )

    def _check_bounds(self, actions: Floats, starts: Sequence[Floats]) -> None:
        if excess := self._excess(actions):
            raise UnsafeAction(f"The target for {excess} in policy.actions.")
        if (velocities := self.robot.held_at_zero).any():
            super()._check_bounds(np.where(velocities, actions, self.robot.home), starts)
        if reason := outside_workspace(self.robot, actions, starts):
            raise UnsafeAction(reason)
        if self._clearances and (reason := self._clearances.too_close(actions, starts)):
            raise UnsafeAction(reason)

    def _age_limit(self, stream: str, key: str) -> tuple[str, float]:
        if own := getattr(self.robot.cameras.get(stream), key, None):
            return f"robot.cameras.{stream}.{key}", own
        return super()._age_limit(stream, key)

    def _excess(self, joints: Floats) -> str | None:
        excess = abs(joints - joints.clip(self.robot.lower, self.robot.upper)) * self._arm
        if excess.max() <= self.settings.max_excess_rad:
            return None
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        value = joints[row, column]
        cause = "degrees taken for radians" if abs(value) > 2 * np.pi else "joint order and signs"
        return (
            f"{self.robot.names[column]} is {value:.2f} rad, {excess.max():.2f} past its limit "
            f"(guard.max_excess_rad={self.settings.max_excess_rad}). Check for {cause}"
        )


def _clip(values: Floats, lower: Floats, upper: Floats) -> Floats:
    """The very same array, unless a value lies outside by more than rounding."""
    outside = (values < lower - ROUNDING) | (values > upper + ROUNDING)
    return np.where(outside, values.clip(lower, upper), values) if outside.any() else values


def _likely_unit(value: float, ends: Gripper) -> str:
    """A guess for the message only."""
    size, travel = abs(value), max(abs(ends.closed), abs(ends.open))
    if size <= 1.5:
        return "It may be in radians, a share of its travel, or counted from the other end."
    if travel < 0.2 and size <= 1500 * travel:  # the file is in metres
        return "It is likely in millimetres."
    if size <= 100:
        return "It is likely in percent, millimetres or degrees."
    return "It is likely in micrometres or a motor's counts."

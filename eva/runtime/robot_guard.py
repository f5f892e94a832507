"""The guard's checks of poses, speeds and the workspace, which take a robot's file."""

import numpy as np

from eva.core.errors import RigFault, UnsafeAction
from eva.core.values import Floats
from eva.robots.body import Body
from eva.robots.description import Robot
from eva.robots.kinematics import outside_workspace
from eva.runtime.guard import ROUNDING, Guard
from eva.runtime.settings import GuardSettings


def make_guard(body: Body, settings: GuardSettings) -> Guard:
    return RobotGuard(body, settings) if isinstance(body, Robot) else Guard(body, settings)


class RobotGuard(Guard):
    """A command is a pose, which is checked against where the robot really is."""

    def __init__(self, robot: Robot, settings: GuardSettings) -> None:
        super().__init__(robot, settings)
        self.robot = robot
        self._arm = ~robot.grippers

    def check_jump(self, first: Floats, measured: Floats, commanded: Floats) -> None:
        """Refuse a chunk that starts far from the arm.

        A moving arm trails its commands, so a start near the last command is near enough.
        """
        jump = np.minimum(abs(first - measured), abs(first - commanded)) * self._arm
        if jump[worst := jump.argmax()] > self.settings.max_jump_rad:
            raise UnsafeAction(
                f"The first target for {self.robot.names[worst]} is {jump[worst]:.2f} rad from "
                f"the measured pose (guard.max_jump_rad={self.settings.max_jump_rad}). Check the "
                "start pose, the joint order, and whether the policy returns deltas."
            )

    def limit(self, target: Floats, last: Floats, dt: float) -> tuple[Floats, tuple[str, ...]]:
        """The command that may follow `last` after `dt`, and the limits that acted on it."""
        self.check_path(target[None])
        robot, clipped = self.robot, []
        outside = (target < robot.lower - ROUNDING) | (target > robot.upper + ROUNDING)
        if outside.any():
            target = np.where(outside, target.clip(robot.lower, robot.upper), target)
            if outside[self._arm].any():
                clipped.append("position")
            if outside[robot.grippers].any():
                clipped.append("gripper")
        reach = robot.speed * dt
        if (fast := abs(target - last) > reach + ROUNDING).any():
            target = np.where(fast, target.clip(last - reach, last + reach), target)
            clipped.append("speed")
        return target, tuple(clipped)

    def hold(self, measured: Floats, commanded: Floats | None) -> Floats:
        """The command that keeps the robot where it is, after a time without eva's commands.

        A measured pose sags and a measured grip lets go, but the arm may have been moved.
        """
        self.check_pose(measured)
        if commanded is None:
            return measured
        commanded = commanded.clip(self.robot.lower, self.robot.upper)
        near = abs(commanded - measured) <= self.settings.home_tolerance_rad
        return np.where(near | self.robot.grippers, commanded, measured)

    def check_pose(self, measured: Floats) -> None:
        """Refuse to start from a pose that the robot's file says is impossible."""
        if excess := self._excess(measured[None]):
            raise RigFault(f"The measured {excess} in the robot's file.")

    def _check_bounds(self, actions: Floats) -> None:
        if excess := self._excess(actions):
            raise UnsafeAction(f"The target for {excess} in policy.actions.")
        if reason := outside_workspace(self.robot, actions):
            raise UnsafeAction(reason)

    def _age_limit(self, stream: str, key: str) -> tuple[str, float]:
        if own := getattr(self.robot.cameras.get(stream), key, None):
            return f"robot.cameras.{stream}.{key}", own
        return super()._age_limit(stream, key)

    def _excess(self, joints: Floats) -> str | None:
        excess = np.maximum(self.robot.lower - joints, joints - self.robot.upper) * self._arm
        if excess.max() <= self.settings.max_excess_rad:
            return None
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        value = joints[row, column]
        cause = "degrees taken for radians" if abs(value) > 2 * np.pi else "joint order and signs"
        return (
            f"{self.robot.names[column]} is {value:.2f} rad, {excess.max():.2f} past its limit "
            f"(guard.max_excess_rad={self.settings.max_excess_rad}). Check for {cause}"
        )

"""Checks every chunk, every command and every observation. It is not a safety-rated system."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.errors import RigFault, UnsafeAction
from eva.core.limits import MAX_CHUNK_ROWS
from eva.core.values import STATE, Floats, Observation
from eva.robots.description import Robot
from eva.robots.kinematics import outside_workspace
from eva.runtime.settings import GuardSettings

ROUNDING = 1e-6  # a limit written as float32 may lie this far past itself


class Guard:
    """Refuses gross errors, clips small ones, and passes valid commands untouched."""

    def __init__(self, robot: Robot, settings: GuardSettings) -> None:
        self.robot = robot
        self.settings = settings
        self._arm = ~robot.grippers

    def check_rows(self, rows: NDArray[Any], columns: tuple[str, ...]) -> Floats:
        """A policy's raw rows, once they are known to be a finite table of the right width."""
        if rows.ndim != 2 or rows.shape[1] != len(columns) or rows.dtype.kind not in "fiu":
            raise UnsafeAction(
                f"The policy returned {rows.dtype} of shape {rows.shape}, where rows of "
                f"{len(columns)} numbers are expected. Check robot and policy.actions."
            )
        if not 1 <= len(rows) <= MAX_CHUNK_ROWS:
            raise UnsafeAction(f"A chunk has 1 to {MAX_CHUNK_ROWS} rows, but got {len(rows)}.")
        if not (finite := np.isfinite(rows)).all():
            row, column = np.argwhere(~finite)[0]
            raise UnsafeAction(
                f"The policy returned {rows[row, column]} for {columns[column]} in row {row}. "
                "Check the checkpoint and its normalisation statistics."
            )
        return rows.astype(np.float64)

    def check_path(self, joints: Floats) -> None:
        """Refuse (n, width) joints that are not finite, or lie far outside the limits."""
        if not np.isfinite(joints).all():
            column = np.argwhere(~np.isfinite(joints))[0, 1]
            raise UnsafeAction(f"The target for {self.robot.names[column]} is not a number.")
        if excess := self._excess(joints):
            raise UnsafeAction(f"The target for {excess} in policy.actions.")
        if reason := outside_workspace(self.robot, joints):
            raise UnsafeAction(reason)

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
            clipped += ["position"] * bool(outside[self._arm].any())
            clipped += ["gripper"] * bool(outside[robot.grippers].any())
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

    def check_fresh(self, observation: Observation, now: float) -> None:
        """Refuse a stream that is old, or a picture that has stopped changing."""
        self._check_age(STATE, now - observation.captured[STATE], "max_age_s", "is {:.2f} s old")
        for name in self.robot.camera_names:
            self._check_age(name, now - observation.captured[name], "max_age_s", "is {:.2f} s old")
            if name in observation.changed:
                # Against its own capture time, so that a lost camera is not called frozen.
                still = observation.captured[name] - observation.changed[name]
                self._check_age(name, still, "max_frozen_s", "has been frozen for {:.2f} s")

    def _check_age(self, stream: str, age: float, key: str, symptom: str) -> None:
        own = getattr(self.robot.cameras.get(stream), key, None)
        limit = own or getattr(self.settings, key)
        if age > limit:
            subject = "The joint state" if stream == STATE else f"Camera {stream}"
            setting = f"robot.cameras.{stream}.{key}" if own else f"guard.{key}"
            raise RigFault(
                f"{subject} {symptom.format(age)} ({setting}={limit}). "
                "Check its cable and the robot's node."
            )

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

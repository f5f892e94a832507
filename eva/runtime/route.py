"""The pilot of eva's own motion: homing, resting and driving back."""

from itertools import pairwise
from typing import Self

import numpy as np

from eva.core.errors import RigFault
from eva.core.values import Floats
from eva.robots.clearance import clearances
from eva.robots.description import Robot
from eva.robots.routes import QUICK, find_route
from eva.runtime.pilot import Move, Ramp, Tick
from eva.runtime.settings import GuardSettings

SETTLE_S = 2.0  # the time that an arm gets to arrive after a ramp's last command


class RouteFollower:
    """A ramp for each leg. The next begins once the arm has arrived, so that it cuts no corner."""

    instruction = ""

    def __init__(
        self, robot: Robot, settings: GuardSettings, poses: list[Floats], rate_hz: float
    ) -> None:
        self.rate_hz = rate_hz
        self._robot, self._tolerance_rad, self._poses = robot, settings.home_tolerance_rad, poses
        speed = settings.home_speed_rad_s
        self._ramps = [Ramp(robot, *leg, speed, rate_hz) for leg in pairwise(poses)]
        self._leg = 0
        self.duration_s = sum(ramp.duration_s for ramp in self._ramps)
        self._gauge = clearances(robot)
        self._least: Floats | None = None  # the gaps under which a measured pose has strayed

    @classmethod
    def back(
        cls, robot: Robot, settings: GuardSettings, start: Floats, goal: Floats, rate_hz: float
    ) -> Self:
        """To where the robot has just been. The search is short, since the loop waits for it."""
        return cls(robot, settings, find_route(robot, start, goal, QUICK), rate_hz)

    @property
    def elapsed_s(self) -> float:
        """Waiting at a corner does not count."""
        *done, ramp = self._ramps[: self._leg + 1]
        elapsed_s = ramp.elapsed_s if self._on_last_leg else min(ramp.elapsed_s, ramp.duration_s)
        return sum(each.duration_s for each in done) + elapsed_s

    def has_arrived(self, measured: Floats) -> bool:
        """Raises RigFault once the arm has had its time."""
        return self._on_last_leg and self._ends_leg(measured)

    def step(self, tick: Tick) -> Move:
        measured = tick.command if tick.measured is None else tick.measured
        self._check_apart(measured)
        if not self._on_last_leg and self._ends_leg(measured):
            self._leg += 1
        return self._ramps[self._leg].step(tick)

    @property
    def _on_last_leg(self) -> bool:
        return self._leg == len(self._ramps) - 1

    def _ends_leg(self, measured: Floats) -> bool:
        ramp, robot = self._ramps[self._leg], self._robot
        if ramp.elapsed_s <= ramp.duration_s:
            return False
        error = robot.distances(measured, self._poses[self._leg + 1])
        if error.max() <= self._tolerance_rad:
            return True
        if ramp.elapsed_s > ramp.duration_s + SETTLE_S:
            raise RigFault(
                f"Homing left {robot.names[error.argmax()]} {error.max():.2f} rad short "
                f"(guard.home_tolerance_rad={self._tolerance_rad}). "
                "Check that the arm is enabled and free to move."
            )
        return False

    def _check_apart(self, measured: Floats) -> None:
        """An arm that is held up is not where the route has it, and the other may run into it."""
        if (gauge := self._gauge) is None:
            return
        gaps, margin = gauge.gaps(measured), self._robot.route_margin_m
        if self._least is None:
            at_ends = np.minimum(gauge.gaps(self._poses[0]), gauge.gaps(self._poses[-1]))
            self._least = np.minimum(gaps, at_ends).clip(max=margin) - margin
        for pair in np.flatnonzero(gauge.apart & (gaps < self._least)):
            raise RigFault(
                f"The robot has left its route, and has {gauge.describe(pair, gaps[pair])}. "
                "Check that both arms are enabled and free to move."
            )

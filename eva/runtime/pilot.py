"""What the control loop asks for targets: a policy, a ramp or a person."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from eva.core.rows import DrivenBy
from eva.core.values import Floats, Observation
from eva.robots.description import Robot


@dataclass(frozen=True)
class Tick:
    """What a pilot is told, once in each of its periods."""

    number: int  # from 0; it skips if the loop stalled
    time_s: float  # since the run began
    captured_s: float  # of the observation, likewise
    observation: Observation
    command: Floats  # the last one sent
    # How long after the tick's start a command reaches its target, with interpolation.
    lead_s: float = 0.0
    measured: Floats | None = None  # None in a preview, where the robot is not meant to follow
    instructed: bool = True  # false until a planner's first answer, for which a policy waits


@dataclass(frozen=True)
class Move:
    """A pilot's answer."""

    action: Floats | None  # None holds
    chunks: tuple[int, ...] = ()
    intervention: bool = False
    applied: bool = False  # the robot's node obeys a leader arm itself: record, but send nothing
    driven_by: DrivenBy = "nobody"


class Pilot(Protocol):
    """Drives one run. It never waits on real time."""

    instruction: str

    @property
    def rate_hz(self) -> float:
        """It may change when the robot changes hands."""

    def step(self, tick: Tick) -> Move: ...


class Ramp:
    """A straight line in joint space that eases in and out, under a speed limit.

    It counts its own steps, so a stall only makes it later.
    """

    instruction = ""

    def __init__(self, robot: Robot, start: Floats, goal: Floats, speed: float, rate_hz: float):
        self.rate_hz = rate_hz
        self.elapsed_s = 0.0
        self._start, self._goal = start, goal
        pace = np.where(robot.grippers, 3.0, np.minimum(robot.speed, speed))
        self._reach = pace / rate_hz + 1e-12
        self._steps = 0
        # The cubic's peak speed is 1.5 times its mean.
        self.duration_s = float(1.5 * (abs(self._goal - start) / pace).max())

    def step(self, tick: Tick) -> Move:
        self._steps += 1
        self.elapsed_s = self._steps / self.rate_hz
        target = self._goal
        if self.elapsed_s < self.duration_s:
            x = self.elapsed_s / self.duration_s
            target = self._start + x * x * (3 - 2 * x) * (self._goal - self._start)
        # A command that the guard has held back does not hurry after the line.
        return Move(target.clip(tick.command - self._reach, tick.command + self._reach))


class Playback:
    """Given actions, one for each tick."""

    instruction = ""

    def __init__(self, actions: Floats, rate_hz: float) -> None:
        self.rate_hz = rate_hz
        self._rows = iter(actions)
        self.done = False

    def step(self, tick: Tick) -> Move:
        row = next(self._rows, None)
        self.done = row is None
        return Move(row)

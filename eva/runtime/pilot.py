"""What the control loop asks for targets: a policy, a ramp or a person."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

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


@dataclass(frozen=True)
class Move:
    """A pilot's answer."""

    action: Floats | None  # None holds
    chunks: tuple[int, ...] = ()
    intervention: bool = False
    applied: bool = False  # the robot's node obeys a leader arm itself: record, but send nothing


class Pilot(Protocol):
    """Drives one run. It never waits on real time."""

    rate_hz: float
    instruction: str

    def step(self, tick: Tick) -> Move: ...


class Ramp:
    """A straight line in joint space that eases in and out, under a speed limit."""

    instruction = ""

    def __init__(self, robot: Robot, start: Floats, goal: Floats, speed: float, rate_hz: float):
        self.rate_hz = rate_hz
        self._start, self._goal = start, goal
        pace = np.where(robot.grippers, 3.0, np.minimum(robot.speed, speed))
        # The cubic's peak speed is 1.5 times its mean.
        self.duration_s = float(1.5 * (abs(goal - start) / pace).max())

    def step(self, tick: Tick) -> Move:
        elapsed_s = (tick.number + 1) / self.rate_hz
        if elapsed_s >= self.duration_s:
            return Move(self._goal)
        x = elapsed_s / self.duration_s
        return Move(self._start + x * x * (3 - 2 * x) * (self._goal - self._start))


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

"""Passing the robot between a policy and a person, in mid-run."""

from dataclasses import replace

from eva.runtime.autopilot import Autopilot
from eva.runtime.pilot import Move, Tick
from eva.runtime.teleop import Teleop


class Takeover:
    """The policy drives until it is paused or a person takes over. Its queue survives neither."""

    def __init__(self, autopilot: Autopilot) -> None:
        self.rate_hz = autopilot.rate_hz
        self.instruction = autopilot.instruction
        self.paused = False
        self.teleop: Teleop | None = None  # whoever has taken over
        self._autopilot = autopilot

    def take(self, teleop: Teleop) -> None:
        teleop.engage()
        self.teleop, self.paused = teleop, False

    def pause(self) -> None:
        """Hold the last command."""
        self.resume()
        self.paused = True

    def resume(self) -> None:
        """Give the robot to the policy, which starts afresh from where it now is."""
        if self.teleop:
            self.teleop.release()
        self._autopilot.restart()
        self.teleop, self.paused = None, False

    def step(self, tick: Tick) -> Move:
        if self.teleop:
            return replace(self.teleop.step(tick), intervention=True)
        if self.paused:
            return Move(None)
        self._autopilot.instruction = self.instruction
        return self._autopilot.step(tick)

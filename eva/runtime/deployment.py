"""The state machine around the loop: idle, ready, running."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from eva.core.clock import Clock
from eva.core.errors import RigFault
from eva.core.interfaces import Simulator, Teleoperable, Transport
from eva.core.values import Ending, Floats, Observation
from eva.runtime.guard import Guard
from eva.runtime.loop import Loop, Motion, Outcome
from eva.runtime.pilot import Ramp

State = Literal["idle", "ready", "running"]
SETTLE_S = 2.0  # the time that an arm gets to arrive after a ramp's last command


class Deployment:
    """A robot under the guard.

    `home`, `stage` and `stay` make it ready. Every run leaves it idle, so that nothing moves after
    a fault until a caller asks for it.
    """

    def __init__(self, transport: Transport, guard: Guard, clock: Clock) -> None:
        self.transport = transport
        self.guard = guard
        self.clock = clock
        self.state: State = "idle"
        self._command: Floats | None = None

    def observe(self) -> Observation:
        """A fresh observation of a possible pose, or RigFault."""
        observation = self.transport.observe()
        self.guard.check_fresh(observation, self.clock.now())
        self.guard.check_pose(observation.joints)
        return observation

    def stage(self, scene: Mapping[str, Any], seed: int) -> None:
        """Set a simulator's scene."""
        assert isinstance(self.transport, Simulator)
        self.transport.stage(scene, seed)
        self._command, self.state = None, "ready"

    def stay(self) -> None:
        """Start the next run from where the robot stands."""
        self.state = "ready"

    def home(self, pose: Floats, rate_hz: float, stop: Callable[[], Ending | None]) -> Outcome:
        """Move slowly to `pose`. The outcome is `finished` once the arm has really arrived."""
        robot, settings = self.guard.robot, self.guard.settings
        ramp = Ramp(robot, self._hold(), pose, settings.home_speed_rad_s, rate_hz)

        def miss(observation: Observation) -> Floats:
            return abs(observation.joints - pose) * ~robot.grippers

        def watch(time_s: float, observation: Observation) -> Ending | None:
            error = miss(observation)
            if time_s > ramp.duration_s and error.max() <= settings.home_tolerance_rad:
                return "finished"
            if time_s > ramp.duration_s + SETTLE_S:
                raise RigFault(
                    f"Homing left {robot.names[error.argmax()]} {error.max():.2f} rad short "
                    f"(guard.home_tolerance_rad={settings.home_tolerance_rad}). "
                    "Check that the arm is enabled and free to move."
                )
            return stop()

        self.stay()
        outcome = self.run(Motion(ramp, watch, np.inf, rate_hz))
        if outcome.ending == "finished":
            self.stay()
        return outcome

    def run(self, run: Motion) -> Outcome:
        """Drive the loop once. Raises RigFault, having sent nothing, if it cannot begin."""
        if self.state != "ready":
            raise RuntimeError(f"A run starts from ready, not from {self.state}.")
        self.state = "running"
        try:
            loop = Loop(self.transport, self.guard, self.clock, run, self._hold())
            try:
                return loop.drive()
            finally:
                self._command = loop.command
        finally:
            self.state = "idle"
            if isinstance(self.transport, Teleoperable):
                self.transport.release()

    def _hold(self) -> Floats:
        return self.guard.hold(self.observe().joints, self._command)

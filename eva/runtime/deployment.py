"""The state machine around the loop: idle, ready, running."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from eva.core.clock import Clock
from eva.core.errors import InputError, UnsafeAction
from eva.core.interfaces import Teleoperable, Transport
from eva.core.values import Ending, Floats, Observation
from eva.robots.description import Robot
from eva.robots.routes import find_route, self_collision
from eva.runtime.guard import Guard
from eva.runtime.loop import Loop, Motion, MotionEnd
from eva.runtime.pilot import Playback
from eva.runtime.route import RouteFollower

State = Literal["idle", "ready", "running"]


class Deployment:
    """A rig under the guard.

    `home`, `play` and `stay` make it ready. Every run leaves it idle, so that nothing moves after
    a fault until a caller asks for it.
    """

    def __init__(
        self,
        transport: Transport,
        guard: Guard,
        clock: Clock,
        leader: Teleoperable | None = None,
        *,
        muted: bool = False,
    ) -> None:
        self.transport = transport
        self.leader = leader  # the same transport, if the rig declares a leader arm
        self.muted = muted  # the transport drops commands, so the robot is not meant to follow
        self.guard = guard
        self.clock = clock
        self.state: State = "idle"
        self._command: Floats | None = None
        if isinstance(robot := guard.body, Robot) and not clock.virtual:
            find_route(robot, robot.home, robot.home)  # the first is slow, and no loop may wait

    def observe(self) -> Observation:
        """A fresh observation of a possible pose, or RigFault."""
        observation = self.transport.observe()
        self.guard.check_fresh(observation, self.clock.now())
        self.guard.check_pose(observation.joints)
        return observation

    def forget(self) -> None:
        """Drop the last command, before a simulated world is made anew."""
        self._command = None

    def stay(self) -> None:
        """Start the next run from where the robot stands."""
        self.state = "ready"

    def home(self, pose: Floats, rate_hz: float, stop: Callable[[], Ending | None]) -> MotionEnd:
        """Move slowly to `pose`. The outcome is `finished` once the arm has really arrived.

        If there is no clear route, it is `unsafe_action`, and nothing has been sent.
        """
        robot, settings = self.guard.body, self.guard.settings
        if not isinstance(robot, Robot):
            raise InputError(f"Only a robot can be moved to a pose, and {robot.name} has none.")
        pose = self.guard.holding(pose)
        self.guard.check_path(pose[None])
        try:
            if problem := self_collision(robot, pose):
                raise UnsafeAction(f"The pose to move to {problem}")
            route = RouteFollower(robot, settings, find_route(robot, self._hold(), pose), rate_hz)
        except UnsafeAction as error:
            self.state = "idle"
            return MotionEnd(error.ending, 0.0, str(error))

        def watch(time_s: float, observation: Observation) -> Ending | None:
            return "finished" if route.has_arrived(observation.joints) else stop()

        outcome = self._approach(Motion(route, watch, np.inf, rate_hz))
        # No policy is to blame for an arm that does not follow a ramp.
        return (
            replace(outcome, ending="rig_fault") if outcome.ending == "unsafe_action" else outcome
        )

    def play(self, actions: Floats, rate_hz: float, stop: Callable[[], Ending | None]) -> MotionEnd:
        """Send (n, width) actions. The guard sees them all before the first leaves."""
        self.guard.check_rows(actions[:1], self.guard.body.names)
        self.guard.check_chunk(actions, self.observe().joints, self._hold(), rate_hz)
        pilot = Playback(actions, rate_hz)

        def watch(time_s: float, observation: Observation) -> Ending | None:
            return "finished" if pilot.done else stop()

        return self._approach(Motion(pilot, watch, np.inf, rate_hz))

    def run(self, run: Motion) -> MotionEnd:
        """Drive the loop once. Raises RigFault, having sent nothing, if it cannot begin."""
        if self.state != "ready":
            raise RuntimeError(f"A run starts from ready, not from {self.state}.")
        self.state = "running"
        try:
            loop = Loop(self.transport, self.guard, self.clock, run, self._hold(), muted=self.muted)
            try:
                return loop.drive()
            finally:
                self._release()
                loop.settle()
                self._command = loop.command
        finally:
            self.state = "idle"
            self._release()

    def _release(self) -> None:
        if self.leader:
            self.leader.release()

    def _approach(self, motion: Motion) -> MotionEnd:
        """A motion after which, if it finishes, a trial can start."""
        self.stay()
        outcome = self.run(motion)
        if outcome.ending == "finished":
            self.stay()
        return outcome

    def _hold(self) -> Floats:
        return self.guard.hold(self.observe().joints, self._command)

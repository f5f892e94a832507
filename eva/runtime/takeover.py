"""Passing the robot between a policy and a person, in mid-run."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats
from eva.runtime.autopilot import Autopilot
from eva.runtime.pilot import Move, Tick
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.route import RouteFollower
from eva.runtime.settling import ARRIVAL_S
from eva.runtime.teleop import Teleop


class Takeover:
    """The policy drives until a person takes over. Its queue survives neither that nor a pause."""

    def __init__(self, autopilot: Autopilot) -> None:
        self.instruction = autopilot.instruction
        self.paused = False
        self.teleop: Teleop | None = None  # whoever has taken over
        self.way_back: RouteFollower | None = None  # after a takeover is abandoned
        self.locked: NDArray[np.bool_] | None = None  # the columns that keep their commands
        self.guarded = True  # false while the robot's node obeys a leader arm itself
        self._autopilot = autopilot
        self._began: Floats | None = None  # the command when the takeover began
        self._command: Floats | None = None  # the newest

    @property
    def rate_hz(self) -> float:
        """That of whoever drives, so that a slow policy does not slow a person down."""
        return (self.teleop or self.way_back or self._autopilot).rate_hz

    def take(self, teleop: Teleop) -> None:
        teleop.engage()
        self.teleop, self.paused, self.way_back, self._began = teleop, False, None, None

    def abandon(self, guard: RobotGuard) -> None:
        """Drive back to where the takeover began, at homing speed. The policy goes on from there.

        Raises UnsafeAction, and changes nothing, if there is no clear route.
        """
        if self._began is None or self._command is None:
            self.resume()
            return
        start, goal = guard.holding(self._command), guard.holding(self._began)
        route = RouteFollower.back(guard.robot, guard.settings, start, goal, self.rate_hz)
        self.resume()
        self.way_back, self.locked = route, None

    def lock(self, columns: NDArray[np.bool_] | None) -> None:
        """Keep these columns as they are, whoever drives. None frees them."""
        self.locked = columns

    def pause(self) -> None:
        """Hold the last command."""
        if self.teleop:
            self.teleop.release()
        self._autopilot.restart()
        self.paused = True

    def proceed(self) -> None:
        """End a pause. Whoever drove before it drives on."""
        if self.teleop:
            self.teleop.engage()
        self.paused = False

    def resume(self) -> None:
        """Give the robot to the policy, which starts afresh from where it now is."""
        if self.teleop:
            self.teleop.release()
        self._autopilot.restart()
        self.teleop, self.paused, self.way_back = None, False, None

    def step(self, tick: Tick) -> Move:
        move = self._drive(tick)
        self._command = tick.command if move.action is None or move.applied else move.action
        self.guarded = not move.applied
        if self.locked is None or move.action is None or move.applied:
            return move
        # The policy's action is no longer its own, so it counts as assisted.
        action = np.where(self.locked, tick.command, move.action)
        return replace(move, action=action, intervention=True)

    def _drive(self, tick: Tick) -> Move:
        if self.paused:
            return Move(None)
        if self.teleop:
            self._began = tick.command if self._began is None else self._began
            return replace(self.teleop.step(tick), intervention=True)
        if self.way_back and self.way_back.elapsed_s < self.way_back.duration_s + ARRIVAL_S:
            return replace(self.way_back.step(tick), driven_by="eva")
        if self.way_back:
            self.resume()
            return Move(None)  # this tick was counted at another rate than the policy's
        self._autopilot.instruction = self.instruction
        return self._autopilot.step(tick)

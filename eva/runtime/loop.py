"""The one control loop: observe, ask the pilot, guard, send, record."""

import gc
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from eva.core.clock import Clock
from eva.core.errors import RigFault, Stalled, TrialError, UnsafeAction
from eva.core.interfaces import Recorder, Transport
from eva.core.rows import CommandRow, FrameRow
from eva.core.values import STATE, VOIDS, Ending, Floats, Observation
from eva.runtime.guard import Guard
from eva.runtime.pilot import Move, Pilot, Tick
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settling import come_back, hold_here
from eva.runtime.tracking import Clipping, LedMotion, NotFollowing

STALL_S = 0.1  # a command that is later than this marks a stall
HUNG_S = 0.3  # a joint state this old may be a node's last, whatever guard.max_age_s allows
MISLED_S = 1.0  # for this long, the guard still counts a command that it held back
_FROZEN_BY_A_HOST = 2000  # objects. Python 3.12 freezes a few hundred by itself

# Given the time and the observation before each command, it may end the run.
type Watch = Callable[[float, Observation], Ending | None]


@contextmanager
def favouring_the_loop() -> Iterator[None]:
    """Enter once all is loaded, before any motion in real time. Leaving undoes it."""
    interval_s, frozen = sys.getswitchinterval(), gc.get_freeze_count()
    sys.setswitchinterval(0.0005)  # by default, another thread can keep the loop waiting for 5 ms
    gc.freeze()  # a full collection of all that has been imported would take several ticks
    try:
        yield
    finally:
        sys.setswitchinterval(interval_s)
        if frozen < _FROZEN_BY_A_HOST:  # whose freeze cannot be told from ours
            gc.unfreeze()


class Unrecorded:
    """A recorder that keeps nothing."""

    def add(self, row: Sequence[Any]) -> None:
        pass

    def add_frame(self, row: Sequence[Any], observation: Observation) -> None:
        pass


@dataclass(frozen=True)
class Motion:
    """One stretch of motion."""

    pilot: Pilot
    watch: Watch
    time_limit_s: float
    rate_hz: float  # of commands; at least the pilot's
    recorder: Recorder = Unrecorded()  # noqa: RUF009
    fps: int = 30


@dataclass(frozen=True)
class MotionEnd:
    """How a run ended."""

    ending: Ending
    duration_s: float
    error: str | None = None


class Loop:
    """Commands lie on a fixed grid. A slot that has been missed is skipped, never made up for."""

    def __init__(
        self,
        transport: Transport,
        guard: Guard,
        clock: Clock,
        run: Motion,
        hold: Floats,
        *,
        muted: bool,
    ) -> None:
        self.command = hold  # the last one sent
        self._transport = transport
        self._guard = guard
        self._clock = clock
        self._run = run
        self._start = clock.now()
        self._tick, self._frames = -1, 0
        self._pilot_hz = run.pilot.rate_hz  # at which `_tick` was counted
        self._origin, self._move = hold, Move(None)
        self._muted = muted
        self._clipping = Clipping(guard, run.rate_hz) if isinstance(guard, RobotGuard) else None
        self._led: LedMotion | None = None  # while the node obeys its own leader arm
        self._excused_s: float | None = None  # until when old readings are put down to a stall
        self._error: TrialError | None = None
        self._age_s = 0.0  # of the last joint state
        self._misled_s = -math.inf  # when a command was last held back to an old state

    def drive(self) -> MotionEnd:
        """Run to the end, and leave the rig holding however that comes."""
        try:
            outcome = self._repeat()
        except TrialError as error:
            self._error = error
            outcome = MotionEnd(error.ending, self._since(self._clock.now()), str(error))
        finally:
            with suppress(TrialError):
                self._halt()
        try:
            self._check_node(outcome)
        except RigFault as fault:
            return MotionEnd(fault.ending, outcome.duration_s, str(fault))
        return outcome

    def settle(self) -> None:
        """After `drive`, once any leader arm is released: leave no command far from the robot."""
        guard, rate_hz = self._guard, self._run.rate_hz
        if self._muted or not isinstance(guard, RobotGuard):
            return
        if not self._led:
            blocked = isinstance(self._error, NotFollowing)
            commands = come_back(
                self._transport, guard, self._clock, self.command, rate_hz, blocked
            )
        elif self._error:
            commands = hold_here(self._transport, guard, self._clock, self.command)
        else:
            return
        with suppress(TrialError):  # with no sound reading, the last command is the best there is
            for command in commands:
                self._transport.send(command)
                self.command = command

    def _check_node(self, outcome: MotionEnd) -> None:
        """Raises RigFault if a node that hung is behind the ending, and so no candidate is."""
        # Nothing may delay the release of a leader arm.
        if outcome.ending in VOIDS or self._led or not isinstance(self._guard, RobotGuard):
            return
        clock, ended = self._clock, self._start + outcome.duration_s
        if self._age_s > HUNG_S:
            while (observation := self._transport.observe()).captured[STATE] < ended - HUNG_S:
                self._guard.check_fresh_state(observation, clock.now())
                clock.sleep_until(clock.now() + STALL_S)
        if isinstance(self._error, UnsafeAction) and outcome.duration_s < self._misled_s + MISLED_S:
            raise RigFault(
                "The joint state stopped coming while the arm moved, and the commands had to wait "
                "for it. Check the robot's node and its link."
            )

    def _halt(self) -> None:
        if self.command[self._guard.body.held_at_zero].any():  # a position holds by itself
            self.command = self._guard.holding(self.command)
            self._transport.send(self.command)

    def _repeat(self) -> MotionEnd:
        slot, rate_hz = 0, self._run.rate_hz
        while True:
            self._clock.sleep_until(self._start + slot / rate_hz)
            observation = self._transport.observe()
            time_s = self._since(self._clock.now())
            self._age_s = self._start + time_s - observation.captured[STATE]
            usable = self._is_usable(observation, time_s, late_s=time_s - slot / rate_hz)
            slot = max(slot, math.floor(time_s * rate_hz))
            if not usable:
                self._halt()
            elif ending := self._cycle(observation, slot / rate_hz, time_s):
                return MotionEnd(ending, time_s)
            slot += 1

    def _is_usable(self, observation: Observation, time_s: float, late_s: float) -> bool:
        """Readings grow old while eva stands still, so after a stall they get time to catch up."""
        settings = self._guard.settings
        if late_s > settings.max_stall_s:
            raise Stalled(
                f"eva stood still for {late_s:.2f} s (guard.max_stall_s={settings.max_stall_s}). "
                "Check this computer's load, and that it does not sleep."
            )
        if late_s > STALL_S and self._excused_s is None:
            self._excused_s = time_s + settings.max_age_s
        try:
            self._guard.check_fresh(observation, self._start + time_s)
        except RigFault:
            if self._excused_s is None or time_s > self._excused_s:
                raise
            return False
        self._excused_s = None
        return True

    def _cycle(self, observation: Observation, due_s: float, time_s: float) -> Ending | None:
        run, measured = self._run, None if self._muted else observation.joints
        if ending := run.watch(time_s, observation):
            return ending
        if due_s >= run.time_limit_s - 1e-9:
            last_slot = math.ceil((run.time_limit_s - 1e-9) * run.rate_hz) - 1
            self._record_frames(last_slot / run.rate_hz, time_s, observation, self.command)
            return "timed_out"
        number = _count(due_s, pilot_hz := run.pilot.rate_hz)
        if (number, pilot_hz) != (self._tick, self._pilot_hz):
            self._pilot_hz, lead_s = pilot_hz, 1 / pilot_hz - 1 / run.rate_hz
            captured_s = self._since(observation.time)
            tick = Tick(number, time_s, captured_s, observation, self.command, lead_s, measured)
            self._tick, self._origin, self._move = number, self.command, run.pilot.step(tick)
        move = self._move
        clipped: tuple[str, ...] = ()
        if move.applied:
            executed = self._follow_leader(observation)
        else:
            self._led = None
            self.command, clipped = self._next_command(due_s, measured)
            self._transport.send(executed := self.command)
        command = self._guard.body.to_native(executed)
        run.recorder.add(CommandRow(time_s, move.chunks, command, clipped, move.intervention))
        self._record_frames(due_s, time_s, observation, executed)
        return None

    def _follow_leader(self, observation: Observation) -> Floats:
        """The guard never saw this command, so it is recorded but cannot be the next hold."""
        if isinstance(self._guard, RobotGuard):
            self._led = self._led or LedMotion(self._guard)
            self._led.check(observation)
        goal = self._move.action
        self.command = self._guard.hold(observation.joints, goal)
        return self.command if goal is None else goal

    def _next_command(
        self, due_s: float, measured: Floats | None
    ) -> tuple[Floats, tuple[str, ...]]:
        guard, goal, last = self._guard, self._move.action, self.command
        target = guard.holding(last) if goal is None else self._interpolate(goal, due_s)
        clipped: tuple[str, ...] = ()
        command = target
        if goal is not None or guard.leads(last, measured):
            command, clipped = guard.limit(target, last, 1 / self._run.rate_hz, measured)
        if "lead" in clipped and self._age_s > HUNG_S:
            self._misled_s = due_s
        if self._clipping:
            self._clipping.count(target, command, clipped, measured)
        return command, clipped

    def _interpolate(self, goal: Floats, due_s: float) -> Floats:
        """The tick's last command is the goal itself. Grippers go there at once."""
        share = (due_s + 1 / self._run.rate_hz) * self._pilot_hz - self._tick
        if share >= 1 - 1e-6:
            return goal
        if isinstance(self._guard, RobotGuard):
            goal = self._guard.robot.nearest(goal, self._origin)
        between = self._origin + share * (goal - self._origin)
        return np.where(self._guard.body.grippers, goal, between)

    def _record_frames(
        self, due_s: float, time_s: float, observation: Observation, executed: Floats
    ) -> None:
        """After a stall this fills the gap with copies, so that frame i stays at i / fps."""
        run, move, body = self._run, self._move, self._guard.body
        if isinstance(self._guard, RobotGuard):  # in the turn in which the state is reported
            executed = self._guard.robot.nearest(executed, observation.joints)
        while self._frames <= _count(due_s, run.fps):
            stamps = observation.captured.values()
            row = FrameRow(
                frame=self._frames,
                time_s=time_s,
                captured_s=self._since(observation.time),
                skew_s=round(max(stamps) - min(stamps), 6),
                state=body.to_native(observation.joints),
                action=body.to_native(executed),
                environment_state=observation.environment,
                intervention=move.intervention,
                instruction=run.pilot.instruction,
                driven_by=move.driven_by,
            )
            run.recorder.add_frame(row, observation)
            self._frames += 1

    def _since(self, moment: float) -> float:
        # Rounded, so that a simulated trial does not depend on when its clock started.
        return round(moment - self._start, 6)


def _count(time_s: float, rate_hz: float) -> int:
    return math.floor(time_s * rate_hz + 1e-6)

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
from eva.core.errors import TrialError
from eva.core.interfaces import Recorder, Transport
from eva.core.rows import CommandRow, FrameRow
from eva.core.values import Ending, Floats, Observation
from eva.runtime.guard import Guard
from eva.runtime.pilot import Move, Pilot, Tick

# Given the time and the observation before each command, it may end the run.
type Watch = Callable[[float, Observation], Ending | None]


@contextmanager
def favouring_the_loop() -> Iterator[None]:
    """Enter once all is loaded, before any motion in real time. Leaving undoes it."""
    interval_s, frozen = sys.getswitchinterval(), gc.get_freeze_count()
    sys.setswitchinterval(0.0005)  # by default, another thread can keep the loop waiting for 5 ms
    if not frozen:  # a host's own freeze could not be told from ours afterwards
        gc.freeze()  # a full collection of all that has been imported would take several ticks
    try:
        yield
    finally:
        sys.setswitchinterval(interval_s)
        if not frozen:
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
class Outcome:
    """How a run ended."""

    ending: Ending
    duration_s: float
    error: str | None = None


class Loop:
    """Commands lie on a fixed grid. A slot that has been missed is skipped, never made up for."""

    def __init__(self, transport: Transport, guard: Guard, clock: Clock, run: Motion, hold: Floats):
        self.command = hold  # the last one sent
        self._transport = transport
        self._guard = guard
        self._clock = clock
        self._run = run
        self._start = clock.now()
        self._tick, self._frames = -1, 0
        self._origin, self._move = hold, Move(None)

    def drive(self) -> Outcome:
        """Run to the end, and leave the rig holding however that comes."""
        try:
            return self._repeat()
        finally:
            if self.command[self._guard.body.held_at_zero].any():  # a position holds by itself
                self.command = self._guard.holding(self.command)
                with suppress(TrialError):
                    self._transport.send(self.command)

    def _repeat(self) -> Outcome:
        slot, rate_hz = 0, self._run.rate_hz
        while True:
            self._clock.sleep_until(self._start + slot / rate_hz)
            time_s = self._since(self._clock.now())
            slot = max(slot, math.floor(time_s * rate_hz))
            try:
                if ending := self._cycle(slot / rate_hz, time_s):
                    return Outcome(ending, time_s)
            except TrialError as error:
                return Outcome(error.ending, time_s, str(error))
            slot += 1

    def _cycle(self, due_s: float, time_s: float) -> Ending | None:
        run = self._run
        observation = self._transport.observe()
        self._guard.check_fresh(observation, self._clock.now())
        if ending := run.watch(time_s, observation):
            return ending
        if due_s >= run.time_limit_s - 1e-9:
            return "timed_out"
        if (number := _count(due_s, run.pilot.rate_hz)) != self._tick:
            lead_s = 1 / run.pilot.rate_hz - 1 / run.rate_hz
            captured_s = self._since(observation.time)
            tick = Tick(number, time_s, captured_s, observation, self.command, lead_s)
            self._tick, self._origin, self._move = number, self.command, run.pilot.step(tick)
        goal = self._move.action
        clipped: tuple[str, ...] = ()
        if self._move.applied:
            # The guard never saw this command, so it is recorded but cannot be the next hold.
            self.command = self._guard.hold(observation.joints, goal)
            executed = self.command if goal is None else goal
        else:
            if goal is not None:
                target = self._interpolate(goal, due_s)
                self.command, clipped = self._guard.limit(target, self.command, 1 / run.rate_hz)
            else:
                self.command = self._guard.holding(self.command)
            self._transport.send(executed := self.command)
        self._record(due_s, time_s, observation, executed, clipped)
        return None

    def _interpolate(self, goal: Floats, due_s: float) -> Floats:
        """The tick's last command is the goal itself. Grippers go there at once."""
        share = (due_s + 1 / self._run.rate_hz) * self._run.pilot.rate_hz - self._tick
        if share >= 1 - 1e-6:
            return goal
        between = self._origin + share * (goal - self._origin)
        return np.where(self._guard.body.grippers, goal, between)

    def _record(
        self,
        due_s: float,
        time_s: float,
        observation: Observation,
        executed: Floats,
        clipped: tuple[str, ...],
    ) -> None:
        run, move, body = self._run, self._move, self._guard.body
        command = body.to_native(executed)
        run.recorder.add(CommandRow(time_s, move.chunks, command, clipped, move.intervention))
        # After a stall this fills the gap, so that frame i stays at i / fps.
        while self._frames <= _count(due_s, run.fps):
            stamps = observation.captured.values()
            row = FrameRow(
                frame=self._frames,
                time_s=time_s,
                captured_s=self._since(observation.time),
                skew_s=round(max(stamps) - min(stamps), 6),
                state=body.to_native(observation.joints),
                action=command,
                environment_state=observation.environment,
                intervention=move.intervention,
                instruction=run.pilot.instruction,
            )
            run.recorder.add_frame(row, observation)
            self._frames += 1

    def _since(self, moment: float) -> float:
        # Rounded, so that a simulated trial does not depend on when its clock started.
        return round(moment - self._start, 6)


def _count(time_s: float, rate_hz: float) -> int:
    return math.floor(time_s * rate_hz + 1e-6)

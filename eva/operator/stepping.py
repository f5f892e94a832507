"""Step mode: a strategy that asks, and moves, only when the operator says so."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from eva.core.errors import UnsafeAction
from eva.core.interfaces import ActionSpace, Recorder
from eva.core.rows import TickRow
from eva.core.values import Chunk, Floats, Observation, Target
from eva.operator.consoles.view import NEXT, UNDO, Action
from eva.operator.controls import Control, Facts
from eva.runtime.robot_guard import RobotGuard

REST_S = 0.5  # the preview lingers on the last row before it plays again


class Stepper(Control):
    """Both the strategy and its keys. The robot holds between chunks, so each starts at row 0."""

    guided = False

    def __init__(self, guard: RobotGuard, rate_hz: float, measured: Callable[[], Floats]) -> None:
        self._guard, self._robot = guard, guard.robot
        self._rate_hz = rate_hz
        self._measured = measured
        self._wanted = False
        self._offered: tuple[Chunk, Floats, float] | None = None  # with its joints, and since when
        self._sending: Chunk | None = None
        self._refusal = ""  # why the last chunk cannot be sent

    def start(self, space: ActionSpace, hold: Floats, delay_ticks: int) -> None:
        self._space = space

    def wants_chunk(self, tick: int) -> bool:
        return self._wanted

    def prefix(self, tick: int) -> None:
        return None

    def merge(self, chunk: Chunk, tick: int) -> None:
        """Every row is going to run, so a fault in any refuses them all."""
        self._wanted, measured = False, self._measured()
        try:
            path = self._space.to_joints(chunk.targets, measured)
            self._offered = chunk, path, time.monotonic()
            self._guard.check_chunk(path, measured, measured, self._rate_hz)
        except UnsafeAction as error:
            self._refusal = f"Chunk {chunk.number} cannot be sent. {error}"

    def target(self, tick: int) -> Target | None:
        if (chunk := self._sending) and tick < chunk.end_tick:
            return Target(chunk.targets[tick - chunk.first_tick], (chunk.number,))
        self._sending = None
        return None

    def pose(self) -> Floats | None:
        """Where the preview is now, if a chunk is on offer."""
        if not (offered := self._offered):
            return None
        _, path, since = offered
        time_s = (time.monotonic() - since) % (len(path) / self._rate_hz + REST_S)
        pose: Floats = path[min(int(time_s * self._rate_hz), len(path) - 1)]
        return pose

    def actions(self) -> tuple[Action, ...]:
        if self._offered and not self._refusal:
            discard = Action("Discard", UNDO, self._discard, "main")
            return discard, Action("Send the chunk", NEXT, self._send, "main", moves=True)
        if self._wanted or self._sending:
            return ()
        return (Action("Fetch a chunk", NEXT, self._fetch, "main"),)

    def facts(self) -> Facts:
        if not self._offered:
            state = "being fetched" if self._wanted else "being sent" if self._sending else "none"
            return (("Chunk", state),)
        chunk, path, _ = self._offered
        travel = np.where(self._robot.grippers, 0.0, abs(path - self._measured()).max(axis=0))
        most = f"{self._robot.names[travel.argmax()]} goes furthest, {travel.max():.2f} rad"
        return (("Chunk", f"number {chunk.number}, {len(path)} rows: {most}"),)

    def notice(self) -> str:
        return self._refusal

    def _fetch(self) -> None:
        self._wanted, self._offered, self._refusal = True, None, ""

    def _send(self) -> None:
        assert self._offered
        self._sending, self._offered = self._offered[0], None

    def _discard(self) -> None:
        self._offered = None


class NeverStarved:
    """A recorder for step mode, where the robot waits for the operator and not for the policy."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def add(self, row: Sequence[Any]) -> None:
        self._recorder.add(row._replace(starved=False) if isinstance(row, TickRow) else row)

    def add_frame(self, row: Sequence[Any], observation: Observation) -> None:
        self._recorder.add_frame(row, observation)

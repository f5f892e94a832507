"""Replays recorded chunks and latencies through a strategy, with no policy and no robot.

The timing is what the strategy would have had. The rows are only those that the policy gave along
the recorded path, so nothing here says how a trial would have ended.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, pairwise

import numpy as np
from numpy.typing import NDArray

from eva.core.interfaces import ActionSpace, Strategy
from eva.core.rows import ChunkRow
from eva.core.values import Chunk, ExecuteTicks, Floats, Target
from eva.runtime.policy_client import EARLY_S

_MOST_WAITED = 100  # times the ticks of motion: a strategy that holds for longer is stuck


@dataclass(frozen=True)
class RecordedChunks:
    """One run's replies, in order. Its ticks count only while the robot moved."""

    first_ticks: list[int]
    targets: list[Floats]
    latencies_ms: list[float]
    joints: list[Floats]  # as measured for each request
    ticks: int

    @classmethod
    def of(
        cls,
        chunks: Sequence[ChunkRow],
        moved: Sequence[int],
        joints: list[Floats],
        space: ActionSpace,
    ) -> "RecordedChunks":
        """`moved` has the numbers of the ticks that had a target."""
        return cls(
            [int(np.searchsorted(moved, row.arrival_tick)) - row.first_row for row in chunks],
            [space.decode(np.array(row.rows), at) for row, at in zip(chunks, joints, strict=True)],
            [row.latency_ms for row in chunks],
            joints,
            len(moved),
        )

    def answer(self, tick: int) -> Floats:
        """The newest reply by this tick, from this tick on. Later ones make up its length."""
        newest = self._newest(tick)
        horizon = len(self.targets[newest])
        rows = list(self.targets[newest][max(tick - self.first_ticks[newest], 0) :])
        for later in range(tick + len(rows), tick + horizon):
            source = self._newest(later)
            row = min(later - self.first_ticks[source], len(self.targets[source]) - 1)
            rows.append(self.targets[source][row])
        return np.array(rows)

    def disagreements(self, space: ActionSpace, columns: NDArray[np.bool_]) -> list[float]:
        """For each two chunks in a row, the furthest that they are apart on a tick of both."""
        paths = [space.to_joints(*each) for each in zip(self.targets, self.joints, strict=True)]
        found = []
        for (old, before), (new, after) in pairwise(zip(paths, self.first_ticks, strict=True)):
            shared = old[max(after - before, 0) :][: len(new)]
            if len(shared):
                found.append(float(abs(shared - new[: len(shared)])[:, columns].max(initial=0)))
        return found

    def _newest(self, tick: int) -> int:
        return max(bisect_right(self.first_ticks, tick) - 1, 0)


@dataclass
class Replayed:
    """What one strategy made of some runs."""

    starved_ticks: int = 0
    seam_steps: list[float] = field(default_factory=list)
    inner_steps: list[float] = field(default_factory=list)
    ages_s: list[float] = field(default_factory=list)  # of the observations behind each target


@dataclass(frozen=True)
class Replayer:
    """What all strategies share."""

    space: ActionSpace
    columns: NDArray[np.bool_]  # a mask of those whose steps count: all but grippers and choices
    rate_hz: float
    execute_ticks: ExecuteTicks  # that the policy asks for

    def replay(self, strategy: Strategy, runs: Sequence[RecordedChunks]) -> Replayed:
        found = Replayed()
        for run in runs:
            self._replay(strategy, run, found)
        return found

    def _replay(self, strategy: Strategy, run: RecordedChunks, found: Replayed) -> None:
        delays = [math.ceil((ms / 1000 - EARLY_S) * self.rate_hz) for ms in run.latencies_ms]
        strategy.start(self.space, self.space.from_joints(run.joints[0]), delays[0])
        next_delay, joints, cursor = cycle(delays), run.joints[0], 0
        asked_at: list[int] = []
        flight: Chunk | None = None
        previous: Target | None = None
        for tick in range(_MOST_WAITED * run.ticks):
            for may_ask in (True, False):  # with no latency, a reply is in time for its own tick
                if flight and tick >= asked_at[-1] + flight.delay_ticks:
                    strategy.merge(flight, cursor)
                    flight = None
                if may_ask and not flight and strategy.wants_chunk(cursor):
                    asked_at.append(tick)
                    rows, delay = run.answer(cursor), next(next_delay)
                    flight = Chunk(len(asked_at), cursor, rows, delay, self.execute_ticks)
            if (target := strategy.target(cursor)) is None:
                found.starved_ticks += previous is not None
                continue
            before, joints = joints, self.space.to_joints(target.row[None], joints)[0]
            if previous:
                seam = target.chunks != previous.chunks
                step = float(abs(joints - before)[self.columns].max(initial=0))
                (found.seam_steps if seam else found.inner_steps).append(step)
            ages = [tick - asked_at[number - 1] for number in target.chunks] or [0]
            found.ages_s.append(sum(ages) / len(ages) / self.rate_hz)
            previous, cursor = target, cursor + 1
            if cursor >= run.ticks:
                return

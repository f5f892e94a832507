"""Fade linearly from the queued rows into each new chunk."""

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from eva.core.interfaces import ActionSpace
from eva.core.values import Chunk, Floats, Target
from eva.strategies.naive_async import NaiveAsync


class AsyncBlend(NaiveAsync):
    """The fade spans the ticks that both cover, within the two bounds."""

    def __init__(
        self,
        execute_ticks: PositiveInt | None = None,
        min_overlap_ticks: NonNegativeInt = 0,
        max_overlap_ticks: PositiveInt | None = None,
        average_grippers: bool = False,
    ) -> None:
        super().__init__(execute_ticks)
        self._min_overlap = min_overlap_ticks
        self._max_overlap = max_overlap_ticks
        self._average_grippers = average_grippers

    def start(self, space: ActionSpace, hold: Floats, delay_ticks: int) -> None:
        super().start(space, hold, delay_ticks)
        self._queue = [Target(hold, ())]
        self._queue_tick = -1  # the tick of the queue's first row

    def merge(self, chunk: Chunk, tick: int) -> None:
        super().merge(chunk, tick)
        new = chunk.targets[tick - chunk.first_tick :]
        if not len(new):
            return
        old = self._queue[tick - self._queue_tick :]
        old += self._queue[-1:] * (self._min_overlap - len(old))
        old = old[: len(new)][: self._max_overlap]
        self._queue, self._queue_tick = [], tick
        if old:
            fade = np.linspace(0, 1, len(old))
            both = np.stack([np.stack([target.row for target in old]), new[: len(old)]])
            rows = self._space.mix(
                both, np.stack([1 - fade, fade]), grippers=self._average_grippers
            )
            for row, target in zip(rows, old, strict=True):
                self._queue.append(Target(row, (*target.chunks, chunk.number)))
        self._queue += [Target(row, (chunk.number,)) for row in new[len(old) :]]

    def target(self, tick: int) -> Target | None:
        index = tick - self._queue_tick
        return self._queue[index] if index < len(self._queue) else None

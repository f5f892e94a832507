"""Fade from the queued rows into each new chunk."""

from typing import Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from eva.core.interfaces import ActionSpace
from eva.core.values import Chunk, Floats, Target
from eva.strategies.naive_async import NaiveAsync

# The new chunk's share on its first three ticks, along half a cosine. It has a share at once: the
# policy's next observation must show which way the arm went, or two routes keep alternating.
SHORT_FADE: Floats = (1 - np.cos(np.pi * np.array([0.25, 0.5, 0.75]))) / 2


class AsyncBlend(NaiveAsync):
    """The fade is the short one, or else linear over the ticks that both cover, within bounds."""

    def __init__(
        self,
        execute_ticks: PositiveInt | None = None,
        min_overlap_ticks: NonNegativeInt = 0,
        max_overlap_ticks: PositiveInt | Literal["short"] | None = "short",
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
        fade = self._fade(min(len(old), len(new)))
        old = old[: len(fade)]
        self._queue, self._queue_tick = [], tick
        if old:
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

    def _fade(self, overlap: int) -> Floats:
        """The new chunk's share on each tick of the fade."""
        if self._max_overlap != "short":
            return np.linspace(0, 1, min(overlap, self._max_overlap or overlap))
        if self._min_overlap > len(SHORT_FADE):
            return np.linspace(0, 1, min(overlap, self._min_overlap))
        return SHORT_FADE[:overlap]

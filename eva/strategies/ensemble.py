"""ACT's temporal ensemble: average every chunk that covers the tick."""

import numpy as np
from pydantic import PositiveInt

from eva.core.interfaces import ActionSpace
from eva.core.values import Chunk, Floats, Target
from eva.strategies.naive_async import NaiveAsync


class Ensemble(NaiveAsync):
    """The k-th oldest chunk weighs exp(-decay * k)."""

    def __init__(
        self,
        execute_ticks: PositiveInt | None = None,
        decay: float = 0.01,
        average_grippers: bool = False,
    ) -> None:
        super().__init__(execute_ticks)
        self._decay = decay
        self._average_grippers = average_grippers

    def start(self, space: ActionSpace, hold: Floats, delay_ticks: int) -> None:
        super().start(space, hold, delay_ticks)
        self._chunks: list[Chunk] = []

    def merge(self, chunk: Chunk, tick: int) -> None:
        super().merge(chunk, tick)
        self._chunks = [old for old in self._chunks if tick < old.end_tick] + [chunk]

    def target(self, tick: int) -> Target | None:
        covering = [chunk for chunk in self._chunks if tick < chunk.end_tick]
        if not covering:
            return None
        rows = np.stack([chunk.targets[tick - chunk.first_tick] for chunk in covering])
        exponents = -self._decay * np.arange(len(covering))
        weights = np.exp(exponents - exponents.max())
        mean = self._space.mix(
            rows[:, None], (weights / weights.sum())[:, None], grippers=self._average_grippers
        )
        return Target(mean[0], tuple(chunk.number for chunk in covering))

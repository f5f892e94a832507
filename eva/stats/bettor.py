"""The sequential test behind every verdict, band and plan.

A bettor stakes part of its wealth on each contrast lying above a reference value. If the
contrasts' mean is no higher than that, its wealth is a non-negative supermartingale, and by
Ville's inequality ever grows from 1 to 1 / level with probability at most `level`. That holds for
any stake chosen before the contrast is seen, so the constants below affect only speed.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import count
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats

DIRECTIONS = np.array([1.0, -1.0])  # a two-sided test bets on d, and on -d
LEAST_HOPE = 0.05

_KELLY_SHARE = 0.6
_MOST_AT_RISK = 0.9
_GRID = np.arange(-99, 100) / 100
_NORMAL = NormalDist()


class Bettor:
    """An array of bettors that see their contrasts, each in [-1, 1], in step."""

    def __init__(
        self, level: float, shape: tuple[int, ...] = (), reference: Floats | float = 0.0
    ) -> None:
        self.level = level  # the chance of a false crossing
        self.seen = 0
        self.log_wealth = np.zeros(shape)
        self.crossed = np.zeros(shape, dtype=bool)  # for good, whatever the wealth does next
        self.excess = np.zeros(shape)  # of the contrasts over the reference, summed
        self._goal = -math.log(level)
        self._reference = reference
        self._squares = np.zeros(shape)

    @property
    def progress(self) -> Floats:
        """From 0 to 1 at the crossing. It is no p-value."""
        return np.where(self.crossed, 1.0, np.maximum(self.log_wealth / self._goal, 0.0))

    def stake(self, horizon: int) -> Floats:
        """The share of wealth to put on the next contrast, when `horizon` are expected in all."""
        spread = 1 + self._squares
        growth = _KELLY_SHARE * self.excess / spread
        # The stake that would just reach the goal by the horizon.
        variance_left = max(horizon - self.seen, 1) / (self.seen + 4) * spread
        deadline = np.sqrt(2 * np.maximum(self._goal - self.log_wealth, 0.0) / variance_left)
        most = _MOST_AT_RISK / (1 + self._reference)
        stake: Floats = np.minimum(np.maximum(growth, deadline), most)
        return stake

    def bet(self, contrast: Floats | float, horizon: int, *, may_cross: bool = True) -> None:
        """A contrast that is NaN is missing, and nothing is staked on it."""
        known = np.where(np.isnan(contrast), self._reference, contrast)
        self.bet_on_many([(known, 1.0)], 1, horizon, may_cross=may_cross)

    def bet_on_many(
        self,
        tally: Iterable[tuple[Floats | float, Floats | float]],
        size: int,
        horizon: int,
        *,
        may_cross: bool = True,
    ) -> None:
        """Hold one stake over `size` contrasts, given as (value, how many times it came).

        Those equal to the reference may be left out of the tally.
        """
        stake = self.stake(horizon)
        for contrast, times in tally:
            excess = contrast - self._reference
            self.log_wealth += times * np.log1p(stake * excess)
            self.excess += times * excess
            self._squares += times * excess**2
        self.seen += size
        if may_cross:
            self.crossed |= self.log_wealth >= self._goal - 1e-9

    def futile(self, horizon: int, since: int = 0) -> NDArray[np.bool_]:
        """Whether a crossing by `horizon` has become unlikely.

        Never before a quarter of the way from contrast `since` to the horizon.
        """
        if not since + (horizon - since) / 4 <= self.seen < horizon:
            return np.zeros_like(self.crossed)
        return self.outlook(horizon) < _NORMAL.inv_cdf(LEAST_HOPE)

    def outlook(self, horizon: int) -> Floats:
        """The z-score of the chance that the present trend crosses by `horizon`."""
        variance = (1 + self._squares) / (self.seen + 4)
        stretch = horizon / self.seen
        needed = (0.25 - _NORMAL.inv_cdf(self.level)) * np.sqrt(horizon * variance)
        doubt = np.sqrt(variance * (horizon - self.seen) * stretch)
        return (self.excess * stretch - needed) / doubt


def band(leads: Floats, horizons: Sequence[int], level: float, wait: int = 0) -> Floats:
    """(n, 2): the ends of the mean contrast after each one, to the nearest 0.01 outwards.

    `leads` (n, 2) has the contrasts that bound the mean from below, and the negated ones that bound
    it from above. Nothing is ruled out in the first `wait` rows.

    All rows hold at once with probability 1 - 2 * level. Ends that pass each other mean that the
    data are inconsistent, as under drift.
    """
    bettor = Bettor(level, (2, len(_GRID)), _GRID)
    ends = np.concatenate([[-1.0], _GRID])
    rows = np.empty((len(leads), 2))
    for row, lead, horizon in zip(rows, leads, horizons, strict=True):
        bettor.bet(lead[:, None], horizon, may_cross=bettor.seen >= wait)
        refuted = np.logical_and.accumulate(bettor.crossed, axis=1).sum(axis=1)
        row[:] = DIRECTIONS * ends[refuted]
    return rows + 0.0  # no negative zero


def smallest_budget(level: float) -> int:
    """The fewest blocks that can give a verdict: one candidate has to win them all."""

    def sweep_crosses(budget: int) -> bool:
        bettor = Bettor(level)
        for _ in range(budget):
            bettor.bet(1.0, budget)
        return bool(bettor.crossed)

    fastest = -math.log(level) / math.log1p(_MOST_AT_RISK)
    return next(filter(sweep_crosses, count(int(fastest))))

"""The sequential test behind every verdict, band and plan.

A bettor stakes part of its wealth on each contrast lying above a reference value. If the
contrasts' mean is no higher than that, its wealth is a non-negative supermartingale, and by
Ville's inequality ever grows from 1 to 1 / level with probability at most `level`. That holds for
any stake chosen before the contrast is seen, so `Stakes` affect only speed.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import count
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats
from eva.stats.stakes import RELEASED, Stakes

type Tally = list[tuple[Floats | float, Floats | float]]

DIRECTIONS = np.array([1.0, -1.0])  # a two-sided test bets on d, and on -d
LEAST_HOPE = 0.05

_ROUND_UP = 0.4  # a fraction of a win above this is a further win, and one below it a larger stake
_GRID = np.arange(-99, 100) / 100
_ZERO = len(_GRID) // 2
_NORMAL = NormalDist()


class Bettor:
    """An array of bettors that see their contrasts, each in [-1, 1], in step."""

    def __init__(
        self,
        level: float,
        shape: tuple[int, ...] = (),
        reference: Floats | float = 0.0,
        stakes: Stakes = RELEASED,
    ) -> None:
        self.level = level  # the chance of a false crossing
        self.seen = 0
        self.log_wealth = np.zeros(shape)
        self.crossed = np.zeros(shape, dtype=bool)  # for good, whatever the wealth does next
        self.excess = np.zeros(shape)  # of the contrasts over the reference, summed
        self._goal = -math.log(level)
        self._reference = reference
        self._stakes = stakes
        self._squares = np.zeros(shape)

    @property
    def progress(self) -> Floats:
        """From 0 to 1 at the crossing. It is no p-value."""
        return np.where(self.crossed, 1.0, np.maximum(self.log_wealth / self._goal, 0.0))

    def stake(self, horizon: int, *, exact: bool = True, m: float = 1.0) -> Floats:
        """The share of wealth to put on the next contrast, when `horizon` are expected in all."""
        stakes = self._stakes
        growth = (self.excess + stakes.prior_sum) / (stakes.prior_squares + self._squares)
        growth /= 1 + stakes.taper * min(self.seen / horizon, 1) ** 2
        # The stake that would just reach the goal by the horizon.
        to_go = np.maximum(self._goal - self.log_wealth, 0.0)
        variance = (stakes.variance_squares + self._squares) / (self.seen + stakes.variance_blocks)
        deadline = np.sqrt(2 * to_go / (max(horizon - self.seen, 1) * variance))
        most = stakes.most_at_risk / (m + self._reference)
        stake: Floats = np.minimum(np.maximum(stakes.kelly_share * growth, deadline), most)
        if exact and stakes.exact:
            wins = np.ceil(to_go / np.maximum(np.log1p(stake), 1e-12) - _ROUND_UP)
            rounded = np.minimum(np.expm1(to_go / np.maximum(wins, 1)), most)
            stake = np.where(self._reference == 0, rounded, stake)
        return stake

    def bet(
        self, contrast: Floats | float, horizon: int, *, may_cross: bool = True, m: float = 1.0
    ) -> None:
        """A contrast that is NaN is missing, and nothing is staked on it.

        An audit's estimate may lie anywhere from -m to m, which must be known beforehand.
        """
        known = np.where(np.isnan(contrast), self._reference, contrast)
        self.bet_on_many([(known, 1.0)], 1, horizon, may_cross=may_cross, m=m)

    def bet_on_many(
        self,
        tally: Tally,
        size: int,
        horizon: int,
        *,
        may_cross: bool = True,
        m: float = 1.0,
    ) -> None:
        """Hold one stake over `size` contrasts, given as (value, how many times it came).

        Those equal to the reference may be left out of the tally.
        """
        stake = self.stake(horizon, exact=may_cross and size == 1, m=m)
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


def band(
    leads: Floats,
    horizons: Sequence[int],
    level: float,
    wait: int = 0,
    stakes: Stakes = RELEASED,
    ms: Sequence[float] = (),
) -> Floats:
    """(n, 2): the ends of the mean contrast after each one, to the nearest 0.01 outwards.

    `leads` (n, 2) has the contrasts that bound the mean from below, and the negated ones that bound
    it from above. Nothing is ruled out in the first `wait` rows. `ms` has each row's m, if not 1.

    All rows hold at once with probability 1 - 2 * level. Ends that pass each other mean that the
    data are inconsistent, as under drift.
    """
    known = np.asarray(leads, np.float64).tobytes(), tuple(horizons), level, wait, stakes, tuple(ms)
    return _band(*known) + 0.0  # a copy, with no negative zero


@lru_cache(maxsize=64)  # each view of a campaign asks, and it takes a step for every block
def _band(
    packed: bytes,
    horizons: tuple[int, ...],
    level: float,
    wait: int,
    stakes: Stakes,
    ms: tuple[float, ...],
) -> Floats:
    leads = np.frombuffer(packed).reshape(-1, 2)
    bettor = Bettor(level, (2, len(_GRID)), _GRID, stakes)
    ends = np.concatenate([[-1.0], _GRID])
    rows = np.empty((len(leads), 2))
    for row, lead, horizon, m in zip(rows, leads, horizons, ms or np.ones(len(rows)), strict=True):
        bettor.bet(lead[:, None], horizon, may_cross=bettor.seen >= wait, m=m)
        refuted = np.logical_and.accumulate(bettor.crossed, axis=1).sum(axis=1)
        # The bettor at zero gives the verdict, and the band agrees with it.
        refuted = np.maximum(refuted, bettor.crossed[:, _ZERO] * (_ZERO + 1))
        row[:] = DIRECTIONS * ends[refuted]
    return rows


def smallest_budget(level: float, stakes: Stakes = RELEASED, margin: float = 0.0) -> int:
    """The fewest blocks that can give a verdict: one candidate has to win them all."""

    def sweep_crosses(budget: int) -> bool:
        bettor = Bettor(level, (), -margin, stakes)
        for _ in range(budget):
            bettor.bet(1.0, budget)
        return bool(bettor.crossed)

    fastest = -math.log(level) / math.log1p(stakes.most_at_risk * (1 + margin) / (1 - margin))
    return next(filter(sweep_crosses, count(int(fastest))))

"""Summaries of one candidate, or of labels. They describe; verdicts come from `comparison`."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from eva.core.values import Floats
from eva.stats.bettor import DIRECTIONS, band

type Interval = tuple[float, float]

CONFIDENCE = 0.95


def wilson_interval(successes: int, trials: int, confidence: float = CONFIDENCE) -> Interval:
    """Of a success rate. Made for a size fixed in advance, so approximate after an early stop."""
    if not trials:
        return 0.0, 1.0
    # Written out, because importing scipy.stats would add a second to every campaign.
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    middle = (successes + z**2 / 2) / (trials + z**2)
    half = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return (middle - half if successes else 0.0), (middle + half if successes < trials else 1.0)


def exact_interval(successes: int, trials: int) -> Interval:
    """Clopper and Pearson's. At a size fixed in advance, it covers any rate 95 times in 100."""
    from scipy.special import betaincinv

    tail, failures = (1 - CONFIDENCE) / 2, trials - successes
    low = betaincinv(successes, failures + 1, tail) if successes else 0.0
    high = betaincinv(successes + 1, failures, 1 - tail) if failures else 1.0
    return float(low), float(high)


def mean_interval(values: Sequence[float]) -> Interval | None:
    """Student's, of a mean that has no bounds, such as a reward's. One value gives none."""
    from scipy.special import stdtrit

    if (count := len(values)) < 2:
        return None
    error = np.std(values, ddof=1) / math.sqrt(count)
    middle, half = np.mean(values), stdtrit(count - 1, (1 + CONFIDENCE) / 2) * error
    return float(middle - half), float(middle + half)


def mean_score_interval(scores: Sequence[float], horizons: Sequence[int] | int) -> Interval:
    """Of the mean of scores from 0 to 1, given in running order. Valid whenever one stops.

    `horizons` is the budget, or the budget in force at each score if it was extended.
    """
    if not len(scores):
        return 0.0, 1.0
    centred = np.outer(2 * np.asarray(scores) - 1, DIRECTIONS)
    each = np.broadcast_to(horizons, len(scores)).tolist()
    low, high = (band(centred, each, (1 - CONFIDENCE) / 2)[-1] + 1) / 2
    return round(float(low), 3), round(float(high), 3)


@dataclass(frozen=True)
class TimeToSuccess:
    """A trial that fails, however early, counts as unfinished at its own time limit.

    So crashing early earns nothing.
    """

    times_s: Floats  # (n,), the distinct times of success, rising
    share: Floats  # (n,), of all trials, those that had succeeded by each time
    restricted_mean_s: float
    median_s: float | None  # None if half the trials never succeeded
    successes_per_hour: float


def time_to_success(
    times_s: Sequence[float | None], limits_s: Sequence[float] | float
) -> TimeToSuccess | None:
    """Summarise trials' times of success, with None for each failure. None without trials."""
    if not len(times_s):
        return None
    successes = np.array([time for time in times_s if time is not None], dtype=float)
    failed = [time is None for time in times_s]
    spent_s = float(successes.sum() + np.broadcast_to(limits_s, len(times_s))[failed].sum())
    distinct, counts = np.unique(successes, return_counts=True)
    share = np.cumsum(counts) / len(times_s)
    return TimeToSuccess(
        times_s=distinct,
        share=share,
        restricted_mean_s=spent_s / len(times_s),
        median_s=next(map(float, distinct[share >= 0.5]), None),
        successes_per_hour=3600 * len(successes) / spent_s if spent_s else 0.0,
    )


def cohen_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Agreement of two labellings of the same trials: 1 is perfect, 0 is what chance gives.

    None unless at least two different labels were used.
    """
    agreed = sum(a == b for a, b in zip(first, second, strict=True))
    labels = {*first, *second}
    if len(labels) < 2:
        return None
    by_chance = sum(first.count(label) * second.count(label) for label in labels) / len(first)
    return float((agreed - by_chance) / (len(first) - by_chance))

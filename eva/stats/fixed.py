"""Tests and intervals for independent groups whose sizes were not chosen by their results."""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from eva.stats.descriptive import Interval, wilson_interval

type Count = tuple[int, int]  # successes, trials

_LARGEST_EXACT = 20_000  # the product of the sizes up to which Boschloo's test is quick


def difference_interval(first: Count, second: Count, confidence: float) -> Interval:
    """Newcombe's, of the first rate less the second."""
    a, b = first[0] / first[1], second[0] / second[1]
    (a_low, a_high), (b_low, b_high) = (wilson_interval(*n, confidence) for n in (first, second))
    return a - b - math.hypot(a - a_low, b_high - b), a - b + math.hypot(a_high - a, b - b_low)


@lru_cache(maxsize=4096)
def p_value(first: Count, second: Count) -> float:
    """Two-sided, by Boschloo's test. Large groups get Fisher's, which is then hardly weaker."""
    if (lead := first[0] * second[1] - second[0] * first[1]) == 0:
        return 1.0
    if first[1] * second[1] > _LARGEST_EXACT:
        return min(2 * _fisher(*((first, second) if lead > 0 else (second, first))), 1.0)

    from scipy.stats import boschloo_exact

    table = [[first[0], second[0]], [first[1] - first[0], second[1] - second[0]]]
    return min(2 * float(boschloo_exact(table, "greater" if lead > 0 else "less").pvalue), 1.0)


def _fisher(ahead: Count, behind: Count) -> float:
    """One-sided. Written out, because importing scipy.stats takes a second."""

    def ways(size: int, chosen: int) -> float:
        return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)

    both = ahead[0] + behind[0]
    everything = ways(ahead[1] + behind[1], both)
    return math.fsum(
        math.exp(ways(ahead[1], won) + ways(behind[1], both - won) - everything)
        for won in range(ahead[0], min(both, ahead[1]) + 1)
    )


def stratified(strata: Sequence[tuple[Count, Count]]) -> tuple[float, float]:
    """The Cochran-Mantel-Haenszel test: the first group's excess of successes, and a p-value."""
    won, size, other_won, other_size = np.reshape(strata, (-1, 4)).astype(float).T
    both, total = won + other_won, size + other_size
    excess = float((won - size * both / total).sum())
    variance = (size * other_size * both * (total - both) / total**2 / (total - 1)).sum()
    z = max(abs(excess) - 0.5, 0) / math.sqrt(variance) if variance else 0.0
    return excess, 2 * NormalDist().cdf(-z)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, raised so that the chance of any false finding is at most the level."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    adjusted: list[float] = np.minimum(raised, 1)[np.argsort(order)].tolist()
    return adjusted

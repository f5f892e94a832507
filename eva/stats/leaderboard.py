"""Ratings from comparisons within blocks, and how well one rig's rates predict another's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats
from eva.stats.descriptive import CONFIDENCE

MOST_STEPS = 100

type Met = Mapping[str, Any]  # a block's results by candidate. Greater is better


@dataclass(frozen=True)
class Rated:
    """`rating` is the log-odds of beating its group's average candidate, in a block with no tie."""

    name: str
    rating: float
    low: float
    high: float
    best_rank: int  # the places that the blocks leave open to it
    worst_rank: int


def rate(blocks: Iterable[Met]) -> list[list[Rated]]:
    """Each group that a chain of shared blocks connects, the largest first and its best first."""
    shared = [block for block in blocks if len(block) > 1]
    groups: list[set[str]] = []
    for names in {frozenset(block) for block in shared}:
        linked = set(names).union(*(group for group in groups if group & names))
        groups = [group for group in groups if not group & names] + [linked]
    ordered = sorted(map(sorted, groups), key=lambda names: (-len(names), names))
    return [_rate(names, [b for b in shared if next(iter(b)) in names]) for names in ordered]


def rank_violation(truth: Sequence[float], estimate: Sequence[float]) -> float:
    """SIMPLER's mean maximum rank violation: the true gaps that the estimate orders wrongly."""
    true_gaps, gaps = (np.subtract.outer(each, each) for each in (truth, estimate))
    return float((np.abs(true_gaps) * ((true_gaps > 0) != (gaps > 0))).max(axis=1).mean())


def correlation(a: Sequence[float], b: Sequence[float]) -> float | None:
    """Pearson's r. None if either side has one value only."""
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else None


def _rate(names: Sequence[str], blocks: Sequence[Met]) -> list[Rated]:
    ratings, covariance = _fit(len(names), *_meetings(names, blocks))
    variances, tail = np.diag(covariance), (1 - CONFIDENCE) / 2
    reach = NormalDist().inv_cdf(1 - tail) * np.sqrt(variances)
    spread = np.sqrt(np.maximum(np.add.outer(variances, variances) - 2 * covariance, 1e-12))
    ahead = np.subtract.outer(ratings, ratings) / spread > NormalDist().inv_cdf(
        1 - tail / (len(names) - 1)
    )
    return [
        Rated(
            names[i],
            rating=float(ratings[i]),
            low=float(ratings[i] - reach[i]),
            high=float(ratings[i] + reach[i]),
            best_rank=1 + int(ahead[:, i].sum()),
            worst_rank=len(names) - int(ahead[i].sum()),
        )
        for i in np.argsort(-ratings.round(9), kind="stable")
    ]


def _meetings(names: Sequence[str], blocks: Sequence[Met]) -> tuple[NDArray[np.int64], Floats]:
    """Rows of (block, winner, loser), and their weights. A tie has none, but shows who has met."""
    places, rows, weights = {name: i for i, name in enumerate(names)}, [], []
    for number, block in enumerate(blocks):
        for (a, ours), (b, theirs) in combinations(block.items(), 2):
            winner, loser = (a, b) if ours > theirs else (b, a)
            rows.append((number, places[winner], places[loser]))
            weights.append(0 if ours == theirs else 2 / len(block))
    return np.array(rows), np.array(weights, float)


def _fit(size: int, meetings: NDArray[np.int64], weights: Floats) -> tuple[Floats, Floats]:
    """Bradley and Terry's model on the pairs that did not tie: ratings about 0, and covariance.

    An easy or hard block makes ties, and does not change the odds among the rest. So leaving ties
    out keeps a campaign's difficulty out of the ratings. The covariance is a sandwich over blocks.
    """
    block, winner, loser = meetings.T
    wins, met = np.zeros((size, size)), np.zeros((size, size), bool)
    np.add.at(wins, (winner, loser), weights)
    met[winner, loser] = met[loser, winner] = True
    # About half a win each way for each candidate, so that an unbeaten one's rating is finite.
    share = 1 / met.sum(axis=1)
    prior = met * np.minimum(np.add.outer(share, share), 1) / 2
    wins, ratings = wins + prior, np.zeros(size)
    for _ in range(MOST_STEPS):
        chance = 1 / (1 + np.exp(-np.subtract.outer(ratings, ratings)))
        information = _laplacian((wins + wins.T) * chance * chance.T)
        inverse = np.linalg.inv(information + 1 / size) - 1 / size
        step = inverse @ (wins * chance.T - wins.T * chance).sum(axis=1)
        if (largest := np.abs(step).max()) < 1e-9:
            break
        ratings = ratings + step / max(largest, 1)
    surprise, scores = weights * chance[loser, winner], np.zeros((block.max() + 1, size))
    np.add.at(scores, (block, winner), surprise)
    np.add.at(scores, (block, loser), -surprise)
    scatter = scores.T @ scores + _laplacian(prior * (chance**2 + chance.T**2))
    return ratings, inverse @ scatter @ inverse


def _laplacian(weights: Floats) -> Floats:
    laplacian: Floats = np.diag(weights.sum(axis=1)) - weights
    return laplacian

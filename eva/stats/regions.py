"""Among which starts the failures gather: a search that pays for every place that it looks.

Each region is scored by its excess of failures over what its trials' tasks lead one to expect. The
best score is then held against the best under outcomes that are shuffled within tasks.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats

type Mask = NDArray[np.bool_]

FEWEST = 5  # trials on each side of a region's edge
MOST_REGIONS = 3
_CUTS, _BAND_CUTS, _PAIR_CUTS = 32, 14, 4  # thresholds tried on one value
_FINE_CUTS = 500
_MOST_PAIRED = 2000  # regions of two factors
# Taken off a squared score. There are many more such regions, and a plain one is to win a near tie.
_BAND_COST, _PAIR_COST = 2.0, 2.0
_SHUFFLES_PAST = 25  # shuffles that may beat the real score, at the level asked for
_BATCH = 250
_TIE = 1e-3
_SAME = 1e-6  # values closer than this are one


@dataclass(frozen=True)
class StartValue:
    """Something known of each trial before it ran: numbers (NaN if unknown), or levels' names."""

    name: str
    values: NDArray[Any]
    designed: bool = False  # a factor, which is also tried together with each other one


@dataclass(frozen=True)
class Clause:
    """A value is at one `level`, or else lies between two bounds."""

    name: str
    above: float = -math.inf
    below: float = math.inf
    level: str | None = None

    def holds(self, values: NDArray[Any]) -> Mask:
        if self.level is not None:
            return np.asarray(values == self.level)
        return np.asarray((values > self.above) & (values < self.below))

    @property
    def place(self) -> str:
        if self.level is not None:
            return self.level
        if self.above == -math.inf:
            return f"under {self.below:.12g}"
        if self.below == math.inf:
            return f"over {self.above:.12g}"
        return f"between {self.above:.12g} and {self.below:.12g}"

    def __str__(self) -> str:
        return f"{self.name} is {self.place}"


@dataclass(frozen=True)
class WeakRegion:
    """The starts at which every clause holds."""

    clauses: tuple[Clause, ...]
    inside: Mask
    outside: Mask  # the other trials of the same tasks, less those of an earlier region
    p_value: float  # with the search paid for


@dataclass(frozen=True)
class _Tried:
    """Regions of one shape, with a row of `masks` for each."""

    clauses: list[tuple[Clause, ...]]
    masks: Mask
    cost: float = 0.0


def weak_regions(
    failed: Mask, tasks: Sequence[str], values: Sequence[StartValue], alpha: float = 0.05
) -> list[WeakRegion]:
    """The clearest first. Where failure depends on the task alone, at most `alpha` name any.

    A further region is sought among the trials that the earlier ones leave.
    """
    _, task = np.unique(np.asarray(tasks), return_inverse=True)
    by_name = {value.name: value.values for value in values}
    left, found = np.ones(len(failed), np.bool_), list[WeakRegion]()
    while len(found) < MOST_REGIONS:
        kept = [StartValue(value.name, value.values[left], value.designed) for value in values]
        if not (best := _search(failed[left], task[left], kept, alpha)):
            break
        clauses, p_value = best
        inside = left & np.all([clause.holds(by_name[clause.name]) for clause in clauses], axis=0)
        left = left & ~inside
        found.append(WeakRegion(clauses, inside, left & np.isin(task, task[inside]), p_value))
    return found


class _Outcomes:
    """Each trial's excess of failure over its task's rate, with the tasks one after another."""

    def __init__(self, failed: Mask, task: NDArray[np.intp]) -> None:
        _, task, self._sizes = np.unique(task, return_inverse=True, return_counts=True)
        rates = np.bincount(task, failed) / self._sizes
        self._order = np.argsort(task, kind="stable")
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._spreads = rates * (1 - rates) / np.maximum(self._sizes - 1, 1)
        self.excess = (failed - rates[task])[self._order].astype(np.float32)

    def weights(self, masks: Mask) -> NDArray[np.float32]:
        """Times `excess`, they give each region's gap in standard errors."""
        masks = masks[:, self._order]
        inside = np.add.reduceat(masks, self._starts, axis=1, dtype=np.int32)
        variance = (inside * (self._sizes - inside)) @ self._spreads  # without replacement
        scale = np.divide(1, np.sqrt(variance), np.zeros(len(masks)), where=variance > 0)
        return np.asarray(masks * scale.astype(np.float32)[:, None])

    def shuffled(self, rng: np.random.Generator, count: int) -> NDArray[np.float32]:
        """(trials, count)."""
        parts = np.split(self.excess, self._starts[1:])
        return np.hstack([rng.permuted(np.tile(part, (count, 1)), axis=1) for part in parts]).T


def _search(
    failed: Mask, task: NDArray[np.intp], values: Sequence[StartValue], alpha: float
) -> tuple[tuple[Clause, ...], float] | None:
    if failed.all() or not failed.any():
        return None
    outcomes = _Outcomes(failed, task)
    if not (tried := [each for each in _regions(values, len(failed)) if each.clauses]):
        return None
    score, clauses = -math.inf, tried[0].clauses[0]
    for each in tried:
        gaps = outcomes.weights(each.masks) @ outcomes.excess
        if (
            own := float(gaps.max(initial=0)) ** 2 - each.cost
        ) > score + _TIE:  # or the first stands
            score, clauses = own, each.clauses[int(gaps.argmax())]
    rng, shuffles, past = np.random.default_rng(0), math.ceil(_SHUFFLES_PAST / alpha) - 1, 1
    for done in range(0, shuffles, _BATCH):
        shuffled = outcomes.shuffled(rng, min(_BATCH, shuffles - done))
        scores = [
            (outcomes.weights(each.masks) @ shuffled).max(axis=0, initial=0) ** 2 - each.cost
            for each in tried
        ]
        past += int((np.max(scores, axis=0) >= score - _TIE).sum())
        if past > _SHUFFLES_PAST:
            return None
    if len(clauses) == 1:
        column = next(value.values for value in values if value.name == clauses[0].name)
        clauses = (_sharpened(clauses[0], column, outcomes),)
    return clauses, past / (shuffles + 1)


def _sharpened(clause: Clause, values: NDArray[Any], outcomes: _Outcomes) -> Clause:
    """The search tries few thresholds. Once it has found a region, each edge is placed finely."""
    for end in ("above", "below"):
        if math.isfinite(edge := getattr(clause, end)):
            cuts: list[Any] = [edge, *thresholds(values, _FINE_CUTS)]
            moved = [replace(clause, **{end: cut}) for cut in cuts]
            masks = np.array([each.holds(values) for each in moved])
            tried = _sized([(each,) for each in moved], masks, FEWEST)
            (clause,) = tried.clauses[np.argmax(outcomes.weights(tried.masks) @ outcomes.excess)]
    return clause


def _regions(values: Sequence[StartValue], trials: int) -> Iterator[_Tried]:
    for value in values:
        # A level was chosen beforehand. A threshold that is near an end mostly finds chance.
        chosen = value.designed or not _is_numeric(value)
        fewest = FEWEST if chosen else max(FEWEST, min(trials // 10, 30))
        sides, masks = _sides(value, _CUTS)
        yield _sized([(side,) for side in sides], masks, fewest)
        if _is_numeric(value) and (edges := thresholds(value.values, _BAND_CUTS))[1:]:
            ends = np.array([*combinations(edges, 2)])
            bands = [(Clause(value.name, low, high),) for low, high in ends.tolist()]
            masks = (value.values > ends[:, :1]) & (value.values < ends[:, 1:])
            yield _sized([*bands], masks, fewest, _BAND_COST)
    factors = [_sides(value, _PAIR_CUTS) for value in values if value.designed]
    for (first, ours), (second, theirs) in combinations(factors, 2):
        if len(first) * len(second) <= _MOST_PAIRED:
            masks = (ours[:, None] & theirs).reshape(-1, trials)
            yield _sized([*product(first, second)], masks, FEWEST, _PAIR_COST)


def _sized(regions: list[tuple[Clause, ...]], masks: Mask, fewest: int, cost: float = 0) -> _Tried:
    """Those with enough trials on both sides."""
    counts = masks.sum(axis=1)
    kept = np.flatnonzero((counts >= fewest) & (counts <= masks.shape[1] - fewest))
    return _Tried([regions[place] for place in kept.tolist()], masks[kept], cost)


def _is_numeric(value: StartValue) -> bool:
    return value.values.dtype.kind == "f"


def _sides(value: StartValue, most: int) -> tuple[list[Clause], Mask]:
    """Each level, or each side of some thresholds, with the trials that are there."""
    if not _is_numeric(value):
        levels, counts = np.unique(value.values, return_counts=True)
        levels = levels[counts >= FEWEST]
        return [Clause(value.name, level=str(k)) for k in levels], value.values == levels[:, None]
    cuts = thresholds(value.values, most)
    sides = [Clause(value.name, below=cut) for cut in cuts]
    sides += [Clause(value.name, above=cut) for cut in cuts]
    column = np.array(cuts)[:, None]
    return sides, np.vstack([value.values < column, value.values > column])


def thresholds(values: Floats, most: int) -> list[float]:
    """At most so many, between neighbouring values, and evenly spread among the trials."""
    known = np.sort(values[np.isfinite(values)])
    gaps = np.flatnonzero(np.diff(known) > _SAME)
    if len(gaps) > max(most, 0):
        wanted = np.linspace(0, len(known), most + 2)[1:-1] - 1
        gaps = np.unique(gaps[np.searchsorted(gaps, wanted).clip(max=len(gaps) - 1)])
    return [_round_between(*known[gap : gap + 2].tolist()) for gap in gaps]


def _round_between(low: float, high: float) -> float:
    """A number of few digits, which is neither of the two."""
    middle, margin = (low + high) / 2, (high - low) / 100
    first = -math.ceil(math.log10(high - low))
    for digits in range(first - 1, first + 3):
        if low + margin < (rounded := round(middle, digits)) < high - margin:
            return rounded + 0.0
    return middle

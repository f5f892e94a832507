"""Pairs of candidates whose trials share no blocks. They get one look, at a fixed size."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations

from eva.results.figures import Contest
from eva.results.outcomes import Outcome
from eva.stats.comparison import AnalysisPlan
from eva.stats.descriptive import Interval
from eva.stats.fixed import Count, difference_interval, holm, p_value, stratified

type ByTask = Mapping[str, Count]


class UnpairedContest(Contest):
    """`band` is a fixed-size interval. All pairs' hold at once."""

    def __init__(self, a: str, b: str, counts: Mapping[str, ByTask], confidence: float) -> None:
        self.a, self.b = a, b
        self.same_tasks = counts[a].keys() == counts[b].keys()
        self.other_mix = self.same_tasks and not _same_mix(counts[a], counts[b])
        lead, self.p_value = _test(counts[a], counts[b])
        self.first, self.second = (a, b) if lead >= 0 else (b, a)
        self.totals = [_total(counts[name]) for name in (self.first, self.second)]
        self.winner = self.loser = self.block = self.withheld = self.gate = self.evidence = None
        self.decided = self.withdrawn = self.trade = False
        self.blocks, self.family, self._confidence = [], 0, confidence

    def decide(self, adjusted_p_value: float, alpha: float) -> None:
        self.p_value = adjusted_p_value
        if adjusted_p_value <= alpha:
            self.winner, self.loser, self.decided = self.first, self.second, True

    @property
    def band(self) -> Interval:
        return difference_interval(self.totals[0], self.totals[1], self._confidence)

    @property
    def success_difference(self) -> float:
        first, second = (successes / trials for successes, trials in self.totals)
        return first - second


def unpaired_contests(
    outcomes: Sequence[Outcome], plan: AnalysisPlan
) -> tuple[list[str], list[UnpairedContest]]:
    """The candidates by falling success rate, and their pairs with Holm's correction."""
    scored = [outcome for outcome in outcomes if outcome.success is not None]
    trials = Counter((outcome.candidate, outcome.task) for outcome in scored)
    successes = Counter((outcome.candidate, outcome.task) for outcome in scored if outcome.success)
    counts: dict[str, dict[str, Count]] = {}
    for name, task in trials:
        counts.setdefault(name, {})[task] = successes[name, task], trials[name, task]
    names = [name for name in plan.candidates if name in counts]
    pairs = [
        (b, a) if b == plan.baseline else (a, b)
        for a, b in combinations(names, 2)
        if plan.baseline in (None, a, b)
    ]
    contests = [UnpairedContest(a, b, counts, 1 - plan.alpha / len(pairs)) for a, b in pairs]
    for pair, adjusted in zip(contests, holm([p.p_value or 0 for p in contests]), strict=True):
        pair.decide(adjusted, plan.alpha)
    totals = {name: _total(counts[name]) for name in names}
    return sorted(names, key=lambda name: -totals[name][0] / totals[name][1]), contests


def _total(counts: ByTask) -> Count:
    return sum(won for won, _ in counts.values()), sum(size for _, size in counts.values())


def _same_mix(a: ByTask, b: ByTask) -> bool:
    (_, a_size), (_, b_size) = _total(a), _total(b)
    return all(a[task][1] * b_size == b[task][1] * a_size for task in a)


def _test(a: ByTask, b: ByTask) -> tuple[float, float]:
    """A number whose sign says who leads, and a p-value. A different mix of tasks cannot win."""
    (a_won, a_size), (b_won, b_size) = _total(a), _total(b)
    lead = a_won / a_size - b_won / b_size
    if a.keys() != b.keys():
        return lead, 1.0
    if _same_mix(a, b):
        return lead, p_value((a_won, a_size), (b_won, b_size))
    return stratified([(a[task], b[task]) for task in a])

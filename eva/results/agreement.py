"""Whether the success rates on one rig predict those on another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from eva.results.outcomes import Outcome
from eva.results.setups import Setup
from eva.stats.leaderboard import correlation, rank_violation

FEWEST = 3  # candidates: any two lie on a line

type Successes = Mapping[str, Mapping[str, list[bool]]]  # by task, and then by candidate


@dataclass(frozen=True)
class RigAgreement:
    """On one task. A violation is measured in the rates of `reference`."""

    task: str
    reference: Setup
    predictor: Setup
    rates: Mapping[str, tuple[float, float]]  # by candidate: on the reference, on the predictor

    @property
    def pearson_r(self) -> float | None:
        return correlation(*zip(*self.rates.values(), strict=True))

    @property
    def rank_violation(self) -> float:
        return rank_violation(*zip(*self.rates.values(), strict=True))


def agreements(trials: Iterable[tuple[Setup, Outcome]]) -> Iterator[RigAgreement]:
    """A real rig is the reference, and otherwise the one that came first.

    Two imports that name no rig are taken for two rigs. More than two are not.
    """
    rigs: dict[Setup, dict[str, dict[str, list[bool]]]] = {}
    for setup, outcome in trials:
        if outcome.success is not None and outcome.scored:
            tasks = rigs.setdefault(setup, defaultdict(lambda: defaultdict(list)))
            tasks[outcome.task][outcome.candidate].append(outcome.success)
    unknown = sum(not setup.known for setup in rigs)
    setups = sorted((setup for setup in rigs if setup.known or unknown <= 2), key=_is_simulated)
    for reference, predictor in combinations(setups, 2):
        for task, ours, theirs in _shared(rigs[reference], rigs[predictor]):
            rates = {n: (fmean(ours[n]), fmean(theirs[n])) for n in ours if n in theirs}
            if len(rates) >= FEWEST:
                yield RigAgreement(task, reference, predictor, rates)


def _is_simulated(setup: Setup) -> bool:
    """An import can say so only in its name."""
    return dict(setup.settings).get("simulated", str("sim" in setup.name.lower()).lower()) == "true"


def _shared(
    ours: Successes, theirs: Successes
) -> Iterator[tuple[str, Mapping[str, list[bool]], Mapping[str, list[bool]]]]:
    """Rigs with one task each are compared however they word it, and the row names both."""
    if len(ours) == len(theirs) == 1:
        (task,), (other,) = ours, theirs
        yield " / ".join(dict.fromkeys([task, other])), ours[task], theirs[other]
    else:
        yield from ((task, ours[task], theirs[task]) for task in ours if task in theirs)

"""Where each candidate fails, how, and on what it depends. No verdict rests on any of it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import compress, pairwise
from math import inf, isfinite
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from eva.core.text import as_number
from eva.diagnosis.readings import NO_SIGN, Reader, TrialReading, failure_of
from eva.diagnosis.signs import MEANINGS
from eva.results.outcomes import Outcome
from eva.results.results import Results
from eva.results.wording import counted
from eva.stats.regions import Clause, Mask, StartValue, WeakRegion, thresholds, weak_regions

ALPHA = 0.05  # the chance that noise names a weak spot, over all candidates
BARS = 6  # in the picture of a value, roughly
CONDITION = "the condition"  # as a value of the start
EXPLORATORY = "This is exploratory: no verdict rests on it."
_FOUND: WeakKeyDictionary[Results, "Explanation"] = WeakKeyDictionary()


@dataclass(frozen=True)
class Count:
    successes: int
    trials: int

    def __str__(self) -> str:
        return f"{self.successes:,} of {self.trials:,}"


@dataclass(frozen=True)
class Stretch:
    """Some of the starts, all inside a weak spot or all outside it."""

    label: str
    count: Count
    weak: bool


@dataclass(frozen=True)
class WeakSpot:
    """Starts at which a candidate fails more than at the others of the same tasks."""

    candidate: str
    clauses: tuple[Clause, ...]
    inside: Count
    outside: Count
    one_only: Count | None  # of two clauses: the trials that meet just one
    p_value: float  # with this candidate's search paid for
    conditions: tuple[str, ...]  # those of the trials inside
    drawn: bool  # its value is one of the first state or the true state, which no condition sets
    profile: list[Stretch]  # for its picture
    further: bool  # its counts leave out the trials of an earlier spot

    @property
    def when(self) -> str:
        return " and ".join(map(str, self.clauses))

    @property
    def title(self) -> str:
        return f"{self.candidate}, by {' and '.join(clause.name for clause in self.clauses)}"

    def __str__(self) -> str:
        text = (
            f"{self.candidate} fails when {self.when}{' together' if self.one_only else ''}: "
            f"it succeeded in {self.inside}, against {self.outside} elsewhere."
        )
        text = f"Among the remaining starts, {text}" if self.further else text
        return f"{text} With only one of the two, in {self.one_only}." if self.one_only else text


@dataclass(frozen=True)
class FailureGroup:
    """A candidate's failures of one kind."""

    candidate: str
    kind: str
    meaning: str
    moments: dict[int, float]  # by trial, in seconds
    in_successes: int  # how many of its successes show the same sign

    @property
    def typical(self) -> tuple[int, float]:
        """The trial whose moment is the median, and that moment."""
        return sorted(self.moments.items(), key=lambda item: item[1])[len(self.moments) // 2]


@dataclass(frozen=True)
class Dependence:
    """A perturbed candidate beside its clean run, in the blocks that both ran."""

    candidate: str
    clean: str
    perturbation: str
    perturbed_count: Count
    clean_count: Count
    verdict: str  # worse, better or not separated
    block: int | None  # of the verdict


@dataclass(frozen=True)
class Explanation:
    """What `eva explain` says of a campaign."""

    campaign: str
    where: list[WeakSpot]
    how: list[FailureGroup]
    depends: list[Dependence]
    notes: list[str]

    @property
    def sentences(self) -> list[str]:
        return [*map(str, self.where), *self.notes]

    def __str__(self) -> str:
        return "\n".join([*self.sentences, EXPLORATORY])

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        """As JSON."""
        where = [
            {"candidate": spot.candidate, "sentence": str(spot), "p_value": spot.p_value}
            | {"when": [_fields(clause) for clause in spot.clauses]}
            | {"inside": asdict(spot.inside), "outside": asdict(spot.outside)}
            | {"one_only": spot.one_only and asdict(spot.one_only)}
            | {"profile": [asdict(stretch) for stretch in spot.profile]}
            for spot in self.where
        ]
        how = [
            {"candidate": group.candidate, "kind": group.kind, "failures": len(group.moments)}
            | {"in_successes": group.in_successes}
            | dict(zip(("trial", "at_s"), group.typical, strict=True))
            | {"trials": [{"trial": n, "at_s": at_s} for n, at_s in group.moments.items()]}
            for group in self.how
        ]
        depends = [asdict(each) for each in self.depends]
        found = {"where": where, "how": how, "depends": depends, "notes": self.notes}
        return {"campaign": self.campaign, "exploratory": True, **found}


def explanation_of(results: Results) -> Explanation:
    """Raises InputError while the campaign is blind."""
    if results not in _FOUND:
        _FOUND[results] = _explain(results)
    return _FOUND[results]


def _explain(results: Results) -> Explanation:
    scored = _scored(results)
    failing = {name: own for name, own in scored.items() if not all(t.success for t in own)}
    mixed = [name for name, own in failing.items() if any(t.success for t in own)]
    reader, ledger = Reader(results.campaign, results.design), results.ledger
    where: list[WeakSpot] = []
    how: list[FailureGroup] = []
    notes, lost = list[str](), 0
    for name, own in failing.items():
        found = [reader.read(ledger.trials[trial.trial]) for trial in own]
        readings = [reading or TrialReading() for reading in found]
        lost += found.count(None)
        if results.kind.recorded:
            how += _groups(results, own, readings)
        if name not in mixed:
            notes.append(f"{name} never succeeded, so no start stands out.")
        elif spots := [*_weak_spots(own, readings, ALPHA / len(mixed))]:
            where += spots
        else:
            count = counted(len(own), "trial")
            notes.append(f"No start stands out for {name} in {count}. More may show one.")
    if not failing:
        ran = any(scored.values())
        notes.append(
            "No trial failed." if ran else "No trial has been scored a success or failure."
        )
    if results.screened and scored:
        notes.append("This reads every trial of those who are left in the selection, and no other.")
    if lost:
        notes.append(f"The frames of {counted(lost, 'trial')} cannot be read.")
    return Explanation(results.campaign.id, where, how, [*_dependences(results)], notes)


def _scored(results: Results) -> dict[str, list[Outcome]]:
    """A confirmation is short, so those who are left in a selection bring their screen's trials."""
    found = defaultdict[str, list[Outcome]](list)
    for each in [*(f for f in results.screened if f.left_at is None), *results.candidates]:
        # A screen also goes by a judge's scores, which nobody has audited.
        rated = (t for t in each.trials if results.ledger.trials[t.trial].status == "scored")
        found[each.name] += [trial for trial in rated if trial.success is not None]
    return found


def _weak_spots(
    trials: Sequence[Outcome], readings: Sequence[TrialReading], alpha: float
) -> Iterator[WeakSpot]:
    factors = [
        StartValue(name, _levels([trial.factors.get(name, "") for trial in trials]), designed=True)
        for name in trials[0].factors
    ]
    # Factors come first and the true state before the joints, as the first of equals is named.
    designed = {value.name: value for value in factors}
    bases = [_base_condition(trial) for trial in trials]
    designed.setdefault(CONDITION, StartValue(CONDITION, np.array(bases), bool(factors)))
    values = dict(designed)
    for name in dict.fromkeys(name for each in readings for name in reversed(each.start)):
        column = np.array([reading.start.get(name, np.nan) for reading in readings])
        values.setdefault(name, StartValue(name, column))
    success = np.array([bool(trial.success) for trial in trials])
    regions = weak_regions(~success, [t.task for t in trials], [*values.values()], alpha)
    for region in regions:
        columns = [values[clause.name].values for clause in region.clauses]
        met = [clause.holds(each) for clause, each in zip(region.clauses, columns, strict=True)]
        one_only = region.outside & np.any(met, axis=0)
        yield WeakSpot(
            trials[0].candidate,
            region.clauses,
            _count(success[region.inside]),
            _count(success[region.outside]),
            _count(success[one_only]) if one_only.any() else None,
            region.p_value,
            tuple(dict.fromkeys(trial.condition for trial in compress(trials, region.inside))),
            region.clauses[0].name not in designed,
            [
                Stretch(label, _count(success[mask]), bool(region.inside[mask].any()))
                for label, mask in _parts(region, columns[0], met)
                if mask.any()
            ],
            further=region is not regions[0],
        )


def _base_condition(trial: Outcome) -> str:
    """Its condition's name, less the factors' levels."""
    levels = ", ".join(f"{factor}={level}" for factor, level in trial.factors.items())
    return trial.condition.removesuffix(levels).removesuffix(", ") if levels else trial.condition


def _levels(names: list[str]) -> NDArray[Any]:
    """A factor with three or more levels, all numbers, is searched for a threshold."""
    numbers = [as_number(name) for name in names]
    ordered = len({*names}) > 2 and not any(isinstance(number, str) for number in numbers)
    return np.array(numbers, float) if ordered else np.array(names)


def _parts(region: WeakRegion, values: NDArray[Any], met: list[Mask]) -> list[tuple[str, Mask]]:
    """The trials in a few named groups, none of which crosses the region's edge."""
    clause, outside = region.clauses[0], region.outside
    if len(met) > 1:
        alone = [(f"only {c}", outside & own) for c, own in zip(region.clauses, met, strict=True)]
        return [("both", region.inside), *alone, ("neither", outside & ~met[0] & ~met[1])]
    if clause.level is not None:
        return [(clause.level, region.inside), ("the others", outside)]
    shown, edges = region.inside | outside, [-inf, inf]
    for side in dict.fromkeys(pairwise((-inf, clause.above, clause.below, inf))):
        own = values[shown & Clause("", *side).holds(values)]
        edges += [*side, *thresholds(own, round(BARS * len(own) / shown.sum()) - 1)]
    sides = (Clause(clause.name, *ends) for ends in pairwise(sorted({*edges})))
    labelled = ((side.place.removeprefix("between ").replace("and", "to"), side) for side in sides)
    return [(label, shown & side.holds(values)) for label, side in labelled]


def _groups(
    results: Results, trials: Sequence[Outcome], readings: Sequence[TrialReading]
) -> list[FailureGroup]:
    moments, in_successes = defaultdict[str, dict[int, float]](dict), Counter[str]()
    for outcome, reading in zip(trials, readings, strict=True):
        if outcome.success:
            in_successes.update(sign.kind for sign in reading.signs)
    # What most successes show too, such as a gripper that shuts on cloth, explains no failure.
    half = max(2, sum(bool(trial.success) for trial in trials) / 2)
    meanings = {str(kind): text for kind, text in MEANINGS.items()}
    meanings[NO_SIGN] = "the streams show none of the kinds"
    for outcome, reading in zip(trials, readings, strict=True):
        if not outcome.success:
            trial = results.ledger.trials[outcome.trial]
            kind, at_s = failure_of(
                trial, [s for s in reading.signs if in_successes[s.kind] <= half]
            )
            moments[kind][trial.number] = round(at_s, 2)
            if trial.tag:
                meanings.setdefault(
                    kind, "tagged so" if trial.history else "the environment's word"
                )
    return [
        FailureGroup(trials[0].candidate, kind, meanings.get(kind, ""), found, in_successes[kind])
        for kind, found in sorted(moments.items(), key=lambda item: -len(item[1]))
    ]


def _dependences(results: Results) -> Iterator[Dependence]:
    candidates = results.design.candidates
    unperturbed = {
        name: (each.policy | {"perturb": None}, each.strategy, each.control)
        for name, each in candidates.items()
    }
    blocks = {f.name: {t.block: bool(t.success) for t in f.trials} for f in results.candidates}
    for pair in results.contests if results.kind.scheduled else ():
        clean, other = sorted((pair.a, pair.b), key=lambda n: bool(candidates[n].perturbation))
        change = candidates[other].perturbation
        if (
            change
            and not candidates[clean].perturbation
            and unperturbed[clean] == unperturbed[other]
        ):
            both = blocks[clean].keys() & blocks[other].keys()
            ours, theirs = (_count([blocks[n][block] for block in both]) for n in (other, clean))
            verdict = {clean: "worse", other: "better"}.get(pair.winner or "", "not separated")
            yield Dependence(other, clean, change, ours, theirs, verdict, pair.block)


def _count(successes: Any) -> Count:
    return Count(int(np.sum(successes)), len(successes))


def _fields(clause: Clause) -> dict[str, Any]:
    given = {key: value for key, value in asdict(clause).items() if value is not None}
    return {key: value for key, value in given.items() if isinstance(value, str) or isfinite(value)}

"""The tables of results, as numbers. The views format them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Any, Literal

from eva.results.figures import Contest, Figures
from eva.results.outcomes import Outcome
from eva.stats.descriptive import CONFIDENCE, wilson_interval
from eva.stats.fixed import difference_interval

type Rows = list[dict[str, Any]]

SMOOTHNESS = ("sparc", "ldlj")


def candidates(figures: Sequence[Figures]) -> Rows:
    return [
        {"name": each.name, "letters": each.letters, "left_at": each.left_at, **each.summary()}
        for each in figures
    ]


def leads(contests: Sequence[Contest]) -> Rows:
    return [
        {
            "of": pair.first,
            "over": pair.second,
            "winner": pair.winner,
            "gate": pair.gate,
            "block": pair.block,
            "blocks": len(pair.blocks),
            "band_low": pair.band[0],
            "band_high": pair.band[1],
            "success_difference": pair.success_difference,
            "evidence": pair.evidence,
            "p_value": pair.p_value,
            "withheld_by_voids": pair.withheld,
        }
        for pair in contests
    ]


def milestones(figures: Sequence[Figures]) -> Rows:
    """How many of each candidate's trials reached each milestone."""
    alike = len({tuple(trial.milestones) for each in figures for trial in each.trials}) == 1
    reached: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for each in figures:
        for trial in each.trials:
            task = "" if alike else f"{trial.task}: "
            for place, name in enumerate(trial.milestones, 1):
                reached[each.name, f"{task}{place}. {name}"].append(trial.reached >= place)
    return [
        {"candidate": name, "milestone": label, **tally(hits)}
        for (name, label), hits in reached.items()
    ]


def smoothness(figures: Sequence[Figures]) -> Rows:
    """Quartiles. Only successes went equally far, so only they can be compared."""
    return [
        {"candidate": each.name, "measure": measure, "low": low, "median": median, "high": high}
        for each in figures
        for measure in SMOOTHNESS
        for low, median, high in filter(None, [each.quartiles(measure)])
    ]


def success_by(figures: Sequence[Figures], key: Literal["task", "condition"]) -> Rows:
    """Empty unless there is more than one."""
    groups: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for each in figures:
        for trial in each.trials:
            groups[getattr(trial, key)][each.name].append(bool(trial.success))
    if len(groups) < 2:
        return []
    return [
        {key: label, "candidate": name, **tally(hits)}
        for label in sorted(groups)
        for name, hits in groups[label].items()
    ]


def reward_by(figures: Sequence[Figures], key: Literal["task", "condition", "level"]) -> Rows:
    """Mean total rewards of the trials that ran through. A level is that of a factor."""
    groups: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for each in figures:
        for trial in each.trials:
            levels = [f"{factor}: {level}" for factor, level in trial.factors.items()]
            for label in levels if key == "level" else [getattr(trial, key)]:
                if trial.reward is not None:
                    groups[label][each.name].append(trial.reward)
    if len(groups) < 2:
        return []
    return [
        {key: label, "candidate": name, "mean_reward": fmean(rewards), "trials": len(rewards)}
        for label in sorted(groups)
        for name, rewards in groups[label].items()
    ]


def factor_effects(figures: Sequence[Figures], levels: Mapping[str, Sequence[str]]) -> Rows:
    """Each level's success rate less that of its factor's first level, for each candidate.

    The intervals all hold at once, so a factor with no effect is seldom `found` anywhere.
    """
    cells = []
    for each, (factor, (reference, *others)) in product(figures, levels.items()):
        hits = defaultdict(list)
        for trial in each.trials:
            hits[trial.factors.get(factor)].append(bool(trial.success))
        counts = {level: (sum(found), len(found)) for level, found in hits.items()}
        cells += [
            (each.name, factor, level, reference, counts[level], counts[reference])
            for level in others
            if level in counts and reference in counts
        ]
    rows = []
    for name, factor, level, reference, at, base in cells:
        low, high = difference_interval(at, base, 1 - (1 - CONFIDENCE) / len(cells))
        rows.append(
            {"candidate": name, "factor": factor, "level": level, "reference": reference}
            | {"successes": at[0], "trials": at[1]}
            | {"reference_successes": base[0], "reference_trials": base[1]}
            | {"effect": at[0] / at[1] - base[0] / base[1], "low": low, "high": high}
            | {"found": low > 0 or high < 0}
        )
    return rows


def failures(figures: Sequence[Figures]) -> Rows:
    def failed(trial: Outcome) -> bool:
        return trial.reward is None if trial.reward_only else not trial.success

    def cause(trial: Outcome) -> tuple[str | None, str | None, str]:
        return trial.tag, next(iter(trial.milestones[trial.reached :]), None), trial.ending

    return [
        {"candidate": each.name, "tag": tag, "missed": missed, "ending": ending, "trials": count}
        for each in figures
        for (tag, missed, ending), count in Counter(
            cause(trial) for trial in each.trials if failed(trial)
        ).most_common()
    ]


def voids(figures: Sequence[Figures]) -> Rows:
    return [
        {
            "candidate": each.name,
            "cause": cause,
            "voids": count,
            "after_motion": sum(void.moved for void in each.voids if void.void == cause),
        }
        for each in figures
        for cause, count in Counter(void.void for void in each.voids).most_common()
    ]


def tally(hits: Sequence[bool]) -> dict[str, float]:
    """A rate, with its 95% interval."""
    successes, trials = sum(hits), len(hits)
    low, high = wilson_interval(successes, trials)
    rate = successes / trials
    return {"successes": successes, "trials": trials, "rate": rate, "low": low, "high": high}

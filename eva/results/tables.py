"""The tables of results, as numbers. The views format them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Any, Literal

from eva.core.text import as_number, natural_key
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
            "trade": pair.trade,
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
    reached: dict[tuple[str, str | None, str], list[bool]] = defaultdict(list)
    for each in figures:
        for trial in each.trials:
            task = None if alike else trial.task
            for place, name in enumerate(trial.milestones, 1):
                reached[each.name, task, f"{place}. {name}"].append(trial.reached >= place)
    places = {task: at for at, task in enumerate(in_order({key[1] or "" for key in reached}))}
    return [
        {"candidate": name, "task": task, "milestone": f"{task}: {label}" if task else label}
        | tally(reached[name, task, label])
        for name, task, label in sorted(reached, key=lambda key: places[key[1] or ""])
    ]


def in_order(labels: Collection[str]) -> list[str]:
    """Numbers by their values, and in other names step_9000 before step_10000."""
    if any(isinstance(as_number(label), str) for label in labels):
        return sorted(labels, key=natural_key)
    return sorted(labels, key=float)


def smoothness(figures: Sequence[Figures]) -> Rows:
    """Quartiles. Only successes went equally far, so only they can be compared."""
    return [
        {"candidate": each.name, "measure": measure, "low": low, "median": median, "high": high}
        for each in figures
        for measure in SMOOTHNESS
        for low, median, high in filter(None, [each.quartiles(measure)])
    ]


def success_by(figures: Sequence[Figures], key: Literal["task", "condition"]) -> Rows:
    def summary(trials: list[Outcome]) -> dict[str, Any]:
        return tally([bool(trial.success) for trial in trials])

    return _by(key, {each.name: each.trials for each in figures}, summary)


def reward_by(figures: Sequence[Figures], key: Literal["task", "condition", "level"]) -> Rows:
    """Mean total rewards of the trials that ran through."""

    def summary(trials: list[Outcome]) -> dict[str, Any]:
        return {"mean_reward": fmean(trial.reward or 0 for trial in trials), "trials": len(trials)}

    rewarded = {f.name: [trial for trial in f.trials if trial.reward is not None] for f in figures}
    return _by(key, rewarded, summary)


def _by(
    key: str,
    trials: Mapping[str, Sequence[Outcome]],
    summary: Callable[[list[Outcome]], dict[str, Any]],
) -> Rows:
    """A row for each candidate in each group, if there are several. A level is a factor's."""
    groups: dict[str, dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for name, own in trials.items():
        for trial in own:
            levels = [f"{factor}: {level}" for factor, level in trial.factors.items()]
            for label in levels if key == "level" else [getattr(trial, key)]:
                groups[label][name].append(trial)
    return [
        {key: label, "candidate": name, **summary(found)}
        for label in (in_order(groups) if len(groups) > 1 else ())
        for name, found in groups[label].items()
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

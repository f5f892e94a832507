"""Picks one of many candidates by successive halving. That steers, and gives no verdict."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, count
from statistics import fmean

from eva.core.errors import InputError
from eva.stats.comparison import Endpoint, Result, Round, contrast

CONFIRM_SHARE = 0.2
SHORTLIST = 4
_TRIALS_EACH, _LEAST_TRIALS = 12.5, 100  # of a budget that nobody chose

type Blocks = Sequence[Mapping[str, Result]]


def default_trials(candidates: int) -> int:
    return max(math.ceil(_TRIALS_EACH * candidates), _LEAST_TRIALS)


def plan_rounds(field: int, trials: int, share: float, *, baseline: bool) -> tuple[Round, ...]:
    """The rounds that halve `field` candidates, each at about the same cost, and the confirmation.

    A baseline is no part of the field. It runs beside the pick in the confirmation.
    """
    sizes, confirmed = [field], 1 + baseline
    while sizes[-1] > 2:
        sizes.append(math.ceil(sizes[-1] / 2))

    def screening(budget: int) -> int:
        return budget - confirmed * max(round(budget * share / confirmed), 1)

    if (left := screening(trials)) < sum(sizes):
        least = next(budget for budget in count(trials) if screening(budget) >= sum(sizes))
        raise InputError(f"{trials} trials cannot screen {field} candidates. Give {least} or more.")
    rounds = []
    for place, size in enumerate(sizes):
        later = sizes[place + 1 :]
        blocks = min(max(round(left / (len(later) + 1) / size), 1), (left - sum(later)) // size)
        rounds.append(Round(size, blocks))
        left -= size * blocks
    return *rounds, Round(confirmed, (trials - screening(trials) + left) // confirmed)


def best_first(names: Sequence[str], blocks: Blocks, endpoint: Endpoint) -> list[str]:
    """By the endpoint, and then by success, milestones, time and reward. Equals keep their order.

    As in a verdict, speed does not make up for fewer successes.
    """
    leads = {} if endpoint in ("success", "mean_score") else _leads(names, blocks, endpoint)

    def merit(name: str) -> list[float]:
        if not (own := [block[name] for block in blocks if name in block]):
            return [-math.inf]
        success, score = fmean(r.success for r in own), fmean(r.score for r in own)
        by_endpoint = {
            "success": [success],
            "mean_score": [score],
            "progress_then_time": [success, leads.get(name, 0)],
        }.get(endpoint, [leads.get(name, 0)])
        time_s = fmean(r.time_s * r.success for r in own)
        figures = [*by_endpoint, success, score, -time_s, fmean(r.reward for r in own)]
        return [round(figure, 9) for figure in figures]

    return sorted(names, key=merit, reverse=True)


def _leads(names: Sequence[str], blocks: Blocks, endpoint: Endpoint) -> dict[str, float]:
    """Each one's mean contrast with the others, on the starts that they shared."""
    found: dict[str, list[float]] = {name: [] for name in names}
    for block in blocks:
        for a, b in combinations([name for name in names if name in block], 2):
            lead = contrast(block[a], block[b], endpoint)
            found[a].append(-lead)
            found[b].append(lead)
    return {name: fmean(leads) for name, leads in found.items() if leads}

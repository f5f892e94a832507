"""How many blocks a comparison of success rates needs, found by simulating its bettors.

The goal is `best`, and start conditions are taken not to matter. Where they do, pairing makes the
real campaign shorter than planned.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np
from pydantic import Field, field_validator

from eva.core.errors import InputError
from eva.core.limits import MAX_BLOCKS, MAX_CANDIDATES
from eva.core.settings import Settings
from eva.stats.bettor import DIRECTIONS, Bettor, Tally, smallest_budget
from eva.stats.comparison import AnalysisPlan
from eva.stats.stakes import Stakes

_CAMPAIGNS = 4000
_BETS = 800_000  # in one simulation, so that many candidates mean fewer campaigns
_LOOKS = 200  # a longer campaign is simulated several blocks at a time
_GAP_STEPS = 10_000
_SMALL_BUDGET = 40  # up to here the formula for a gap is off, and a simulation is quick
_RESERVE, _START_UP = 1.15, 9  # the budget is about this multiple of a fixed test's size, plus this


class BudgetQuestion(Settings):
    """Rates alone ask for a budget, a budget alone for the smallest gap, and both for the power."""

    rates: tuple[float, ...] = ()
    budget: int | None = Field(None, ge=1, le=MAX_BLOCKS)
    margin: float | None = Field(None, ge=0, lt=1)  # of a gate, whose baseline has the first rate
    power: float = Field(ge=0.5, le=0.99)
    alpha: float = Field(ge=1e-6, le=0.5)
    minutes: float = Field(gt=0, le=24 * 60)  # a trial, with its reset

    @field_validator("rates")
    @classmethod
    def _are_rates(cls, rates: tuple[float, ...]) -> tuple[float, ...]:
        if len(rates) == 1 or len(rates) > MAX_CANDIDATES:
            raise ValueError(f"give one for each of 2 to {MAX_CANDIDATES} candidates.")
        for rate in rates:
            if not 0 <= rate <= 1:
                raise ValueError(f"{rate:g} is not from 0 to 1. Write 80% as 0.8.")
        return rates


@dataclass(frozen=True)
class Forecast:
    """What campaigns with these true rates and this budget come to."""

    rates: tuple[float, ...]
    budget: int
    power: float  # the chance that the best beats every other, or that a gate gets all right
    expected_blocks: float
    expected_trials: float


def answer(question: BudgetQuestion) -> Forecast:
    rates, margin = question.rates, question.margin
    if margin is not None and not rates:
        raise InputError("--margin needs --rates, the baseline's first. Try --rates 0.8 0.8.")
    if rates and 0 in _gaps(rates, margin):
        raise InputError(
            "--rates: the best rates are equal, so no budget separates them. Make them differ by "
            "the smallest gap that matters to you, or ask for a gate with --margin."
            if margin is None
            else "--rates: a candidate is exactly at the margin, so no budget decides its gate."
        )
    if rates and question.budget:
        return forecast(rates, question.budget, question.alpha, margin=margin)
    if rates:
        return _least_budget(question)
    if question.budget:
        return _least_gap(question.budget, question.power, question.alpha)
    raise InputError("Nothing to plan. Give --rates 0.5 0.8, or --budget 50, or both.")


def forecast(
    rates: Sequence[float],
    budget: int,
    alpha: float,
    *,
    margin: float | None = None,
    futility: bool = True,
    stakes: Stakes | None = None,
) -> Forecast:
    """Simulate seeded campaigns.

    Only the pairs of the best candidate, or of a gate's baseline, are played. A weak candidate that
    another would have beaten first stays a little too long, so with more than two the expected
    trials err on the high side.
    """
    plan, rivals = _plan(len(rates), budget, alpha, margin), len(rates) - 1
    ordered = np.array(_hub_first(rates, margin))[:, None]
    hub_is_ahead = np.array(_gaps(rates, margin))[:, None] >= 0
    stride = math.ceil(min(budget, first_guess(rates, 0.9, plan.level, margin)) / _LOOKS)
    campaigns = min(_CAMPAIGNS, _BETS // (rivals * min(budget, _LOOKS)))
    rng, signs = np.random.default_rng(0), DIRECTIONS[:, None, None]
    reference = signs * margin if margin else 0.0
    bettor = Bettor(plan.level, (2, rivals, campaigns), reference, stakes or plan.best_stakes)
    running = np.ones((rivals, campaigns), dtype=bool)
    right, blocks = np.zeros_like(running), np.zeros(running.shape)
    while bettor.seen < budget and running.any():
        size = min(stride, budget - bettor.seen)
        successes = rng.binomial(size, ordered, (len(rates), campaigns)).astype(float)
        hub, others = successes[:1], successes[1:]
        both = hub * others / size  # exact for one block, and the mean for several
        tally: Tally = [(signs, hub - both), (-signs, others - both)]
        if margin:
            tally.append((0.0, size - hub - others + 2 * both))
        bettor.bet_on_many(tally, size, budget)
        won, lost = bettor.crossed & running
        blocks += size * running
        right |= np.where(hub_is_ahead, won, lost)
        running &= ~won & ~(lost.any(axis=0) if margin is None else lost)
        if futility and rivals == 1:
            running &= ~bettor.futile(budget).all(axis=0)
    expected_blocks = float(blocks.max(axis=0).mean())
    return Forecast(
        rates=tuple(rates),
        budget=budget,
        power=float(right.all(axis=0).mean()),
        expected_blocks=expected_blocks,
        expected_trials=expected_blocks + float(blocks.sum(axis=0).mean()),
    )


def first_guess(
    rates: Sequence[float], power: float, level: float, margin: float | None = None
) -> int:
    """The budget that decides the hardest pair, from the size of a fixed test."""
    hub, *others = _hub_first(rates, margin)
    gap, rival = min(zip(map(abs, _gaps(rates, margin)), others, strict=True))
    if gap < 1 / MAX_BLOCKS:
        return MAX_BLOCKS
    fixed_size = _z(power, level) ** 2 * (rival * (1 - rival) + hub * (1 - hub)) / gap**2
    return math.ceil(_RESERVE * fixed_size + _START_UP)


def default_budget(candidates: int, alpha: float, baseline: bool) -> int:
    """The blocks in which a pair among so many tells 50% from 80% nine times in ten."""
    names = tuple(map(str, range(candidates)))
    plan = AnalysisPlan(names, 1, alpha=alpha, baseline=names[0] if baseline else None)
    return first_guess((0.5, 0.8), 0.9, plan.level)


def findable_gap(plan: AnalysisPlan, power: float = 0.9) -> float:
    """The least gap, beyond any margin, that one pair of this plan finds. 1 if there is none."""
    if plan.budget > _SMALL_BUDGET:
        return _guessed_gap(plan, power)
    found = _straddle(plan, power)
    return abs(_gaps(found.rates, plan.margin)[0]) if found else 1.0


def _guessed_gap(plan: AnalysisPlan, power: float) -> float:
    """`first_guess` the other way round, for rates on either side of 50%."""
    fixed_size, z = max(plan.budget - _START_UP, 0) / _RESERVE, _z(power, plan.level)
    return z / math.sqrt(2 * fixed_size + z**2)


def _z(power: float, level: float) -> float:
    return NormalDist().inv_cdf(power) - NormalDist().inv_cdf(level)


def _plan(candidates: int, budget: int, alpha: float, margin: float | None) -> AnalysisPlan:
    names = tuple(map(str, range(candidates)))
    baseline = None if margin is None else names[0]
    return AnalysisPlan(names, budget, alpha=alpha, baseline=baseline, margin=margin)


def _hub_first(rates: Sequence[float], margin: float | None) -> list[float]:
    """The candidate that every simulated pair has: the best, or a gate's baseline."""
    return sorted(rates, reverse=True) if margin is None else list(rates)


def _gaps(rates: Sequence[float], margin: float | None) -> list[float]:
    """The hub's lead over each other candidate, beyond the margin."""
    hub, *others = _hub_first(rates, margin)
    return [hub - rate if margin is None else round(hub - rate - margin, 12) for rate in others]


def _least_budget(question: BudgetQuestion) -> Forecast:
    rates, alpha, margin = question.rates, question.alpha, question.margin
    guess = first_guess(rates, question.power, _plan(len(rates), 1, alpha, margin).level, margin)
    found = _search(
        lambda budget: forecast(rates, budget, alpha, margin=margin),
        question.power,
        guess,
        MAX_BLOCKS,
    )
    if found is None:
        raise InputError(
            f"--rates: deciding the closest pair takes more than {MAX_BLOCKS:,} blocks. "
            "Plan for a wider gap, or lower --power."
        )
    return found


def _least_gap(budget: int, power: float, alpha: float) -> Forecast:
    plan = _plan(2, budget, alpha, None)
    if (found := _straddle(plan, power)) is None:
        fewest = smallest_budget(plan.level, plan.best_stakes)
        raise InputError(f"--budget {budget} can never give a verdict. Give at least {fewest}.")
    return found


def _straddle(plan: AnalysisPlan, power: float) -> Forecast | None:
    """The least gap between two rates on either side of 50%, where it is hardest to see."""
    alpha = plan.level / plan.level_of(1) * plan.alpha  # one pair's share
    behind = round((plan.margin or 0) * _GAP_STEPS)

    def simulate(steps: int) -> Forecast:
        rates = [(_GAP_STEPS + sign * (steps - behind)) / (2 * _GAP_STEPS) for sign in (-1, 1)]
        return forecast(rates, plan.budget, alpha, margin=plan.margin)

    return _search(simulate, power, round(_guessed_gap(plan, power) * _GAP_STEPS), _GAP_STEPS)


def _search(
    simulate: Callable[[int], Forecast], power: float, guess: int, most: int
) -> Forecast | None:
    """The forecast of the least argument, to within 2%, that reaches `power`."""
    simulate = cache(simulate)
    low = high = min(guess, most)
    while simulate(high).power < power:
        if high == most:
            return None
        low, high = high, min(math.ceil(1.15 * high), most)
    while low and simulate(low).power >= power:
        low, high = int(0.87 * low), low
    while high - low > max(1, high // 50):
        middle = (low + high) // 2
        low, high = (low, middle) if simulate(middle).power >= power else (middle, high)
    return simulate(high)

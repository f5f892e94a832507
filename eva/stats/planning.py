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
from eva.stats.bettor import DIRECTIONS, Bettor, smallest_budget
from eva.stats.comparison import level_of

_CAMPAIGNS = 4000
_BETS = 800_000  # in one simulation, so that many candidates mean fewer campaigns
_LOOKS = 200  # a longer campaign is simulated several blocks at a time
_GAP_STEPS = 10_000


class Question(Settings):
    """Rates alone ask for a budget, a budget alone for the smallest gap, and both for the power."""

    rates: tuple[float, ...] = ()
    budget: int | None = Field(None, ge=1, le=MAX_BLOCKS)
    power: float = Field(ge=0.5, le=0.99)
    alpha: float = Field(ge=1e-6, le=0.5)
    minutes: float = Field(gt=0, le=24 * 60)  # a trial, with its reset

    @field_validator("rates")
    @classmethod
    def _have_one_best(cls, rates: tuple[float, ...]) -> tuple[float, ...]:
        if len(rates) == 1 or len(rates) > MAX_CANDIDATES:
            raise ValueError(f"give one for each of 2 to {MAX_CANDIDATES} candidates.")
        for rate in rates:
            if not 0 <= rate <= 1:
                raise ValueError(f"{rate:g} is not from 0 to 1. Write 80% as 0.8.")
        if rates and rates.count(max(rates)) > 1:
            raise ValueError(
                "the best rates are equal, so no budget separates them. "
                "Make them differ by the smallest gap that matters to you."
            )
        return rates


@dataclass(frozen=True)
class Forecast:
    """What campaigns with these true rates and this budget come to."""

    rates: tuple[float, ...]
    budget: int
    power: float  # the chance that the best candidate beats every other
    expected_blocks: float
    expected_trials: float


def answer(question: Question) -> Forecast:
    if question.rates and question.budget:
        return forecast(question.rates, question.budget, question.alpha)
    if question.rates:
        return _least_budget(question.rates, question.power, question.alpha)
    if question.budget:
        return _least_gap(question.budget, question.power, question.alpha)
    raise InputError("Nothing to plan. Give --rates 0.5 0.8, or --budget 50, or both.")


def forecast(
    rates: Sequence[float], budget: int, alpha: float, *, futility: bool = True
) -> Forecast:
    """Simulate seeded campaigns.

    Only the best candidate's pairs are played. A weak candidate that another would have beaten
    first stays a little too long, so with more than two the expected trials err on the high side.
    """
    ordered = np.sort(rates)[::-1, None]
    rivals = len(rates) - 1
    level = _level(len(rates), alpha)
    stride = math.ceil(min(budget, first_guess(rates, 0.9, level)) / _LOOKS)
    campaigns = min(_CAMPAIGNS, _BETS // (rivals * min(budget, _LOOKS)))
    rng = np.random.default_rng(0)
    bettor = Bettor(level, (2, rivals, campaigns))
    signs = DIRECTIONS[:, None, None]
    running = np.ones((rivals, campaigns), dtype=bool)
    beaten = np.zeros_like(running)
    blocks = np.zeros(running.shape)
    while bettor.seen < budget and running.any():
        size = min(stride, budget - bettor.seen)
        successes = rng.binomial(size, ordered, (len(rates), campaigns)).astype(float)
        best, others = successes[:1], successes[1:]
        both = best * others / size  # exact for one block, and the mean for several
        bettor.bet_on_many([(signs, best - both), (-signs, others - both)], size, budget)
        won, lost = bettor.crossed & running
        blocks += size * running
        beaten |= won
        running &= ~won & ~lost.any(axis=0)
        if futility and rivals == 1:
            running &= ~bettor.futile(budget).all(axis=0)
    expected_blocks = float(blocks.max(axis=0).mean())
    return Forecast(
        rates=tuple(rates),
        budget=budget,
        power=float(beaten.all(axis=0).mean()),
        expected_blocks=expected_blocks,
        expected_trials=expected_blocks + float(blocks.sum(axis=0).mean()),
    )


def first_guess(rates: Sequence[float], power: float, level: float) -> int:
    """The budget that separates the two best rates, from the size of a fixed test."""
    *_, low, high = sorted(rates)
    if high - low < 1 / MAX_BLOCKS:
        return MAX_BLOCKS
    z = NormalDist().inv_cdf(power) - NormalDist().inv_cdf(level)
    fixed_size = z**2 * (low * (1 - low) + high * (1 - high)) / (high - low) ** 2
    return math.ceil(1.15 * fixed_size + 9)


def _level(candidates: int, alpha: float) -> float:
    return level_of(alpha, math.comb(candidates, 2))


def _least_budget(rates: Sequence[float], power: float, alpha: float) -> Forecast:
    guess = first_guess(rates, power, _level(len(rates), alpha))
    found = _search(lambda budget: forecast(rates, budget, alpha), power, guess, MAX_BLOCKS)
    if found is None:
        raise InputError(
            f"--rates: separating the two best takes more than {MAX_BLOCKS:,} blocks. "
            "Plan for a wider gap, or lower --power."
        )
    return found


def _least_gap(budget: int, power: float, alpha: float) -> Forecast:
    """For two rates on either side of 50%, where a gap is hardest to see."""

    def straddle(steps: int) -> Forecast:
        low, high = ((_GAP_STEPS + sign * steps) / (2 * _GAP_STEPS) for sign in (-1, 1))
        return forecast((low, high), budget, alpha)

    level = _level(2, alpha)
    # The budget grows as 1 / gap^2, so the one for a gap of 0.1 gives the scale.
    guess = 0.1 * math.sqrt(first_guess((0.45, 0.55), power, level) / budget)
    found = _search(straddle, power, round(guess * _GAP_STEPS), _GAP_STEPS)
    if found is None:
        raise InputError(
            f"--budget {budget} can never give a verdict. Give at least {smallest_budget(level)}."
        )
    return found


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

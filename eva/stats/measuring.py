"""What a precision costs, and what a selection's budget buys. Start conditions are left out."""

from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from eva.core.errors import InputError
from eva.core.limits import MAX_BLOCKS, MAX_SCREENED
from eva.core.settings import Settings
from eva.stats.descriptive import exact_interval
from eva.stats.precision import COARSEST, FINEST, expected_trials, most_trials
from eva.stats.selection import CONFIRM_SHARE, default_trials, plan_rounds

_CAMPAIGNS = 4000
_SPREAD = 0.8  # of the logits of rates that nobody gave: two in three lie from 31% to 69%


class MeasuringQuestion(Settings):
    """A precision for one rate, or a selection from some rates or from a number of candidates."""

    rates: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field((), max_length=MAX_SCREENED)
    precision: float | None = Field(None, ge=FINEST, le=COARSEST)
    select: int | None = Field(None, ge=2, le=MAX_SCREENED)
    trials: int | None = Field(None, ge=1, le=MAX_BLOCKS)
    minutes: float = Field(gt=0, le=24 * 60)


def forecast_precision(question: MeasuringQuestion) -> dict[str, Any]:
    """With no rate it plans for 50%, which takes longest."""
    assert question.precision
    if len(question.rates) > 1 or question.select or question.trials:
        raise InputError("--precision plans for one candidate. Try --rates 0.7 --precision 0.05.")
    rates = question.rates or (0.5,)
    return {
        "rates": rates,
        "precision": question.precision,
        "expected_trials": round(expected_trials(rates[0], question.precision), 1),
        "most_trials": most_trials(question.precision),
    }


def forecast_selection(question: MeasuringQuestion) -> dict[str, Any]:
    """Seeded campaigns on `success`, in which only chance breaks a tie."""
    field = question.select or len(question.rates)
    if field < 2 or len(question.rates) not in (0, field):
        raise InputError("A selection needs --select N, or a rate for each of its candidates.")
    trials = question.trials or default_trials(field)
    rounds, rng = (
        plan_rounds(field, trials, CONFIRM_SHARE, baseline=False),
        np.random.default_rng(0),
    )
    if question.rates:
        rates = np.tile(question.rates, (_CAMPAIGNS, 1))
    else:
        rates = 1 / (1 + np.exp(rng.normal(0, _SPREAD, (_CAMPAIGNS, field))))
    best, totals = rates.max(axis=1), rng.random(rates.shape)
    for each, following in pairwise(rounds):
        totals += rng.binomial(each.blocks, rates)
        kept = np.argsort(-totals, axis=1)[:, : following.candidates]
        rates, totals = (np.take_along_axis(values, kept, 1) for values in (rates, totals))
    confirmed = rounds[-1].blocks
    low, high = exact_interval(round(confirmed * rates.mean()), confirmed)
    return {
        "rates": question.rates,
        "rounds": [list(each) for each in rounds],
        "shortfall": round(float((best - rates[:, 0]).mean()), 4),
        "half_width": round((high - low) / 2, 3),
        "expected_trials": trials,
        "most_trials": trials,
    }

"""What a comparison will cost, before the robot moves."""

from collections.abc import Sequence
from typing import Any

from eva.core.errors import InputError
from eva.core.settings import parse
from eva.stats.measuring import MeasuringQuestion, forecast_precision, forecast_selection
from eva.stats.planning import BudgetQuestion, answer


def plan(
    rates: Sequence[float] = (),
    *,
    budget: int | None = None,
    margin: float | None = None,
    minutes: float = 2.0,
    power: float = 0.9,
    alpha: float = 0.05,
    precision: float | None = None,
    select: int | None = None,
    trials: int | None = None,
) -> dict[str, Any]:
    """A campaign's budget and robot hours or, with no rates, the smallest gap that one finds.

    `precision` plans for one candidate's rate, and `select` for a pick from so many in `trials`.
    """
    if (own := {"precision": precision, "select": select, "trials": trials}) != dict.fromkeys(own):
        if budget is not None or margin is not None:
            raise InputError("--budget and --margin plan a comparison. Leave them out here.")
        question = parse(MeasuringQuestion, own | {"rates": rates, "minutes": minutes}, "--")
        found = (forecast_precision if precision else forecast_selection)(question)
        return _with_hours(found | {"minutes": minutes})
    asked = {"rates": rates, "budget": budget, "power": power, "alpha": alpha}
    forecast = answer(parse(BudgetQuestion, asked | {"minutes": minutes, "margin": margin}, "--"))
    figures: dict[str, Any] = {
        "rates": forecast.rates,
        "alpha": alpha,
        "budget": forecast.budget,
        "power": round(forecast.power, 3),
        "expected_blocks": round(forecast.expected_blocks, 1),
        "expected_trials": round(forecast.expected_trials, 1),
        "most_trials": forecast.budget * len(forecast.rates),
        "minutes": minutes,
    }
    if margin is not None:
        figures["margin"] = margin
    if not len(rates):
        figures["smallest_gap"] = round(max(forecast.rates) - min(forecast.rates), 4)
    return _with_hours(figures)


def _with_hours(figures: dict[str, Any]) -> dict[str, Any]:
    return figures | {
        f"{kind}_hours": round(figures[f"{kind}_trials"] * figures["minutes"] / 60, 2)
        for kind in ("expected", "most")
    }

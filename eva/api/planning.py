"""What a comparison will cost, before the robot moves."""

from collections.abc import Sequence
from typing import Any

from eva.core.settings import parse
from eva.stats.planning import BudgetQuestion, answer


def plan(
    rates: Sequence[float] = (),
    *,
    budget: int | None = None,
    margin: float | None = None,
    minutes: float = 2.0,
    power: float = 0.9,
    alpha: float = 0.05,
) -> dict[str, Any]:
    """A campaign's budget and robot hours or, with no rates, the smallest gap that one finds."""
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
    for kind in ("expected", "most"):
        figures[f"{kind}_hours"] = round(figures[f"{kind}_trials"] * minutes / 60, 2)
    if margin is not None:
        figures["margin"] = margin
    if not len(rates):
        figures["smallest_gap"] = round(max(forecast.rates) - min(forecast.rates), 4)
    return figures

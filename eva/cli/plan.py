"""`eva plan`: what a comparison will cost, before the robot moves."""

import json
from typing import Annotated, Any

import typer

import eva


def plan(
    rates: Annotated[
        list[float] | None,
        typer.Option(
            metavar="RATE RATE...", help="Each candidate's expected success rate, 0 to 1."
        ),
    ] = None,
    # An option takes a fixed number of values, so the rates after the first arrive as arguments.
    more_rates: Annotated[list[float] | None, typer.Argument(hidden=True, metavar="")] = None,
    budget: Annotated[
        int | None,
        typer.Option(help="Blocks you can afford. Gives the smallest gap; with rates, the power."),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(help="Plan a gate: how far a candidate may trail the first rate, 0 to 1."),
    ] = None,
    precision: Annotated[
        float | None, typer.Option(help="Plan one candidate's rate, to within this, such as 0.05.")
    ] = None,
    select: Annotated[int | None, typer.Option(help="Plan a pick from so many candidates.")] = None,
    trials: Annotated[int | None, typer.Option(help="Trials you can afford for a pick.")] = None,
    minutes: Annotated[float, typer.Option(help="Minutes a trial, with its reset.")] = 2.0,
    power: Annotated[float, typer.Option(help="Wanted chance of finding the best.")] = 0.9,
    alpha: Annotated[float, typer.Option(help="Allowed chance of a false verdict.")] = 0.05,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")] = False,
) -> None:
    """Work out a campaign's budget and robot hours, or the smallest gap that a budget can find."""
    every_rate = [*(rates or []), *(more_rates or [])]
    figures = eva.plan(
        every_rate,
        budget=budget,
        margin=margin,
        minutes=minutes,
        power=power,
        alpha=alpha,
        precision=precision,
        select=select,
        trials=trials,
    )
    if as_json:
        print(json.dumps(figures))
        return
    rows = _precision if precision else _selection if "rounds" in figures else _comparison
    print("\n".join(f"{label:<16}{text}" for label, text in rows(figures).items()))


def _precision(figures: dict[str, Any]) -> dict[str, str]:
    templates = {
        "Success rate": "{rates[0]:.0%}",
        "Precision": "{precision:.1%} either way, 95 times in 100 (precision={precision:g})",
        "Expected": "{expected_trials:,.0f} trials, {expected_hours:,.1f} robot hours at "
        "{minutes:g} min a trial",
        "At most": "{most_trials:,} trials, {most_hours:,.1f} robot hours",
    }
    return {label: template.format(**figures) for label, template in templates.items()}


def _selection(figures: dict[str, Any]) -> dict[str, str]:
    *screen, (_, confirmed) = figures["rounds"]
    world = "at these rates" if figures["rates"] else "if most rates lie from 30% to 70%"
    return {
        "Budget": "{most_trials:,} trials (goal=select trials={most_trials}), {most_hours:,.1f} "
        "robot hours at {minutes:g} min a trial".format(**figures),
        "Screen": ", ".join(f"{size} x {blocks}" for size, blocks in screen)
        + " (candidates x blocks)",
        "Pick": f"{100 * figures['shortfall']:.1f} points short of the best on average, {world}",
        "Its rate": f"within {100 * figures['half_width']:.0f} points, from {confirmed:,} trials",
    }


def _comparison(figures: dict[str, Any]) -> dict[str, str]:
    rows = {"Success rates": " v ".join(f"{100 * rate:.4g}%" for rate in figures["rates"])}
    if "smallest_gap" in figures:
        rows["Smallest gap"] = (
            f"{100 * figures['smallest_gap']:.3g} points (smaller near 0% or 100%)"
        )
    templates = {
        "Budget": "{budget:,} blocks (blocks={budget})",
        "Power": "{power:.0%} chance that the best candidate beats every other",
        "Alpha": "{alpha:g}, the most that the chance of a false verdict can be",
        "Expected": "{expected_blocks:,.0f} blocks, {expected_trials:,.0f} trials, "
        "{expected_hours:,.1f} robot hours at {minutes:g} min a trial",
        "At most": "{budget:,} blocks, {most_trials:,} trials, {most_hours:,.1f} robot hours",
    }
    if "margin" in figures:
        rows["Margin"] = f"{100 * figures['margin']:.3g} points below the first, the baseline"
        templates["Power"] = "{power:.0%} chance that the gate gets every candidate right"
    return rows | {label: template.format(**figures) for label, template in templates.items()}

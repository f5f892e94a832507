"""How figures, times and trials are shown to people."""

from collections.abc import Mapping
from datetime import datetime
from string import Formatter
from typing import Any

from eva.core.values import NOMINAL_RATE
from eva.results.wording import counted
from eva.store.ledger import Trial


def shown(value: float | None, spec: str) -> str:
    return "-" if value is None else f"{value:{spec}}"


def filled(template: str, row: Mapping[str, Any]) -> str:
    """A format string over a row of a numeric table, or a dash if one of its values is missing."""
    fields = [field for _, field, _, _ in Formatter().parse(template) if field]
    return "-" if any(row.get(field) is None for field in fields) else template.format_map(row)


def when(timestamp: str) -> str:
    """One of the store's timestamps, to the minute."""
    return f"{datetime.fromisoformat(timestamp):%Y-%m-%d %H:%M} UTC"


def span(trial: Trial, time_s: float, spec: str) -> str:
    """A time in a trial. It is in steps where an environment's step time is not known."""
    rate_hz = trial.metrics.get(NOMINAL_RATE)
    return counted(round(time_s * rate_hz), "step") if rate_hz else f"{time_s:{spec}} s"


def outcome(trial: Trial) -> str:
    """How a trial went, in a few words."""
    if trial.ending is None:
        return "not ended"
    if trial.status == "void":
        return f"void: {trial.void_cause or trial.ending}"
    if not trial.milestones:
        reward = trial.metrics.get("total_reward")
        return trial.ending if reward is None else f"reward {reward:.4g}"
    if trial.success:
        time = span(trial, trial.success_s or 0, ".1f")
        return f"success in {time}" if trial.time_limit_s else "success"
    ending = "assisted" if trial.assisted_s is not None else trial.ending
    score = f"{trial.credited} of {counted(len(trial.milestones), 'milestone')}"
    text = "unscored" if trial.credited is None else score
    if trial.status == "judged" and trial.judged:
        text = f"model-labelled {trial.judged.reached} of {len(trial.milestones)}"
    return text if ending == "finished" else f"{text}, {ending}"

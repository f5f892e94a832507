"""Which starts have become training data, so that a later campaign on them can say so."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from eva.core.task import Task
from eva.design.locked import Design
from eva.store.campaign import Campaign
from eva.store.ledger import Trial
from eva.store.store import Store


def mark_exported(trials: Iterable[tuple[Campaign, Trial]]) -> None:
    conditions: dict[Campaign, set[str]] = {}
    for campaign, trial in trials:
        conditions.setdefault(campaign, set()).add(trial.condition)
    for campaign, names in conditions.items():
        for task, mark in _marks(Store(campaign.root), Design.of(campaign)):
            if task.condition in names:
                with suppress(OSError):  # a read-only store can be exported
                    mark.parent.mkdir(exist_ok=True)
                    mark.touch()


def exported_conditions(store: Store, design: Design) -> list[str]:
    return [task.condition for task, mark in _marks(store, design) if mark.exists()]


def _marks(store: Store, design: Design) -> list[tuple[Task, Path]]:
    """The simulator's scenes repeat with the seed, and real ones where a condition names them."""
    seed = design.protocol.seed if design.rig.simulated else None

    def mark(task: Task) -> Path:
        start = repr((task.instruction, task.condition, seed)).encode()
        return store.root / "exported" / hashlib.sha256(start).hexdigest()[:16]

    tasks = design.protocol.tasks().values()
    return [(t, mark(t)) for t in tasks if design.rig.simulated or t.condition != "default"]

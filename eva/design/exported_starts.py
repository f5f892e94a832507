"""Which starts have become training data, so that a later campaign on them can say so."""

import hashlib
import math
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from eva.core.task import Task
from eva.design.locked import Design
from eva.store.campaign import Campaign
from eva.store.ledger import Trial
from eva.store.store import Store


def mark_exported(trials: Iterable[tuple[Campaign, Trial]]) -> None:
    design_of = cache(Design.of)
    tasks_of = cache(lambda campaign: design_of(campaign).protocol.tasks())
    for campaign, trial in trials:
        task = tasks_of(campaign).get(trial.condition)
        if task and (mark := _mark(campaign.root, design_of(campaign), task, trial.scene_seed)):
            with suppress(OSError):  # a read-only store can be exported
                mark.parent.mkdir(exist_ok=True)
                mark.touch()


def exported_conditions(store: Store, design: Design) -> list[str]:
    protocol = design.protocol
    tasks, first = protocol.tasks().values(), protocol.first_seed
    passes = math.ceil(protocol.blocks / len(tasks))
    seeds = [None] if first is None else range(first, first + passes)

    def exported(task: Task) -> bool:
        marks = {_mark(store.root, design, task, seed) for seed in seeds}
        return any(mark and mark.exists() for mark in marks)

    return [task.condition for task in tasks if exported(task)]


def _mark(root: Path, design: Design, task: Task, scene_seed: int | None) -> Path | None:
    """A real start repeats where a condition names it.

    A simulated one repeats with the campaign's seed or, under `first_seed`, with its own.
    """
    protocol = design.protocol
    if not design.rig.simulated and task.condition == "default":
        return None
    scenes = protocol.seed if protocol.first_seed is None else f"scene {scene_seed}"
    start = repr((task.instruction, task.condition, scenes if design.rig.simulated else None))
    return root / "exported" / hashlib.sha256(start.encode()).hexdigest()[:16]

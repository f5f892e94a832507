"""What a schedule, or a person, asks of a rollout."""

from dataclasses import dataclass

from eva.core.task import Task


@dataclass(frozen=True)
class PlannedTrial:
    """One trial, before it runs."""

    block: int | None  # None for practice
    candidate: str
    task: Task
    scene_seed: int  # shared by the block
    seed: int  # the policy's

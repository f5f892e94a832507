"""A protocol: what is asked, how it is scored, and how much evidence is gathered."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, model_validator

from eva.core.limits import MAX_BLOCKS, MAX_CANDIDATES, MAX_TRIAL_S
from eva.core.settings import Settings
from eva.core.task import Milestone, Named, Task, Text
from eva.stats.comparison import Endpoint, Goal

type TimeLimit = Annotated[float, Field(gt=0, le=MAX_TRIAL_S)]


class Condition(Named):
    """One way to set the scene. What it leaves out comes from the protocol."""

    setup: str = ""  # what the operator has to do
    instruction: Text | None = None
    milestones: tuple[Milestone, ...] | None = None
    time_limit_s: TimeLimit | None = None
    start_pose: dict[str, tuple[float, ...]] | None = None  # by group, in the robot's units
    picture: str | None = None  # a reference picture, relative to the protocol's file
    scene: dict[str, Any] = {}


class Protocol(Settings):
    """`docs/protocols.md` describes each key."""

    instruction: Text | None = None
    milestones: tuple[Milestone, ...] = ()
    conditions: tuple[Condition, ...] = Field((Condition(name="default"),), min_length=1)
    time_limit_s: TimeLimit = 60
    start_pose: dict[str, tuple[float, ...]] = {}
    scene: dict[str, Any] = {}
    blocks: int = Field(20, ge=1, le=MAX_BLOCKS)
    practice: int = Field(0, ge=0, le=MAX_BLOCKS)
    seed: int | None = Field(None, ge=0, lt=2**63)
    endpoint: Endpoint = "success"
    alpha: float = Field(0.05, gt=0, lt=1)
    goal: Goal = "best"
    baseline: str | None = None
    reserve: NonNegativeInt = Field(0, le=MAX_CANDIDATES)
    stop_early: bool = True
    futility: bool = True
    failure_tags: tuple[Text, ...] = ()
    void_causes: tuple[Text, ...] = Field(
        ("wrong set-up", "camera or cable fault", "power loss", "person in the workspace"),
        min_length=1,
    )

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        _refuse_repeats("conditions", (condition.name for condition in self.conditions))
        _refuse_repeats("failure_tags", self.failure_tags)
        _refuse_repeats("void_causes", self.void_causes)
        for task in self.tasks().values():
            _refuse_repeats("milestones", (milestone.name for milestone in task.milestones))
            for key in ("instruction", "milestones"):
                if not getattr(task, key):
                    raise ValueError(f"{key} is missing. Set it once, or in every condition.")
        return self

    def tasks(self) -> dict[str, Task]:
        """By condition."""
        return {
            condition.name: Task(
                condition=condition.name,
                setup=condition.setup,
                instruction=condition.instruction or self.instruction or "",
                milestones=condition.milestones or self.milestones,
                time_limit_s=condition.time_limit_s or self.time_limit_s,
                start_pose=self.start_pose | (condition.start_pose or {}),
                scene=self.scene | condition.scene,
            )
            for condition in self.conditions
        }


def _refuse_repeats(key: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{key} has {name!r} {count} times. Give each its own name.")

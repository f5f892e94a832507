"""A protocol: what is asked, how it is scored, and how much evidence is gathered."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, ValidationError, field_validator, model_validator

from eva.core.limits import MAX_BLOCKS, MAX_CANDIDATES, MAX_TRIAL_S
from eva.core.settings import Settings
from eva.core.task import Bounds, Milestone, Named, Task, Text
from eva.core.text import as_number
from eva.stats.comparison import Endpoint, Goal
from eva.stats.precision import COARSEST, FINEST

type TimeLimit = Annotated[float, Field(gt=0, le=MAX_TRIAL_S)]

IN_POINTS = ("success", "mean_score")  # the endpoints on which a margin has a meaning
MAX_CROSSED = 10_000  # conditions that factors may make


class Condition(Named):
    """One way to set the scene. What it leaves out comes from the protocol."""

    setup: str = ""  # what the operator has to do
    instruction: Text | None = None
    milestones: tuple[Milestone, ...] | None = None
    time_limit_s: TimeLimit | None = None
    start_pose: dict[str, tuple[float, ...]] | None = None  # by group, in the robot's units
    picture: str | None = None  # a reference picture, relative to the protocol's file
    scene: dict[str, Any] = {}
    within: dict[str, Bounds] = {}  # a simulator draws its start again until these hold


class Level(Named):
    """One value of a factor."""

    setup: str | None = None  # default: the factor's name and this one
    scene: dict[str, Any] | None = None  # default: this name, under the factor's

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, value: Any) -> Any:
        return {"name": str(value)} if isinstance(value, int | float) else value

    def scene_of(self, factor: str) -> dict[str, Any]:
        value = {"true": True, "false": False}.get(self.name.lower(), as_number(self.name))
        return {factor: value} if self.scene is None else self.scene


class FactorRange(Settings):
    """Evenly spaced levels, from one end to the other."""

    low: float = Field(alias="from")
    to: float
    steps: int = Field(5, ge=2, le=1000)

    def levels(self) -> list[str]:
        step = (self.to - self.low) / (self.steps - 1)
        digits = 3 - math.floor(math.log10(step))  # so that 0.1 + 0.2 is named 0.3
        inner = (round(self.low + place * step, digits) for place in range(1, self.steps - 1))
        return [f"{value + 0.0:.15g}" for value in (self.low, *inner, self.to)]


class Protocol(Settings):
    """`docs/reference/protocols.md` describes each key."""

    instruction: Text | None = None
    milestones: tuple[Milestone, ...] = ()
    grades: int | None = Field(None, ge=2, le=10)  # equal steps, for a task with no milestones
    conditions: tuple[Condition, ...] = Field((Condition(name="default"),), min_length=1)
    factors: dict[Text, Annotated[tuple[Level, ...], Field(min_length=2)]] = {}
    time_limit_s: TimeLimit = 60
    start_pose: dict[str, tuple[float, ...]] = {}
    scene: dict[str, Any] = {}
    blocks: int = Field(20, ge=1, le=MAX_BLOCKS)
    practice: int = Field(0, ge=0, le=MAX_BLOCKS)
    seed: int | None = Field(None, ge=0, lt=2**63)
    first_seed: int | None = Field(None, ge=0, lt=2**31)  # scenes' seeds then count up from it
    endpoint: Endpoint = "success"
    alpha: float = Field(0.05, gt=0, lt=1)
    goal: Goal = "best"
    trials: int | None = Field(None, ge=1, le=MAX_BLOCKS)  # a selection's budget
    confirm_share: float | None = Field(None, gt=0, le=0.9)  # of that
    precision: float | None = Field(None, ge=FINEST, le=COARSEST)
    baseline: str | None = None
    margin: float | None = Field(None, ge=0, lt=1)
    reserve: NonNegativeInt = Field(0, le=MAX_CANDIDATES)
    stop_early: bool = True
    futility: bool = True
    failure_tags: tuple[Text, ...] = ()
    void_causes: tuple[Text, ...] = Field(
        ("wrong set-up", "camera or cable fault", "power loss", "person in the workspace"),
        min_length=1,
    )

    @field_validator("factors", mode="before")
    @classmethod
    def _ranges_as_levels(cls, factors: Any) -> Any:
        if not isinstance(factors, dict):
            return factors
        return {k: _levels(k, v) if isinstance(v, dict) else v for k, v in factors.items()}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        _refuse_repeats("conditions", (condition.name for condition in self.conditions))
        _refuse_repeats("failure_tags", self.failure_tags)
        _refuse_repeats("void_causes", self.void_causes)
        self._check_factors()
        self._check_goal()
        if self.grades and self.milestones:
            raise ValueError("grades take the place of milestones. Keep one of the two.")
        if self.margin is not None and (self.baseline is None or self.endpoint not in IN_POINTS):
            raise ValueError("margin needs a baseline, and the endpoint success or mean_score.")
        tasks = self.tasks().values()
        unjudged = self.endpoint == "total_reward" and not any(task.milestones for task in tasks)
        for task in tasks:
            _refuse_repeats("milestones", (milestone.name for milestone in task.milestones))
            for key in ("instruction",) if unjudged else ("instruction", "milestones"):
                if not getattr(task, key):
                    raise ValueError(f"{key} is missing. Set it once, or in every condition.")
        return self

    @property
    def screens(self) -> bool:
        return self.goal == "select"

    def tasks(self) -> dict[str, Task]:
        """By condition."""
        return {
            condition.name: Task(
                condition=condition.name,
                setup=condition.setup,
                instruction=condition.instruction or self.instruction or "",
                milestones=condition.milestones or self.milestones or self._graded(),
                time_limit_s=condition.time_limit_s or self.time_limit_s,
                start_pose=self.start_pose | (condition.start_pose or {}),
                scene=self.scene | condition.scene,
                within=condition.within,
            )
            for condition, _ in self.crossed()
        }

    def crossed(self) -> Iterator[tuple[Condition, dict[str, str]]]:
        """Every condition with every combination of the factors' levels, and those levels."""
        for base, levels in product(self.conditions, product(*self.factors.values())):
            chosen = dict(zip(self.factors, levels, strict=True))
            names = {factor: level.name for factor, level in chosen.items()}
            yield (_with_levels(base, chosen) if chosen else base), names

    def _graded(self) -> tuple[Milestone, ...]:
        shares = (
            [f"{step / self.grades:.0%}" for step in range(1, self.grades)] if self.grades else []
        )
        parts = (
            Milestone(name=share, criterion=f"{share} of the task is done") for share in shares
        )
        return (*parts, Milestone(name="100%", criterion="the task is done")) if shares else ()

    def _check_goal(self) -> None:
        for key in ("precision", "reserve") if self.screens else ():
            if getattr(self, key):
                raise ValueError(f"{key} has no meaning with goal=select. Leave it out.")
        for key in () if self.screens else ("trials", "confirm_share"):
            if getattr(self, key):
                raise ValueError(f"{key} needs goal=select. Any other budget is set by blocks.")
        if self.precision and not all(task.milestones for task in self.tasks().values()):
            raise ValueError("precision is that of a success rate, and this task has no success.")

    def _check_factors(self) -> None:
        if not self.factors:
            return
        for factor, levels in self.factors.items():
            _refuse_repeats(f"factors.{factor}", (level.name for level in levels))
        if len(self.conditions) * math.prod(map(len, self.factors.values())) > MAX_CROSSED:
            raise ValueError(f"factors make over {MAX_CROSSED:,} conditions. Use fewer levels.")
        if any(condition.picture for condition in self.conditions):
            raise ValueError("factors change the scene, so one picture cannot show it. Remove it.")
        _refuse_repeats("conditions", (condition.name for condition, _ in self.crossed()))


def _levels(factor: str, given: dict[str, Any]) -> list[str]:
    try:
        span = FactorRange.model_validate(given)
    except ValidationError:
        span = None
    if not (span and 0 < span.to - span.low < math.inf):
        raise ValueError(
            f"{factor} needs a list of levels, or a rising range such as "
            "{from: 0.2, to: 0.6, steps: 5}."
        )
    return span.levels()


def _with_levels(base: Condition, levels: dict[str, Level]) -> Condition:
    names = [] if base.name == "default" else [base.name]
    steps, scene = [base.setup], dict(base.scene)
    for factor, level in levels.items():
        names.append(f"{factor}={level.name}")
        steps.append(f"{factor}: {level.name}" if level.setup is None else level.setup)
        scene |= level.scene_of(factor)
    changes = {"name": ", ".join(names), "setup": "\n".join(filter(None, steps)), "scene": scene}
    return base.model_copy(update=changes)


def _refuse_repeats(key: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{key} has {name!r} {count} times. Give each its own name.")

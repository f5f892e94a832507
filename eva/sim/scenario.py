"""What a simulated task provides, and what it is given. Importing this does not load MuJoCo."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from eva.core.errors import InputError
from eva.core.values import Floats
from eva.robots.description import Robot
from eva.sim.scenes import Point, Scene
from eva.sim.workcell import Workcell, set_up


@dataclass(frozen=True)
class Stage:
    """A model that has its robot and is not yet compiled."""

    spec: Any  # MuJoCo's MjSpec, in the work frame
    cells: tuple[Workcell, ...]  # the working arms
    hands: tuple[Any, ...]  # their bodies in `spec`
    rng: np.random.Generator  # from the block's seed


class Physics:
    """A running scene."""

    def __init__(self, model: Any, data: Any, cells: Sequence[Workcell]) -> None:
        self.model, self.data = model, data
        # For each working arm: the point between its fingertips, which MuJoCo keeps up to date.
        self.hands: list[Floats] = [data.body(f"{cell.arm}.hand").xpos for cell in cells]
        self.fingers = [{f"{cell.arm}.finger{side}" for side in (1, -1)} for cell in cells]
        self._bodies = [model.body(body).name for body in model.geom_bodyid]

    def touching(self, body: str) -> set[str]:
        """The names of the bodies whose shapes touch this one's."""
        names, found = self._bodies, set()
        if body not in names:
            raise InputError(f"The task asks what touches {body!r}, and no such body has a shape.")
        for one, other in self.data.contact.geom.tolist():
            if min(one, other) >= 0 and body in (pair := {names[one], names[other]}):
                found |= pair
        return found - {body}


@dataclass(frozen=True)
class Outlook:
    """All that an expert knows when it plans."""

    state: list[float]  # the task's `columns`
    hands: list[Point]  # for each working arm, the point between its fingertips
    openings: list[float]
    ticks: int  # how far to plan
    dt: float  # seconds a tick
    sides: tuple[int, ...]  # on which it may pass an obstacle; 1 is away from the robot
    rng: np.random.Generator  # from the policy's seed


@dataclass(frozen=True)
class HandPlan:
    """One way to do the job. The hands point down throughout."""

    rows: (
        Floats  # (ticks, arms, 4): the hand's x, y and z after each tick, and its gripper's command
    )
    log_weight: float = 0.0


class Scenario(ABC):
    """A task's scene, milestones and expert. Each trial makes one, which adds its props."""

    milestones: ClassVar[tuple[str, ...]]
    columns: ClassVar[tuple[str, ...]]  # the names of what `state` gives
    keys: ClassVar[type[Scene]] = Scene  # what a protocol's `scene` may hold
    steps_per_s: ClassVar[int] = 300
    steps_per_look: ClassVar[int] = 10  # from one call of `drive`, `lost` and `met` to the next
    has_table: ClassVar[bool] = True  # the usual one, whose top is at z = 0
    # Cameras that ride on no arm have their place and aim scaled by the first, then shifted.
    framing: ClassVar[tuple[float, Point]] = 1, (0, 0, 0)

    @classmethod
    def workcells(cls, robot: Robot) -> tuple[Workcell, ...]:
        """The arms that do the task. Raises InputError if this robot cannot."""
        return (set_up(robot),)

    @abstractmethod
    def __init__(self, stage: Stage, scene: Any) -> None:
        """`scene` is an instance of `keys`."""

    def begin(self, physics: Physics) -> None:  # noqa: B027
        """Called once, before the trial's time starts."""

    def drive(self, physics: Physics) -> None:  # noqa: B027
        """Move whatever moves by itself."""

    def lost(self, physics: Physics) -> bool | str:
        """Whether the task can no longer be done. A few words in place of True tag the failure."""
        return False

    @abstractmethod
    def met(self, physics: Physics) -> Sequence[bool]:
        """Whether each milestone's criterion holds now."""

    @abstractmethod
    def state(self, physics: Physics) -> Sequence[float]:
        """The true state, which is recorded and which a policy may read."""

    @classmethod
    @abstractmethod
    def plans(cls, outlook: Outlook) -> list[HandPlan]:
        """The expert. It keeps nothing between calls, so it goes on from wherever it is."""

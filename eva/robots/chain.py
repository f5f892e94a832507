"""A robot's kinematic table, and the serial paths through it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeFloat, model_validator

from eva.core.settings import Settings, choices
from eva.core.values import Floats
from eva.robots.urdf import read_urdf


def _of_length_one(vector: tuple[float, ...]) -> tuple[float, ...]:
    if abs((length := math.hypot(*vector)) - 1) > 1e-2:
        raise ValueError(f"its length is {length:.3g}, but must be 1.")
    return vector


def _normalised(vector: tuple[float, ...]) -> tuple[float, ...]:
    """A unit vector stays bit for bit, so that a stored chain reads back equal."""
    if not (length := math.hypot(*vector)):
        raise ValueError("it has no direction. Give one, such as [0, 0, 1].")
    return vector if math.isclose(length, 1) else tuple(value / length for value in vector)


type Vector = Annotated[tuple[float, ...], Field(min_length=3, max_length=3)]
type Axis = Annotated[Vector, AfterValidator(_of_length_one)]
type Quaternion = Annotated[
    tuple[float, ...], Field(min_length=4, max_length=4), AfterValidator(_of_length_one)
]


class Mount(Settings):
    """Where the chain's root stands in the world."""

    xyz: Vector = (0, 0, 0)
    wxyz: Quaternion = (1, 0, 0, 0)

    @property
    def matrix(self) -> Floats:
        return _transform(self.xyz, self.wxyz)


class Mimic(Settings):
    """A joint's position is `multiplier` times that of another, plus `offset`."""

    joint: str
    multiplier: float = 1
    offset: float = 0


class Capsule(Settings):
    """All that lies within `radius` of a line, in metres in a link's frame."""

    start: Vector
    end: Vector
    radius: float = Field(gt=0, le=0.5)

    @model_validator(mode="after")
    def _is_in_metres(self) -> Self:
        if (reach := max(map(abs, self.start + self.end))) > 5:
            raise ValueError(f"it ends {reach:g} m from its link. Give start and end in metres.")
        return self


class Joint(Settings):
    """One row of the table, as in a URDF: metres, radians and kilograms."""

    name: str
    type: Literal["fixed", "revolute", "prismatic"]
    parent: str
    child: str
    xyz: Vector = (0, 0, 0)
    rpy: Vector = (0, 0, 0)
    axis: Annotated[Vector, AfterValidator(_normalised)] = (1, 0, 0)
    range: tuple[float, float] | None = None  # the mechanism's own; the guard uses a group's limits
    continuous: bool = False  # a revolute joint that turns without end
    mimic: Mimic | None = None
    mass: NonNegativeFloat = 0  # of the child

    @property
    def origin(self) -> Floats:
        """The child in the parent's frame, with the joint at zero."""
        roll, pitch, yaw = (
            _turn(_twist("revolute", axis), angle)
            for axis, angle in zip(np.eye(3), self.rpy, strict=True)
        )
        return _shift(self.xyz) @ yaw @ pitch @ roll

    @property
    def twist(self) -> Floats:
        return _twist(self.type, np.array(self.axis))

    def motion(self, position: float) -> Floats:
        """(4, 4) from the child's place at zero to its place at `position`."""
        if self.type == "prismatic":
            return np.eye(4) + self.twist * position
        return _turn(self.twist, position)


@dataclass(frozen=True, eq=False)
class PathJoint:
    """A moving joint on a path."""

    joint: Joint
    origin: Floats  # (4, 4) from the step before, with the fixed and held joints between folded in
    column: int  # in eva's vector
    multiplier: float | None = None  # of that column, if the joint only mimics it

    @property
    def gain(self) -> float:
        """How far the joint moves for one unit of its column."""
        return 1.0 if self.multiplier is None else self.multiplier


@dataclass(frozen=True, eq=False)
class SerialPath:
    """The moving joints that lead from the chain's root to one link."""

    steps: tuple[PathJoint, ...]
    tip: Floats  # (4, 4) from the last step to the link

    def matrices(self, joints: Floats) -> Floats:
        """(..., 4, 4): the link in the root's frame, for (..., width) joints."""
        if not self.steps:
            return np.broadcast_to(self.tip, (*joints.shape[:-1], 4, 4))
        columns, multipliers, slides, origins, linear, quadratic = self._terms
        values = (joints[..., columns] * multipliers)[..., None, None]
        sines = np.where(slides, values, np.sin(values))
        links = origins + sines * linear + (1 - np.cos(values)) * quadratic
        pose = self.tip
        for index in reversed(range(len(columns))):
            pose = links[..., index, :, :] @ pose
        return pose

    @cached_property
    def _terms(self) -> tuple[Any, ...]:
        """Rodrigues' formula for all the steps at once. A slide's quadratic term is zero."""
        origins = np.array([step.origin for step in self.steps])
        twists = np.array([step.joint.twist for step in self.steps])
        columns = np.array([step.column for step in self.steps])
        slides = np.array([[[step.joint.type == "prismatic"]] for step in self.steps])
        multipliers = np.array([step.gain for step in self.steps])
        return columns, multipliers, slides, origins, origins @ twists, origins @ twists @ twists


class Chain(Settings):
    """A tree of joints, parents first. `urdf: PATH` may stand in place of `joints`."""

    joints: tuple[Joint, ...] = Field(min_length=1)
    held: dict[str, float] = {}  # where the joints that no group drives stand
    capsules: dict[str, tuple[Capsule, ...]] = {}  # around a link and all that is fixed to it

    @model_validator(mode="before")
    @classmethod
    def _read_urdf(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or "urdf" not in values:
            return values
        if "joints" in values:
            raise ValueError("give urdf or joints, not both.")
        rest = {key: value for key, value in values.items() if key != "urdf"}
        joints, capsules = read_urdf(Path(str(values["urdf"])).expanduser())
        if isinstance(given := rest.get("capsules", {}), Mapping):
            rest["capsules"] = {**capsules, **given}
        return {**rest, "joints": joints}

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        links = {self.root}
        for joint in self.joints:
            if joint.parent not in links or joint.child in links:
                raise ValueError(
                    f"joints must form one tree, parents first, but {joint.name} does not."
                )
            links.add(joint.child)
        moving = list(self.moving)
        for name in self.held:
            if name not in moving:
                raise ValueError(f"held.{name} is no moving joint. {choices(name, moving)}")
        for name in moving:
            self.sources(name)
        for name in self.capsules:
            if name not in links:
                raise ValueError(f"capsules.{name} is no link. {choices(name, self.links)}")
        return self

    @property
    def root(self) -> str:
        return self.joints[0].parent

    @property
    def links(self) -> list[str]:
        return [self.root, *(joint.child for joint in self.joints)]

    @property
    def moving(self) -> dict[str, Joint]:
        return {joint.name: joint for joint in self.joints if joint.type != "fixed"}

    def leading_to(self, link: str) -> list[Joint]:
        """Every joint from the root to `link`."""
        if link not in self.links:
            raise ValueError(f"the chain has no link {link}. {choices(link, self.links)}")
        found = []
        for joint in reversed(self.joints):
            if joint.child == link:
                found.append(joint)
                link = joint.parent
        return found[::-1]

    def moving_before(self, link: str) -> list[str]:
        """The names of the joints that move `link`."""
        on_the_way = (joint.name for joint in self.leading_to(link) if joint.type != "fixed")
        return list(dict.fromkeys(each.joint for name in on_the_way for each in self.sources(name)))

    def sources(self, name: str) -> list[Mimic]:
        """A moving joint in terms of itself, then of the one that it mimics, and so on."""
        found, moving = [Mimic(joint=name)], self.moving
        while mimic := moving[(last := found[-1]).joint].mimic:
            if mimic.joint not in moving.keys() - {each.joint for each in found}:
                raise ValueError(
                    f"{last.joint} mimics {mimic.joint}, which is no moving joint, or mimics it."
                )
            multiplier = last.multiplier * mimic.multiplier
            offset = last.multiplier * mimic.offset + last.offset
            found.append(Mimic(joint=mimic.joint, multiplier=multiplier, offset=offset))
        return found

    def fold(self, link: str, columns: Mapping[str, int], held: Mapping[str, float]) -> SerialPath:
        """The path to `link` on which the joints in `columns` move, and the others are `held`."""
        steps, origin = [], np.eye(4)
        for joint in self.leading_to(link):
            origin = origin @ joint.origin
            if joint.type == "fixed":
                continue
            sources = self.sources(joint.name)
            if driven := next((each for each in sources if each.joint in columns), None):
                own = driven.joint == joint.name
                origin = origin @ joint.motion(driven.offset) if driven.offset else origin
                multiplier = None if own else driven.multiplier
                steps.append(PathJoint(joint, origin, columns[driven.joint], multiplier))
                origin = np.eye(4)
            elif still := next((each for each in sources[::-1] if each.joint in held), None):
                origin = origin @ joint.motion(still.multiplier * held[still.joint] + still.offset)
            else:
                raise ValueError(
                    f"{sources[-1].joint} moves {link}, but no group drives it. "
                    f"Give its position as chain.held.{sources[-1].joint}."
                )
        return SerialPath(tuple(steps), origin)


def _twist(kind: str, axis: Floats) -> Floats:
    x, y, z = axis
    if kind == "prismatic":
        return np.array([[0, 0, 0, x], [0, 0, 0, y], [0, 0, 0, z], [0, 0, 0, 0]])
    return np.array([[0, -z, y, 0], [z, 0, -x, 0], [-y, x, 0, 0], [0, 0, 0, 0]])


def _turn(twist: Floats, angle: float) -> Floats:
    turned: Floats = np.eye(4) + np.sin(angle) * twist + (1 - np.cos(angle)) * twist @ twist
    return turned


def _shift(xyz: Vector) -> Floats:
    return np.eye(4) + _twist("prismatic", np.array(xyz))


@cache
def _transform(xyz: Vector, wxyz: Quaternion) -> Floats:
    unit = np.divide(wxyz, np.linalg.norm(wxyz))
    half = _twist("revolute", unit[1:])
    matrix: Floats = _shift(xyz) @ (np.eye(4) + 2 * unit[0] * half + 2 * half @ half)
    matrix.flags.writeable = False
    return matrix

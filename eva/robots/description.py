"""A robot as data: its actuator groups, cameras, units and safety limits."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, PositiveFloat, model_validator

from eva.core.settings import Settings
from eva.core.values import Floats


class Gripper(Settings):
    """The values that mean closed and open. Neither is ever guessed."""

    closed: float
    open: float

    @model_validator(mode="after")
    def _ends_differ(self) -> Self:
        if self.closed == self.open:
            raise ValueError("closed and open must differ.")
        return self


class Limits(Settings):
    """What the guard enforces, for each joint, in the robot's units."""

    lower: tuple[float, ...]
    upper: tuple[float, ...]
    speed: tuple[PositiveFloat, ...]  # a second


class Group(Settings):
    """Joints that are reported and commanded together. The gripper, if any, comes last."""

    joints: tuple[str, ...] = Field(min_length=1)
    gripper: Gripper | None
    home: tuple[float, ...]  # in the robot's units, gripper included
    limits: Limits
    enabled: bool = True

    @property
    def width(self) -> int:
        return len(self.joints) + (self.gripper is not None)

    @model_validator(mode="after")
    def _widths_agree(self) -> Self:
        sizes = {f"limits.{key}": (len(row), len(self.joints)) for key, row in self.limits}
        for key, (found, wanted) in {"home": (len(self.home), self.width), **sizes}.items():
            if found != wanted:
                raise ValueError(f"{key} has {found} values, but needs {wanted}.")
        return self


class Camera(Settings):
    """One picture stream. Its limits, when set, replace the guard's."""

    enabled: bool = True
    max_age_s: PositiveFloat | None = None
    max_frozen_s: PositiveFloat | None = None


class Robot(Settings):
    """eva's vector is the enabled groups, joined in order, in radians and 0..1 grippers."""

    name: str
    units: Literal["radians", "degrees"]
    groups: dict[str, Group]
    cameras: dict[str, Camera]
    topics: dict[str, Any] = {}  # named ROS topic maps; the ROS transport checks them
    sim: dict[str, Any] = {}  # how the simulator sets this robot up; it checks them

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Where each enabled group lies in the vector."""
        spans, start = {}, 0
        for name, group in self.groups.items():
            if group.enabled:
                spans[name] = slice(start, start := start + group.width)
        return spans

    @cached_property
    def camera_names(self) -> tuple[str, ...]:
        """The enabled cameras."""
        return tuple(name for name, camera in self.cameras.items() if camera.enabled)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The vector's columns, such as `left_arm.joint1` and `left_arm.gripper`."""
        return tuple(
            f"{name}.{joint}"
            for name in self.spans
            for joint in (*self.groups[name].joints, "gripper")[: self.groups[name].width]
        )

    @property
    def width(self) -> int:
        return len(self.names)

    @cached_property
    def grippers(self) -> NDArray[np.bool_]:
        """Which columns are grippers."""
        return self._columns(lambda group: [0] * len(group.joints), lambda _: 1) > 0

    @cached_property
    def home(self) -> Floats:
        return self.from_native(np.concatenate([self.groups[name].home for name in self.spans]))

    @cached_property
    def lower(self) -> Floats:
        return self._columns(lambda group: np.divide(group.limits.lower, self._unit), lambda _: 0)

    @cached_property
    def upper(self) -> Floats:
        return self._columns(lambda group: np.divide(group.limits.upper, self._unit), lambda _: 1)

    @cached_property
    def speed(self) -> Floats:
        """A second. A gripper paces itself, so it has no limit."""
        return self._columns(
            lambda group: np.divide(group.limits.speed, self._unit), lambda _: np.inf
        )

    def to_native(self, joints: Floats) -> Floats:
        """(..., width) from eva's units into the robot's."""
        return joints * self._scale + self._offset

    def from_native(self, values: ArrayLike) -> Floats:
        """(..., width) from the robot's units into eva's."""
        return (np.asarray(values, np.float64) - self._offset) / self._scale

    @property
    def _unit(self) -> float:
        return 180 / np.pi if self.units == "degrees" else 1.0

    @cached_property
    def _scale(self) -> Floats:
        return self._columns(
            lambda group: [self._unit] * len(group.joints), lambda g: g.open - g.closed
        )

    @cached_property
    def _offset(self) -> Floats:
        return self._columns(lambda group: [0] * len(group.joints), lambda g: g.closed)

    def _columns(self, of_joints: Any, of_gripper: Any) -> Floats:
        values: list[float] = []
        for group in (self.groups[name] for name in self.spans):
            values += [*of_joints(group), *([of_gripper(group.gripper)] if group.gripper else [])]
        return np.array(values, np.float64)

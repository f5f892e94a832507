"""The order, signs and units of a policy's columns."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.values import Floats
from eva.robots.conventions import (
    ROTATION_COLUMNS,
    Convention,
    JointDelta,
    JointPosition,
    JointVelocity,
    PoseDelta,
    ToolPose,
)
from eva.robots.description import PER_RADIAN, Robot
from eva.robots.kinematics import ROOT, WORLD

UNUSED = "unused"  # a column that is ignored when read, and zero when written


class PolicyColumn(NamedTuple):
    """A quantity in eva's units. The policy's value is `quantity * scale + offset`."""

    group: str
    part: str  # joints, position, rotation or gripper
    label: str
    scale: float = 1
    offset: float = 0

    @property
    def name(self) -> str:
        return f"{self.group}.{self.label}"


class StateLayout(NamedTuple):
    """A policy's state vector."""

    columns: tuple[str, ...]
    of: Callable[[Floats], Floats]  # from measured joints
    convention: Convention


class ColumnMap:
    """Converts between a policy's rows and `quantities`, which are in the robot's order.

    The policy's order may also draw on `extras`, which follow the quantities.
    """

    def __init__(
        self,
        quantities: Sequence[PolicyColumn],
        convention: Convention,
        key: str,
        extras: Sequence[PolicyColumn] = (),
    ) -> None:
        self.quantities, self._key = (*quantities, *extras), key
        order = convention.order or [column.name for column in quantities]
        picks = [pick for entry in order for pick in self._select(entry, len(quantities))]
        if convention.width not in (None, len(picks)):
            raise InputError(
                f"{key}.width is {convention.width}, but this robot gives {len(picks)} columns. "
                "Choose the robot that the policy was trained on, or disable groups."
            )
        self.columns = tuple(self.quantities[i].name if sign else UNUSED for i, sign in picks)
        self._sources, self._signs = np.array(picks).T
        self._places = np.flatnonzero(self._signs)[self._sources[self._signs != 0].argsort()]
        self._scale = np.array([column.scale for column in self.quantities], np.float64)
        self._offset = np.array([column.offset for column in self.quantities], np.float64)
        self.grippers = np.array([column.part == "gripper" for column in self.quantities])
        self._threshold = _threshold(convention)
        relative = JointVelocity | JointDelta | PoseDelta
        clip = convention.clip if isinstance(convention, relative) else None
        self._clip = np.where(self.grippers, np.inf, clip or np.inf)

    def require_each_once(self) -> None:
        """Rows can only be read if they say everything, and nothing twice."""
        for column in self.quantities:
            if (count := self.columns.count(column.name)) != 1:
                raise InputError(
                    f"{self._key}.order has {column.name} {count} times. List it once, "
                    f"or set robot.groups.{column.group}.enabled=false."
                )

    def read(self, rows: NDArray[Any]) -> Floats:
        """(..., columns) as (..., quantities)."""
        values = self.unclipped(rows).clip(-self._clip, self._clip)
        return self._snap((values - self._offset) / self._scale)

    def unclipped(self, rows: NDArray[Any]) -> Floats:
        """(..., columns) in the order of the quantities, and still in the policy's units."""
        values: Floats = np.asarray(rows, np.float64)[..., self._places] * self._signs[self._places]
        return values

    def write(self, quantities: Floats) -> Floats:
        """(..., quantities) as (..., columns)."""
        values = self._snap(quantities) * self._scale + self._offset
        rows: Floats = values[..., self._sources] * self._signs
        return rows

    def _snap(self, quantities: Floats) -> Floats:
        if self._threshold is None:
            return quantities
        return np.where(self.grippers, quantities >= self._threshold, quantities)

    def _select(self, entry: str, defaults: int) -> list[tuple[int, int]]:
        """The index and sign of each quantity that one entry of `order` stands for."""
        if entry == UNUSED:
            return [(0, 0)]
        selections: dict[str, list[int]] = {}
        for index, column in enumerate(self.quantities):
            names = [column.part, f"{column.group}.{column.part}", column.name]
            for name in dict.fromkeys([*names, column.group] if index < defaults else names):
                selections.setdefault(name, []).append(index)
        if (name := entry.removeprefix("-")) not in selections:
            remedy = choices(name, [*selections, UNUSED])
            raise InputError(f"{self._key}.order: this robot has no {name!r}. {remedy}")
        return [(index, 1 if name == entry else -1) for index in selections[name]]


def joint_columns(
    robot: Robot, convention: Convention, key: str, step: float = 1
) -> list[PolicyColumn]:
    """eva's vector. A policy's value of 1 stands for `step` of its angular unit."""
    own = convention if isinstance(convention, JointPosition) else None
    columns = []
    for name in robot.spans:
        group = robot.groups[name]
        scales = robot.scale_of(group)
        if group.velocity and isinstance(convention, JointVelocity | JointDelta | PoseDelta):
            raise InputError(f"{key}.kind takes steps, and {name} has no pose. Use kind: robot.")
        if own and not group.velocity:
            scales = np.full(len(scales), PER_RADIAN[own.units])
        pairs = zip(group.joints, scales / step, strict=True)
        columns += [PolicyColumn(name, "joints", joint, scale) for joint, scale in pairs]
        if group.gripper:
            if not (ends := own.gripper if own else group.gripper):
                raise InputError(f"{key}.gripper is null, but {name} has one. Set closed and open.")
            columns.append(
                PolicyColumn(name, "gripper", "gripper", ends.open - ends.closed, ends.closed)
            )
    return columns


def pose_columns(robot: Robot, convention: ToolPose, key: str) -> list[PolicyColumn]:
    """eva's vector, with each arm's joints replaced by its position and rotation."""
    _check_links(robot, convention, key)
    scale = 1.0
    if convention.rotation in ("euler", "rotation_vector"):
        step = convention.rotation_scale if isinstance(convention, PoseDelta) else 1
        scale = PER_RADIAN[convention.units] / step
    joints, columns = joint_columns(robot, convention, key), []
    for name, span in robot.spans.items():
        if name in robot.arms:
            columns += [
                PolicyColumn(name, "position", a, 1 / convention.position_scale) for a in "xyz"
            ]
            labels = ROTATION_COLUMNS[convention.rotation]
            columns += [PolicyColumn(name, "rotation", label, scale) for label in labels]
        columns += [c for c in joints[span] if c.part == "gripper" or name not in robot.arms]
    return columns


def _check_links(robot: Robot, convention: ToolPose, key: str) -> None:
    """A frame must stand still while an arm moves, and a tool must follow all of the arm."""
    if not (robot.arms and robot.chain):
        raise InputError(f"{key}.kind needs poses. Give the robot a chain, and a group a tool.")
    for arm in robot.arms:
        own = set(robot.groups[arm].joints)
        frames, tools = [WORLD, ROOT], []
        for link in robot.chain.links:
            moving = robot.chain.moving_before(link)
            try:
                robot.path(arm, link)
            except ValueError:
                continue  # it hangs on a joint whose position this arm does not know
            if own.isdisjoint(moving):
                frames.append(link)
            elif own.issubset(moving):
                tools.append(link)
        if convention.frame not in frames:
            remedy = choices(convention.frame, frames)
            raise InputError(f"{key}.frame is no frame that {arm} can use. {remedy}")
        if convention.tool is not None and convention.tool not in tools:
            remedy = choices(convention.tool, tools)
            raise InputError(f"{key}.tool is no link at the end of {arm}. {remedy}")


def _threshold(convention: Convention) -> float | None:
    """The threshold in eva's units."""
    ends = convention.gripper if isinstance(convention, JointPosition) else None
    if ends is None or ends.threshold is None:
        return None
    return (ends.threshold - ends.closed) / (ends.open - ends.closed)

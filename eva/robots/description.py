"""A robot as data: its actuator groups, cameras, units, safety limits and chain."""

from functools import cached_property
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, PositiveFloat, model_validator

from eva.core.settings import Settings, choices
from eva.core.values import STATE, Floats
from eva.robots.chain import Axis, Chain, Mount, PathJoint, SerialPath, Vector

# LeRobot's normalized -100 to 100 spans each joint's own range, so its figure is only typical.
PER_RADIAN = {"radians": 1.0, "degrees": 180 / np.pi, "normalized": 180 / np.pi}
TURN = 2 * np.pi
_ABOUT_A_TURN = 0.1  # rad; limits are written as ±3.14, and as ±3.1416
_ROUNDING = 1e-3  # makers round their limits differently from one file to the next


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
    speed: tuple[PositiveFloat, ...] = ()  # a second; a group of velocities has none


class Grasp(Settings):
    """How a gripper holds things, in its tool's frame."""

    approach: Axis
    closing: Axis
    point: Vector  # between the fingertips
    width: PositiveFloat  # metres, when open


class Box(Settings):
    """A region of the world, in metres."""

    lower: Vector
    upper: Vector

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if not np.less(self.lower, self.upper).all():
            raise ValueError("lower must be below upper in x, y and z.")
        return self


class Group(Settings):
    """Joints that are reported and commanded together. The gripper, if any, comes last."""

    joints: tuple[str, ...] = Field(min_length=1)
    gripper: Gripper | None
    home: tuple[float, ...]  # in the robot's units, gripper included
    limits: Limits
    enabled: bool = True
    velocity: bool = False  # its columns are velocities, as of a base, and to hold is to send 0
    scale: tuple[PositiveFloat, ...] = ()  # each joint's value for 1 rad or 1 m, in place of units
    features: tuple[str, ...] = ()  # LeRobot's name for each column, which recordings then bear
    continuous: tuple[str, ...] = ()  # joints that turn without end, besides the chain's
    tool: str | None = None  # a link of the chain; a group that has one is an arm
    mount: Mount = Mount()
    grasp: Grasp | None = None
    workspace: Box | None = None  # for the grasp point, or else the tool's origin

    @property
    def width(self) -> int:
        return len(self.joints) + (self.gripper is not None)

    @model_validator(mode="after")
    def _widths_agree(self) -> Self:
        sizes = {f"limits.{key}": (len(row), len(self.joints)) for key, row in self.limits}
        if self.velocity:
            sizes["limits.speed"] = len(self.limits.speed), 0
        if self.scale:
            sizes["scale"] = len(self.scale), len(self.joints)
        if self.features:
            sizes["features"] = len(self.features), self.width
        for key, (found, wanted) in {"home": (len(self.home), self.width), **sizes}.items():
            if found != wanted:
                raise ValueError(f"{key} has {found} values, but needs {wanted}.")
        return self

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        names = [*self.joints, "gripper"][: self.width]
        if len(set(names)) < self.width:
            raise ValueError("joints must name each joint once, and leave the gripper out.")
        ranges = list(zip(self.limits.lower, self.limits.upper, strict=True))
        if self.gripper:
            ends = self.gripper.closed, self.gripper.open
            ranges.append((min(ends), max(ends)))
        for name, home, (lower, upper) in zip(names, self.home, ranges, strict=True):
            if lower > upper:
                raise ValueError(f"limits.lower is above limits.upper for {name}. Swap them.")
            if not lower - _ROUNDING <= home <= upper + _ROUNDING:
                raise ValueError(
                    f"home puts {name} at {home:g}. Keep it in {lower:g} to {upper:g}."
                )
        for name in self.continuous:
            if name not in self.joints:
                raise ValueError(f"continuous: {name} is no joint. {choices(name, [*self.joints])}")
        if self.velocity and (self.gripper or self.tool or any(self.home)):
            raise ValueError("a group of velocities has a home of zeros, and no gripper or tool.")
        if self.workspace and not self.tool:
            raise ValueError("workspace needs a tool. Set tool, or remove it.")
        return self


class Camera(Settings):
    """One picture stream. Its limits, when set, replace the guard's."""

    enabled: bool = True
    max_age_s: PositiveFloat | None = None
    max_frozen_s: PositiveFloat | None = None
    fixed: bool = False  # no joint carries it, so it can be checked in any pose


class Robot(Settings):
    """eva's vector is the enabled groups, joined in order, in radians and 0..1 grippers."""

    name: str
    robot_type: str | None = None  # LeRobot's name for it, which recordings then bear
    units: Literal["radians", "degrees", "normalized"]
    groups: dict[str, Group]
    cameras: dict[str, Camera]
    chain: Chain | None = None  # poses, workspaces and the simulator need one
    floor_z: float | None = None  # metres in the world; no tool may go under it
    route_margin_m: float = Field(0.02, ge=0.005, le=0.5)  # between the arms, in eva's own motion
    min_clearance_m: float | None = Field(None, ge=0, le=0.5)  # likewise, whoever drives
    max_lead_rad: PositiveFloat = 0.5  # how far a command may be from the measured pose
    doubts: tuple[str, ...] = ()  # facts that only the hardware can settle
    pose_doubts: tuple[str, ...] = ()  # likewise, but they matter only where tool poses are used
    confirmed: bool = False  # the user has checked the doubts, so real motion may start
    topics: dict[str, Any] = {}  # named ROS topic maps; the ROS transport checks them
    sim: dict[str, Any] = {}  # how the simulator sets this robot up; it checks them

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not self.spans:
            raise ValueError("groups has none that is enabled. Enable one.")
        for name in self.cameras:
            if name == STATE or "/" in name:
                raise ValueError(f"cameras.{name} needs another name: no /, and not {STATE}.")
        if self.units == "normalized" and not all(group.scale for group in self.groups.values()):
            raise ValueError(
                "normalized units need each group's scale. With transport=lerobot, set "
                "transport.units instead, which takes it from the calibration."
            )
        if self.fenced and not self.arms:
            raise ValueError("floor_z and workspace need a chain, and a group with a tool.")
        if self.min_clearance_m is not None and (len(self.limbs) < 2 or self.unplaced):
            raise ValueError(
                "min_clearance_m needs a chain, and two arms that stand apart in it or by their "
                "groups.*.mount. Give those, or remove it."
            )
        return self

    @model_validator(mode="after")
    def _fits_its_chain(self) -> Self:
        for arm in self.arms:
            assert self.chain
            tool, links = str(self.groups[arm].tool), self.chain.links
            if tool not in links:
                raise ValueError(f"groups.{arm}.tool is no link. {choices(tool, links)}")
            moving = self.chain.moving_before(tool)
            for name in self.groups[arm].joints:
                if name not in moving:
                    remedy = choices(name, moving)
                    raise ValueError(f"groups.{arm}.joints: {name} does not move {tool}. {remedy}")
            for step in self.path(arm).steps:
                if step.multiplier is None:
                    self._check_limits(step)
        return self

    def _check_limits(self, step: PathJoint) -> None:
        joint, column = step.joint, step.column
        if joint.type == "prismatic" and self.units == "degrees":
            raise ValueError(f"units must be radians, since {joint.name} slides, in metres.")
        low, high = joint.range or (-np.inf, np.inf)
        if self.lower[column] < low - _ROUNDING or self.upper[column] > high + _ROUNDING:
            unit = self._scale[column]
            raise ValueError(
                f"the limits of {self.names[column]} pass its range in the chain, "
                f"{low * unit:g} to {high * unit:g}. Narrow them, or check units."
            )

    def __eq__(self, other: object) -> bool:
        """By fields alone: pydantic would also compare the cached arrays."""
        return isinstance(other, Robot) and self.model_dump() == other.model_dump()

    @property
    def fenced(self) -> bool:
        """Whether a floor or a workspace bounds a tool."""
        return self.floor_z is not None or any(self.groups[name].workspace for name in self.spans)

    def scale_of(self, group: Group) -> Floats:
        """For each of its joints, the robot's value for one of eva's units."""
        return np.array(group.scale or [PER_RADIAN[self.units]] * len(group.joints))

    @cached_property
    def arms(self) -> tuple[str, ...]:
        """The enabled groups that have a tool. Without a chain there are none."""
        return tuple(name for name in self.spans if self.chain and self.groups[name].tool)

    @cached_property
    def limbs(self) -> tuple[str, ...]:
        """The arms, and the disabled ones too, which still take up room."""
        links = self.chain.links if self.chain else []
        return tuple(name for name, group in self.groups.items() if group.tool in links)

    @cached_property
    def unplaced(self) -> tuple[tuple[str, str], ...]:
        """The pairs of like arms that have one mount, so that nothing says where each stands."""
        return tuple(
            (one, other)
            for one, other in combinations(self.limbs, 2)
            if self.groups[one].mount == self.groups[other].mount
            and {*self.groups[one].joints} & {*self.groups[other].joints}
        )

    def path(self, arm: str, link: str | None = None) -> SerialPath:
        """From the chain's root to an arm's tool, or to another link."""
        if (arm, link) not in self._paths:
            assert self.chain
            tip = link or str(self.groups[arm].tool)
            self._paths[arm, link] = self.chain.fold(tip, *self.drives(arm))
        return self._paths[arm, link]

    def drives(self, arm: str) -> tuple[dict[str, int], dict[str, float]]:
        """The columns of the joints that move with an arm, and the positions of the held ones.

        Groups without a tool, such as a torso, move every arm. A disabled one stands at its home.
        """
        assert self.chain
        columns, held = {}, dict(self.chain.held)
        for name in (*(name for name, group in self.groups.items() if not group.tool), arm):
            group = self.groups[name]
            for index, joint in enumerate(group.joints):
                if group.enabled:
                    columns[joint] = self.spans[name].start + index
                else:
                    held.setdefault(joint, group.home[index] / self.scale_of(group)[index])
        return columns, held

    @cached_property
    def _paths(self) -> dict[tuple[str, str | None], SerialPath]:
        return {}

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

    @property
    def state_names(self) -> tuple[str, ...]:
        return self.names

    @cached_property
    def held_at_zero(self) -> NDArray[np.bool_]:
        """Which columns are velocities. The others are positions, which holding repeats."""
        return self._columns(lambda group: [group.velocity] * len(group.joints), lambda _: 0) > 0

    @cached_property
    def posed(self) -> NDArray[np.bool_]:
        """Which columns make up its pose: all but grippers and velocities."""
        return ~(self.grippers | self.held_at_zero)

    @cached_property
    def grippers(self) -> NDArray[np.bool_]:
        """Which columns are grippers."""
        return self._columns(lambda group: [0] * len(group.joints), lambda _: 1) > 0

    @cached_property
    def smooth(self) -> NDArray[np.bool_]:
        """The columns in which a large step is a jerk, and not a choice."""
        return ~self.grippers

    @cached_property
    def home(self) -> Floats:
        return self.from_native(np.concatenate([self.groups[name].home for name in self.spans]))

    @cached_property
    def lower(self) -> Floats:
        return np.where(self._endless, -np.inf, self._limits[0])

    @cached_property
    def upper(self) -> Floats:
        return np.where(self._endless, np.inf, self._limits[1])

    @cached_property
    def continuous(self) -> NDArray[np.bool_]:
        """The joints whose positions repeat with each turn, and whose limits allow a whole one."""
        named = (
            {joint.name for joint in self.chain.joints if joint.continuous} if self.chain else ()
        )
        marked = self._columns(
            lambda group: [name in named or name in group.continuous for name in group.joints],
            lambda _: 0,
        )
        return (marked > 0) & (self._limits[1] - self._limits[0] > TURN - _ABOUT_A_TURN)

    def nearest(self, joints: Floats, reference: Floats) -> Floats:
        """The same pose, with each continuous joint within half a turn of `reference`."""
        if not self.continuous.any():
            return joints
        return joints - TURN * np.round((joints - reference) / TURN) * self.continuous

    def unwound(self, path: Floats, start: Floats) -> Floats:
        """The same (n, width) path, on which continuous joints go the short way from `start`."""
        if not self.continuous.any():
            return path
        turns = np.round(np.diff(path, axis=0, prepend=start[None]) / TURN).cumsum(axis=0)
        return path - TURN * turns * self.continuous

    def distances(self, joints: Floats, other: Floats) -> Floats:
        """How far each joint is from its place in `other`, the short way. Only poses count."""
        return abs(self.nearest(joints, other) - other) * self.posed

    @cached_property
    def speed(self) -> Floats:
        """A second. A gripper paces itself, and a velocity may change at once."""
        return self._columns(
            lambda g: np.divide(g.limits.speed or np.inf, self.scale_of(g)), lambda _: np.inf
        )

    def to_native(self, joints: Floats) -> Floats:
        """(..., width) from eva's units into the robot's."""
        return joints * self._scale + self._offset

    def from_native(self, values: ArrayLike) -> Floats:
        """(..., width) from the robot's units into eva's."""
        return (np.asarray(values, np.float64) - self._offset) / self._scale

    @cached_property
    def _limits(self) -> tuple[Floats, Floats]:
        return (
            self._columns(lambda g: g.limits.lower / self.scale_of(g), lambda _: 0),
            self._columns(lambda g: g.limits.upper / self.scale_of(g), lambda _: 1),
        )

    @cached_property
    def _endless(self) -> NDArray[np.bool_]:
        """Limits of one turn only say how a continuous joint is reported. Wider ones bind."""
        return self.continuous & (self._limits[1] - self._limits[0] < TURN + _ABOUT_A_TURN)

    @cached_property
    def _scale(self) -> Floats:
        return self._columns(self.scale_of, lambda g: g.open - g.closed)

    @cached_property
    def _offset(self) -> Floats:
        return self._columns(lambda group: [0] * len(group.joints), lambda g: g.closed)

    def _columns(self, of_joints: Any, of_gripper: Any) -> Floats:
        values: list[float] = []
        for group in (self.groups[name] for name in self.spans):
            values += [*of_joints(group), *([of_gripper(group.gripper)] if group.gripper else [])]
        return np.array(values, np.float64)

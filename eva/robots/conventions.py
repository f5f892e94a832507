"""What `policy.actions` and `policy.state` may say. No convention has a default."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from eva.core.errors import InputError
from eva.core.settings import Settings, choices, parse
from eva.robots.description import Gripper

ROTATION_COLUMNS = {
    "quaternion_wxyz": ("qw", "qx", "qy", "qz"),
    "quaternion_xyzw": ("qx", "qy", "qz", "qw"),
    "euler": ("angle1", "angle2", "angle3"),
    "rotation_vector": ("rx", "ry", "rz"),
    "6d_rows": ("r11", "r12", "r13", "r21", "r22", "r23"),
    "6d_columns": ("r11", "r21", "r31", "r12", "r22", "r32"),
}


class PolicyGripper(Gripper):
    """A gripper column is a position in every kind of space, never a delta."""

    threshold: float | None = None  # values snap to the end on their side of it

    @model_validator(mode="after")
    def _threshold_lies_between(self) -> Self:
        low, high = sorted((self.closed, self.open))
        if self.threshold is not None and not low < self.threshold < high:
            raise ValueError("threshold must lie between closed and open.")
        return self


class Convention(Settings):
    """`kind: robot`: absolute joints in the robot's own units. The base of the other kinds.

    Each entry of `order` is a group (`left_arm`), a part of one (`left_arm.joints`, `.gripper`,
    `.position`, `.rotation`), that part of every group (`joints`), a column (`left_arm.joint2`)
    or `unused`. A leading `-` flips the sign.
    """

    kind: str
    order: tuple[str, ...] | None = Field(None, min_length=1)  # default: the robot's
    width: PositiveInt | None = None  # when set, a robot that gives another is refused


class JointPosition(Convention):
    units: Literal["radians", "degrees"]
    gripper: PolicyGripper | None


class JointVelocity(JointPosition):
    """Each row lasts one tick."""

    # `previous` sums the rows from the joints that the policy saw. `measured` adds each to the
    # joints that are measured on its own tick, so that what the arm lags by is never made up.
    relative_to: Literal["previous", "measured"] = "previous"
    scale: PositiveFloat = 1  # `units` a second that a value of 1 stands for
    clip: PositiveFloat | None = None  # on the values as returned


class JointDelta(JointPosition):
    relative_to: Literal["previous", "observation", "measured"]  # observation: all from one state
    scale: PositiveFloat = 1  # `units` that a value of 1 stands for
    clip: PositiveFloat | None = None


class ToolPose(JointPosition):
    """Each arm's tool as position, rotation and gripper. Other groups stay in joints."""

    frame: str  # world, root or a link
    rotation: Literal[
        "quaternion_wxyz", "quaternion_xyzw", "euler", "rotation_vector", "6d_rows", "6d_columns"
    ]
    euler_axes: str | None = None  # as in scipy: xyz about fixed axes, XYZ about moving ones
    position_scale: PositiveFloat = 1  # metres that a value of 1 stands for
    tool: str | None = None  # the link whose pose is meant; default: each group's tool

    @model_validator(mode="after")
    def _euler_has_axes(self) -> Self:
        if (self.rotation == "euler") != (self.euler_axes is not None):
            raise ValueError(
                "euler_axes is needed with rotation: euler, and only then. "
                "Use xyz for fixed axes or XYZ for moving ones."
            )
        pattern = r"(?!.*(.)\1)([xyz]{3}|[XYZ]{3})"
        if self.euler_axes is not None and not re.fullmatch(pattern, self.euler_axes):
            raise ValueError("euler_axes must be three axes in one case, such as xyz or ZYX.")
        return self


class PoseAction(ToolPose):
    # A target that IK misses by more than either of these is unreachable.
    tolerance_m: PositiveFloat = 0.01
    tolerance_rad: PositiveFloat = 0.1


class PoseDelta(PoseAction):
    relative_to: Literal["previous", "observation"]
    axes: Literal["frame", "tool"]  # along and about which a delta moves
    rotation_scale: PositiveFloat = 1  # `units` that a value of 1 stands for
    clip: PositiveFloat | None = None

    @model_validator(mode="after")
    def _only_angles_scale(self) -> Self:
        if self.rotation_scale != 1 and self.rotation not in ("euler", "rotation_vector"):
            raise ValueError(f"rotation_scale means nothing for {self.rotation}. Remove it.")
        return self


ACTIONS: Mapping[str, type[Convention]] = {
    "robot": Convention,
    "joint_position": JointPosition,
    "joint_delta": JointDelta,
    "joint_velocity": JointVelocity,
    "pose": PoseAction,
    "pose_delta": PoseDelta,
}
STATES: Mapping[str, type[Convention]] = {
    "robot": Convention,
    "joint_position": JointPosition,
    "pose": ToolPose,
}


def parse_convention(kinds: Mapping[str, type[Convention]], values: Any, key: str) -> Convention:
    """Check `values`, found at `key`, against the model of the kind that they name."""
    kind = str(values.get("kind")) if isinstance(values, Mapping) else ""
    if kind not in kinds:
        raise InputError(f"{key}.kind must name a kind. {choices(kind, list(kinds))}")
    return parse(kinds[kind], values, f"{key}.")

"""Checks a policy's settings against what a vla-eval server declares of its inputs and outputs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, Literal

from pydantic import BaseModel, NonNegativeInt

from eva.core.interfaces import ActionSpace
from eva.robots.conventions import ROTATION_COLUMNS
from eva.robots.spaces import RobotSpace

type Needs = Mapping[str, tuple[Any, ...]]  # for keys of a convention, the values that will do

PROTOCOL_VERSION: Final = 1

_POSITIONS: Needs = {"kind": ("robot", "joint_position")}
_EULER: Needs = {"rotation": ("euler",), "euler_axes": ("xyz",), "units": ("radians",)}
_AXIS_ANGLE: Needs = {"rotation": ("rotation_vector",), "units": ("radians",)}
# Each format that means one thing. Any other is left to the user's settings, and to the guard.
_FORMATS: Mapping[str, Needs] = {
    "delta_xyz": {"kind": ("pose_delta",)},
    "absolute_xyz": {"kind": ("pose",)},
    "euler_xyz": _EULER,
    "axis_angle": _AXIS_ANGLE,
    "quaternion_xyzw": {"rotation": ("quaternion_xyzw",)},
    "quaternion_wxyz": {"rotation": ("quaternion_wxyz",)},
    "rot6d_interleaved": {"rotation": ("6d_columns",)},
    "binary_close_positive": {"gripper.closed": (1,), "gripper.open": (-1,)},
    "binary_close_negative": {"gripper.closed": (-1,), "gripper.open": (1,)},
    "binary_close_01": {"gripper.closed": (1,), "gripper.open": (0,)},
    "joint_positions": _POSITIONS,
    "joint_pos_abs": _POSITIONS,
    "absolute_joint_positions_with_grippers": _POSITIONS,
    "joint_delta_pos": {"kind": ("joint_delta",)},
    "joint_velocity": {"kind": ("joint_velocity",)},
    "eef_pos3_quat4_gripper1": {"kind": ("pose",)},
    "eef_pos3_axisangle3_gripper2": {"kind": ("pose",), **_AXIS_ANGLE},
    "eef_pos3_euler3_gripper2": {"kind": ("pose",), **_EULER},
}
_LABELS = {
    "delta_xyz": ("x", "y", "z"),
    "absolute_xyz": ("x", "y", "z"),
    "euler_xyz": ROTATION_COLUMNS["euler"],
    "axis_angle": ROTATION_COLUMNS["rotation_vector"],
    "quaternion_xyzw": ROTATION_COLUMNS["quaternion_xyzw"],
    "quaternion_wxyz": ROTATION_COLUMNS["quaternion_wxyz"],
    "rot6d_interleaved": ("r11", "r12", "r21", "r22", "r31", "r32"),
}
_SIDES = {"left", "right"}


class _Component(BaseModel):
    name: str
    dims: NonNegativeInt  # 0 if it does not say
    format: str


class _Wishes(BaseModel):
    """What the server asks of whoever runs the episodes."""

    absolute_action: bool = False  # its positions are absolute, whatever their format says
    send_wrist_image: bool = False
    send_video_history: bool = False


class Hello(BaseModel):
    """A vla-eval server's handshake."""

    protocol_version: Literal[1]
    action_spec: dict[str, _Component] = {}
    observation_spec: dict[str, _Component] = {}
    observation_params: _Wishes = _Wishes()


def disagreements(hello: Hello, rig: str, space: ActionSpace, pictures: int) -> Iterator[str]:
    """Each completes a sentence that begins with the server."""
    wishes, inputs = hello.observation_params, hello.observation_spec
    declared = sum(part.format == "rgb_hwc_uint8" for part in inputs.values())
    if pictures < (needed := max(declared, 2 * wishes.send_wrist_image)):
        yield f"needs {needed} pictures, and policy.cameras gives {pictures}. Give it as many."
    if wishes.send_video_history:
        yield "needs a video of the task, which eva does not send. Serve another checkpoint."
    state = {key: part for key, part in inputs.items() if key == "state"}
    actions = {
        key: part.model_copy(update={"format": "absolute_xyz"})
        if wishes.absolute_action and part.format == "delta_xyz"
        else part
        for key, part in hello.action_spec.items()
    }
    for what, parts, columns in (
        ("actions", actions, space.columns),
        ("state", state, space.state_columns),
    ):
        if isinstance(space, RobotSpace):
            yield from _of_convention(what, parts, space.conventions[what].model_dump())
        # Some servers declare only the gripper, and some no widths.
        if all(p.dims for p in parts.values()) and any(p.name != "gripper" for p in parts.values()):
            if (width := sum(part.dims for part in parts.values())) != len(columns):
                yield (
                    f"declares {width} columns of {what}, and {rig} gives {len(columns)}. "
                    f"Choose the robot that it was trained for, or set policy.{what}."
                )
            elif isinstance(space, RobotSpace):
                yield from _of_order(what, parts, columns)


def _of_convention(
    what: str, parts: Mapping[str, _Component], convention: Mapping[str, Any]
) -> Iterator[str]:
    ends = {f"gripper.{end}": value for end, value in (convention.get("gripper") or {}).items()}
    for name, part in parts.items():
        for key, values in _FORMATS.get(part.format, {}).items():
            if (value := {**convention, **ends}.get(key)) not in values:
                yield (
                    f"declares {name} as {part.format}, but policy.{what}.{key} is "
                    f"{'not set' if value is None else value}. Set it to {values[-1]}."
                )


def _of_order(what: str, parts: Mapping[str, _Component], columns: Sequence[str]) -> Iterator[str]:
    start = 0
    for name, part in parts.items():
        own, start = columns[start : start + part.dims], start + part.dims
        groups, _, labels = zip(*(column.partition(".") for column in own), strict=True)
        expected = ("gripper",) if (part.name, part.dims) == ("gripper", 1) else labels
        side = _SIDES & set(name.split("_"))
        other_arm = len(side) == 1 and any(set(g.split("_")) & (_SIDES - side) for g in groups)
        if other_arm or labels != _LABELS.get(part.format, expected):
            yield (
                f"declares {name} ({part.format}) where policy.{what} has [{', '.join(own)}]. "
                f"Set policy.{what}.order to follow [{', '.join(parts)}]."
            )

"""A robot's topic maps, checked and turned into the plan that the ROS bridge follows."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, StringConstraints, model_validator

from eva.core.errors import InputError
from eva.core.limits import MAX_RATE_HZ
from eva.core.settings import Settings, choices, parse
from eva.robots.description import Gripper, Group, Robot

_WORD = r"[A-Za-z][A-Za-z0-9_]*"
type _TopicName = Annotated[str, StringConstraints(pattern=rf"^(/{_WORD})+$")]
type _TypeName = Annotated[str, StringConstraints(pattern=rf"^{_WORD}/{_WORD}$")]
type _FieldPath = Annotated[str, StringConstraints(pattern=rf"^{_WORD}(\.{_WORD})*$")]
type _Constant = bool | int | float | str
type _Part = Literal["all", "joints", "gripper"]
type _ReaderQos = Literal["auto", "reliable", "best_effort"]

_JOINT_STATE = "sensor_msgs/JointState"
# A type that needs no field map: its fields, and the field that takes the joints' names.
_KNOWN: dict[str, tuple[dict[str, _Part], str | None]] = {
    _JOINT_STATE: ({"position": "all"}, "name"),
    "std_msgs/Float64MultiArray": ({"data": "all"}, None),
    "std_msgs/Float64": ({"data": "gripper"}, None),
    "trajectory_msgs/JointTrajectory": ({"positions": "all"}, "joint_names"),
    "control_msgs/GripperCommand": ({"command.position": "gripper"}, None),
    "franka_msgs/Grasp": ({"width": "gripper"}, None),
    "franka_msgs/Move": ({"width": "gripper"}, None),
}
_GRIPPER_GRACE_S = 0.1  # a gripper's own topic is often slow, and must not age the arm's state
_GRIPPER_DEADBAND = 0.05  # of its travel, for an action


class CameraTopic(Settings):
    topic: _TopicName
    type: Literal["sensor_msgs/Image", "sensor_msgs/CompressedImage"] | None = None
    qos: _ReaderQos = "auto"


class JointSource(Settings):
    """Where joint positions are read."""

    topic: _TopicName
    type: _TypeName = _JOINT_STATE
    field: _FieldPath = "position"
    names: list[str] | None = None  # with none, the field's first values are taken in order
    or_names: list[str] | None = None  # what another release of the driver calls the same joints
    qos: _ReaderQos = "auto"


class SpeedPercent(Settings):
    """The least whole percentage of a driver's top speed that the group's speed limits need."""

    percent_of_speed: PositiveFloat  # the top speed, in the units of those limits

    def of(self, group: Group) -> int:
        return min(100, math.ceil(round(100 * max(group.limits.speed) / self.percent_of_speed, 6)))


type _ArmConstant = _Constant | SpeedPercent


class Sink(Settings):
    """Where joint positions are commanded."""

    topic: _TopicName
    type: _TypeName = _JOINT_STATE
    action: bool = False
    names: list[str] | None = None
    fields: dict[_FieldPath, _Part] | None = Field(None, min_length=1)
    constants: dict[_FieldPath, _Constant | list[_Constant]] = {}
    rate_hz: float | None = Field(None, gt=0, le=MAX_RATE_HZ)  # interpolate up to this
    qos: Literal["reliable", "best_effort"] = "reliable"

    @model_validator(mode="after")
    def _can_be_filled(self) -> Self:
        fields, name_field = _KNOWN.get(self.type, (None, None))
        if not (self.fields or fields):
            raise ValueError(f"{self.type} needs fields, such as {{joint_pos: joints}}.")
        if self.names and not name_field:
            raise ValueError(f"{self.type} has no known place for names. Put them in constants.")
        if name_field == "joint_names" and not self.names:
            raise ValueError("a trajectory needs the joints' names. Set names.")
        return self


class ArmSink(Sink):
    constants: dict[_FieldPath, _ArmConstant | list[_ArmConstant]] = {}  # type: ignore[assignment]


class GripperSink(Sink):
    gripper: Gripper | None = None  # its ends in a command, where they differ from the state's


class GroupTopics(Settings):
    """`state` and `command` carry the gripper last, unless it has topics of its own."""

    state: JointSource
    command: ArmSink
    gripper_state: JointSource | None = None
    gripper_command: GripperSink | None = None
    gripper_grasp: GripperSink | None = None  # for a hand that grips through an action of its own
    gripper: Gripper | None = None  # its ends on ROS, where they differ from the robot file's
    leader: JointSource | None = None

    @model_validator(mode="after")
    def _grasp_has_a_move(self) -> Self:
        move, grasp = self.gripper_command, self.gripper_grasp
        if grasp and not (grasp.action and move and move.action):
            raise ValueError("gripper_grasp needs gripper_command, and both need action: true.")
        return self


class TopicMap(Settings):
    ros: list[Literal[1, 2]]  # the versions for which it can be the default
    groups: dict[str, GroupTopics]
    cameras: dict[str, CameraTopic] = {}


def choose_map(robot: Robot, name: str | None, version: int) -> tuple[str, TopicMap]:
    """The key and content of the named map, or else of the first for this version of ROS."""
    maps = {key: parse(TopicMap, one, f"robot.topics.{key}.") for key, one in robot.topics.items()}
    if not maps:
        raise InputError(f"{robot.name} has no robot.topics. Add a map, or use transport=zmq.")
    name = name or next((key for key, one in maps.items() if version in one.ros), "")
    if name not in maps:
        cause = f"no topic map {name}" if name else f"no default topic map for ROS {version}"
        remedy = choices(name, list(maps))
        raise InputError(f"transport.topics: {robot.name} has {cause}. {remedy}")
    return f"robot.topics.{name}", maps[name]


def as_on_ros(robot: Robot, key: str, topics: TopicMap) -> Robot:
    """The robot as the bridge sees it: its enabled groups, in ROS's units."""
    for kind, known in (("groups", robot.groups), ("cameras", robot.cameras)):
        for name in getattr(topics, kind).keys() - known.keys():
            remedy = choices(name, list(known))
            raise InputError(f"{key}.{kind}.{name} is not part of {robot.name}. {remedy}")
    groups = {}
    for name in robot.spans:
        if name not in topics.groups:
            remedy = f"Add it, or set robot.groups.{name}.enabled=false."
            raise InputError(f"{key}.groups.{name} is missing. {remedy}")
        group = robot.groups[name]
        ends = group.gripper and (topics.groups[name].gripper or group.gripper)
        groups[name] = group.model_copy(update={"gripper": ends})
    # Not `model_copy`, which would keep the values that are cached from the old units.
    fields: dict[str, Any] = {field: getattr(robot, field) for field in Robot.model_fields}
    fields.update(units="radians", groups=groups)
    return Robot.model_construct(**fields)


def make_plan(
    robot: Robot, key: str, topics: TopicMap, cameras: list[str], stamps: str
) -> dict[str, Any]:
    """For a robot from `as_on_ros`. Each spec's `key` lets the bridge name the setting at fault."""
    plan: dict[str, Any] = {"state": [], "leader": [], "commands": []}
    for name, span in robot.spans.items():
        columns = list(range(span.start, span.stop))
        _plan_group(plan, f"{key}.groups.{name}", topics.groups[name], robot.groups[name], columns)
    plan["groups"] = {name: group.width for name, group in robot.groups.items()}
    plan["cameras"] = [_camera(f"{key}.cameras.{name}", name, topics) for name in cameras]
    for spec in (*plan["state"], *plan["leader"], *plan["cameras"]):
        spec["stamps"] = stamps
    return plan


def _plan_group(
    plan: dict[str, Any], key: str, topics: GroupTopics, group: Group, columns: list[int]
) -> None:
    joints, gripper = columns[: len(group.joints)], columns[len(group.joints) :]
    if not gripper and (topics.gripper_state or topics.gripper_command):
        raise InputError(f"{key} has gripper topics, but the group has no gripper. Remove them.")
    read = joints if topics.gripper_state else columns
    plan["state"].append(_source(f"{key}.state", topics.state, read))
    if topics.gripper_state:
        spec = _source(f"{key}.gripper_state", topics.gripper_state, gripper)
        plan["state"].append(spec | {"grace_s": _GRIPPER_GRACE_S})
    if topics.leader:
        led = joints if len(topics.leader.names or ()) == len(joints) else columns
        spec = _source(f"{key}.leader", topics.leader, led)
        plan["leader"].append(spec | {"needed": len(joints)})
    with_arm = [] if topics.gripper_command else gripper
    constants = {path: _constant(value, group) for path, value in topics.command.constants.items()}
    command = topics.command.model_copy(update={"constants": constants})
    plan["commands"].append(_sink(f"{key}.command", command, joints, with_arm))
    if topics.gripper_command and group.gripper:
        ends = group.gripper
        spec = _gripper_sink(f"{key}.gripper_command", topics.gripper_command, ends, gripper)
        if grasp := topics.gripper_grasp:
            spec["grasp"] = _gripper_sink(f"{key}.gripper_grasp", grasp, ends, gripper)
        plan["commands"].append(spec)


def _constant(value: Any, group: Group) -> Any:
    if isinstance(value, list):
        return [_constant(item, group) for item in value]
    return value.of(group) if isinstance(value, SpeedPercent) else value


def _gripper_sink(key: str, sink: GripperSink, ends: Gripper, column: list[int]) -> dict[str, Any]:
    travel, own = ends.open - ends.closed, sink.gripper or ends
    scale = (own.open - own.closed) / travel
    return _sink(key, sink, [], column) | {
        "closed": ends.closed,
        "open": ends.open,
        "deadband": _GRIPPER_DEADBAND * abs(travel),
        "rescale": (scale, own.closed - scale * ends.closed),
    }


def _spec(key: str, end: JointSource | Sink, columns: list[int]) -> dict[str, Any]:
    spec = end.model_dump() | {"key": key, "columns": columns}
    for field in ("names", "or_names"):
        names = spec.get(field)
        if names is not None and not len(set(names)) == len(names) == len(columns):
            raise InputError(f"{key}.{field} needs {len(columns)} different names, not {names}.")
    return spec


def _source(key: str, source: JointSource, columns: list[int]) -> dict[str, Any]:
    return _spec(key, source, columns) | {"needed": len(columns), "grace_s": 0.0}


def _sink(key: str, sink: Sink, joints: list[int], gripper: list[int]) -> dict[str, Any]:
    default_fields, name_field = _KNOWN.get(sink.type, ({}, None))
    fields = sink.fields or default_fields
    parts = {"all": joints + gripper, "joints": joints, "gripper": gripper}
    carried = [parts[part] for part in fields.values()]
    if not all(carried) or set().union(*carried) != set(parts["all"]):
        wanted = " and ".join(part for part in ("joints", "gripper") if parts[part])
        raise InputError(f"{key}.fields must carry the {wanted}, and nothing else, not {fields}.")
    return _spec(key, sink, parts["all"]) | {
        "fields": {path: gripper[0] if p == "gripper" else parts[p] for path, p in fields.items()},
        "constants": ({name_field: sink.names} if name_field and sink.names else {})
        | sink.constants,
        "deadband": 0.0,
        "rescale": (1.0, 0.0),
    }


def _camera(key: str, name: str, topics: TopicMap) -> dict[str, Any]:
    if name not in topics.cameras:
        raise InputError(
            f"{key} is missing. Add it or transport.cameras.{name}, "
            f"or set robot.cameras.{name}.enabled=false."
        )
    camera = topics.cameras[name]
    usual = "CompressedImage" if camera.topic.endswith("/compressed") else "Image"
    kind = camera.type or f"sensor_msgs/{usual}"
    return camera.model_dump() | {"key": key, "name": name, "type": kind}

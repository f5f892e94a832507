"""Checks a node's messages, and keeps what they say."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.clock import Clock
from eva.core.text import printable
from eva.core.values import STATE, Floats, Image
from eva.node import wire
from eva.robots.description import Robot
from eva.transports import pictures
from eva.transports.streams import NodeClock, Streams

_BEHIND_S = 0.1  # a message this old is skipped, if a newer one is waiting


@dataclass(frozen=True)
class Status:
    """What the newest message says about the node itself."""

    bridge: str | None = None  # ros1 or ros2
    plan: str | None = None  # the id of the plan that a bridge follows
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    leader: Floats | None = None  # in eva's units
    leader_drives: bool = True
    hil_supported: bool = False
    hil_active: bool = False
    hil_error: str = ""
    unpowered: bool = False  # no motor has torque


class Inbox:
    """`receive` runs on the link's thread; the attributes are read from any other."""

    def __init__(
        self, robot: Robot, clock: Clock, streams: Streams, cameras: Collection[str], channels: str
    ) -> None:
        self.status: Status | None = None
        # The `id` and `name` of whoever the node obeys. None if it obeys all who send.
        self.driver: dict[str, str] | None = None
        self.plan: str | None = None  # readings that a bridge took by another plan are ignored
        self.motor_fault = ""  # as the node reports it
        self.offered: set[str] = set()  # the cameras that the node has sent
        self._robot, self._clock, self._streams = robot, clock, streams
        self._cameras, self._channels = cameras, channels
        self._node_clock = NodeClock()
        self._faults: dict[str | None, str] = {}  # by stream; None is the message as a whole
        self._first: Floats | None = None
        self._enabled = enabled_columns(robot)

    @property
    def problems(self) -> list[str]:
        """What is wrong now. A stream's fault lasts until its next good reading."""
        return [*(self.status.problems if self.status else ()), *self._faults.copy().values()]

    def to_wire(self, joints: Floats) -> NDArray[np.float32]:
        """A command for all the node's groups. One that is off stays where it was first seen."""
        assert self._first is not None
        action = self._first.astype(np.float32)
        action[self._enabled] = self._robot.to_native(joints)
        return action

    def receive(self, data: memoryview, more: bool) -> bool:
        """Returns whether the node obeys one driver at a time."""
        arrived = self._clock.now()
        try:
            message = wire.unpack(data)
            sent = self._node_clock.to_ours(_seconds(message["t"]), arrived)
            if not (more and arrived - sent > _BEHIND_S):
                self._take(message, sent)
                self._faults.pop(None, None)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"it has no key {error}" if isinstance(error, KeyError) else error
            self._faults[None] = f"The node sent no sound observation: {cause}. Check the node."
        return self.driver is not None

    def _take(self, message: Mapping[str, Any], sent: float) -> None:
        driver = message.get("driver")
        if isinstance(driver, dict):
            self.driver = {key: _line(driver.get(key)) for key in ("id", "name")}
        else:
            self.driver = None
        bridge, plan = (_line(message.get(key)) or None for key in ("bridge", "plan"))
        if plan != self.plan:
            self.status = Status(bridge, plan, (f"This is a ROS bridge. Use transport={bridge}.",))
            return
        status = self._status(message, bridge)
        self.motor_fault = _line(message.get("motor_fault"))
        ages = {name: max(_seconds(age), 0) for name, age in message.get("ages", {}).items()}
        fresh = {}
        for name, picture in message["images"].items():
            if len(self.offered) < 64:
                self.offered.add(f"{name!s:.60}")
            if name in self._cameras and (rgb := self._picture(name, picture)) is not None:
                fresh[name] = rgb
        # A bridge sends no state until it has heard all of it.
        if message["state"] or not status.bridge:
            self._take_state(message, sent - ages.get(STATE, 0))
        for name, rgb in fresh.items():
            self._streams.add_picture(name, sent - ages.get(name, 0), rgb)
        self.status = status

    def _picture(self, name: str, picture: Any) -> Image | None:
        try:
            if isinstance(picture, dict):
                rgb = pictures.from_encoded(picture)
            else:
                rgb = pictures.from_array(picture, self._channels)
        except ValueError as error:
            self._faults[name] = f"Camera {name}'s picture is unusable: {error}. Check the camera."
            return None
        self._faults.pop(name, None)
        return rgb

    def _take_state(self, message: Mapping[str, Any], captured: float) -> None:
        state, groups = message["state"], self._robot.groups
        if state.keys() != groups.keys():
            self._faults[STATE] = (
                f"The node reports the groups {', '.join(map(str, state)) or 'none':.200}, but "
                f"{self._robot.name} has {', '.join(groups)}. Choose the robot that it drives."
            )
            return
        velocities = {name for name, group in groups.items() if group.velocity}
        for name in velocities ^ set(message.get("velocities", ())):
            self._faults[STATE] = (
                f"The node and {self._robot.name} disagree on whether {name!s:.60} takes "
                "velocities. A node must list such a group, and stop it when eva goes silent."
            )
            return
        try:
            native = np.concatenate(
                [_vector(state[name], f"state of {name}", g.width) for name, g in groups.items()]
            )
        except ValueError as error:
            self._faults[STATE] = f"The robot cannot be read: {error}. Check the node and robot."
            return
        environment = message.get("environment_state")
        if environment is not None:
            environment = _vector(environment, "environment_state", np.size(environment))
        if self._first is None:
            stopped = [group.velocity for group in groups.values() for _ in range(group.width)]
            self._first = np.where(stopped, 0.0, native)
        joints = self._robot.from_native(native[self._enabled])
        self._streams.add(STATE, captured, (joints, environment))
        self._faults.pop(STATE, None)

    def _status(self, message: Mapping[str, Any], bridge: str | None) -> Status:
        leader = message.get("action")
        if leader is not None:
            leader = _vector(leader, "leader's action", len(self._enabled))
            leader = self._robot.from_native(leader[self._enabled])
        return Status(
            bridge=bridge,
            plan=self.plan,
            problems=tuple(map(_line, message.get("problems", ()))),
            warnings=tuple(map(_line, message.get("warnings", ()))),
            leader=leader,
            leader_drives=bool(message.get("leader_drives", True)),
            hil_supported=bool(message.get("hil_supported")),
            hil_active=bool(message.get("hil_active")),
            unpowered=bool(message.get("unpowered")),
            hil_error=_line(message.get("hil_error", "")),
        )


def enabled_columns(robot: Robot) -> NDArray[np.bool_]:
    """Which values of a node's vector, which holds every group, are in eva's."""
    groups = robot.groups.values()
    return np.repeat([group.enabled for group in groups], [group.width for group in groups])


def _seconds(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(f"a time is {value}")
    return float(value)


def _vector(values: Any, what: str, width: int) -> Floats:
    vector = np.asarray(values)
    if vector.dtype.kind not in "iuf" or vector.shape != (width,):
        raise ValueError(f"the {what} is {vector.dtype} {vector.shape}, not {width} numbers")
    if not np.isfinite(vector).all():
        raise ValueError(f"the {what} holds NaN or infinity")
    return vector.astype(np.float64)


def _line(text: Any) -> str:
    """A node's words, made safe for one line of a terminal."""
    return printable(str(text or "")[:500])

"""A robot behind a ZMQ node."""

import logging
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from eva.core.clock import Clock
from eva.core.errors import InputError, MotorFault, RigFault
from eva.core.process import this_process
from eva.core.rig import Declaration
from eva.core.settings import choices
from eva.core.values import STATE, Floats, Observation
from eva.node.port import SILENCE_S
from eva.robots.description import Robot
from eva.transports.cameras import CameraReader, CameraSource
from eva.transports.handover import Handover
from eva.transports.sockets import NodeSockets
from eva.transports.streams import Streams

if TYPE_CHECKING:
    from eva.transports.inbox import Inbox, Status

type TcpPort = Annotated[int, Field(ge=1, le=65535)]
type Timeout = Annotated[float, Field(gt=0, le=600)]
type Skew = Annotated[float, Field(ge=0, le=1)]

_PROBLEMS_SHOWN = 3

_log = logging.getLogger(__name__)


class ZmqTransport:
    """A thread receives and decodes, so no method but `open` and `close` waits."""

    _link: NodeSockets
    _inbox: "Inbox"
    _streams: Streams

    def __init__(
        self,
        robot: Robot,
        clock: Clock,
        host: str = "127.0.0.1",
        observation_port: TcpPort = 5555,
        command_port: TcpPort = 5556,
        channels: Literal["bgr", "rgb"] = "bgr",
        timeout_s: Timeout = 5.0,
        max_skew_s: Skew = 0.1,
        cameras: dict[str, CameraSource] | None = None,
    ) -> None:
        for name in (cameras or {}).keys() - robot.cameras.keys():
            remedy = choices(name, list(robot.cameras))
            raise InputError(f"transport.cameras.{name} is no camera of {robot.name}. {remedy}")
        self._robot, self._clock, self._channels = robot, clock, channels
        self._addresses = f"tcp://{host}:{observation_port}", f"tcp://{host}:{command_port}"
        self._timeout_s, self._max_skew_s = timeout_s, max_skew_s
        self._sources = {k: v for k, v in (cameras or {}).items() if k in robot.camera_names}
        self._node_cameras = [name for name in robot.camera_names if name not in self._sources]
        self._readers: list[CameraReader] = []
        self._driver = {"id": uuid.uuid4().hex, "name": this_process()}
        self._handover = Handover()
        self._last_command: tuple[float, Floats] | None = None
        self._opened: ExitStack | None = None
        self._warnings: tuple[str, ...] = ()

    @classmethod
    def declare(cls, settings: Mapping[str, Any]) -> Declaration:
        return Declaration(leader=True)

    def devices(self) -> list[str]:
        return [self._addresses[1]]

    def open(self) -> None:
        from eva.transports.inbox import Inbox  # it imports FFmpeg

        self.close()
        self._handover, self._last_command = Handover(), None
        self._streams = Streams((STATE, *self._robot.camera_names), self._max_skew_s)
        self._inbox = Inbox(
            self._robot, self._clock, self._streams, self._node_cameras, self._channels
        )
        with ExitStack() as stack:
            self._readers = []
            for name, source in self._sources.items():
                self._readers.append(CameraReader(name, source, self._streams, self._clock))
                stack.callback(self._readers[-1].close)
            self._connect(stack)
            self._wait(self._unready, self._timeout_s)
            self._wait(self._stop_leader, self._timeout_s)
            self._opened = stack.pop_all()
        self._warn()

    def observe(self) -> Observation:
        status = self._status()
        if words := self._inbox.motor_fault:
            raise MotorFault(f"The robot reports a motor fault: {words.rstrip('.')}.")
        if problems := self._taken() or self._problems():
            raise _fault(problems)
        self._warn()
        captured, readings = self._streams.snapshot()
        state = readings.pop(STATE)
        joints, environment = state.value
        if not self._handover.agreed(status, self._clock.now()):
            self._ask()
        return Observation(
            time=captured,
            joints=joints,
            images={name: reading.value for name, reading in readings.items()},
            captured={STATE: state.captured} | {k: r.captured for k, r in readings.items()},
            changed={name: reading.changed for name, reading in readings.items()},
            environment=environment,
            leader=self._handover.command(status),
        )

    def send(self, joints: Floats) -> None:
        self._status()
        self._last_command = self._clock.now(), joints
        self._post(joints, {"target": "real"})

    def close(self) -> None:
        if self._opened is not None:
            with self._opened:
                self.release()
                self._opened = None

    @property
    def leader_drives(self) -> bool:
        return self._opened is None or self._status().leader_drives

    @property
    def has_leader(self) -> bool:
        """A node that obeys its leader itself need not report it, and so may have one."""
        return self.leader_drives or self._status().hil_supported

    def engage(self, mode: str) -> None:
        if mode != "collect" and not self._status().hil_supported:
            raise RigFault("This rig has no leader arm for a takeover. Use the keyboard instead.")
        self._handover.engage(mode, self._pose())
        self._ask()

    def release(self) -> None:
        if self._handover.engaged:
            self._handover.release()
            self._ask()

    def _connect(self, stack: ExitStack) -> None:
        self._link = NodeSockets(*self._addresses, self._inbox.receive, self._driver)
        stack.callback(self._link.close)

    def _warn(self) -> None:
        """Say what the node has newly warned of."""
        before, self._warnings = self._warnings, self._status().warnings
        for warning in self._warnings:
            if warning not in before:
                _log.warning(warning)

    def _wait(self, problems: Callable[[], list[str]], timeout_s: float) -> None:
        deadline = time.monotonic() + timeout_s
        while found := problems():
            if time.monotonic() > deadline:
                raise _fault(found)
            time.sleep(0.02)

    def _unready(self) -> list[str]:
        """What keeps `open` from returning."""
        if self._inbox.status is None:
            absent = self._absent(self._addresses[0], "transport.observation_port")
            return self._inbox.problems or [absent]
        unheard = [self._unheard(name) for name in self._streams.unheard()]
        if problems := self._taken() or self._problems() or unheard:
            return problems
        if (driver := self._inbox.driver) and not driver["name"]:
            return [self._absent(self._addresses[1], "transport.command_port")]
        return []

    def _stop_leader(self) -> list[str]:
        """A node that follows its leader ignores commands. An earlier run may have left it so."""
        status = self._inbox.status
        if status is None or status.leader is None or not status.leader_drives:
            return []
        self._post(self._pose(), {"target": "hil_stop" if status.hil_active else "collect_stop"})
        return [
            "The node follows its leader arm and will not stop, so it would ignore eva. Restart it "
            "without direct leader control: for EVA-Client's YAM, with ENABLE_YAM_LEADERS=0."
        ]

    def _taken(self) -> list[str]:
        driver = self._inbox.driver
        if driver and driver["name"] and driver["id"] != self._driver["id"]:
            return [
                f"The robot at {self._addresses[1]} is driven by {driver['name']}. End that first."
            ]
        return []

    def _unheard(self, name: str) -> str:
        if name in self._sources:
            return f"Camera {name} gives no picture from {self._sources[name].source}. Check it."
        offered = ", ".join(sorted(self._inbox.offered.copy())) or "none"
        remedy = "" if name == STATE else f" Rename it, or set robot.cameras.{name}.enabled=false."
        return f"The node sends no {name}; its cameras are: {offered}.{remedy}"

    def _problems(self) -> list[str]:
        """What is broken now."""
        problems = self._inbox.problems + [r.problem for r in self._readers if r.problem]
        if not self._link.listening():
            problems.append(self._absent(self._addresses[1], "transport.command_port"))
        return problems

    def _absent(self, address: str, key: str) -> str:
        return f"No robot node answers at {address}. Start it, or set transport.host and {key}."

    def _status(self) -> "Status":
        if self._opened is None or self._inbox.status is None:
            raise RigFault("The link to the robot is closed. Open it first.")
        return self._inbox.status

    def _pose(self) -> Floats:
        """Where the robot is meant to be: the last command while that is recent. A base stands."""
        if self._last_command and self._clock.now() - self._last_command[0] < SILENCE_S:
            joints = self._last_command[1]
        else:
            joints = self._streams.snapshot()[1][STATE].value[0]
        return np.where(self._robot.held_at_zero, 0.0, joints)

    def _ask(self) -> None:
        # Some nodes take any message's vector for their pose, so it must never be zeros.
        self._post(self._pose(), self._handover.request())

    def _post(self, joints: Floats, keys: dict[str, Any]) -> None:
        self._link.send({"t": self._clock.now(), "action": self._inbox.to_wire(joints), **keys})


def _fault(problems: list[str]) -> RigFault:
    rest = len(problems) - _PROBLEMS_SHOWN
    more = f" And {rest} more." if rest > 0 else ""
    return RigFault(" ".join(problems[:_PROBLEMS_SHOWN]) + more)

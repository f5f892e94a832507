"""One of LeRobot's robots, behind a node that eva starts and ends."""

import json
import logging
import math
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from eva.core.clock import Clock
from eva.core.errors import InputError, RigFault
from eva.core.hosting import python_command
from eva.core.rig import Declaration
from eva.core.settings import choices
from eva.node.lerobot.__main__ import BAD_SETTING
from eva.robots.description import Robot
from eva.transports.lerobot.devices import Device, LeaderDevice, Name, Ports
from eva.transports.lerobot.fitting import fit
from eva.transports.process import NodeProcess
from eva.transports.zmq import Skew, Timeout, ZmqTransport

_log = logging.getLogger(__name__)

_START_S = 180.0  # for torch to be imported and the cameras to warm up
_POWER_OFF_S = 5.0


class LeRobotTransport(ZmqTransport):
    """`open` powers the arm where it stands, and `close` leaves it holding."""

    def __init__(
        self,
        robot: Robot,
        clock: Clock,
        type: Name,
        port: Ports | None = None,
        id: Name | None = None,
        calibration_dir: Path | None = None,
        options: dict[str, Any] | None = None,
        units: Literal["degrees", "normalized", "radians"] = "degrees",
        cameras: dict[Name, dict[str, Any]] | None = None,
        leader: LeaderDevice | None = None,
        rest: tuple[float, ...] | None = None,
        python: str | None = None,
        max_temperature_c: Annotated[float, Field(ge=30, le=100)] = 65,
        may_overload: tuple[str, ...] = (),
        timeout_s: Timeout = 5.0,
        max_skew_s: Skew = 0.1,
    ) -> None:
        super().__init__(robot, clock, channels="rgb", timeout_s=timeout_s, max_skew_s=max_skew_s)
        self.rest = rest
        self._device = Device(
            type=type, port=port, id=id, calibration_dir=calibration_dir, options=options or {}
        )
        groups = {name: group.features for name, group in robot.groups.items()}
        motors = [name.removesuffix(".pos") for names in groups.values() for name in names]
        for name in set(may_overload) - set(motors):
            raise InputError(f"transport.may_overload: {name} is no motor. {choices(name, motors)}")
        self._plan: dict[str, Any] = {
            "robot": self._device.config(),
            "leader": leader and leader.config(),
            "cameras": {name: (cameras or {})[name] for name in robot.camera_names},
            "groups": groups,
            "units": units,
            "max_temperature_c": max_temperature_c,
            "may_overload": may_overload,
            "purpose": "drive",
        }
        self._python = python
        self._node: NodeProcess | None = None
        self._identity: dict[str, str] | None = None  # of the calibration, when first opened
        self._left_holding = False

    @classmethod
    def declare(cls, settings: Mapping[str, Any]) -> Declaration:
        for name, camera in (settings["cameras"] or {}).items():
            if not isinstance(camera.get("type"), str):
                raise InputError(f"transport.cameras.{name}.type is missing. Set it, as to opencv.")
        return Declaration(leader=bool(settings["leader"]), identity=_device(settings).identity())

    @classmethod
    def fit(cls, settings: Mapping[str, Any], robot: Robot) -> Robot:
        return fit(robot, _device(settings), settings["units"], settings["cameras"] or ())

    def devices(self) -> list[str]:
        return self._device.ports or [f"{self._device.type}/{self._device.id}"]

    def leave_unpowered(self) -> None:
        self._plan["purpose"] = "check"

    def prepare_to_rest(self) -> None:
        """Let a hot servo move unless its own alarm is on, since only rest lets it cool."""
        self._plan |= {"purpose": "rest", "max_temperature_c": math.inf}

    def open(self) -> None:
        identity = self._device.identity()
        if self._identity not in (None, identity):
            raise RigFault("The arm has been calibrated anew. Quit, and start a new campaign.")
        self._identity = identity
        super().open()
        self._left_holding = self._plan["purpose"] == "drive"

    def close(self) -> None:
        super().close()
        if self._left_holding:
            _log.warning(
                "eva never cuts the arm's torque. To put it down at the end, run eva rest."
            )
        self._left_holding = False

    def power_off(self) -> None:
        """Cut the torque, on which a raised arm falls. Return once the servos confirm it."""
        deadline = time.monotonic() + _POWER_OFF_S
        while not self._status().unpowered:
            if time.monotonic() > deadline:
                raise RigFault("The servos do not confirm that their torque is off.")
            self._link.send({"target": "setup", "plan": "power_off"})
            time.sleep(0.1)
        self._left_holding = False

    def _connect(self, stack: ExitStack) -> None:
        self._node = node = NodeProcess()
        stack.callback(node.close)
        self._addresses = node.addresses
        plan = json.dumps({**self._plan, "addresses": node.addresses})
        node.start(python_command(self._python, "eva.node.lerobot"), first_line=plan)
        super()._connect(stack)
        self._wait(lambda: [] if self._inbox.status else self._unready(), _START_S)

    def _unready(self) -> list[str]:
        if self._node and self._node.code is not None:
            kind = InputError if self._node.code == BAD_SETTING else RigFault
            raise kind(self._absent("", ""))
        return super()._unready()

    def _absent(self, address: str, key: str) -> str:
        assert self._node
        if (code := self._node.code) is None:
            return "The robot's node does not answer. Reconnect, or run the same command again."
        if code < 0 or not (line := self._node.last_line()):
            return f"The robot's node ended with code {code}. Reconnect to the rig."
        return line


def _device(settings: Mapping[str, Any]) -> Device:
    return Device(**{key: settings[key] for key in Device.model_fields if settings[key]})

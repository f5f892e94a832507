"""Serves the robot, its leader and its cameras to eva."""

from __future__ import annotations

import threading
import time
from contextlib import ExitStack
from typing import Any, Mapping

from .. import wire
from ..port import SILENCE_S, Port
from .devices import DeviceFault
from .follower import Follower
from .readers import DeviceReader, LeaderReader, LeRobotCameraReader

PERIOD_S = 1 / 60  # between readings
_LEADER_AGE_S = 0.3


class LeRobotNode:
    """The thread that calls `run` owns the robot's bus. Making one connects nothing."""

    def __init__(self, plan: Mapping[str, Any]) -> None:
        self._plan = plan
        self._follower = follower = Follower(plan)
        self._cameras = {
            name: LeRobotCameraReader(name, each) for name, each in plan["cameras"].items()
        }
        self._leader = LeaderReader(plan, follower.features, PERIOD_S) if plan["leader"] else None
        self._sent: dict[str, float] = {}  # by camera: when its last published picture was taken

    def run(self, stopping: threading.Event) -> None:
        """However it ends, the arm is left holding and a base is stopped."""
        readers: list[DeviceReader] = [*self._cameras.values(), *filter(None, [self._leader])]
        with ExitStack() as stack:
            for reader in readers:
                reader.start()
                stack.callback(reader.close)
            for reader in readers:
                reader.tried.wait()
            for camera in self._cameras.values():
                if camera.problem:
                    raise DeviceFault(camera.problem)
            if stopping.is_set():
                return
            port = Port(*self._plan["addresses"])
            stack.callback(port.close)
            stack.callback(self._follower.close)  # last, so that a base is stopped first
            self._follower.connect()
            self._serve(port, stopping)

    def _serve(self, port: Port, stopping: threading.Event) -> None:
        follower, due, heard = self._follower, 0.0, 0.0
        while not stopping.is_set():
            command = port.receive(len(follower.features), due - time.monotonic())
            if command:
                follower.move(command.joints)
                heard = time.monotonic()
                due = min(due, heard + PERIOD_S / 2)  # so that readings fall between commands
            if port.setup == "power_off":
                port.setup = None
                follower.power_off()
            if (now := time.monotonic()) >= due:
                due = max(due + PERIOD_S, now)
                if now - heard > SILENCE_S or follower.problems:
                    follower.hold()
                follower.read()
                port.publish(wire.pack(self._observation(port)))

    def _observation(self, port: Port) -> dict[str, Any]:
        follower, captured, images = self._follower, {}, {}
        for name, camera in self._cameras.items():
            if (newest := camera.newest) and newest[0] != self._sent.get(name):
                captured[name], images[name] = newest
        self._sent.update(captured)
        problems = follower.problems + [c.problem for c in self._cameras.values() if c.problem]
        pose, trouble = self._lead()
        values, now = iter(follower.state), time.monotonic()
        return {
            "t": now,
            "driver": port.driver,
            "state": {key: [next(values) for _ in g] for key, g in self._plan["groups"].items()},
            "images": images,
            "ages": {k: now - at for k, at in {**captured, "state": follower.captured}.items()},
            "problems": [*problems, trouble] if trouble and port.teleop else problems,
            "velocities": [k for k, g in self._plan["groups"].items() if g[0].endswith(".vel")],
            "motor_fault": follower.motor_fault,
            "unpowered": follower.unpowered,
            "warnings": [trouble] if trouble else [],
            **port.leader_keys(supported=self._leader is not None, leader=pose),
        }

    def _lead(self) -> tuple[list[float] | None, str | None]:
        """The leader's pose, or else what is wrong with it."""
        if self._leader is None:
            return None, None
        newest, problem = self._leader.newest, self._leader.problem
        if newest and time.monotonic() - newest[0] < _LEADER_AGE_S and not problem:
            return newest[1], None
        return None, problem

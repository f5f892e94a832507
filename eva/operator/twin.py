"""A picture of the robot in any pose, and a transport through which nothing reaches the robot."""

import threading
from collections.abc import Mapping
from typing import Any

from eva.core.clock import VirtualClock
from eva.core.interfaces import Transport
from eva.core.settings import parse
from eva.core.values import Floats, Image, Observation
from eva.robots.description import Robot
from eva.transports.sim import SimTransport

CAMERA = "twin"


class Twin:
    """The simulator's robot at a bare table. It is posed, and no physics runs."""

    def __init__(self, robot: Mapping[str, Any]) -> None:
        sim = {**robot.get("sim", {}), "cameras": {}}
        seen = parse(Robot, {**robot, "cameras": {CAMERA: {}}, "sim": sim}, "robot.")
        self._simulator = SimTransport(seen, VirtualClock())
        self._simulator.open()
        self._lock = threading.Lock()

    def draw(self, joints: Floats) -> Image:
        with self._lock:
            world = self._simulator.world
            world.command(joints)
            model, positions = world.model, world.data.qpos
            places = model.jnt_qposadr
            positions[places[model.actuator_trnid[:, 0]]] = world.data.ctrl
            positions[places[model.eq_obj2id]] = positions[places[model.eq_obj1id]]  # fingers
            return self._simulator.observe().images[CAMERA]


class Muted:
    """Observes through a transport that someone else opens, and drops every command."""

    def __init__(self, transport: Transport) -> None:
        self._observe = transport.observe

    def open(self) -> None:
        pass

    def observe(self) -> Observation:
        return self._observe()

    def send(self, joints: Floats) -> None:
        pass

    def close(self) -> None:
        pass

"""The simulator as a real-time robot node, for rehearsing a distributed set-up."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from eva.core.errors import EvaError
from eva.core.interfaces import Simulator
from eva.core.values import Floats, Image
from eva.node.helper import Driver, Node
from eva.robots.description import Robot
from eva.transports import pictures
from eva.transports.inbox import enabled_columns

_AT_HOME = 1e-5  # homing ends on the home pose itself, which a policy all but never commands
_AWAY_RAD = 0.05


class SimulatedDriver(Driver):
    """Draws a fresh scene whenever the arms are sent home after having left."""

    def __init__(
        self, simulator: Simulator, robot: Robot, scene: Mapping[str, Any], seed: int
    ) -> None:
        self.groups = {name: group.width for name, group in robot.groups.items()}
        self.velocities = [name for name, group in robot.groups.items() if group.velocity]
        self._simulator, self._robot = simulator, robot
        self._scene, self._seeds = {**scene, "start": "home"}, itertools.count(seed)
        self._enabled = enabled_columns(robot)
        self._native = np.concatenate([group.home for group in robot.groups.values()])
        self._stage()
        self._seen = simulator.observe()

    def state(self) -> Floats:
        self._seen = self._simulator.observe()
        self._native[self._enabled] = self._robot.to_native(self._seen.joints)
        return self._native

    def move(self, joints: Floats) -> None:
        command = self._robot.from_native(joints[self._enabled])
        distance = abs(command - self._robot.home)
        arm_distance = distance[~self._robot.grippers].max()
        if self._away and arm_distance < _AT_HOME:
            self._stage()
        self._away |= bool(arm_distance > _AWAY_RAD)
        # A fresh scene waits for its trial: a belt must not run on while the robot stands at home.
        self._begun |= bool(distance.max() > _AT_HOME)
        if self._begun:
            self._simulator.send(command)

    def pictures(self) -> dict[str, Image]:
        # Swapping red and blue is its own inverse.
        return {name: pictures.from_array(rgb, "bgr") for name, rgb in self._seen.images.items()}

    def environment(self) -> Floats | None:
        return self._seen.environment

    def _stage(self) -> None:
        self._simulator.stage(self._scene, next(self._seeds))
        self._away = self._begun = False


def serve_simulator(
    simulator: Simulator,
    robot: Robot,
    scene: Mapping[str, Any],
    seed: int,
    *,
    host: str = "127.0.0.1",
    observation_port: int = 5555,
    command_port: int = 5556,
) -> Node:
    """A node that listens already: `run` serves until `stop`. The simulator needs a real clock."""
    simulator.open()
    driver = SimulatedDriver(simulator, robot, scene, seed)
    try:
        return Node(driver, host, observation_port, command_port)
    except OSError as error:
        raise EvaError(str(error)) from None

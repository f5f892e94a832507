"""A mobile base behind a node of the user's own."""

import numpy as np
import pytest

from eva.core.clock import MonotonicClock
from eva.core.errors import RigFault, UnsafeAction
from eva.core.settings import parse
from eva.node.helper import Driver
from eva.robots.description import Robot
from eva.runtime.pilot import Tick
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settings import GuardSettings
from eva.runtime.teleop import Keyboard
from eva.transports.zmq import ZmqTransport
from tests.configs import option
from tests.robots.examples import manual_examples
from tests.transports.nodes import eventually, serving


@pytest.fixture(scope="module")
def robot():
    values = option("robot", "so101") | {"cameras": {}}
    values["groups"] |= manual_examples("robots.md")[1]
    return parse(Robot, values, "robot.")


class Rover(Driver):
    groups = {"arm": 6, "base": 3}
    joints = np.zeros(9)

    def state(self):
        return self.joints

    def move(self, joints):
        self.joints = joints


def test_a_node_must_say_that_it_stops_the_base_and_then_does(robot):
    with serving(rover := Rover()) as node:
        ports = {"observation_port": node.observation_port, "command_port": node.command_port}
        with pytest.raises(RigFault, match="whether base takes velocities"):
            ZmqTransport(robot, MonotonicClock(), timeout_s=1.5, **ports).open()
        rover.velocities = ["base"]
        transport = ZmqTransport(robot, MonotonicClock(), timeout_s=30, **ports)
        transport.open()
        try:
            command = np.r_[robot.home[:6], 0.1, 0, 1]
            eventually(lambda: transport.send(command) or rover.joints[8] > 57)
            eventually(lambda: not rover.joints[6:].any())
            assert rover.joints[:6] == pytest.approx(robot.groups["arm"].home)
        finally:
            transport.close()


def test_holding_and_keys_stop_a_base_that_was_moving(robot):
    guard, rolling = RobotGuard(robot, GuardSettings()), np.r_[robot.home[:6], 0.2, 0, 1]
    for commanded in (None, rolling):
        assert guard.hold(rolling, commanded) == pytest.approx(robot.home)
    keyboard = Keyboard(guard, 30)
    move = keyboard.step(Tick(0, 0, 0, None, rolling, measured=rolling))
    assert move.action == pytest.approx(robot.home)
    with pytest.raises(UnsafeAction, match="A key cannot drive a base"):
        keyboard.turn(6, 0.03)

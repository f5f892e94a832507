from contextlib import closing

import numpy as np
import pytest

from eva.core.clock import VirtualClock
from eva.core.errors import EvaError
from eva.transports.served import SimulatedDriver, serve_simulator
from eva.transports.sim import SimTransport
from tests.configs import load_robot
from tests.transports.nodes import eventually, linked, make, running

ROBOT = load_robot("piper_single")
HOME = ROBOT.to_native(ROBOT.home)
AWAY = HOME + np.array([0.3, 0, 0, 0, 0, 0, 0])
ANY_PORTS = {"observation_port": 0, "command_port": 0}


def test_eva_sees_and_moves_the_served_simulator():
    simulator = make("sim", ROBOT, noise=2)
    node = serve_simulator(simulator, ROBOT, {"task": "pick_place"}, 1, **ANY_PORTS)
    direct = simulator.observe()
    with pytest.raises(EvaError, match="Cannot listen"):
        serve_simulator(make("sim", ROBOT), ROBOT, {}, 1, observation_port=node.command_port)
    with running(node), closing(linked(node, ROBOT)) as transport:
        transport.open()
        seen = transport.observe()
        np.testing.assert_allclose(seen.joints, ROBOT.home, atol=1e-6)
        np.testing.assert_array_equal(seen.environment, direct.environment)
        np.testing.assert_allclose(seen.images["cam_high"], direct.images["cam_high"], atol=4)
        eventually(lambda: transport.observe().changed["cam_high"] > seen.time)
        transport.send(ROBOT.from_native(AWAY))
        eventually(lambda: transport.observe().joints[0] > 0.29)


def test_each_return_home_draws_a_scene_that_waits_for_its_trial():
    clock = VirtualClock()
    driver = SimulatedDriver(SimTransport(ROBOT, clock), ROBOT, {"task": "conveyor"}, 1)

    def scene_after(command):
        driver.move(command)
        clock.sleep_until(clock.now() + 0.3)
        driver.state()
        return tuple(driver.environment())

    first = scene_after(HOME)
    assert scene_after(HOME) == first
    assert scene_after(AWAY) != first
    second = scene_after(HOME)
    assert second != first and scene_after(HOME) == second

"""What every transport that drives a robot must do."""

import threading
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest

from eva.core.errors import RigFault
from eva.core.values import STATE
from tests.configs import load_robot
from tests.transports.nodes import Arms, eventually, linked, make, serving
from tests.transports.ros.world import World, piper_behind_ros

ROBOT = load_robot("piper_single")


@pytest.fixture(scope="module", params=["sim", "zmq", "ros1", "ros2"])
def transport(request, tmp_path_factory):
    with ExitStack() as stack:
        if request.param == "sim":
            transport = make("sim", ROBOT)
        elif request.param == "zmq":
            transport = linked(stack.enter_context(serving(Arms(ROBOT))), ROBOT)
        else:
            world = stack.enter_context(World(int(request.param[-1]), tmp_path_factory.mktemp("w")))
            stack.enter_context(piper_behind_ros(world.start(), Arms(ROBOT)))
            transport = world.transport(ROBOT)
        transport.close()  # safe before `open`
        with closing(transport):
            transport.open()
            yield transport


def test_an_observation_is_whole(transport):
    seen = transport.observe()
    assert seen.joints.shape == (ROBOT.width,) and seen.joints.dtype == np.float64
    assert set(seen.images) == set(ROBOT.camera_names)
    for image in seen.images.values():
        assert image.dtype == np.uint8 and image.shape[2:] == (3,) and image.flags.c_contiguous
    assert set(seen.captured) == {STATE, *ROBOT.camera_names}
    assert max(seen.time, *seen.captured.values()) <= time.monotonic()
    assert all(seen.changed[name] <= seen.captured[name] for name in seen.changed)
    assert seen.leader is None


def test_time_moves_forward_on_our_clock(transport):
    start, times = time.monotonic(), []
    eventually(lambda: times.append(transport.observe().time) or times[-1] > start + 0.1)
    assert times == sorted(times)


def test_the_robot_follows_a_command_and_holds_it(transport):
    before = transport.observe()
    joints_before = before.joints.copy()
    goal = np.array([0.2, 0.3, -0.3, 0.1, 0.2, -0.1, 0.5])
    transport.send(goal)
    eventually(lambda: np.allclose(transport.observe().joints, goal, atol=0.02))
    time.sleep(0.2)
    np.testing.assert_allclose(transport.observe().joints, goal, atol=0.02)
    np.testing.assert_array_equal(before.joints, joints_before)


def test_it_closes_twice_refuses_use_and_opens_again(transport):
    transport.close()
    transport.close()
    assert "eva-link" not in [thread.name for thread in threading.enumerate()]
    with pytest.raises(RigFault, match="closed"):
        transport.observe()
    with pytest.raises(RigFault, match="closed"):
        transport.send(ROBOT.home)
    transport.open()
    assert transport.observe().joints.shape == (ROBOT.width,)

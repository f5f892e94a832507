import contextlib
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from eva.core.clock import MonotonicClock
from eva.core.errors import InputError, RigFault
from eva.core.values import STATE
from eva.node import wire
from eva.transports import handover
from eva.transports.inbox import Inbox
from eva.transports.streams import Streams
from tests.configs import load_robot
from tests.transports.nodes import (
    RED,
    BareNode,
    eventually,
    fault_of,
    linked,
    make,
    picture,
    running,
)

PIPER = load_robot("piper")
LEFT = np.float32([0.1, 0.2, -0.3, 0.4, 0.5, 0.6, 0.035])
RIGHT = np.float32([-0.1, 1.2, -1.3, -0.4, -0.5, -0.6, 0.07])


def observation():
    return {
        "images": dict.fromkeys(PIPER.cameras, picture(RED[::-1])),
        "state": {"right_arm": RIGHT, "left_arm": LEFT},
        "hil_supported": True,
        "hil_active": False,
    }


@pytest.fixture
def node():
    with running(BareNode(observation())) as node:
        yield node


@contextlib.contextmanager
def opened(node, robot=PIPER, **settings):
    with contextlib.closing(linked(node, robot, **settings)) as transport:
        transport.open()
        yield transport


@pytest.fixture
def transport(node):
    with opened(node) as transport:
        yield transport


def capture(shared, name):
    return wire.unpack((shared / "wire/eva-node" / f"{name}.msgpack").read_bytes())


@pytest.mark.parametrize(
    ("name", "robot"),
    [
        ("piper", "piper"),
        ("ur5e", "ur5e"),
        ("franka", "franka"),
        ("arx", "arx_r5"),
        ("agibot_g2", "agibot_g2"),
    ],
)
def test_captured_nodes_are_read(shared, name, robot):
    message, robot = capture(shared, f"obs_{name}_idle"), load_robot(robot)
    with running(BareNode(message)) as node, opened(node, robot) as transport:
        seen = transport.observe()
    state = np.concatenate([message["state"][group] for group in robot.spans])
    np.testing.assert_allclose(robot.to_native(seen.joints), state, atol=1e-9)
    assert tuple(seen.images) == robot.camera_names
    for camera, image in seen.images.items():
        np.testing.assert_array_equal(image, message["images"][camera][..., ::-1])


def test_commands_have_the_captured_form(shared, node, transport):
    transport.send(PIPER.home)
    transport.engage("relative")
    transport.release()
    transport.engage("collect")
    transport.close()
    eventually(lambda: len(node.commands) == 5)
    names = ["real", "hil_start", "hil_stop", "collect_start", "collect_stop"]
    for command, name in zip(node.commands, names, strict=True):
        expected = capture(shared, f"action_{name}")
        assert list(command) == list(expected)
        assert (command["target"], command.get("mode")) == (name, expected.get("mode"))
        assert (command["action"].dtype, command["action"].shape) == (np.float32, (14,))


def test_state_is_in_the_robots_order_and_evas_units(transport):
    expected = [*LEFT[:6], 0.5, *RIGHT[:6], 1]
    np.testing.assert_allclose(transport.observe().joints, expected, atol=1e-6)


def test_the_very_first_command_arrives_and_nothing_else_is_sent(node):
    for count in range(1, 6):
        with opened(node) as transport:
            transport.send(np.full(14, 0.5))
        eventually(lambda count=count: len(node.commands) == count)
    assert node.targets() == ["real"] * 5
    np.testing.assert_array_equal(node.commands[0]["action"], np.float32([*[0.5] * 6, 0.035] * 2))


@pytest.mark.parametrize(("channels", "colour"), [("bgr", RED), ("rgb", RED[::-1])])
def test_channels_are_converted_as_declared(node, channels, colour):
    with opened(node, channels=channels) as transport:
        np.testing.assert_array_equal(transport.observe().images["cam_high"], picture(colour))


def test_a_group_that_is_off_stays_where_it_was_first_measured(node):
    robot = load_robot("piper", "robot.groups.left_arm.enabled=false")
    with opened(node, robot) as transport:
        node.update(state={"left_arm": LEFT - 0.01, "right_arm": RIGHT * 0})
        eventually(lambda: not transport.observe().joints.any())
        transport.send(np.zeros(7))
    np.testing.assert_array_equal(eventually(lambda: node.commands)[0]["action"], [*LEFT, *[0] * 7])


def test_a_dropped_camera_ages_and_a_frozen_one_stops_changing(node, transport):
    node.update(images={"cam_high": picture(1), "cam_right_wrist": picture(RED[::-1])})

    def aged():
        seen = transport.observe()
        return seen.captured[STATE] - seen.captured["cam_left_wrist"] > 0.3 and seen

    seen = eventually(aged)
    assert seen.time == seen.captured[STATE] == seen.captured["cam_right_wrist"]
    assert seen.changed["cam_right_wrist"] < seen.changed["cam_high"] < seen.time
    np.testing.assert_array_equal(seen.images["cam_left_wrist"], picture(RED))


@pytest.mark.parametrize("jump", [-1000, 1000])
def test_a_clock_jump_leaves_times_on_our_clock(node, transport, jump):
    node.clock_offset += jump
    moment = time.monotonic()
    eventually(lambda: transport.observe().time > moment + 0.05)
    assert transport.observe().time <= time.monotonic()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"state": {"left_arm": LEFT, "right_arm": RIGHT * np.nan}}, "right_arm holds NaN"),
        ({"state": {"left_arm": LEFT[:6], "right_arm": RIGHT}}, "left_arm is float32 (6,), not 7"),
        ({"state": {"arm": LEFT}}, "groups arm, but piper has left_arm, right_arm"),
        ({"state": {}}, "groups none"),
        ({"images": {"cam_high": np.zeros((3, 6, 8), np.uint8)}}, "cam_high's picture"),
        ({"images": {"cam_high": np.zeros((1, 9000, 3), np.uint8)}}, "1 to 8192 pixels"),
        ({"images": 3}, "no sound observation"),
        ({"action": LEFT}, "leader's action"),
    ],
)
def test_a_bad_reading_is_a_fault_until_a_good_one_comes(node, transport, keys, words):
    node.update(**keys)
    assert words in fault_of(transport)
    node.message = observation()

    def recovered():
        with contextlib.suppress(RigFault):
            return transport.observe()

    assert eventually(recovered).joints[0] == LEFT[0]


def test_damaged_messages_never_escape_the_inbox(shared):
    streams = Streams((STATE, *PIPER.cameras), 0.1)
    inbox = Inbox(PIPER, MonotonicClock(), streams, PIPER.cameras, "bgr")
    good, draw, faults = capture(shared, "obs_piper_hil_active"), random.Random(0), 0
    junk = [None, 1, "x", b"x", [], [1], {}, {"cam_high": {}}, np.nan, np.zeros(3), np.array("x")]
    for key in [*good, "ages", "problems", "environment_state", "bridge"]:
        for value in junk:
            inbox.receive(wire.pack(good | {key: value}), more=False)
    for _ in range(2000):
        damaged = bytearray(wire.pack(good))
        damaged[draw.randrange(len(damaged))] = draw.randrange(256)
        inbox.receive(bytes(damaged), more=False)
        faults += bool(inbox.problems)
        assert np.isfinite(streams.snapshot()[1][STATE].value[0]).all()
    assert faults > 100


def test_a_node_that_ends_is_a_fault(node, transport):
    node.stop()
    assert "No robot node answers" in fault_of(transport)


@pytest.fixture
def unused_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.mark.parametrize("key", ["observation_port", "command_port"])
def test_open_names_the_port_that_does_not_answer(node, unused_port, key):
    with pytest.raises(RigFault, match=f"{unused_port}.*transport.{key}"):
        linked(node, PIPER, timeout_s=1, **{key: unused_port}).open()


def test_open_names_a_missing_camera_and_those_that_exist(node):
    node.update(images={"cam_high": picture(0), "cam_left_wrist": picture(0), "side": picture(0)})
    with pytest.raises(RigFault, match=r"no cam_right_wrist.*cam_high, cam_left_wrist, side"):
        linked(node, PIPER, timeout_s=1).open()


@pytest.mark.parametrize("settings", [{"command_port": 0}, {"host": "tcp://a b"}, {"port": 1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=f"transport.{next(iter(settings))}"):
        make("zmq", PIPER, **settings).open()


def test_a_leader_is_asked_for_until_the_node_agrees(node, transport):
    transport.engage("absolute")
    eventually(lambda: transport.observe().leader is None and len(node.commands) > 2)
    for command in node.commands:
        np.testing.assert_array_equal(command["action"], [*LEFT, *RIGHT])
    node.update(hil_active=True, action=np.concatenate([RIGHT, LEFT]))
    eventually(lambda: transport.observe().leader is not None)
    assert transport.observe().leader[6] == pytest.approx(1)
    assert transport.leader_drives
    transport.release()
    assert transport.observe().leader is None
    eventually(lambda: node.targets()[-1] == "hil_stop")


def test_a_refused_takeover_gives_the_nodes_reason(node, transport, monkeypatch):
    monkeypatch.setattr(handover, "_PATIENCE_S", 0.05)
    node.update(hil_error="leader\nunplugged", state={"left_arm": RIGHT, "right_arm": RIGHT})
    eventually(lambda: transport.observe().joints[0] < 0)
    transport.engage("absolute")
    assert fault_of(transport) == "The node has not obeyed hil_start. leader unplugged"


def test_a_node_without_a_leader_is_never_asked_for_a_takeover(node):
    node.update(hil_supported=False)
    with opened(node) as transport, pytest.raises(RigFault, match="no leader arm"):
        transport.engage("relative")
    assert not node.commands


def test_a_node_that_only_follows_its_leader_is_refused_before_any_command(node):
    node.update(action=np.r_[LEFT, RIGHT])
    with pytest.raises(RigFault, match=r"would ignore eva.*ENABLE_YAM_LEADERS=0"):
        linked(node, PIPER, timeout_s=2).open()
    assert set(eventually(node.targets)) == {"collect_stop"}


def test_collecting_left_on_by_an_earlier_run_is_stopped(node):
    node.update(action=np.r_[LEFT, RIGHT])
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: eventually(node.targets) and node.update(action=None))
        with opened(node):
            assert node.targets()[0] == "collect_stop"
    np.testing.assert_allclose(node.commands[0]["action"], np.r_[LEFT, RIGHT], atol=1e-6)


def test_a_takeover_left_on_by_an_earlier_run_is_stopped(node):
    node.update(hil_active=True)
    with opened(node) as transport:
        transport.observe()
    assert eventually(node.targets) == ["hil_stop"]

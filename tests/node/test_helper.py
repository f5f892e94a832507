import contextlib
import subprocess
import time

import numpy as np
import pytest
import zmq

from eva.node import helper, wire
from eva.node.helper import Node
from tests.configs import ROOT, load_robot
from tests.transports.nodes import Arms, eventually, linked, make, serving

ROBOT = load_robot("piper_single")
POSE = np.array([0.5, 0.5, -0.5, 0.25, 0.25, 0.25, 0])


@contextlib.contextmanager
def driven(driver):
    with serving(driver) as node, contextlib.closing(linked(node, ROBOT)) as transport:
        transport.open()
        yield transport


def test_the_robot_is_held_at_the_last_command_when_eva_goes_silent(monkeypatch):
    monkeypatch.setattr(helper, "SILENCE_S", 0.05)
    arms = Arms(ROBOT)
    with driven(arms) as transport:
        time.sleep(0.1)
        assert not arms.holds  # there is nothing to hold before a first command
        transport.send(POSE)
        eventually(lambda: len(arms.holds) > 2)
    np.testing.assert_array_equal(arms.holds, [POSE] * len(arms.holds))


def test_only_sound_real_commands_move_the_robot():
    arms, moves = Arms(ROBOT), []
    arms.move = moves.append
    good = {"t": 0.0, "action": np.float32(POSE)}
    bad = [
        good | {"target": "sim"},
        good | {"target": "stop"},
        good | {"action": np.float32(POSE[:6])},
        good | {"action": np.float32(POSE) * np.nan},
        good | {"action": np.int32(POSE)},
        {"t": 0.0},
        [1],
    ]
    with serving(arms) as node, zmq.Context() as context, context.socket(zmq.XPUB) as out:
        out.linger = 0
        out.connect(f"tcp://127.0.0.1:{node.command_port}")
        out.recv()
        for data in [b"\xc1", *map(wire.pack, bad)]:
            out.send(data)
        time.sleep(0.1)
        out.send(wire.pack(good | {"action": -POSE}))
        eventually(lambda: moves)
    np.testing.assert_array_equal(moves, [-POSE])


def test_a_failing_sdk_ends_the_node_holding():
    arms = Arms(ROBOT)
    arms.move = lambda _: setattr(arms, "joints", [0.0])
    node = Node(arms, observation_port=0, command_port=0)
    with zmq.Context() as context, context.socket(zmq.PUB) as out:
        out.linger = 0
        out.connect(f"tcp://127.0.0.1:{node.command_port}")
        arms.pictures = lambda: out.send(wire.pack({"t": 0.0, "action": POSE})) or {}
        with pytest.raises(ValueError, match="groups need 7"):
            node.run()
    np.testing.assert_array_equal(arms.holds[-1], POSE)


def test_a_port_in_use_is_named():
    with serving(Arms(ROBOT)) as node, pytest.raises(OSError, match=str(node.command_port)):
        Node(Arms(ROBOT), observation_port=0, command_port=node.command_port)


NODE = """
from eva.node.helper import Driver, Node
class Arm(Driver):
    groups, joints = {"arm": 7}, [0] * 7
    def state(self): return self.joints
    def move(self, joints): self.joints = joints
node = Node(Arm(), observation_port=0, command_port=0)
print(node.observation_port, node.command_port, flush=True)
node.run()
"""


def test_the_helper_runs_on_ros_1s_python():
    python = ROOT / ".ci/tools/ros1/bin/python"
    if not python.exists():
        pytest.skip("the Python 3.8 environment is not under .ci/tools: run .ci/ros")
    blind = load_robot(ROBOT.name, *(f"robot.cameras.{c}.enabled=false" for c in ROBOT.cameras))
    with subprocess.Popen([python, "-c", NODE], cwd=ROOT, stdout=subprocess.PIPE) as node:
        try:
            keys = "observation_port", "command_port"
            ports = dict(zip(keys, map(int, node.stdout.readline().split()), strict=True))
            with contextlib.closing(make("zmq", blind, **ports)) as transport:
                transport.open()
                transport.send(POSE)
                eventually(lambda: transport.observe().joints[0] == POSE[0])
        finally:
            node.kill()


class Led(Arms):
    lead = np.zeros(7)

    def leader(self):
        return self.lead


@pytest.mark.parametrize(("mode", "start"), [("collect", 0), ("absolute", 0), ("relative", POSE)])
def test_a_leader_is_reported_for_eva_to_guard(mode, start):
    arms = Led(ROBOT)
    with driven(arms) as transport:
        transport.send(POSE)
        eventually(lambda: transport.observe().joints[0] == POSE[0])
        assert transport.observe().leader is None
        transport.engage(mode)
        eventually(lambda: transport.observe().leader is not None)
        np.testing.assert_allclose(transport.observe().leader, start)
        arms.lead = np.array([0.125] * 6 + [0.035])
        moved = start + np.array([0.125] * 6 + [0.5])
        eventually(lambda: np.allclose(transport.observe().leader, moved))
        assert not transport.leader_drives
        np.testing.assert_array_equal(arms.joints, POSE)

"""Whole campaigns on a node: one driver at a time, and a process that is stopped for a while."""

import signal
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest

from eva.api.running import examine_job
from eva.core.errors import EvaError, RigFault
from eva.rollout.rollout import Rollout
from eva.runtime.driver_lock import configured_devices, sole_driver
from eva.store.store import Store
from tests.configs import load_robot
from tests.fakes import piper
from tests.stores import make_job, quiet
from tests.transports.nodes import Arms, eventually, linked, make, serving

POLICY = """
import numpy as np

def creep(observation):
    return observation["state"] + np.outer(np.arange(1, 31) / 3000, np.eye(14)[0])
"""
FIRST = np.eye(14)[0]


def overrides(node, host="127.0.0.1"):
    return [
        *("transport=zmq", f"transport.host={host}", "transport.timeout_s=30", "operator=none"),
        f"transport.observation_port={node.observation_port}",
        f"transport.command_port={node.command_port}",
        *("campaign=fold_cloth", "policy=function", "policy.function=creeping:creep"),
        *("policy.rate_hz=30", "guard.max_frozen_s=600", "guard.max_age_s=30"),
        *("record.video=false", "mlflow.uri=none", "time_limit_s=200"),
    ]


def test_a_second_eva_is_told_who_drives_and_a_stopped_one_voids_its_trial(tmp_path, monkeypatch):
    (tmp_path / "creeping.py").write_text(POLICY)
    monkeypatch.chdir(tmp_path)
    arms, program = Arms(piper()), Path(sys.executable).with_name("eva-campaign")
    with serving(arms) as node:
        # Longer than any stall of a busy machine, so that only the signal makes one.
        argv = [program, *overrides(node), "store=first", "guard.max_stall_s=3"]
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as first:
            try:
                eventually(lambda: arms.joints[0] > 0 or first.poll() is not None, 120)
                second = make_job(tmp_path / "second", *overrides(node, "localhost"))
                holder = rf"is driven by eva-campaign of .* \(process {first.pid}\)"
                with pytest.raises(EvaError, match=holder):
                    Rollout(second.design, real_time=True, manual=True).__enter__()
                assert any(
                    f"process {first.pid}" in found.text for found in examine_job(second, quiet())
                )
                first.send_signal(signal.SIGSTOP)
                time.sleep(1)
                pose = arms.joints
                time.sleep(2.2)
                first.send_signal(signal.SIGCONT)
                log = tmp_path / "first"
                (trial,) = eventually(
                    lambda: [t for t in Store(log).find().ledger.trials.values() if t.ending]
                )
            finally:
                first.kill()
        assert (trial.ending, trial.status) == ("interrupted", "void")
        assert "stalled" in trial.flags and "eva stood still" in trial.error
        assert abs(arms.joints - pose).max() < 0.001  # at most the command that it was sending
        with Rollout(second.design, real_time=True, manual=True):  # the kill left no lock
            pass


def test_a_node_obeys_one_computer_until_it_lets_go():
    arms = Arms(piper())
    with serving(arms) as node, closing(linked(node, piper())) as first:
        first.open()
        with closing(linked(node, piper(), timeout_s=3)) as second:
            with pytest.raises(RigFault, match=r"is driven by .* \(process \d+\)"):
                second.open()  # for longer than a lease, through which the first sends no command
            first.send(0.1 * FIRST)
            eventually(lambda: arms.joints[0] > 0)
            first.close()
            second.open()
            second.send(-0.1 * FIRST)
            eventually(lambda: arms.joints[0] < 0)


def test_a_driver_that_falls_silent_loses_the_node_and_is_told(monkeypatch):
    arms = Arms(piper())
    with serving(arms) as node, ExitStack() as stack:
        first, second = (stack.enter_context(closing(linked(node, piper()))) for _ in range(2))
        first.open()
        with monkeypatch.context() as frozen:
            frozen.setattr(first._link, "send", lambda message: None)
            second.open()
        first.send(0.1 * FIRST)
        with pytest.raises(RigFault, match="is driven by"):
            eventually(lambda: first.observe() and False)
        assert arms.joints[0] == 0


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"host": "localhost", "port": 7}, {"ip": "127.0.0.1", "port": 7, "timeout_s": 1}, True),
        ({"host": "localhost", "port": 7}, {"address": "tcp://127.0.0.1:7"}, True),
        ({"host": "localhost", "port": 7}, {"host": "localhost", "port": 8}, False),
        ({"robot": {"port": "/dev/null"}}, {"left_port": "/dev/../dev/null", "port": "/x"}, True),
        ({"port": "/a", "cameras": {"device": "/c"}}, {"port": "/b", "device": "/c"}, False),
        ({"interface": "can0"}, {"interface": "can1"}, False),
    ],
)
def test_a_users_transport_is_known_by_its_settings(one, other, same):
    with sole_driver(configured_devices(one)):
        try:
            with sole_driver(configured_devices(other)):
                assert not same
        except EvaError as error:
            assert same and "is driven by" in str(error)


@pytest.mark.parametrize("version", ["ros1", "ros2"])
def test_a_ros_robot_is_known_by_its_network_and_command_topics(tmp_path, version):
    (setup := tmp_path / "setup.bash").write_text(
        "echo hello; export ROS_DOMAIN_ID=77 ROS_MASTER_URI=http://localhost:77"
    )
    left, right = (
        load_robot("piper", f"robot.groups.{arm}_arm.enabled=false") for arm in ("right", "left")
    )
    with sole_driver(make(version, left).devices()):
        for apart in (make(version, right), make(version, left, setup=setup)):
            with sole_driver(apart.devices()):
                pass
        with pytest.raises(EvaError, match="is driven by"):
            sole_driver(make(version, piper()).devices()).__enter__()

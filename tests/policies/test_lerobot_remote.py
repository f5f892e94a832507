"""The Zenoh client, against the stand-in and against LeRobot's own server."""

import importlib.util
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from eva.core.errors import InputError, PolicyError, PolicyLost
from eva.core.values import Request
from tests.policies import servers
from tests.policies.clients import PATIENCE_S, Client

pytest.importorskip("zenoh", reason="the zenoh extra is not installed")


def remote(address, **keys):
    return Client("lerobot_remote", address, "rate_hz=15", "deployment=demo", **keys)


@pytest.fixture
def server():
    with servers.LeRobot() as server:
        yield server


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rate_hz": 30}, r"runs at 15 Hz\. Set policy\.rate_hz"),
        ({"mode": "rtc_guided"}, r"has the modes \[chunk\]"),
        ({"cameras": {"top": "cam_high"}}, r"has the cameras \[cam_high\], not \[top\]"),
        ({"robot": "piper"}, r"observation\.state of shape \[8\], not \[14\]"),
        ({"deployment": "**"}, r"policy\.deployment"),
    ],
)
def test_a_deployment_that_does_not_fit_is_refused(server, keys, message):
    with pytest.raises(InputError, match=message), remote(server.address, **keys):
        pass


def test_a_wrong_deployment_is_named(server):
    with pytest.raises(PolicyLost, match=r"demmo.*policy\.deployment"):
        remote(server.address, deployment="demmo").policy.connect(1.0)


def test_a_server_that_someone_else_holds_is_lost_not_failed(server):
    with remote(server.address.replace("://", "/")) as client:
        server.open = lambda *_: ("error", {"code": "busy", "message": "owned by another"})
        with pytest.raises(PolicyLost, match=r"busy.*owned by another"):
            client.policy.reset(0, 1.5)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """The addresses of an ACT deployment, and of one with RTC."""
    if importlib.util.find_spec("lerobot") is None:
        pytest.skip("the lerobot extra is not installed")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [str(spare.getsockname()[1]) for spare in (a, b)]
    script = Path(__file__).with_name("real_lerobot_server.py")
    command = [sys.executable, script, tmp_path_factory.mktemp("lerobot"), *ports]
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while "Deployment warmed" not in log:
                log += (line := process.stderr.readline())
                assert line, log
            yield [f"tcp://127.0.0.1:{port}" for port in ports]
        finally:
            process.kill()


def test_the_real_server_serves_two_candidates_in_turn(real):
    with remote(real[0]) as one, remote(real[0]) as other:
        assert one.info.stateful and not one.info.rtc
        chunks = []
        for client, mark in ((one, 0), (other, 0), (one, 1)):
            client.reset()
            chunks.append(client.ask(mark).rows)
    assert chunks[0].shape == (10, 8)
    assert np.array_equal(chunks[0], chunks[1]) and not np.array_equal(chunks[0], chunks[2])


def test_the_real_server_gets_the_queue_in_its_models_space(real):
    with remote(real[1]) as client:
        first = client.ask()
        second = client.ask(prefix=first.rows[8:].astype(float), delay_ticks=3)
    assert client.info.rtc and second.guided and not first.guided
    assert first.rows[:, 0].tolist() == [10 + 2 * n for n in range(12)]
    assert second.rows[:, 0].tolist() == [26, 28, 30, 32, *[10 + 2 * 3] * 8]


def test_the_real_servers_faulted_session_is_replaced(real):
    with remote(real[1], mode="chunk") as client:
        with pytest.raises(PolicyError, match="the model failed on purpose"):
            client.policy.infer(Request("fail", client.frame(), PATIENCE_S))
        client.reset()
        assert client.ask().rows.shape == (10, 8)

import dataclasses
import json
import threading

import numpy as np
import pytest

from eva.core.errors import InputError, PolicyError, PolicyLost
from eva.core.values import Frame
from eva.runtime.policy_client import make_policy
from tests.configs import load_robot, option
from tests.policies import servers
from tests.policies.clients import PATIENCE_S, Client

DROID = "openpi_droid_position"


@pytest.fixture
def server():
    with servers.OpenPi() as server:
        yield server


def test_each_camera_goes_under_its_key_padded(server):
    with Client(DROID, server.address) as client:
        client.ask()
    (request,) = server.requests
    for key, shade in (("exterior_image_1_left", 100), ("wrist_image_left", 101)):
        image = request[f"observation/{key}"]
        assert (image.shape, image[0, 0, 0], image[112, 112, 0]) == ((224, 224, 3), 0, shade)


def test_a_stock_server_is_sent_nothing_extra(server):
    with Client(DROID, server.address) as client:
        frame = dataclasses.replace(client.frame(), environment=np.ones(3))
        client.ask(frame=frame, prefix=np.zeros((2, 8)))
    assert not {"eva", "environment_state"} & server.requests[0].keys()


def test_declaring_rtc_is_not_confirming_it(server):
    server.greeting = lambda: {"eva": {"rtc": True}}
    with Client(DROID, server.address) as client:
        assert client.info.rtc
        assert not client.ask(prefix=np.zeros((2, 8))).guided


def test_the_key_comes_from_the_environment_and_is_never_shown(server, monkeypatch):
    server.key = "s3cret"
    monkeypatch.delenv("OPENPI_API_KEY", raising=False)
    with pytest.raises(PolicyLost, match=r"401.*\$OPENPI_API_KEY"):
        Client(DROID, server.address).policy.connect(PATIENCE_S)
    monkeypatch.setenv("OPENPI_API_KEY", "s3cret\n")
    server.checkpoint, server.script = "for s3cret", [ValueError("s3cret \x1b[2Jhas expired")]
    with Client(DROID, server.address) as client, pytest.raises(PolicyError) as raised:
        client.ask()
    assert "s3cret" not in f"{raised.value} {client.info.identity}"
    assert str(raised.value).isprintable()


def test_proxy_settings_are_ignored(server, monkeypatch):
    with servers.OpenPi() as stopped:
        monkeypatch.setenv("ws_proxy", stopped.address.replace("ws", "http"))
    monkeypatch.setenv("no_proxy", "")
    with Client(DROID, server.address) as client:
        assert len(client.ask().rows)


def test_a_server_that_stops_reading_cannot_block_the_request(server):
    def greet_and_freeze(connection):
        connection.recv_flow_control.acquire()
        connection.send(server.pack({}))
        thaw.wait()
        connection.recv_flow_control.release()

    thaw = threading.Event()
    server.stop()
    server.attend = greet_and_freeze
    server.start()
    server.running.callback(thaw.set)
    with Client(DROID, server.address, image_size=None) as client:
        huge = client.frame(size=(2000, 3000))  # more than the sockets' buffers hold
        with pytest.raises(PolicyLost, match="did not answer"):
            client.ask(frame=huge, timeout_s=0.3)


def test_any_handshake_becomes_json(server):
    server.greeting = lambda: {
        "pose": np.ones(2),
        b"raw": b"\xff",
        "n": np.nan,
        "big": np.ones(999),
    }
    with Client(DROID, server.address) as client:
        identity = json.loads(json.dumps(client.info.identity, allow_nan=False))
    assert identity["pose"] == [1, 1] and identity["big"].startswith("sha256:")


@pytest.mark.parametrize("greeting", [[], {"eva": {"history": [5]}}])
def test_a_strange_handshake_is_an_error(server, greeting):
    server.greeting = lambda: greeting
    with pytest.raises(PolicyError, match="handshake"), Client(DROID, server.address):
        pass


@pytest.mark.parametrize("reply", [None, {"data": {}}, {"actions": "none"}, {"actions": [[{}]]}])
def test_a_reply_without_a_chunk_is_an_error(server, reply):
    server.answer = lambda request: reply
    with Client(DROID, server.address) as client, pytest.raises(PolicyError, match="actions"):
        client.ask()


def test_state_keys_must_lie_within_the_state():
    with pytest.raises(InputError, match=r"policy\.state_keys\.joints is \[0, 9\].* 8 columns"):
        Client(DROID, "127.0.0.1:1", state_keys={"joints": [0, 9]})


ROWS = np.arange(16.0).reshape(2, 8)


@pytest.mark.parametrize(
    ("reply", "rows"),
    [
        ({"action": ROWS}, ROWS),
        ({"actions": ROWS[None]}, ROWS),
        ({"actions": ROWS[0]}, ROWS[:1]),
        ({"actions": ROWS.tolist()}, ROWS),
        ({"actions": ROWS, "action": ROWS[0]}, ROWS),
    ],
)
def test_a_reply_that_can_mean_only_one_thing_is_read(server, reply, rows):
    server.answer = lambda request: reply
    with Client(DROID, server.address) as client:
        np.testing.assert_array_equal(client.ask().rows, rows, strict=True)


@pytest.mark.parametrize(
    ("robot_overrides", "overrides"),
    [
        (["robot.cameras.cam_left_wrist.enabled=false"], []),
        (["~robot.cameras.cam_left_wrist"], []),
        ([], ["policy.cameras.cam_left_wrist=null"]),
    ],
)
def test_aloha_runs_without_a_wrist_camera(robot_overrides, overrides):
    robot = load_robot("piper", *robot_overrides)
    policy, *_ = make_policy(option("policy", "openpi_aloha", *overrides), robot)
    frame = Frame(robot.home, dict.fromkeys(robot.camera_names, np.zeros((4, 4, 3), np.uint8)))
    assert list(policy.pictures(frame)) == ["cam_high", "cam_right_wrist"]


@pytest.mark.parametrize(
    "overrides",
    [
        ["robot.cameras.cam_high.enabled=false"],
        ["~robot.cameras.cam_left_wrist", "+robot.cameras.wrist_l={enabled:true}"],
    ],
)
def test_alohas_main_camera_and_a_renamed_wrist_camera_are_not_dropped(overrides):
    with pytest.raises(InputError, match=r"policy\.cameras is"):
        make_policy(option("policy", "openpi_aloha"), load_robot("piper", *overrides))

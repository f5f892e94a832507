import numpy as np
import pytest

from eva.core.errors import InputError, PolicyError
from tests.policies import servers
from tests.policies.clients import Client
from tests.stores import make_job


@pytest.fixture
def server():
    with servers.Groot17() as server:
        yield server


def test_the_frames_that_the_server_names_are_sent_oldest_first(server):
    with Client("groot_droid", server.address) as client:
        assert (client.info.history, client.info.identity["dialect"]) == ((-15, 0), "N1.7")
        client.ask()
    video = server.requests[0]["video"]
    assert video["exterior_image_1_left"][0, :, 90, 160, 0].tolist() == [85, 100]
    assert video["wrist_image_left"][0, :, 90, 160, 0].tolist() == [86, 101]


def test_by_default_the_keys_are_those_of_an_exported_dataset(server):
    server.cameras = ("cam_high", "cam_left_wrist")
    server.widths = {"right_arm": 6, "left_arm": 6, "right_arm_gripper": 1, "left_arm_gripper": 1}
    server.columns = {
        "left_arm": slice(0, 6),
        "left_arm_gripper": slice(6, 7),
        "right_arm": slice(7, 13),
        "right_arm_gripper": slice(13, 14),
    }
    with Client("groot", server.address, "rate_hz=30", robot="piper") as client:
        assert np.allclose(client.ask(0.5).rows, client.frame(0.5).state)


def test_the_token_comes_from_the_environment(server, monkeypatch):
    server.key = "s3cret"
    monkeypatch.delenv("GROOT_API_TOKEN", raising=False)
    refusal = pytest.raises(PolicyError, match=r"Invalid API token.*\$GROOT_API_TOKEN")
    with refusal, Client("groot_droid", server.address):
        pass
    monkeypatch.setenv("GROOT_API_TOKEN", "s3cret")
    with Client("groot_droid", server.address) as client:
        assert len(client.ask().rows)


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_wrong_form_names_the_flag(server, wrapped):
    server.flat = wrapped
    with (
        Client("groot_droid", server.address, sim_wrapper=not wrapped) as client,
        pytest.raises(PolicyError, match=f"policy.sim_wrapper={str(wrapped).lower()}"),
    ):
        client.ask()


@pytest.mark.parametrize("reply", [b"PK\x03\x04archive/data.pkl", b"ERROR"])
def test_a_pickle_era_server_is_refused_with_the_reason(server, reply):
    server.respond = lambda data: reply
    with pytest.raises(InputError, match=r"pickle.*Upgrade"), Client("groot_droid", server.address):
        pass


@pytest.mark.parametrize("reply", [[], {"action_keys": ["x"]}, {"action": {"as_json": "{"}}])
def test_another_kind_of_handshake_is_an_error(server, reply):
    server.get_modality_config = lambda: reply
    with pytest.raises(PolicyError, match="modality"), Client("groot_droid", server.address):
        pass


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cameras": {"top": "cam_high"}}, r"cameras has \[top\].*\[exterior_image_1_left, wrist"),
        ({"state_keys": {"arm": [0, 8]}}, r"state_keys has \[arm\].*\[eef_9d, "),
        ({"action_keys": {"arm": [0, 8]}}, r"action_keys has \[arm\].*\[eef_9d, "),
        ({"action_keys": {"joint_position": [0, 7]}}, "must cover columns 0 to 8"),
        ({"action_keys": {"a": [0, 7], "b": [6, 8]}}, "each once"),
    ],
)
def test_keys_that_do_not_fit_are_refused_before_any_request(server, keys, message):
    with pytest.raises(InputError, match=message), Client("groot_droid", server.address, **keys):
        pass
    assert not server.requests


def test_keys_that_add_up_but_are_the_wrong_widths_are_an_error(server):
    swapped = {"joint_position": [0, 1], "gripper_position": [1, 8]}
    with (
        Client("groot_droid", server.address, action_keys=swapped) as client,
        pytest.raises(PolicyError, match="7 columns of joint_position, not 1"),
    ):
        client.ask()


def test_a_squeezed_gripper_is_one_column(server):
    server.columns = {"joint_position": slice(0, 7), "gripper_position": 7}
    with Client("groot_droid", server.address) as client:
        assert client.ask().rows.shape == (servers.HORIZON, 8)


@pytest.mark.parametrize("more", [[], ["policy.address=localhost:5556"]])
def test_a_server_on_the_nodes_port_is_refused_before_connecting(tmp_path, more):
    overrides = "robot=franka_single", "policy=groot_droid", "transport=zmq"
    with pytest.raises(InputError, match=r"policy.address and transport.\w+_port are both"):
        make_job(tmp_path, *overrides, *more).design.check()
    make_job(tmp_path, *overrides, *more, "transport.host=robot").design.check()


def test_actions_that_skip_steps_are_refused(server):
    entry = server.entry
    server.entry = lambda prefix, keys, steps: entry(prefix, keys, [2 * step for step in steps])
    with pytest.raises(InputError, match=r"steps \[0, 2, 4, 6\]"):
        Client("groot_droid", server.address).__enter__()


def test_a_reset_says_whether_the_server_has_restarted_since_the_last(server):
    with Client("groot_droid", server.address) as client:
        assert client.policy.reset(1, 10) is False
        server.stop()
        server.start()
        client.policy._socket._drops.poll(10_000)  # the news comes from ZMQ's own thread
        assert [client.policy.reset(1, 10) for _ in range(2)] == [True, False]

import numpy as np
import pytest

from eva.core.errors import InputError, PolicyError
from eva.runtime.policy_client import make_policy
from tests.configs import load_robot, option
from tests.policies import servers
from tests.policies.clients import Client


@pytest.fixture
def server():
    with servers.DreamZero() as server:
        yield server


def test_each_trial_has_a_new_id_and_begins_with_one_frame(server):
    with Client("dreamzero", server.address) as client:
        assert client.info.stateful
        client.ask()
        client.ask()
        client.reset()
        client.ask()
    shades = [r["observation/exterior_image_0_left"][..., 9, 16, 0] for r in server.requests]
    assert [shade.tolist() for shade in shades] == [100, [77, 84, 92, 100], 100]
    first, second, third = (request["session_id"] for request in server.requests)
    assert first == second != third


@pytest.mark.parametrize(
    "state_keys",
    [
        {"joint_position": [0, 7]},
        {"joint_positions": [0, 7], "gripper_position": [7, 8]},
        {"joint_position": [0, 6], "gripper_position": [7, 8]},
    ],
)
def test_a_state_key_that_would_become_zeros_is_refused(state_keys):
    with pytest.raises(InputError, match="zeros"):
        Client("dreamzero", "127.0.0.1:1", state_keys=state_keys)


def test_every_camera_that_the_server_declares_is_needed(server):
    client = Client("dreamzero", server.address, cameras={"wrist_image_left": "cam_wrist"})
    with pytest.raises(InputError, match="exterior_image_0_left, exterior_image_1_left"), client:
        pass


def test_the_row_of_zeros_that_means_no_joints_is_an_error(server):
    server.script = [lambda rows: np.zeros((1, 8), np.float32)]
    with Client("dreamzero", server.address) as client, pytest.raises(PolicyError, match="zeros"):
        client.ask()


def test_actions_may_also_come_in_a_map(server):
    server.script = [lambda rows: {"actions": rows}]
    with Client("dreamzero", server.address) as client:
        assert client.ask(0.5).rows[0, 0] == 0.5


def test_a_disabled_camera_is_named_with_its_switch():
    with pytest.raises(InputError, match=r"robot\.cameras\.cam_side\.enabled=true"):
        make_policy(option("policy", "dreamzero"), load_robot("franka_single"))

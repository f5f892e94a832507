import json
import time
from collections import defaultdict

import numpy as np
import pytest

from eva.core.errors import InputError, PolicyError
from eva.core.values import Frame
from tests.policies import servers
from tests.policies.clients import PATIENCE_S, Client

PICTURES = defaultdict(lambda: np.zeros((4, 4, 3), np.uint8))
RANGES = {"min": [0.2] * 8, "max": [0.6] * 8, "q01": [0] * 8, "q99": [2] * 8}


@pytest.fixture
def statistics(tmp_path):
    path = tmp_path / "dataset_statistics.json"
    action = {**RANGES, "mask": [True] * 7 + [False]}
    path.write_text(json.dumps({"franka": {"action": action, "state": RANGES}}))
    return path


def starvla(server, **keys):
    return Client("starvla", server.address, "rate_hz=15", "send_state=false", **keys)


def test_pictures_go_in_the_given_order_at_the_declared_size():
    with servers.StarVla() as server, starvla(server, cameras=["cam_wrist", "cam_high"]) as client:
        client.ask()
    (example,) = server.requests[0]["examples"]
    assert [(image.shape, image[0, 0, 0]) for image in example["image"]] == [
        ((24, 24, 3), 101),
        ((24, 24, 3), 100),
    ]
    assert "state" not in example


@pytest.mark.parametrize(("bounds", "middle", "top"), [("min_max", 0.4, 0.6), ("q01_q99", 1, 2)])
def test_an_old_servers_actions_are_unnormalised(statistics, bounds, middle, top):
    with (
        servers.OldStarVla() as server,
        starvla(server, statistics=statistics, action_bounds=bounds) as client,
    ):
        server.script = [lambda _: np.array([[0.0] * 8, [3.0] * 7 + [0.9], [np.inf] * 8])]
        expected = [[middle] * 7 + [0], [top] * 7 + [0.9], [np.inf] * 8]
        assert np.allclose(client.ask().rows, expected)


def test_normalised_actions_without_statistics_are_refused():
    with (
        servers.OldStarVla() as server,
        starvla(server) as client,
        pytest.raises(PolicyError, match=r"normalised.*policy\.statistics"),
    ):
        client.ask()


def test_a_current_servers_actions_are_never_unnormalised_twice(statistics):
    keys = {"statistics": statistics, "action_bounds": "min_max"}
    with servers.StarVla() as server, starvla(server, **keys) as client:
        assert not client.ask().rows.any()


def test_the_state_is_normalised_on_request(statistics):
    keys = {"statistics": statistics, "state_bounds": "min_max", "send_state": True}
    with servers.StarVla() as server, starvla(server, **keys) as client:
        client.ask(0.5)
    assert server.requests[0]["examples"][0]["state"][0, 0] == pytest.approx(0.5)
    assert server.requests[0]["examples"][0]["state"][0, 2] == pytest.approx(-2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot be read"),
        ("{", "is no dataset_statistics.json"),
        ('{"a": {}, "b": {}}', "unnorm_key.*Choose from: a, b"),
        ('{"a": {"action": {"mean": []}}}', "has no min and max"),
        ('{"a": {"action": {"min": [0], "max": [1]}}}', "not 8 columns wide"),
        ('{"a": {"action": {"min": [NaN], "max": [1]}}}', "finite"),
    ],
)
def test_wrong_statistics_are_refused(tmp_path, text, message):
    path = tmp_path / "statistics.json"
    if text:
        path.write_text(text)
    keys = {"statistics": path, "action_bounds": "min_max"}
    with servers.StarVla() as server, pytest.raises(InputError, match=message):
        starvla(server, **keys).__enter__()


def test_bounds_are_never_guessed(statistics):
    with pytest.raises(InputError, match="action_bounds"):
        starvla(servers.StarVla(), statistics=statistics)


@pytest.mark.parametrize("key", [None, "frank"])
def test_one_of_several_datasets_must_be_named(key):
    with servers.StarVla() as server:
        server.unnorm_keys = ("franka", "bridge")
        with pytest.raises(InputError, match="Choose from: franka, bridge"):
            starvla(server, unnorm_key=key).__enter__()
        with starvla(server, unnorm_key="bridge", options={"do_sample": False}) as client:
            client.ask()
    assert (server.requests[0]["unnorm_key"], server.requests[0]["do_sample"]) == ("bridge", False)


def test_an_idle_client_keeps_the_server_alive():
    with servers.StarVla() as server, starvla(server, keep_alive_s=0.01) as client:
        deadline = time.monotonic() + PATIENCE_S
        while server.pings < 3 and time.monotonic() < deadline:
            time.sleep(0.01)
        assert server.pings >= 3
        assert len(client.ask().rows)


def declaring(*names):
    server = servers.StarVla()
    server.declared = {
        f"{kind}_keys": [f"{kind}.{n}" for n in names] for kind in ("action", "state")
    }
    return server


AGILEX = ("left_joints", "right_joints", "left_gripper", "right_gripper")
GRIPPERS_LAST = [*range(6), *range(7, 13), 6, 13]


@pytest.mark.parametrize(
    ("names", "overrides", "order"),
    [
        (AGILEX, [], GRIPPERS_LAST),
        (("left_arm", "right_arm", "left_hand", "right_hand"), [], GRIPPERS_LAST),
        (("joints", "gripper"), [], GRIPPERS_LAST),
        (("right_arm", "left_arm"), [], [*range(7, 14), *range(7)]),
        (("left_arm", "left_arm_gripper", "right_arm", "right_arm_gripper"), [], range(14)),
        (("joints",), [], range(14)),
        (AGILEX, ["follow_keys=false"], range(14)),
    ],
)
def test_columns_follow_the_servers_keys(names, overrides, order):
    keys, frame = {"robot": "piper", "send_state": True}, Frame(np.arange(14.0), PICTURES)
    with (
        declaring(*names) as server,
        Client(
            "starvla", server.address, "rate_hz=30", "send_state=false", *overrides, **keys
        ) as client,
    ):
        assert list(client.ask(frame=frame).rows[0]) == list(range(14))
    assert list(server.requests[0]["examples"][0]["state"][0]) == list(order)


def test_an_order_that_the_user_gave_is_not_applied_twice():
    actions = {"kind": "robot", "order": ["joints", "gripper"]}
    with declaring(*AGILEX) as server, starvla(server, robot="piper", actions=actions) as client:
        server.script = [lambda _: np.arange(14.0)[None]]
        assert list(client.ask().rows[0]) == list(range(14))


def test_keys_that_leave_an_arm_out_are_refused():
    with (
        declaring("left_joints", "left_gripper") as server,
        pytest.raises(InputError, match=r"do not say where right_arm\.joint1 is.*follow_keys"),
    ):
        starvla(server, robot="piper").__enter__()


def test_a_size_that_may_be_either_way_round_is_refused(monkeypatch):
    handshake = {"training_obs_image_size": [320, 240]}
    monkeypatch.setattr("eva.policies.starvla.WebsocketConnection.open", lambda *_: handshake)
    with pytest.raises(InputError, match=r"\[320, 240\]. Set policy.image_size"):
        starvla(servers.StarVla()).__enter__()

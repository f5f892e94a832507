"""Each client, answered with a real server's recorded bytes, asks what the real client asked."""

import numpy as np
import pytest

from eva.core.errors import PolicyError
from eva.core.values import Request
from tests.policies import servers
from tests.policies.clients import PATIENCE_S, Client, robot_named


def form(value):
    """Keys, ranks and dtypes."""
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.ndim
    if isinstance(value, dict):
        return {key: form(item) for key, item in value.items()}
    return list(map(form, value)) if isinstance(value, list) else type(value)


class Recorded:
    """Serves one folder's messages, and keeps what it is sent."""

    def __init__(self, folder, reply):
        super().__init__()
        self.folder, self.reply = folder, reply

    def read(self, name):
        return (self.folder / f"{name}.bin").read_bytes()

    def real(self, name):
        return self.unpack(self.read(name))

    def pack(self, message):
        return message


class RecordedWebSocket(Recorded, servers.WebSocketServer):
    def greeting(self):
        return self.read("metadata")

    def answer(self, request):
        self.requests.append(request)
        if request.get("endpoint") == "reset":
            return self.read("reset_reply").decode()
        data = self.read(self.reply)
        return data.decode() if data.startswith(b"Traceback") else data


class RecordedGroot(Recorded, servers.Groot16):
    def respond(self, data):
        self.requests.append(request := self.unpack(data))
        names = {"get_modality_config": "modality_reply", "reset": "reset_reply"}
        return self.read(names.get(request["endpoint"], self.reply))


class RecordedGroot17(RecordedGroot):
    codec = servers.Groot17.codec


ONE_PIPER = {"robot": "piper_single", "rate_hz": 30}


@pytest.mark.parametrize(
    ("name", "robot", "sample"),
    [("openpi_aloha", "piper", "aloha"), ("openpi_droid", "franka_single", "droid")],
)
def test_openpi(shared, name, robot, sample):
    with (
        RecordedWebSocket(shared / "wire/openpi", f"{sample}_reply") as server,
        Client(name, server.address, robot=robot) as client,
    ):
        assert np.array_equal(client.ask().rows, server.real(f"{sample}_reply")["actions"])
        assert form(server.requests[0]) == form(server.real(f"{sample}_request"))
        server.reply = "error_missing_key_reply"
        with pytest.raises(PolicyError, match=r"error: KeyError: 'observation/gripper_position'$"):
            client.ask()


def test_starvla(shared):
    keys = {"send_state": True, "unnorm_key": "franka", **ONE_PIPER}
    with (
        RecordedWebSocket(shared / "wire/starvla", "flat_reply") as server,
        Client("starvla", server.address, "rate_hz=30", **keys) as client,
    ):
        assert np.array_equal(client.ask().rows, server.real("flat_reply")["data"]["actions"][0])
        assert form(server.requests[0]) == form(server.real("flat_request"))
        server.reply = "error_policy_reply"
        with pytest.raises(PolicyError, match=r"error: policy failed on purpose$"):
            client.ask()


def test_dreamzero(shared):
    with (
        RecordedWebSocket(shared / "wire/dreamzero", "first_reply") as server,
        Client("dreamzero", server.address) as client,
    ):
        for _ in range(2):
            assert np.array_equal(client.ask().rows, server.real("first_reply"))
    real = [server.real(f"{name}_request") for name in ("reset", "first", "history")]
    assert form(server.requests) == form(real)


@pytest.mark.parametrize("sample", ["get_action", "sim_wrapper"])
@pytest.mark.parametrize(("kind", "folder"), [(RecordedGroot, "n16"), (RecordedGroot17, "n17")])
def test_groot(shared, kind, folder, sample):
    prefix = "action." if sample == "sim_wrapper" else ""
    with (
        kind(shared / f"wire/gr00t_{folder}", f"{sample}_reply") as server,
        Client("groot_droid", server.address, sim_wrapper=bool(prefix)) as client,
    ):
        rows, (actions, _) = client.ask().rows, server.real(f"{sample}_reply")
    assert np.array_equal(rows[:, :7], actions[f"{prefix}joint_position"][0])
    assert np.array_equal(rows[:, 7:], actions[f"{prefix}gripper_position"][0])
    real = [server.real(f"{name}_request") for name in ("modality", "reset", sample)]
    assert form(server.requests[1:]) == form(real)


def test_groot_n15(shared):
    keys = {
        "cameras": dict(
            zip(["front", "wrist"], robot_named("piper_single").camera_names, strict=True)
        ),
        "state_keys": {"single_arm": [0, 6], "gripper": [6, 7]},
    }
    with (
        RecordedGroot(shared / "wire/gr00t_n15", "get_action_reply") as server,
        Client("groot", server.address, "rate_hz=30", **keys, **ONE_PIPER) as client,
    ):
        rows, actions = client.ask().rows, server.real("get_action_reply")
    assert np.array_equal(rows, np.c_[actions["action.single_arm"], actions["action.gripper"]])
    assert form(server.requests[-1]) == form(server.real("get_action_request"))


class RecordedLeRobot(Recorded, servers.LeRobot):
    def pack(self, message):
        return servers.LeRobot.pack(self, message)

    def respond(self, sample):
        self.requests.append(request := self.unpack(sample.payload.to_bytes()))
        name = request["body"].get("operation", request["message_type"])
        return self.pack({**self.real(f"{name}_reply"), "request_id": request["request_id"]})


def test_lerobot_remote(shared):
    pytest.importorskip("zenoh", reason="the zenoh extra is not installed")
    keys = {"cameras": {"front": robot_named("piper_single").camera_names[0]}, **ONE_PIPER}
    with (
        RecordedLeRobot(shared / "wire/lerobot_zenoh", None) as server,
        Client("lerobot_remote", server.address, "rate_hz=30", "deployment=demo", **keys) as client,
    ):
        reply = client.policy.infer(Request("pick up the cube", client.frame(), PATIENCE_S))
        sent = server.requests[1:]
    assert np.array_equal(reply.rows, server.real("observation_reply")["body"]["canonical_actions"])
    real = [server.real(f"{name}_request") for name in ("describe", "open", "reset", "observation")]
    assert form(sent) == form(real)
    assert sent[1]["body"] == real[1]["body"]

"""Each preset, from one observation to the request and from one reply to the commands.

The expected values follow the makers' own clients:

- openpi 15a9616: examples/aloha_real/{main,env}.py, examples/droid/main.py, examples/ur5/README.md
- droid 1548722: droid/robot_env.py, droid/franka/robot.py
- Isaac-GR00T 2a7c498: examples/DROID/main_gr00t.py
- dreamzero ab790c1: test_client_AR.py, eval_utils/run_sim_eval.py
- starVLA 0ed0aad: examples/simBenchmarks/Robotwin/eval_files/model2robotwin_interface.py
"""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from eva.core.clock import VirtualClock
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Motion
from eva.runtime.policy_client import PolicyClient
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settings import GuardSettings
from tests.fakes import PerfectRobot, make_strategy, piper
from tests.policies import servers
from tests.policies.clients import Client
from tests.rollouts import Rows

PROMPT = "fold the towel"
DROID_POSE = np.array([0, -1 / 5, 0, -4 / 5, 0, 3 / 5, 0]) * np.pi
FRANKA = np.r_[DROID_POSE, 0.75]  # eva's vectors, whose grippers are the share that is open
PIPERS = np.array([0.1, 0.5, -0.6, 0.2, 0.3, 0.4, 0.75, -0.1, 0.7, -0.8, -0.2, -0.3, -0.4, 0.25])
COLOURS = (200, 100, 50), (50, 200, 100), (100, 50, 200)  # of the robot's cameras, in order


class Arm(PerfectRobot):
    """Covers `share` of the way to each command. A picture's green rises by 1 with each motion."""

    share, motions = 1.0, 0

    def observe(self):
        pairs = zip(self.robot.camera_names, COLOURS, strict=False)
        pixels = {name: np.uint8(np.add(rgb, [0, self.motions, 0])) for name, rgb in pairs}
        images = {name: np.broadcast_to(rgb, (48, 64, 3)) for name, rgb in pixels.items()}
        return replace(super().observe(), images=images)

    def send(self, joints):
        last = self.sent[-1] if self.sent else self.joints
        self.motions += not np.array_equal(joints, last)
        self.sent.append(joints)
        self.joints = self.joints + self.share * (joints - self.joints)


def run(server, preset, robot, start, rows, ticks, *overrides, share=1.0, latency_ms=0):
    """The commands under `sync`, when the first reply is `rows`. Later ones hold the pose."""
    clock = VirtualClock()
    with server:
        made = Client(preset, server.address, *overrides, robot=robot, latency_ms=latency_ms)
        arm, guard = Arm(made.robot, clock), RobotGuard(made.robot, GuardSettings())
        arm.joints, arm.share, server.script = start, share, [lambda _: rows]
        with closing(PolicyClient(made.policy, made.space, made.settings, clock)) as client:
            client.connect()
            client.reset(0)
            pilot = Autopilot(client, make_strategy("sync"), guard, Rows(), PROMPT)
            deployment = Deployment(arm, guard, clock)
            deployment.stay()
            seconds = ticks / pilot.rate_hz
            outcome = deployment.run(Motion(pilot, lambda *_: None, seconds, pilot.rate_hz))
    assert outcome.ending == "timed_out", outcome.error
    return np.array(arm.sent), client


def padded(camera, height, width, green=0):
    """What openpi's resize_with_pad makes of a plain picture of 48 by 64."""
    tall, wide = (3 * width // 4, width) if height == width else (height, 4 * height // 3)
    top, left = (height - tall) // 2, (width - wide) // 2
    picture = np.zeros((height, width, 3), np.uint8)
    picture[top : top + tall, left : left + wide] = np.add(COLOURS[camera], [0, green, 0])
    return picture


def assert_same(request, expected):
    if isinstance(expected, dict):
        assert request.keys() == expected.keys()
        for key, value in expected.items():
            assert_same(request[key], value)
    elif isinstance(expected, np.ndarray):
        assert np.shape(request) == expected.shape
        np.testing.assert_allclose(request, expected, atol=1e-6)
    else:
        assert request == expected


def ramp(start, count):
    return start + 0.002 * np.arange(1, count + 1)[:, None]


def droid_rows(joints):
    """With a gripper that crosses the threshold; and the same rows as eva's commands."""
    closing = np.resize([0.2, 0.5, 0.51, 0.9], len(joints))
    return np.c_[joints, closing], np.c_[joints, np.where(closing > 0.5, 0, 1)]


def test_openpi_aloha():
    server, rows = servers.OpenPiAloha(), ramp(PIPERS, 50)
    sent, client = run(server, "openpi_aloha", "piper", PIPERS, rows, 26)
    names = ("cam_high", "cam_left_wrist", "cam_right_wrist")
    images = {name: padded(n, 224, 224).transpose(2, 0, 1) for n, name in enumerate(names)}
    assert_same(server.requests[0], {"state": PIPERS, "images": images, "prompt": PROMPT})
    assert sent == approx(np.r_[rows[:25], rows[24:25]])
    assert (client.settings.rate_hz, len(server.requests)) == (50, 2)


DROID_REQUEST = {
    "observation/exterior_image_1_left": padded(0, 224, 224),
    "observation/wrist_image_left": padded(1, 224, 224),
    "observation/joint_position": DROID_POSE,
    "observation/gripper_position": np.array([0.25]),
    "prompt": PROMPT,
}


@pytest.mark.parametrize("share", [1, 0.4])
def test_openpi_droid(share):
    server = servers.OpenPi()
    velocities = np.outer(np.minimum(np.arange(1, 16) / 4, 1), [0.3, -0.2, 0, -0.35, 0.1, 0, 0.6])
    rows, expected = droid_rows(velocities)
    sent, client = run(server, "openpi_droid", "franka_single", FRANKA, rows, 8, share=share)
    measured = DROID_POSE
    for row in expected:
        row[:7] = measured + 0.2 * row[:7]
        measured = measured + share * (row[:7] - measured)
    assert_same(server.requests[0], DROID_REQUEST)
    assert sent == approx(expected[:8])
    assert (client.settings.rate_hz, client.execute_ticks, len(server.requests)) == (15, 8, 1)
    assert client.start_pose == approx(DROID_POSE, abs=1e-6)


def test_openpi_droid_position():
    server, (rows, expected) = servers.OpenPi(), droid_rows(ramp(DROID_POSE, 15))
    sent, client = run(server, "openpi_droid_position", "franka_single", FRANKA, rows, 9)
    assert_same(server.requests[0], DROID_REQUEST)
    assert sent == approx(np.r_[expected[:8], expected[7:8]])
    assert (client.settings.rate_hz, client.start_pose) == (15, approx(DROID_POSE, abs=1e-6))


def test_openpi_ur5():
    server, joints = servers.OpenPiUr5(), np.array([0.1, -1.5, 1.4, -1.3, -1.2, 0.3])
    rows = ramp(np.r_[joints, 0.25], 50)
    sent, client = run(server, "openpi_ur5", "ur5e", np.r_[joints, 0.75], rows, 11)
    pictures = {"base_rgb": padded(0, 224, 224), "wrist_rgb": padded(1, 224, 224)}
    state = {"joints": joints, "gripper": np.array([0.25])}
    assert_same(server.requests[0], {**pictures, **state, "prompt": PROMPT})
    expected = np.c_[rows[:, :6], 1 - rows[:, 6]]
    assert sent == approx(np.r_[expected[:10], expected[9:10]])
    assert (client.settings.rate_hz, client.start_pose) == (20, None)


def test_groot_droid():
    server, (rows, expected) = servers.Groot17(), droid_rows(ramp(DROID_POSE, 40))
    sent, client = run(server, "groot_droid", "franka_single", FRANKA, rows, 16)
    first, second = server.requests

    def video(*greens):
        cameras = enumerate(server.cameras)
        return {key: np.array([[padded(n, 180, 320, g) for g in greens]]) for n, key in cameras}

    assert_same(first["video"], video(0, 0))
    assert_same(second["video"], video(0, 15))
    assert first["language"] == {server.language: [[PROMPT]]}
    # The flange points straight down, and its frame is then turned as the client turns it.
    rotation = np.diag([1, -1, -1]) @ np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])
    eef = np.r_[0.3597, 0, 0.4899, rotation[:2].ravel()]
    assert first["state"].pop("eef_9d")[0, 0] == approx(eef, abs=1e-3)
    state = {"joint_position": DROID_POSE[None, None], "gripper_position": np.array([[[0.25]]])}
    assert_same(first["state"], state)
    assert sent == approx(np.r_[expected[:15], expected[14:15]])
    assert (client.settings.rate_hz, client.start_pose) == (15, approx(DROID_POSE, abs=1e-6))


def test_dreamzero_with_replies_that_take_three_seconds():
    server, (rows, expected) = servers.DreamZero(), droid_rows(ramp(DROID_POSE, 24))
    sent, client = run(server, "dreamzero", "franka_single", FRANKA, rows, 71, latency_ms=3000)
    first, second = server.requests
    cameras = {"exterior_image_0_left": 0, "exterior_image_1_left": 2, "wrist_image_left": 1}
    observation = {key: padded(n, 18, 32) for key, n in cameras.items()} | {
        "joint_position": DROID_POSE,
        "gripper_position": np.array([0.25]),
        "cartesian_position": np.zeros(6),
    }
    envelope = {"prompt": PROMPT, "session_id": second["session_id"], "endpoint": "infer"}
    assert_same(first, {f"observation/{k}": value for k, value in observation.items()} | envelope)
    for key, n in cameras.items():
        frames = [padded(n, 18, 32, green=24 + offset) for offset in (-23, -16, -8, 0)]
        assert_same(second[f"observation/{key}"], np.array(frames))
    assert sent[45:69] == approx(expected)
    assert (client.settings.rate_hz, client.start_pose) == (15, approx(DROID_POSE, abs=1e-6))


def test_starvla_with_its_agilex_config():
    server, robot = servers.StarVla(), piper()
    keys = ["left_joints", "right_joints", "left_gripper", "right_gripper"]
    server.declared = {
        "action_keys": [f"action.{k}" for k in keys],
        "training_obs_image_size": None,
    }
    joints = robot.to_native(PIPERS)
    rows = np.c_[ramp(np.r_[joints[:6], joints[7:13]], 16), np.full((16, 2), [0.06, 0.01])]
    sent, _ = run(server, "starvla", "piper", PIPERS, rows, 16, "rate_hz=30", "send_state=false")
    (request,) = server.requests
    images = np.array([np.full((224, 224, 3), colour) for colour in COLOURS])
    assert_same(request["examples"][0], {"image": images, "lang": PROMPT})
    assert robot.to_native(sent) == approx(rows[:, [0, 1, 2, 3, 4, 5, 12, 6, 7, 8, 9, 10, 11, 13]])


def test_openpi_aloha_sim_leaves_the_prompt_to_its_server(monkeypatch):
    sent = []

    def ask(link, message, timeout_s):
        sent.append(message)
        return {"actions": np.zeros((50, 14))}

    monkeypatch.setattr("eva.policies.openpi.WebsocketConnection.ask", ask)
    keys = {"robot": "piper", "cameras": {"cam_high": "cam_high"}}
    with (
        servers.OpenPiAloha() as server,
        Client("openpi_aloha_sim", server.address, "rate_hz=50", **keys) as client,
    ):
        client.ask()
    assert sent[0].keys() == {"state", "images"}

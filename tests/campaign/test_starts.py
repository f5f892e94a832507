"""Where a trial starts, when policies bring their own pose."""

import numpy as np
import pytest

from eva.core.errors import InputError
from eva.store.store import Store
from eva.store.tables import matrix, read_table
from tests.policies import servers
from tests.stores import simulate

PROTOCOL = "{instruction: wait, milestones: [done], time_limit_s: 0.1, blocks: 1"
DROID = [0, -0.6283, 0, -2.5133, 0, 1.885, 0, 1]
POSE = [0.2, 0.5, -0.5, 0, 0.1, 0]


@pytest.fixture
def start(tmp_path):
    def first_states(*overrides, protocol=""):
        (path := tmp_path / "task.yaml").write_text(f"{PROTOCOL}{protocol}}}")
        simulate(tmp_path, f"campaign={path}", "operator=none", "policy.latency_ms=0", *overrides)
        campaign = Store(tmp_path).find()
        tables = (read_table(campaign.trial_path(n), "frames") for n in campaign.ledger.trials)
        return np.array([matrix(table["state"])[0] for table in tables])

    return first_states


def aloha(reset_pose):
    server = servers.OpenPiAloha()
    server.greeting = lambda: {"reset_pose": reset_pose}
    return server


def test_a_droid_preset_starts_at_droids_reset_pose(start):
    with servers.OpenPi() as server:
        policy = "policy=openpi_droid_position", f"policy.address={server.address}"
        assert start("robot=franka_single", *policy)[0] == pytest.approx(DROID, abs=1e-3)


def test_both_arms_start_at_the_handshakes_pose_unless_the_protocol_names_one(start):
    left = [-0.2, 0.3, -0.3, 0, 0, 0, 0]
    with aloha([*POSE, 0.5]) as server:
        policy = "policy=openpi_aloha", f"policy.address={server.address}"
        (state,) = start(*policy, protocol=f", start_pose: {{left_arm: {left}}}")
    assert state[:13] == pytest.approx(left + POSE, abs=0.05)
    assert state[13] > 0.06  # open


@pytest.mark.parametrize(
    ("pose", "words"),
    [
        ([0, -1.5, 1.5, 0, 0, 0], r"puts left_arm\.joint\d past its limit.*policy.start_pose=null"),
        ([0, 0], "pose of 2 joints, and no arm of piper"),
    ],
)
def test_a_pose_that_does_not_fit_is_refused_before_anything_is_stored(
    start, tmp_path, pose, words
):
    with aloha(pose) as server, pytest.raises(InputError, match=words):
        start("policy=openpi_aloha", f"policy.address={server.address}")
    assert Store(tmp_path).campaigns() == []


def test_candidates_that_disagree_need_the_protocol_to_choose(start):
    sweep = "robot=piper_single", f"policy.start_pose={POSE},null".replace(" ", "")
    with pytest.raises(InputError, match=r"starts arm at \[0.2, 0.5.* protocol's start_pose.arm"):
        start(*sweep)
    chosen = [0.1, 0.2, -0.2, 0, 0, 0, 0]
    states = start(*sweep, protocol=f", start_pose: {{arm: {chosen}}}")
    assert states == pytest.approx(np.array([chosen] * 2), abs=0.05)


def test_a_belt_waits_while_the_robot_goes_to_its_start(tmp_path):
    def first_cube(*overrides):
        brief = "robot=piper_single", "blocks=1", "seed=1", "time_limit_s=0.1", "record.video=false"
        frames = read_table(simulate(tmp_path, *brief, *overrides).trial_path(1), "frames")
        return matrix(frames["environment_state"])[0, 5:8]

    assert first_cube(f"policy.start_pose={POSE}") == pytest.approx(first_cube())

import numpy as np
import pyarrow.parquet as pq
import pytest

import eva
from eva.core.errors import InputError
from eva.core.values import Frame, Request
from eva.runtime.policy_client import make_policy
from eva.store.tables import read_table
from tests.configs import load_robot, option
from tests.episodes.datasets import actions, write
from tests.stores import simulate

GRIPPER = {"units": "radians", "gripper": {"closed": 0, "open": 0.07}}
PROTOCOL = """
instruction: put the orange block on the green plate
milestones: [place]
time_limit_s: 14
blocks: 1
start_pose:
  left_arm: [-0.01, 0, -0.05, 0.04, 0.19, 0.04, 0]
  right_arm: [0, 0, 0, 0.02, 0.32, -0.03, 0]
"""


def replay(root, **settings):
    config = option("policy", "replay", f"policy.path={root}") | settings
    policy, _, _ = make_policy(config, load_robot("piper_single"))
    policy.connect(1)
    return lambda tick: policy.infer(Request("", Frame(np.zeros(7), {}), 1, tick=tick)).rows


def test_a_chunk_starts_at_the_tick_of_its_request(tmp_path):
    rows = replay(write(tmp_path), episode=1, horizon=10)
    assert np.array_equal(rows(7), actions(1)[7:17])
    assert rows(7.25)[:2, 0] == pytest.approx([0.0725, 0.0825])
    assert np.array_equal(rows(-0.5)[0], actions(1)[0])


def test_positions_rest_at_the_last_frame(tmp_path):
    assert np.array_equal(replay(write(tmp_path))(19), actions(0)[[-1] * 50])


@pytest.mark.parametrize(
    "kind", [{"kind": "joint_velocity"}, {"kind": "joint_delta", "relative_to": "previous"}]
)
def test_relative_actions_rest_at_zero_and_keep_their_grip(tmp_path, kind):
    write(tmp_path, edit=lambda c: c.update(action=[[0.01] * 7] * len(c["action"])))
    last, after = replay(tmp_path, actions=kind | GRIPPER)(19)[:2]
    assert (last.tolist(), after.tolist()) == ([0.01] * 7, [0] * 6 + [0.01])


def test_a_quaternion_that_changes_its_sign_is_not_interpolated(tmp_path):
    def poses(columns):
        columns["action"] = [
            [0.01 * i, 0, 0, (-1) ** i, 0, 0, 0, 0] for i in columns["frame_index"]
        ]

    pose = {"kind": "pose", "frame": "root", "rotation": "quaternion_wxyz", **GRIPPER}
    row = replay(write(tmp_path, edit=poses), actions=pose)(0.4)[0]
    assert row == pytest.approx([0.004, 0, 0, 1, 0, 0, 0, 0])


def test_another_rate_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"recorded at 15 Hz. Set policy.rate_hz"):
        replay(write(tmp_path, fps=15))


def test_a_real_episode_replays_on_the_simulated_piper(shared, tmp_path):
    dataset = shared / "datasets/agilex_v21"
    (protocol := tmp_path / "replay.yaml").write_text(PROTOCOL)
    campaign = simulate(
        tmp_path / "store",
        *(f"campaign={protocol}", "policy=replay", f"policy.path={dataset}", "operator=none"),
        "record.video=false",
    )
    (trial,) = campaign.ledger.trials.values()
    assert (trial.ending, trial.error) == ("timed_out", None)
    recorded = pq.read_table(dataset / "data/chunk-000/episode_000000.parquet").to_pydict()
    ours = read_table(campaign.trial_path(1), "frames").to_pydict()
    arms = ~load_robot().grippers
    commanded, measured = (np.array(ours[name])[:398, arms] for name in ("action", "state"))
    assert commanded == pytest.approx(np.array(recorded["action"])[:, arms], abs=1e-3)
    assert (
        np.sqrt(np.mean((measured - np.array(recorded["observation.qpos"])[:, arms]) ** 2)) < 0.02
    )


@pytest.mark.parametrize("part", ["reset=replay", "policy=replay", "transport=dataset"])
def test_an_export_in_other_units_is_refused(tmp_path, part):
    (write(tmp_path / "set") / "meta/eva.json").write_text('{"layout": {"units": "degrees"}}')
    path = f"{part.partition('=')[0]}.path={tmp_path / 'set'}"
    with pytest.raises(InputError, match="is in degrees, and the robot in radians"):
        eva.sweep(overrides=["robot=piper_single", part, path], store=str(tmp_path))


def test_a_policy_that_names_the_exports_units_replays_it(tmp_path):
    (write(tmp_path) / "meta/eva.json").write_text('{"layout": {"units": "degrees"}}')
    in_degrees = {"kind": "joint_position", **GRIPPER, "units": "degrees"}
    assert replay(tmp_path, actions=in_degrees)(0)[:2] == pytest.approx(actions(0)[:2])

"""Rerun's recordings, read back with Rerun's own reader."""

from collections import defaultdict

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import eva
from eva.core.errors import InputError
from eva.diagnosis.tool_paths import PredictedPaths
from eva.robots.kinematics import tool_poses
from eva.robots.spaces import make_space
from eva.store.events import Unblinded
from eva.store.tables import matrix, read_table
from tests.configs import load_robot
from tests.parts import lab
from tests.stores import simulate

rr = pytest.importorskip("rerun", reason="the rerun extra is not installed")

POSES = {"rotation": "quaternion_xyzw"}


def read_back(path):
    """For each recording, the (time, value) pairs of each entity's components."""
    reader, recordings = rr.chunk.RrdReader(path), []
    for store in reader.recordings():
        found = defaultdict(list)
        for chunk in reader.stream(store=store):
            batch = chunk.to_record_batch()
            times_s = [0] * len(batch)
            if not chunk.is_static:
                times_s = batch["time"].cast("int64").to_numpy() / 1e9
            for name in (name for name in batch.schema.names if ":" in name):
                pairs = zip(times_s, batch[name].to_pylist(), strict=True)
                found[f"{chunk.entity_path} {name}"] += [p for p in pairs if p[1] is not None]
        recordings.append({key: sorted(pairs, key=lambda p: p[0]) for key, pairs in found.items()})
    return recordings


def values(recording, key):
    return [value for _, value in recording[key]]


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    small = "strategy=sync", "blocks=2"
    return simulate(tmp_path_factory.mktemp("store"), "campaign=pick_place", *small)


def test_a_file_holds_each_trials_streams_milestones_and_poses(campaign, tmp_path):
    out, robot = tmp_path / "new folder" / "trials.rrd", load_robot()
    written = eva.export(out, rerun=True, store=campaign.root)
    recordings = read_back(out)
    assert written.episodes == len(recordings) == 2 and [*out.parent.iterdir()] == [out]
    named = {values(r, "/__properties RecordingInfo:name")[-1][0]: r for r in recordings}
    trial = campaign.ledger.trials[2]
    seen = named[f"{campaign.name}, trial 2: {trial.candidate}"]
    frames, chunks, ticks, commands = (
        read_table(campaign.trial_path(2), name)
        for name in ("frames", "chunks", "ticks", "commands")
    )
    assert values(seen, "/commands Scalars:scalars") == commands["command"].to_pylist()
    assert values(seen, "/targets Scalars:scalars") == matrix(ticks["target"]).tolist()
    rows = [row for chunk in chunks["rows"].to_pylist() for row in chunk]
    assert sorted(values(seen, "/chunks Scalars:scalars")) == sorted(rows)
    marks = [(t, text) for t, (text,) in seen["/events TextLog:text"] if "Milestone:" in text]
    assert [text for _, text in marks] == [f"Milestone: {name}" for name in trial.milestones]
    assert [t for t, _ in marks] == pytest.approx(trial.marks_s)
    shown = seen["/cameras/cam_high VideoFrameReference:timestamp"]
    assert [t for t, _ in shown] == pytest.approx(frames["time_s"].to_pylist())

    joints = robot.from_native(matrix(frames["state"]))
    for arm, pose in tool_poses(robot, joints).items():
        ((driven,),) = values(seen, f"/world/{arm}/driven LineStrips3D:strips")
        np.testing.assert_allclose(driven, pose.xyz, atol=1e-6)
        (predicted,) = values(seen, f"/world/{arm}/predicted LineStrips3D:strips")[-1]
        last = robot.from_native(chunks["rows"][-1].as_py())
        np.testing.assert_allclose(predicted, tool_poses(robot, last)[arm].xyz, atol=1e-6)
        wrist = robot.path(arm).steps[-1].joint.child
        link = f"/world/{arm}/links/{wrist} Transform3D"
        wanted = robot.groups[arm].mount.matrix @ robot.path(arm, wrist).matrices(joints)
        turns = Rotation.from_quat(np.concatenate(values(seen, f"{link}:quaternion")))
        np.testing.assert_allclose(turns.as_matrix(), wanted[:, :3, :3], atol=1e-5)
        places = np.concatenate(values(seen, f"{link}:translation"))
        np.testing.assert_allclose(places, wanted[:, :3, 3], atol=1e-6)


@pytest.mark.parametrize(
    ("name", "given", "said"),
    [("a.txt", {}, "ends in .rrd"), ("a.rrd", {"trim": True}, "whole trials")],
)
def test_an_export_that_cannot_be_meant_writes_nothing(campaign, tmp_path, name, given, said):
    with pytest.raises(InputError, match=said):
        eva.export(tmp_path / name, rerun=True, store=campaign.root, **given)
    assert not [*tmp_path.iterdir()]


def test_a_blind_campaign_logs_the_look(tmp_path):
    keys = "blocks=2", "mlflow.uri=none", f"store={tmp_path}"
    blind = lab.night(tmp_path, *keys, judge=None).campaign
    eva.export(tmp_path / "a.rrd", rerun=True, unscored=True, store=blind.root, where="trial = 1")
    assert [each.where for each in blind.refresh().of_kind(Unblinded)] == ["a Rerun recording"]
    assert len(read_back(tmp_path / "a.rrd")) == 1


@pytest.mark.parametrize(
    "actions",
    [
        {"kind": "joint_delta", "relative_to": "previous"},
        {**POSES, "kind": "pose", "frame": "world"},
        {**POSES, "kind": "pose", "frame": "base_link", "tool": "link6", "position_scale": 0.001},
        {**POSES, "kind": "pose_delta", "frame": "root", "relative_to": "previous", "axes": "tool"},
    ],
)
def test_a_chunk_leads_to_the_same_path_in_any_convention(actions):
    robot, actions = (
        load_robot(),
        {**actions, "units": "degrees", "gripper": {"closed": 1, "open": 0}},
    )
    joints = robot.home + np.outer(np.linspace(0.05, 0.3, 6), ~robot.grippers)
    space = make_space(robot, actions, {"kind": "robot"}, 30)
    rows = space.encode(space.from_joints(joints), robot.home)
    paths = PredictedPaths(robot, actions, 30).of(rows, robot.home)
    for arm, pose in tool_poses(robot, joints).items():
        np.testing.assert_allclose(paths[arm], pose.xyz, atol=1e-6)

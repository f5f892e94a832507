"""What the real LeRobot makes of exports and pushes."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from eva.cli.export import export
from eva.core.errors import InputError
from eva.store import events
from tests.publish.hub_stand_in import Hub, Refusal
from tests.publish.recordings import (
    FAILURE,
    FRAMES,
    INSTRUCTION,
    SUCCESS,
    frames,
    record_more,
    recorded,
)
from tests.publish.test_joining import pictures
from tests.stores import cli, simulate

CAMERAS = ("cam_high", "cam_left_wrist", "cam_right_wrist")
pytestmark = pytest.mark.skipif(not find_spec("lerobot"), reason="needs the lerobot extra")


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        yield server


@pytest.fixture
def read(hub):
    """Load a dataset, check that each frame's parts agree, and give each (trial, success)."""
    argv = [sys.executable, Path(__file__).with_name("lerobot_reader.py")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, env=hub.environment | {"OMP_NUM_THREADS": "1"}, **pipes) as reader:

        def load(root):
            print(
                json.dumps({"repo_id": "lab/ev", "root": str(root)}), file=reader.stdin, flush=True
            )
            items = json.loads(reader.stdout.readline())
            for index, item in enumerate(items):
                trial, frame = item["painted"]
                ahead = [trial + 0.5 + min(frame + i, FRAMES - 1) / 100 for i in range(3)]
                assert (item["episode"], frame) == divmod(index, FRAMES)
                assert item["state"] == pytest.approx(trial + frame / 100)
                assert item["actions"] == pytest.approx(ahead)
                assert item["task"] == (INSTRUCTION if frame < 6 else "lift it")
            return [(item["painted"][0], item["success"]) for item in items[FRAMES - 1 :: FRAMES]]

        yield load


def test_lerobot_reads_an_export_and_every_state_of_a_repository(hub, read, tmp_path):
    steps = {"changes": {6: {"instruction": "lift it"}}}
    first = recorded(tmp_path / "a", SUCCESS, FAILURE, mlflow="none", **steps)
    second = recorded(tmp_path / "b", FAILURE, mlflow="none", **steps)
    cli("eva", "export", tmp_path / "export", "--store", tmp_path / "a", check=True)
    assert read(tmp_path / "export") == [(1, True), (2, False)]

    hub.push(first, "--repo-id", "lab/ev")
    assert read(tmp_path / "first push") == [(1, True), (2, False)]

    refusals = [Refusal(503, {}), Refusal(429, {"RateLimit": '"api";r=0;t=0'})]

    def busy(method, path):
        if refusals and ("/commit/" if len(refusals) == 2 else "/tag/") in path:
            raise refusals.pop()

    hub.interfere = busy
    said = hub.push(second, "--repo-id", "lab/ev")
    assert "answered 429. Trying again in 1 s" in said and "answered 503" in said
    assert read(tmp_path / "second campaign") == [(1, True), (2, False), (1, False)]

    first.log(events.Voided(trial=1, cause="wrong set-up"))
    first.log(events.Scored(trial=2, reached=3))
    hub.push(first)
    amended = [(2, True), (1, False)]
    assert read(tmp_path / "amended") == amended

    record_more(second, *[SUCCESS] * 3, **steps)
    push_and_kill(hub, second)
    repo = hub.repos["lab/ev"]
    assert repo.tree("main").keys() > repo.tree("v3.0").keys()
    assert read(tmp_path / "killed") == amended

    record_more(first, FAILURE, **steps)  # another store comes upon what the kill left
    hub.push(first)
    assert read(tmp_path / "after the kill") == [*amended, (3, False)]
    hub.push(second)
    assert read(tmp_path / "repeated") == [*amended, (3, False), (2, True), (3, True), (4, True)]


def push_and_kill(hub, campaign):
    """Push in commits of two files, and die at the third."""
    commits = []

    def kill(method, path):
        commits.extend([path] * path.endswith("/commit/main"))
        if len(commits) == 3:
            process.kill()
            raise Refusal(500, {})

    hub.interfere = kill
    process, _ = hub.start(campaign, commit_files=2)
    process.join()
    assert process.exitcode < 0
    hub.interfere = lambda method, path: None


def offline(home):
    return os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(home), "OMP_NUM_THREADS": "1"}


def test_lerobot_merges_an_export_with_its_own_recording(tmp_path):
    recorded(tmp_path / "store", SUCCESS, FAILURE, size=(64, 96))
    argv = [
        sys.executable,
        Path(__file__).with_name("lerobot_merger.py"),
        tmp_path,
        tmp_path / "store",
    ]
    done = subprocess.run(argv, env=offline(tmp_path), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    expected = [
        [number, frame, round(number + frame / 100, 2), "show" if number > 2 else INSTRUCTION]
        for number in (8, 9, 1, 2)
        for frame in range(FRAMES)
    ]
    shown = json.loads((tmp_path / "shown.json").read_bytes())
    assert shown == dict.fromkeys(shown, expected) and len(shown) == 6


def test_lerobot_trains_on_a_real_dataset_with_simulated_trials(tmp_path, shared):
    store, out, real = tmp_path / "store", tmp_path / "data", shared / "datasets/agilex_v21"
    simulate(store, "robot=piper", "blocks=1", "time_limit_s=0.2")
    with pytest.raises(InputError, match=r"observation.effort.*trials lack.*--with"):
        export(out, like=str(real), store=store)
    with pytest.raises(InputError, match=r"COLUMN=state.*observation.qpos.*--same-order"):
        export(out, with_=str(real), store=store)
    export(out, with_=str(real), match=["observation.qpos=state"], same_order=True, store=store)

    key = "observation.images.cam_high"
    video = f"videos/{key}/chunk-000/file-000.mp4"
    assert (out / video).read_bytes() == next(real.rglob(f"{key}/*.mp4")).read_bytes()
    export(tmp_path / "plain", store=store)
    for scaled, picture in zip(
        pictures(out, 1, key), pictures(tmp_path / "plain", 0, key), strict=True
    ):
        assert scaled.shape == (480, 640, 3)
        assert scaled.mean((0, 1)) == pytest.approx(picture.mean((0, 1)), abs=3)
    found = json.loads((out / "meta/stats.json").read_bytes())["observation.state"]
    states = np.concatenate([file["observation.state"] for file in frames(out)])
    assert found["mean"] == pytest.approx(states.mean(0))
    assert found["std"] == pytest.approx(np.maximum(states.std(0), 0.01))
    assert train(tmp_path) == {"observation.state", *(f"observation.images.{c}" for c in CAMERAS)}


def test_lerobot_train_takes_a_step_on_a_real_campaign(tmp_path):
    simulate(tmp_path / "store", "blocks=2", "time_limit_s=0.5")
    export(tmp_path / "data", store=tmp_path / "store")
    assert {"observation.environment_state", "observation.images.cam_high"} < train(tmp_path)


def train(tmp_path):
    """Take a step on `data`, and give the policy's inputs."""
    policy = {
        "type": "act",
        "device": "cpu",
        "push_to_hub": "false",
        "use_vae": "false",
        "pretrained_backbone_weights": "null",
        "dim_model": 32,
        "n_heads": 2,
        "dim_feedforward": 32,
        "n_encoder_layers": 1,
        "chunk_size": 5,
        "n_action_steps": 5,
    }
    trained = cli(
        "lerobot-train",
        *(f"--policy.{key}={value}" for key, value in policy.items()),
        *("--dataset.repo_id=local/rollouts", f"--dataset.root={tmp_path / 'data'}"),
        *("--trackio.enable=false", "--batch_size=1", "--steps=1", "--num_workers=0"),
        f"--output_dir={tmp_path / 'out'}",
        env=offline(tmp_path),
    )
    assert trained.returncode == 0, trained.stderr
    saved = tmp_path / "out/checkpoints/last/pretrained_model/config.json"
    config = json.loads(saved.read_bytes())
    assert list(config["output_features"]) == ["action"]
    return set(config["input_features"])

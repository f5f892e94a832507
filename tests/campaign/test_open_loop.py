import json
from typing import ClassVar

import numpy as np
import PIL.Image
import pytest

from eva.cli.export import export
from eva.core.errors import InputError
from eva.core.values import PolicyInfo, Reply
from eva.diagnosis.advice import advise
from eva.diagnosis.open_loop import check_open_loop
from eva.store.store import Store
from tests.episodes.datasets import LENGTHS, painted, write
from tests.publish.hub_stand_in import Hub
from tests.stores import cli, make_job, quiet, simulate

SMALL = ("robot=piper_single", "transport.episode=1")
STRATEGIES = ("sync", "naive_async", "async_blend", "ensemble")


class Reader:
    """A policy that knows the frame by its picture alone."""

    heard: ClassVar = {}  # the instruction that came with each frame

    def __init__(self, offset: float = 0, camera: str = "cam_high", fail_at: int = 999):
        self.offset, self.camera, self.fail_at = offset, camera, fail_at

    def connect(self, timeout_s):
        return PolicyInfo()

    def reset(self, seed, timeout_s):
        pass

    def infer(self, request):
        episode, frame = painted(request.frame.images[self.camera])
        self.heard[frame] = request.instruction
        rows = np.zeros((20, 7))
        rows[:, 0], rows[:, 1] = 0.01 * (frame + np.arange(20)), 0.1 * episode + self.offset
        return Reply(rows * (np.nan if frame >= self.fail_at else 1))

    def close(self):
        pass


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """The overrides that show `Reader` a v3.0 dataset."""
    (tmp_path / "conf/policy").mkdir(parents=True)
    (tmp_path / "conf/policy/reader.yaml").write_text(
        f"defaults: [_base, _self_]\n_target_: {__name__}.Reader\nrate_hz: 30\nlatency_ms: 100"
    )
    monkeypatch.chdir(tmp_path)
    return (*SMALL, "policy=reader", f"transport.path={write(tmp_path / 'dataset', 'v3.0')}")


def check(store, *overrides):
    display = quiet()
    folder = check_open_loop(make_job(store, "transport=dataset", *overrides), display)
    return json.loads((folder / "errors.json").read_text()), display.console.file.getvalue()


def largest(candidate):
    return max(error["max"] for error in candidate["errors"].values())


def test_a_real_episode_against_itself_has_no_error(shared, tmp_path):
    dataset = shared / "datasets/agilex_v21"
    results, _ = check(
        tmp_path,
        *("policy=replay", f"policy.path={dataset}", "policy.latency_ms=150,2000"),
        f"strategy={','.join(STRATEGIES)}",
        *(f"transport.path={dataset}", "transport.state_column=observation.qpos"),
    )
    assert len(results["candidates"]) == 8
    for candidate in results["candidates"].values():
        assert (candidate["ticks"], largest(candidate), candidate["refusals"]) == (398, 0, [])
    assert results["standing_still"]["left_arm.joint2"]["rms"] > 0.05
    assert Store(tmp_path).campaigns() == []
    (plot,) = tmp_path.glob("open-loop/*/actions.png")
    assert len(PIL.Image.open(plot).getcolors(2**16)) > 100


def test_a_policy_sees_each_frames_picture_and_a_far_target_is_reported(reader, tmp_path):
    results, shown = check(tmp_path, *reader, "policy.offset=0,0.8,-0.8")
    right, far, outside = results["candidates"].values()
    assert (largest(right), right["refusals"]) == (0, [])
    (joint,) = (name for name, error in far["errors"].items() if error["max"])
    assert joint.endswith("joint2")
    assert far["errors"][joint] == {"rms": 0.8, "mean": 0.8, "max": 0.8}
    assert far["ticks"] == outside["ticks"] == LENGTHS[1]
    assert "max_jump_rad" in far["refusals"][0]
    assert "max_excess_rad" in outside["refusals"][0]
    assert "0.8: the guard objected" in shown
    assert "task 1" in shown


def test_a_candidate_that_fails_is_reported_beside_the_others(reader, tmp_path):
    results, shown = check(tmp_path, *reader, "policy.fail_at=20,999")
    failed, whole = results["candidates"].values()
    assert (failed["ticks"], whole["ticks"]) == (20, LENGTHS[1])
    assert "20 stopped at frame 20: The policy returned nan" in shown


def test_each_frame_has_its_own_task_and_a_wide_state_is_narrowed(reader, tmp_path):
    def edit(columns):
        columns["task_index"] = [int(frame >= 10) for frame in columns["frame_index"]]
        columns["observation.state"] = [[9, 9, *row] for row in columns["observation.state"]]

    wide = write(tmp_path / "wide", edit=edit)
    tasks = ({"task_index": n, "task": text} for n, text in enumerate(["reach", "lift"]))
    (wide / "meta/tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    (wide / "meta/modality.json").write_text('{"state": {"joints": {"start": 2, "end": 8}}}')
    overrides = (*SMALL, "policy=reader", f"transport.path={wide}")
    with pytest.raises(InputError, match=r"9 values where 7.*transport.state_parts"):
        check(tmp_path, *overrides)
    Reader.heard.clear()
    results, _ = check(tmp_path, *overrides, "transport.state_parts=[joints,8]")
    assert {(frame >= 10, text) for frame, text in Reader.heard.items() if frame} >= {
        (True, "lift")
    }
    assert all((text == "lift") == (frame >= 10) for frame, text in Reader.heard.items() if frame)
    assert results["instruction"] == "reach, then lift"
    assert max(error["max"] for error in results["standing_still"].values()) == pytest.approx(0.02)


def test_cameras_go_by_name(reader, tmp_path):
    with pytest.raises(InputError, match=r"are \[cam_high\]. Set transport.cameras.cam_wrist"):
        check(tmp_path, *reader, "policy.camera=cam_wrist")
    with pytest.raises(InputError, match=r"transport.cameras.wrist is no camera"):
        check(tmp_path, *reader, "transport.cameras.wrist=cam_high")
    mapped = ("policy.camera=cam_wrist", "transport.cameras.cam_wrist=cam_high")
    (candidate,) = check(tmp_path, *reader, *mapped)[0]["candidates"].values()
    assert largest(candidate) == 0


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_a_policy_repeats_its_own_exported_trial(tmp_path, version):
    candidate = ("strategy=rtc", "policy.latency_ms=0")
    campaign = simulate(tmp_path, *candidate, "blocks=1", "seed=1", "record.video=false")
    (trial,) = campaign.ledger.trials.values()
    export(tmp_path / "set", version=version, store=tmp_path)
    overrides = (f"transport.path={tmp_path / 'set'}", f"seed={trial.seed}")
    (repeat,) = check(tmp_path, *candidate, *overrides)[0]["candidates"].values()
    assert repeat["ticks"] > 20
    assert max(repeat["errors"][f"left_arm.joint{n}"]["max"] for n in range(1, 7)) < 1e-4


@pytest.mark.long
def test_only_one_episode_is_fetched_from_the_hub(reader, tmp_path):
    dataset, hub = tmp_path / "dataset", Hub(tmp_path)
    files = {
        str(p.relative_to(dataset)): p.read_bytes() for p in dataset.rglob("*.*") if p.is_file()
    }
    commit = hub.add_repo("lab/set", files).refs["main"]
    common = ("transport=dataset", "transport.path=lab/set", "policy=replay", "store=runs", *SMALL)
    try:
        done, missing = (
            cli("eva-campaign", *common, "policy.episode=1", path, env=hub.environment)
            for path in ("policy.path=lab/set", "policy.path=lab/typo")
        )
    finally:
        hub.shutdown()
        hub.server_close()
    assert done.returncode == 0, done.stderr
    (results,) = tmp_path.glob("runs/open-loop/*/errors.json")
    (candidate,) = json.loads(results.read_text())["candidates"].values()
    assert (largest(candidate), candidate["identity"]["revision"]) == (0, commit)
    (snapshot,) = tmp_path.glob(f"hf/hub/*/snapshots/{commit}")
    assert [path.name for path in snapshot.glob("[dv]*/**/file*")] == ["file-000.parquet"]
    assert missing.returncode == 2
    assert "lab/typo is no folder, and the Hub did not give it" in missing.stderr


def test_a_check_is_enough_to_advise_on_strategies(tmp_path, reader):
    check(tmp_path / "store", *reader, "strategy=naive_async")
    found = advise(Store(tmp_path / "store"))
    rows = {row["strategy"]: row for row in found["strategies"]}
    # Its chunks all lie on one line that rises by 0.01 a tick.
    assert (found["disagreement"], rows["naive_async"]["seam_step"]) == pytest.approx((0, 0.01))
    assert rows["sync"]["starved"] > 0.3 and "rtc" not in found["sweep"]
    assert "policy=reader" in found["command"] and "dataset" not in found["command"].split()


def test_a_perturbation_is_tried_with_no_robot(tmp_path, reader):
    job = make_job(tmp_path, "transport=dataset", *reader, "policy.perturb=none,freeze:cam_high")
    found = json.loads((check_open_loop(job, quiet()) / "errors.json").read_text())["candidates"]
    clean, frozen = (
        next(iter(found[name]["errors"].values()))["rms"] for name in ("none", "freeze:cam_high")
    )
    assert frozen > clean + 0.01

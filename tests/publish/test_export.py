import hashlib
import json
import os
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
import typer
from typer.testing import CliRunner

from eva.cli.export import export
from eva.core.errors import EvaError, InputError
from eva.publish.dataset import formats
from eva.publish.dataset.cuts import Recipe
from eva.publish.dataset.export import write_dataset
from eva.publish.dataset.folder import MANIFEST, replacing
from eva.publish.dataset.own import refresh_dataset
from eva.publish.dataset.selection import usable
from eva.publish.report.text import shareable
from eva.store import events
from eva.store.store import Store
from tests.publish.recordings import (
    FAILURE,
    FRAMES,
    INSTRUCTION,
    SUCCESS,
    UNSCORED,
    VOID,
    episodes,
    frames,
    record,
    record_more,
    recorded,
)

HELPED = SUCCESS | {"assisted_s": 0.5}
app = typer.Typer()
app.command()(export)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    store = tmp_path_factory.mktemp("original")
    recorded(store, SUCCESS, SUCCESS, SUCCESS, VOID, FAILURE, UNSCORED, HELPED, practice=2)
    return store


@pytest.fixture
def campaign(original, tmp_path):
    return Store(shutil.copytree(original, tmp_path / "the store's [1]?")).find()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "deep" / "out"


@pytest.fixture
def run(campaign, out):
    def invoke(*arguments):
        argv = [str(out), *arguments, "--store", str(campaign.path.parent)]
        result = CliRunner().invoke(app, argv, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke


def trials(out):
    return [row["trial"] for row in episodes(out)]


def digest(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.md5(path.read_bytes()).digest() for path in files}


def test_voids_and_practice_stay_out_and_frames_are_numbered_through(run, out, campaign):
    run()
    assert trials(out) == [3, 5, 7]
    assert [i for file in frames(out) for i in file["index"]] == list(range(3 * FRAMES))
    assert [file["episode_index"][0] for file in frames(out)] == [0, 1, 2]
    assert frames(out)[1]["action"][2] == pytest.approx([5.52, 0.25, 0.07])
    trial, row = campaign.ledger.trials[5], episodes(out)[1]
    assert (row["campaign"], row["candidate"]) == (campaign.id, trial.candidate)
    assert (row["condition"], row["score"]) == (trial.condition, pytest.approx(1 / 3))
    assert (row["dataset_from_index"], row["dataset_to_index"]) == (10, 20)


def test_labels_follow_the_milestones(run, out):
    run()
    success, failure, helped = frames(out)
    assert success["next.success"] == [False] * 7 + [True] * 3  # frame 7's action ends at 0.8 s
    assert success["next.reward"] == [0] * 7 + [1] * 3
    assert success["next.done"] == failure["next.done"] == [False] * 9 + [True]
    thirds = [0, 0.5, 1, 1.5, 2, 2.25, 2.5, 2.75, 3, 3]
    assert success["eva.progress"] == pytest.approx(np.divide(thirds, 3))
    assert failure["eva.progress"] == pytest.approx(np.minimum(np.arange(10) / 4, 1) / 3)
    assert not any(failure["next.success"] + helped["next.success"])
    assert [episodes(out)[2][key] for key in ("assisted", "success")] == [True, False]


def test_an_unscored_trial_is_not_called_a_failure(run, out):
    assert "Left out until scored: 1 trial." in run().stdout
    assert trials(out) == [3, 5, 7]
    assert "1 not scored yet" in run("--unscored").stdout
    assert [row["success"] for row in episodes(out)] == [True, False, None, False]
    assert [file["eva.scored"][0] for file in frames(out)] == [True, True, False, True]


def test_corrections_count(run, out, campaign):
    campaign.log(events.Scored(trial=3, reached=1))
    campaign.log(events.Scored(trial=5, reached=3))
    campaign.log(events.Voided(trial=7, cause="wrong set-up"))
    run()
    assert [(row["trial"], row["success"]) for row in episodes(out)] == [
        (3, False),
        (5, True),
    ]
    demoted, promoted = frames(out)
    assert max(demoted["eva.progress"]) == pytest.approx(1 / 3)
    assert promoted["eva.progress"][-1] == 1
    assert promoted["next.success"] == [False] * 9 + [True]  # nobody marked the moment


def test_frames_carry_their_sub_task_and_intervention(run, out, campaign):
    shutil.rmtree(campaign.trial_path(5))
    changes = {4: {"instruction": "抓住 it"}, 8: {"intervention": True}}
    record(campaign.trial_path(5), 5, changes=changes)
    run()
    assert pq.read_table(out / formats.TASKS)["task"].to_pylist() == [INSTRUCTION, "抓住 it"]
    assert frames(out)[1]["task_index"] == [0] * 4 + [1] * 6
    assert frames(out)[1]["intervention"] == [False] * 8 + [True] * 2
    assert episodes(out)[1]["tasks"] == [INSTRUCTION, "抓住 it"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--successes"], [3]),
        (["--scored"], [3, 5, 7]),
        (["--unassisted", "--scored"], [3, 5]),
        (["--where", "trial <= 5 -- the void and the practice too"], [3, 5]),
        (["--task", INSTRUCTION, "--where", "score < 1"], [5, 7]),
    ],
)
def test_filters(run, out, flags, expected):
    run(*flags)
    assert trials(out) == expected


def test_filters_by_candidate_and_condition(run, out, campaign):
    trial = campaign.ledger.trials[3]
    run("--candidate", trial.candidate, "--task", trial.condition)
    assert trials(out) == [3]


def test_asking_a_blind_campaign_for_one_candidate_is_a_logged_look(run, campaign):
    run()
    assert not campaign.refresh().of_kind(events.Unblinded)
    run("--candidate", "rtc")  # a trial still waits for its score
    assert len(campaign.refresh().of_kind(events.Unblinded)) == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--candidate", "rct"], "Choose from: rtc, sync"),
        (["--where", "sucess"], "sucess"),
        (["--where", "trial > 99"], "No trial to export"),
        (["nonesuch"], "holds no campaign"),
    ],
)
def test_a_wrong_choice_is_refused_and_writes_nothing(run, out, flags, message):
    with pytest.raises(InputError, match=message):
        run(*flags)
    assert not out.exists()


def test_newest_by_default_and_debugging_only_when_named(run, out, campaign):
    shown = recorded(campaign.path.parent, SUCCESS, kind="collect")
    tried = recorded(campaign.path.parent, SUCCESS, kind="debug")

    def sources(*arguments):
        run(*arguments)
        return list(dict.fromkeys(row["campaign"] for row in episodes(out)))

    assert sources() == [shown.id]
    assert sources("--all") == [campaign.id, shown.id]
    assert sources(tried.id, campaign.id, tried.id) == [campaign.id, tried.id]


@pytest.mark.parametrize(
    ("recording", "message", "way_round"),
    [
        ({"robot": "ur5e"}, r"robot \(piper against ur5e\)", None),
        ({"fps": 15}, "10 fps against 15 fps", None),
        ({"size": (64, 48)}, r"camera top \(48x32 against 48x64\)", "--no-cameras"),
        ({"cameras": []}, "top against none", "--no-cameras"),
        ({"environment": 0}, "2 values against 0", "--no-environment-state"),
    ],
)
def test_trials_that_cannot_share_a_dataset(run, out, campaign, recording, message, way_round):
    run()
    before = digest(out)
    recorded(campaign.path.parent, SUCCESS, **recording)
    with pytest.raises(InputError, match=message) as caught:
        run("--all")
    assert digest(out) == before
    if way_round:
        assert way_round in str(caught.value)
        run("--all", way_round)
        assert len(episodes(out)) == 4


@pytest.mark.parametrize("name", ["frames.parquet", "top.mp4", "videos.json", "trial.json"])
@pytest.mark.parametrize("keep", [None, 0, 0.5, -8])
def test_a_damaged_trial_is_named_and_spares_the_rest(run, out, campaign, name, keep):
    path = campaign.trial_path(3) / name
    data = path.read_bytes()
    path.unlink()
    if keep is not None:
        path.write_bytes(data[: keep if keep < 0 else int(keep * len(data))])
    assert str(path) in run().stderr
    assert trials(out) == [5, 7]


def test_with_nothing_readable_no_folder_is_left(run, out, campaign):
    shutil.rmtree(campaign.trial_path(3))
    record(campaign.trial_path(3), 3, frames=0)
    with pytest.raises(EvaError, match="None of the 1 trials"):
        run("--successes")
    assert not out.exists()


def test_a_joint_that_never_moved_can_be_normalised(run, out):
    run()
    found = json.loads((out / formats.STATS).read_bytes())["observation.state"]
    moved = np.concatenate([file["observation.state"] for file in frames(out)])[:, 0]
    assert found["std"] == pytest.approx([moved.std(), 0.01, 0.01])
    assert found["q01"] == pytest.approx([np.quantile(moved, 0.01), 0.24, 0.06])
    assert found["max"] == pytest.approx([7.09, 0.26, 0.08])


def test_v21_holds_the_same_frames(run, out):
    run()
    newer = frames(out)
    run("--format", "v2.1")
    assert frames(out) == newer
    assert not (out / formats.TASKS).exists()
    info, modality = (
        json.loads((out / f"meta/{n}.json").read_bytes()) for n in ("info", "modality")
    )
    key = modality["video"]["top"]["original_key"]
    video = info["video_path"].format(episode_chunk=0, video_key=key, episode_index=2)
    assert (out / video).is_file()
    assert modality["state"] == {
        "arm": {"start": 0, "end": 2},
        "arm_gripper": {"start": 2, "end": 3},
    }
    line = json.loads((out / "meta/episodes_stats.jsonl").read_text().splitlines()[0])
    assert min(line["stats"]["action"]["std"]) == 0.01
    # GR00T takes each part's columns from every statistic, and wants these of every feature.
    summary = json.loads((out / formats.STATS).read_bytes())
    assert {len(values) for values in summary["action"].values()} == {3}
    assert all({"min", "max", "mean", "std", "q01", "q99"} <= {*s} for s in summary.values())


def test_v21_has_what_a_real_dataset_has(run, out, shared):
    real = shared / "datasets/agilex_v21/meta"
    run("--format", "v2.1")
    ours, theirs = (json.loads((meta / "info.json").read_bytes()) for meta in (out / "meta", real))
    assert ours.keys() == theirs.keys()
    assert (ours["data_path"], ours["video_path"]) == (theirs["data_path"], theirs["video_path"])
    for path in real.glob("*.jsonl"):
        mine = json.loads((out / "meta" / path.name).read_text().splitlines()[0])
        assert json.loads(path.read_text().splitlines()[0]).keys() <= mine.keys()


def test_files_roll_over_into_the_next_folder(run, out, monkeypatch):
    monkeypatch.setattr(formats, "CHUNK", 3)
    monkeypatch.setattr(formats, "_BATCH", 2)
    run("--unscored")
    last, key = episodes(out)[3], "videos/observation.images.top"
    assert [last[f"{key}/{n}"] for n in ("chunk_index", "file_index", "from_timestamp")] == [
        1,
        0,
        0,
    ]
    assert (out / key / "chunk-001/file-000.mp4").is_file()


VIDEO = "videos/observation.images.top/chunk-000/file-000.mp4"


def test_only_the_demonstrations_that_were_kept_are_exported(run, out, campaign):
    unreviewed, stopped = UNSCORED, {"ending": "stopped"}
    shown = recorded(campaign.path.parent, SUCCESS, unreviewed, stopped, SUCCESS, kind="collect")
    shown.log(events.Scored(trial=4, reached=1))
    for flags in ([], ["--unscored"]):
        run(*flags)
        assert trials(out) == [1]


def test_an_export_shares_no_file_with_the_store(run, out, campaign):
    before, own = digest(campaign.path / "trials"), campaign.views / "dataset"
    run()
    inode = (out / VIDEO.replace("0.mp4", "1.mp4")).stat().st_ino
    run("--where", "trial > 3")
    assert (out / VIDEO).stat().st_ino == inode  # the earlier copy, under its new name
    assert (out / VIDEO).read_bytes() == (campaign.trial_path(5) / "top.mp4").read_bytes()
    refresh_dataset(campaign, own, pytest.fail)
    for path in [*out.rglob("*.*4"), *own.rglob("*.*4")]:
        path.write_bytes(b"edited in place")
    assert digest(campaign.path / "trials") == before


def flip(path):
    data = path.read_bytes()
    path.write_bytes(bytes([data[0] ^ 1]) + data[1:])
    os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**9))


@pytest.mark.parametrize("name", ["README.md", formats.TASKS, VIDEO])
@pytest.mark.parametrize(("edit", "manifest"), [(flip, True), (flip, False), (os.remove, True)])
def test_exporting_again_drops_no_edit(run, out, name, edit, manifest):
    run()
    if not manifest:  # as eva 0.1.0 left it
        (out / MANIFEST).unlink()
    edit(out / name)
    before = digest(out)
    with pytest.raises(InputError, match=f"{name} has (changed|been deleted)"):
        run()
    assert digest(out) == before


def test_an_export_that_was_only_touched_or_has_no_manifest_is_replaced(run, out):
    run()
    os.utime(out / VIDEO, ns=(0, 0))
    run("--successes")
    (out / MANIFEST).unlink()
    run("--no-cameras")
    assert (trials(out), (out / "videos").exists()) == ([3, 5, 7], False)


def test_a_campaigns_own_dataset_follows_a_correction_and_keeps_an_edit(campaign):
    own, said = campaign.views / "dataset", []
    refresh_dataset(campaign, own, said.append)
    (own / "README.md").write_text("mine")
    campaign.log(events.Voided(trial=3, cause="wrong set-up"))
    refresh_dataset(campaign, own, said.append)
    (kept,) = campaign.views.glob("dataset-edited-*")
    assert (trials(own), (kept / "README.md").read_text()) == ([5, 7], "mine")
    assert str(kept) in said[0]


def test_a_campaign_at_two_rates_has_a_dataset_for_each(campaign):
    record_more(campaign, SUCCESS, fps=50)
    own, faster = campaign.views / "dataset", campaign.views / "dataset-50fps"
    refresh_dataset(campaign, own, pytest.fail)
    assert (trials(own), trials(faster)) == ([3, 5, 7], [8])
    campaign.log(events.Voided(trial=8, cause="wrong set-up"))
    refresh_dataset(campaign, own, pytest.fail)
    assert not (faster / "meta").exists()


def test_progress_counts_episodes_that_are_written(campaign, out):
    seen = []

    def progress(done, total):
        seen.append((done, total, len(list(out.parent.rglob("data/*/*.parquet")))))

    write_dataset(usable(campaign), out, Recipe(), pytest.fail, progress=progress)
    assert seen == [(1, 3, 1), (2, 3, 2), (3, 3, 3)]


def test_two_exports_cannot_write_one_folder(run, out):
    with pytest.raises(EvaError, match="Another export"), replacing(out):
        run()
    assert list(out.parent.iterdir()) == []


def test_shared_files_name_no_local_path_or_login(run, out, campaign):
    run()
    for path in filter(lambda path: path.is_file(), out.rglob("*")):
        assert str(out.parent.parent).encode() not in path.read_bytes()
    assert shareable("/home/ann/a+/mnt/nfs/home/bo.b/b") == "~/a+~/b"
    assert shareable("runs/home/last") == "runs/home/last"


@pytest.mark.parametrize("version", ["v3.0", "v2.1"])
def test_an_environment_has_a_state_of_its_own(run, out, campaign, version):
    native = {"robot": None, "units": "native", "groups": {}, "grippers": {}}
    names = {"names": ["x", "y"], "state_names": ["a", "b", "c"]}
    recorded(campaign.path.parent, SUCCESS, **native, **names)
    run("--format", version)
    features = json.loads((out / formats.INFO).read_bytes())["features"]
    assert features["action"] == {"dtype": "float32", "shape": [2], "names": ["x", "y"]}
    assert features["observation.state"]["names"] == ["a", "b", "c"]
    assert frames(out)[0]["action"][1] == pytest.approx([1.51, 0.25])
    if version == "v2.1":
        modality = json.loads((out / "meta/modality.json").read_bytes())
        assert [modality[key]["all"]["end"] for key in ("state", "action")] == [3, 2]


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("name", ["thesis.tex", "data/notes.txt", "checkpoints/model.pt"])
def test_a_folder_with_anything_else_in_it_is_left_alone(run, out, name, exported):
    if exported:
        run()
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text("mine")
    before = digest(out)
    with pytest.raises(InputError, match=name):
        run()
    assert digest(out) == before


def test_another_programs_dataset_is_left_alone(run, out):
    run()
    (out / formats.ORIGIN).unlink()
    (out / MANIFEST).unlink()
    with pytest.raises(InputError, match="no export wrote"):
        run()


def test_what_a_killed_export_left_is_replaced(run, out):
    (out / ".unfinished/data").mkdir(parents=True)
    (out / ".unfinished/data/half.parquet").touch()
    run()
    assert sorted(path.name for path in out.iterdir()) == ["README.md", "data", "meta", "videos"]


def test_the_card_has_results_and_caveats_and_keeps_text_as_text(run, out, campaign):
    recorded(campaign.path.parent, SUCCESS, FAILURE, name="<img src=x> [a](b) | c")
    run()
    card = (out / "README.md").read_text()
    assert r"\<img src=x\> \[a\](b) \| c" in card
    for text in ("simulated", "A toy.", "| 1 of 1 |", INSTRUCTION, "--policy.push_to_hub=false"):
        assert text in card

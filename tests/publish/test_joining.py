"""`eva export --like` and `--with`. tests/publish/test_lerobot.py has the real LeRobot's view."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from threading import Event

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from eva.core.errors import InputError
from eva.episodes.dataset import Episode
from eva.publish.dataset import formats, videos
from eva.publish.dataset.matching import _by_name
from tests.episodes import datasets
from tests.episodes.datasets import CAMERA, LENGTHS, VERSIONS, painted
from tests.publish.hub_stand_in import Hub
from tests.publish.recordings import (
    FAILURE,
    FRAMES,
    INSTRUCTION,
    SUCCESS,
    episodes,
    frames,
    recorded,
)
from tests.publish.test_export import app, digest
from tests.stores import cli

STATE = "observation.state"
NAMES = ["shoulder.pos", "elbow.pos", "gripper.pos"]


def vector(names=NAMES, width=3):
    return {"dtype": "float32", "shape": [width], "names": names}


def camera(height=32, width=48, codec="h264", dtype="video", **info):
    info = {"video.codec": codec, "video.pix_fmt": "yuv420p", **info}
    return {"dtype": dtype, "shape": [height, width, 3], "names": None, "info": info}


def theirs(root, version="v2.1", features=(), edit=lambda columns: None, **info):
    """Three episodes of a three-column arm. A feature that is None is left out."""

    def narrow(columns):
        for key in (STATE, "action"):
            columns[key] = np.array(columns[key])[:, :3].tolist()
        edit(columns)

    listed = {STATE: vector(), "action": vector(), CAMERA: camera(), **dict(features)}
    listed = {key: feature for key, feature in listed.items() if feature}
    for key in ("frame_index", "episode_index"):
        listed[key] = {"dtype": "int64", "shape": [1], "names": None}
    return datasets.write(root, version, narrow, features=listed, robot_type="theirs", **info)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    recorded(root, SUCCESS, FAILURE, fps=30, cameras=["cam_high"])
    return root


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run(store, out):
    def invoke(*arguments, store=store, out=out):
        argv = [str(word) for word in (out, *arguments, "--store", store)]
        return CliRunner().invoke(app, argv, catch_exceptions=False).stdout

    return invoke


def info_of(root):
    return json.loads((root / formats.INFO).read_bytes())


def pictures(root, number, key=CAMERA):
    episode = Episode(str(root), None, number, "test")
    with closing(episode.reel(key)) as reel:
        return [reel.picture(frame) for frame in range(len(episode))]


def ours(picture):
    """The trial and the frame, as tests/publish/recordings.py paints them."""
    red, green, _ = picture.mean((0, 1))
    return round(green / 10), round(red / 20)


@pytest.mark.parametrize("version", VERSIONS)
def test_like_takes_the_datasets_form_and_copies_a_video_that_fits(
    run, out, store, tmp_path, version
):
    other = theirs(tmp_path / "theirs", version)
    run("--like", other)
    for key in ("codebase_version", "robot_type", "fps", "features"):
        assert info_of(out)[key] == info_of(other)[key]
    assert set(frames(out)[0]) == {STATE, "action", "frame_index", "episode_index"}
    assert (out / "meta/episodes_stats.jsonl").exists() == (version == "v2.1")
    assert min(out.rglob("*.mp4")).read_bytes() == min(store.rglob("*.mp4")).read_bytes()


@pytest.mark.parametrize(
    ("feature", "codec"),
    [
        (camera(64, 64, "av1"), "av1"),
        (camera(64, 96), "h264"),
        (camera(16, 24, dtype="image"), None),
    ],
)
def test_like_encodes_to_the_datasets_size_and_codec(run, out, tmp_path, feature, codec):
    assert "from 48x32 to" in run("--like", theirs(tmp_path / "theirs", features={CAMERA: feature}))
    found = pictures(out, 1)
    assert [ours(picture) for picture in found] == [(2, frame) for frame in range(FRAMES)]
    assert list(found[0].shape) == feature["shape"]
    for path in out.rglob("*.mp4"):
        with av.open(path) as video:
            assert video.streams.video[0].codec.canonical_name == codec


def test_with_marks_failures_and_labels_the_datasets_own_episodes(run, out, tmp_path):
    other = theirs(tmp_path / "theirs")
    assert "3 episodes of theirs had no outcome" in " ".join(run("--with", other).split())
    again = tmp_path / "again"
    run("--with", out, out=again)
    for root in (out, again):
        first, *_ = files = frames(root)
        assert [{*file["is_success"]} for file in files] == [{True}] * 4 + [{False}]
        assert first["next.reward"] == [0] * (LENGTHS[0] - 1) + [1]
        assert not any(first["intervention"])
    assert "1 of these episodes did not" in " ".join(
        run("--like", other, out=tmp_path / "l").split()
    )


@pytest.mark.parametrize("codec", videos.ENCODERS)
def test_every_codec_writes_an_episode_of_two_frames(tmp_path, codec):
    datasets.write(tmp_path)
    clip = videos.VideoSpan(next(tmp_path.rglob("*.mp4")), 30, np.arange(2), as_is=False)
    videos.encode(clip, camera(64, 64, codec), 30, tmp_path / "short.mp4", Event())
    with av.open(tmp_path / "short.mp4") as video:
        packets = [packet for packet in video.demux() if packet.size]
        assert len(packets) == 2 and all(packet.dts == packet.pts for packet in packets)
        assert not video.streams.video[0].codec_context.has_b_frames


def test_another_rate_gives_even_steps_and_the_nearest_pictures(run, out, tmp_path):
    assert "from 30 to 20 fps" in run("--like", theirs(tmp_path / "theirs", fps=20))
    assert np.array(frames(out)[0]["action"])[:, 0] == pytest.approx(1.5 + 0.015 * np.arange(7))
    assert [ours(picture)[1] for picture in pictures(out, 0)] == [0, 2, 3, 4, 6, 8, 9]


@pytest.mark.parametrize(
    ("version", "written"), [("v2.0", "v3.0"), ("v3.0", "v3.0"), ("v3.0", "v2.1")]
)
def test_with_holds_both_sets_pictures_and_true_statistics(run, out, tmp_path, version, written):
    effort = {"observation.effort": vector()}
    other = theirs(tmp_path / "theirs", version, effort)
    before = digest(other)
    said = run("--with", other, "--format", written)
    assert "Dropped from theirs: observation.effort." in said
    assert "Dropped from the trials: observation.environment_state, next.done" in said
    assert digest(other) == before
    shown = [pictures(out, number) for number in range(5)]
    for number, length in enumerate(LENGTHS):
        assert [*map(painted, shown[number])] == [(number, frame) for frame in range(length)]
    assert [*map(ours, shown[4])] == [(2, frame) for frame in range(FRAMES)]
    assert [Episode(str(out), None, n, "").instructions[0] for n in (2, 3)] == [
        "task 2",
        INSTRUCTION,
    ]

    found = json.loads((out / formats.STATS).read_bytes())
    actions = np.concatenate([file["action"] for file in frames(out)])[:, :2]
    for name in ("mean", "std", "min", "max"):
        assert found["action"][name][:2] == pytest.approx(getattr(actions, name)(0))
    assert found["action"]["q90"][:2] == pytest.approx(np.quantile(actions, 0.9, axis=0))
    pixels = np.concatenate(shown).reshape(-1, 3) / 255
    assert np.ravel(found[CAMERA]["mean"]) == pytest.approx(pixels.mean(0), abs=0.1)
    if written == "v3.0":
        sources = [(row["source"], row["source_episode"], row["trial"]) for row in episodes(out)]
        assert sources[2:4] == [("theirs", 2, None), ("eva", None, 1)]
        videos = {data for path, data in digest(out).items() if path.suffix == ".mp4"}
        assert videos >= {data for path, data in before.items() if path.suffix == ".mp4"}
    for path in filter(os.path.isfile, out.rglob("*")):
        assert str(tmp_path).encode() not in path.read_bytes()


def test_with_an_earlier_export_keeps_its_labels_and_repeats_no_trial(run, out, tmp_path):
    run("--successes", out=tmp_path / "first")
    said = run("--with", tmp_path / "first")
    assert "1 from the trials, beside 1 that" in said and "Dropped" not in said
    assert [(row["trial"], row["success"]) for row in episodes(out)] == [(1, True), (2, False)]
    with pytest.raises(InputError, match="never changed"):
        run("--with", out)


def test_joints_go_by_name_and_cameras_by_the_users_word(run, out, tmp_path):
    turned = vector({"motors": ["gripper", "main_shoulder", "elbow"]})
    features = {STATE: turned, "action": turned, CAMERA: None, "observation.images.top": camera()}

    def turn(columns):
        columns.update({key: np.roll(columns[key], 1, 1).tolist() for key in (STATE, "action")})

    other = theirs(tmp_path / "theirs", features=features, edit=turn)
    with pytest.raises(InputError, match=r"cameras \[top\].*\[cam_high\].*--match THEIRS=OURS"):
        run("--like", other)
    run("--like", other, "--match", "top=cam_high")
    assert frames(out)[0]["action"][2] == pytest.approx([0.07, 1.52, 0.25])
    assert ours(pictures(out, 0, "observation.images.top")[2]) == (1, 2)
    assert "Dropped from theirs: observation.images.top" in run("--with", other, "--match=top=none")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["left_joint_2.pos", "left_joint_1.pos"], [(0, 1), (1, 0)]),
        (["x", "left.joint1", "left.joint2"], [(1, 0), (2, 1)]),
        (["left.joint0", "left.joint1"], []),
        (["left.joint0", "left.joint1", "left.joint2"], []),
        (["left.joint1"], []),
        (["0", "1"], []),
    ],
)
def test_names_that_could_be_another_arms_or_counted_from_zero_match_nothing(names, expected):
    assert _by_name(names, ["left_arm.joint1", "left_arm.joint2"]) == expected


def test_no_order_is_guessed(run, out, tmp_path):
    other = theirs(tmp_path / "theirs", features={STATE: vector(None), "action": vector(None)})
    with pytest.raises(InputError, match=r"\[0, 1, 2\].*--same-order"):
        run("--like", other)
    run("--like", other, "--same-order")
    assert frames(out)[0]["action"][0] == pytest.approx([1.5, 0.25, 0.07])
    run("--like", other, "--match", "0=arm.elbow,1=arm.shoulder,2=arm.gripper")
    assert frames(out)[0]["action"][0] == pytest.approx([0.25, 1.5, 0.07])
    first = theirs(tmp_path / "first", features={"action": vector(["gripper", "a", "b"])})
    with pytest.raises(InputError, match="for each joint"):
        run("--like", first, "--same-order")


@pytest.mark.parametrize(
    ("scale", "offset", "message"),
    [
        ([57.3, 57.3, 1], 0, "reaches 24.1, and the trials 2.09"),
        (1, [0, 0, 1], "goes from 0 to 0.07, against 1 to 1 in gripper.pos"),
    ],
)
def test_ranges_that_show_other_units_are_refused(run, out, tmp_path, scale, offset, message):
    def convert(columns):
        columns[STATE] = (np.multiply(columns[STATE], scale) + offset).tolist()

    other = theirs(tmp_path / "theirs", edit=convert)
    with pytest.raises(InputError, match=message):
        run("--with", other)
    assert not out.exists()
    run("--with", other, "--same-units")


@pytest.mark.parametrize(
    ("features", "flags", "message"),
    [
        ({"observation.effort": vector()}, [], "observation.effort, which the trials lack.*--with"),
        ({CAMERA: camera(is_depth_map=True)}, [], "cam_high, which the trials lack"),
        ({CAMERA: camera(codec="prores")}, [], "writes only h264"),
        ({"action": None, "actions": vector()}, [], r"--match COLUMN=action.*\[actions\]"),
        ({}, ["--match", "top=cam_high"], "must pair two"),
        ({}, ["--match", "top"], "THEIRS=OURS"),
        ({}, ["--with", "other"], "not both"),
    ],
)
def test_what_does_not_fit_is_refused(run, out, tmp_path, features, flags, message):
    with pytest.raises(InputError, match=message):
        run("--like", theirs(tmp_path / "theirs", features=features), *flags)
    assert not out.exists()


def test_a_damaged_episode_of_the_dataset_stops_the_export(run, tmp_path):
    video = max(theirs(tmp_path / "theirs").rglob("*.mp4"))
    video.write_bytes(video.read_bytes()[:-8])
    with pytest.raises(InputError, match="episode 2 is damaged"):
        run("--with", tmp_path / "theirs")
    assert [path.name for path in tmp_path.iterdir()] == ["theirs"]


def test_a_dataset_for_groot_keeps_its_parts_and_its_column_of_instructions(run, out, tmp_path):
    key = "annotation.human.action.task_description"

    def annotate(columns):
        columns[key] = [7] * len(columns["action"])

    other = theirs(tmp_path / "theirs", "v2.1", {key: {"dtype": "int64", "shape": [1]}}, annotate)
    (other / "meta/tasks.jsonl").write_text('{"task_index": 7, "task": "wave"}')
    parts = {"single_arm": {"start": 0, "end": 2}}
    lost = {"effort": {"start": 0, "end": 1, "original_key": "observation.effort"}}
    modality = {"state": parts, "action": parts, "annotation": {key.partition(".")[2]: {}}}
    (other / formats.MODALITY).write_text(json.dumps(modality | {"state": parts | lost}))
    run("--with", other, "--format", "v2.1")
    assert json.loads((out / formats.MODALITY).read_bytes()) == modality
    tasks = [
        json.loads(line)["task"] for line in (out / "meta/tasks.jsonl").read_text().splitlines()
    ]
    assert [tasks[file[key][0]] for file in frames(out)[2:4]] == ["wave", INSTRUCTION]


def test_real_metadata_is_enough_for_like(run, out, tmp_path, shared):
    names = ["arm.elbow_flex", "arm.shoulder_pan", "arm.gripper"]
    grippers = {"arm": {"closed": 0, "open": 100}}
    recorded(tmp_path / "s", SUCCESS, names=names, grippers=grippers, cameras=["top_phone"])
    with pytest.raises(InputError, match=r"shoulder_lift.pos of action.*which the trials lack"):
        run("--like", shared / "datasets/so101_v30_meta_only", store=tmp_path / "s")


def test_with_a_dataset_on_the_hub(store, out, tmp_path):
    other = theirs(tmp_path / "theirs", "v3.0")
    files = {str(path.relative_to(other)): path.read_bytes() for path in digest(other)}
    with Hub(tmp_path) as hub:
        hub.add_repo("lab/set", files)
        done = cli("eva", "export", out, "--with=lab/set", "--store", store, env=hub.environment)
    assert done.returncode == 0, done.stderr
    assert [row["source"] for row in episodes(out)] == ["lab/set"] * 3 + ["eva"] * 2


HANG = """
import time
from eva.cli.main import main
from eva.publish.dataset.writer import DatasetWriter
DatasetWriter.finish = lambda self: time.sleep(60)
main()
"""


def test_a_killed_export_leaves_no_dataset_and_can_be_repeated(run, store, out, tmp_path):
    with subprocess.Popen([sys.executable, "-c", HANG, "export", out, "--store", store]) as process:
        while process.poll() is None and not any(tmp_path.rglob("*.mp4")):
            time.sleep(0.05)
        process.kill()
    assert (process.returncode, out.exists()) == (-signal.SIGKILL, False)
    run()
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"total_episodes": 5}, "lists only 3 of its 5 episodes"),
        ({"features": {CAMERA: camera(64, 96)}}, r"pictures of \(32, 48\)"),
        ({"features": {CAMERA: camera(90_000, 90_000)}}, "which no picture has"),
        ({"features": {"index": {"dtype": "int8", "shape": [1]}}}, "declares index as int8"),
    ],
)
def test_a_dataset_that_belies_its_metadata_is_refused(run, out, tmp_path, wrong, message):
    with pytest.raises(InputError, match=message):
        run("--with", theirs(tmp_path / "theirs", **wrong))
    assert not out.exists()

import contextlib
import json

import av
import numpy as np
import pytest

from eva.core.errors import InputError
from eva.episodes.catalog import Catalog
from eva.episodes.dataset import Episode
from eva.episodes.source import Source
from tests.episodes.datasets import CAMERA, LENGTHS, VERSIONS, actions, painted, write

DATA = "data/chunk-000/episode_000000.parquet"
VIDEO = f"videos/chunk-000/{CAMERA}/episode_000000.mp4"


def episode_of(root, number=0):
    return Episode(str(root), None, number, "policy")


def read_all(root):
    episode = episode_of(root)
    episode.vectors("action", "action_column", 7)
    with contextlib.closing(episode.reel(CAMERA)) as reel:
        reel.picture(len(episode) - 1)


@pytest.mark.parametrize("version", VERSIONS)
def test_each_episode_has_its_own_rows_and_pictures(tmp_path, version):
    write(tmp_path, version)
    for number, length in enumerate(LENGTHS):
        episode = episode_of(tmp_path, number)
        assert (len(episode), episode.instructions) == (length, [f"task {number}"] * length)
        assert np.array_equal(episode.vectors("action", "action_column"), actions(number))
        with contextlib.closing(episode.reel(CAMERA)) as reel:
            for frame in (0, length - 1, 3, 3, 4, 17, 16, *range(length)):
                assert painted(reel.picture(frame)) == (number, frame)


def test_a_real_episode(shared):
    episode = episode_of(shared / "datasets/agilex_v21")
    assert {*episode.instructions} == {"pick up the orange block and place it on the green plate"}
    assert episode.vectors("action_eef", "action_column").shape == (398, 16)
    for camera in episode.cameras:
        with contextlib.closing(episode.reel(camera)) as reel:
            assert reel.picture(397).shape == reel.picture(0).shape == (480, 640, 3)


@pytest.mark.parametrize(
    ("name", "instruction", "file"),
    [
        ("reachy2_v20_meta_only", "place the apple", "data/chunk-000/episode_000002.parquet"),
        ("so101_v30_meta_only", "Pick the tiger", "data/chunk-000/file-000.parquet"),
    ],
)
def test_real_metadata_leads_to_the_right_file(shared, name, instruction, file):
    episode = episode_of(shared / "datasets" / name, 2)
    source = Source(str(shared / "datasets" / name), None, "dataset", "policy", [])
    assert Catalog(source).tasks[0].startswith(instruction)
    with pytest.raises(InputError, match=f"has no {file}"):
        episode.vectors("action", "action_column")


@pytest.mark.parametrize(
    ("info", "message"),
    [
        ({"codebase_version": "v9.0"}, r"'v2.0', 'v2.1' or 'v3.0', not 'v9.0'"),
        ({"fps": 0}, "fps"),
        ({"features": None}, "features"),
        ({"data_path": "../elsewhere.parquet"}, "points outside itself"),
        ({"data_path": "{episode_index:9999999999d}"}, "has no"),
        ({"data_path": "x" * 5000}, "has no|damaged"),
        ({"video_path": "x" * 5000}, "has no"),
        ({"video_path": None}, "has no"),
    ],
)
def test_wrong_metadata_is_refused(tmp_path, info, message):
    with pytest.raises(InputError, match=message):
        read_all(write(tmp_path, **info))


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("file", ["meta/info.json", "meta/episodes.jsonl", DATA, VIDEO])
def test_a_file_that_was_cut_short_is_refused_in_one_line(tmp_path, file, share):
    path = write(tmp_path) / file
    whole = path.read_bytes().splitlines()[0] if file.endswith("jsonl") else path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match=r"^[^\n]*(is damaged|has 0 episodes)[^\n]*$"):
        read_all(tmp_path)


def test_a_video_that_is_shorter_than_its_table_is_refused(tmp_path):
    (write(tmp_path) / VIDEO).replace(tmp_path / VIDEO.replace("0.mp4", "1.mp4"))
    reel = episode_of(tmp_path, 1).reel(CAMERA)
    with contextlib.closing(reel), pytest.raises(InputError, match="no frame 20"):
        reel.picture(20)


@pytest.mark.parametrize(
    ("row", "message"),
    [([np.nan] * 7, "not finite in frame 5"), ([0.0], "no rows of"), (None, "no rows of")],
)
def test_a_wrong_row_is_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read_all(write(tmp_path, edit=lambda columns: columns["action"].__setitem__(5, row)))


def test_a_table_without_frame_index_is_ordered_by_its_index(tmp_path):
    def as_groot_writes(columns):
        columns["index"] = columns.pop("frame_index")
        columns.update({key: values[::-1] for key, values in columns.items()})

    episode = episode_of(write(tmp_path, edit=as_groot_writes))
    assert np.array_equal(episode.vectors("action", "action_column"), actions(0))


def test_parts_narrow_a_wide_column(tmp_path):
    parts = {"state": {"first_two": {"start": 0, "end": 2}}}
    (write(tmp_path) / "meta/modality.json").write_text(json.dumps(parts))
    episode, state = episode_of(tmp_path, 1), "observation.state"
    assert episode.picked(state, "state", [6, "first_two"], 3)[5] == pytest.approx([0, 0.03, 0.1])
    with pytest.raises(InputError, match=r"7 values where 3.*policy.state_parts=.*named first_two"):
        episode.picked(state, "state", [], 3)
    with pytest.raises(InputError, match="action_parts has first_two, which action lacks"):
        episode.picked("action", "action", ["first_two"], 2)


@pytest.mark.parametrize("declared", [True, False])
def test_depth_is_never_passed_off_as_a_picture(tmp_path, declared):
    features = {CAMERA: {"dtype": "video", "info": {"video.is_depth_map": declared}}}
    write(tmp_path, features=features)
    if not declared:
        with av.open(tmp_path / VIDEO, "w") as file:
            options = {"x265-params": "log-level=none:bframes=0"}
            stream = file.add_stream(
                "libx265", 30, options, width=64, height=64, pix_fmt="gray12le"
            )
            file.mux(stream.encode(av.VideoFrame(64, 64, "gray12le")) + stream.encode())
    with pytest.raises(InputError, match="holds depth"):
        episode_of(tmp_path).reel(CAMERA)


def test_wrong_choices_name_their_keys(tmp_path):
    episode = episode_of(write(tmp_path))
    with pytest.raises(InputError, match=r"policy.action_column is actions.*Did you mean action\?"):
        episode.vectors("actions", "action_column")
    with pytest.raises(InputError, match="7 values where 14 are needed"):
        episode.vectors("action", "action_column", 14)
    with pytest.raises(InputError, match=r"policy.episode is 3, but the dataset has 3 episodes"):
        episode_of(tmp_path, 3)
    with pytest.raises(InputError, match=r"policy.path .* is no folder"):
        episode_of(tmp_path / "missing")
    with pytest.raises(InputError, match=r"Remove policy.revision"):
        Episode(str(tmp_path), "main", 0, "policy")


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("frame_index", lambda n: n + 7 * (n > 4), "frame 12 follows frame 4"),
        ("frame_index", lambda n: n // 2, "frame 0 follows frame 0"),
        ("timestamp", lambda n: n / 10, "declares 30 fps, but .* 0.1 s apart"),
        ("action", lambda n: ["0.1"] * 7, "no rows of numbers"),
        ("action", lambda n: [True] * 7, "no rows of numbers"),
    ],
)
def test_frames_that_would_play_wrongly_are_refused(tmp_path, column, value, message):
    def edit(columns):
        columns[column] = [value(n) for n in columns["frame_index"]]

    with pytest.raises(InputError, match=message):
        Episode(str(write(tmp_path, edit=edit)), None, 0, "policy").vectors("action", "column")


@pytest.mark.parametrize(
    ("record", "message"),
    [({"length": 30}, "has 20 frames, and is listed with 30"), ({"tasks": [0]}, "0 is no text")],
)
def test_a_listing_that_does_not_fit_is_refused(tmp_path, record, message):
    (write(tmp_path) / "meta/episodes.jsonl").write_text(json.dumps({"episode_index": 0} | record))
    with pytest.raises(InputError, match=message):
        _ = Episode(str(tmp_path), None, 0, "transport").instructions

"""Small LeRobot datasets whose every value says which frame it is from."""

import json

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

LENGTHS = (20, 45, 25)
FPS = 30
CAMERA = "observation.images.cam_high"
VERSIONS = ("v2.0", "v2.1", "v3.0")


def actions(episode):
    """For one Piper arm: joint 1 moves 0.01 rad a frame, and joint 2 gives the episode."""
    rows = np.zeros((LENGTHS[episode], 7))
    rows[:, 0], rows[:, 1] = 0.01 * np.arange(len(rows)), 0.1 * episode
    return rows


def paint(episode, frame):
    """The episode in red at the top, and the frame in grey below."""
    picture = np.full((32, 48, 3), 20 + 5 * frame, np.uint8)
    picture[:16] = 40 + 80 * episode, 0, 0
    return picture


def painted(picture):
    """The inverse of `paint`."""
    return round((picture[:8, :, 0].mean() - 40) / 80), round((picture[-8:].mean() - 20) / 5)


def write(root, version="v2.1", edit=lambda columns: None, **info):
    """In v3.0, episodes 0 and 1 share their files. `edit` may change each episode's columns."""
    v3 = version == "v3.0"
    data = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    video = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    if v3:
        data = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
        video = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
    records = []
    for file, episodes in enumerate([(0, 1), (2,)] if v3 else [(0,), (1,), (2,)]):
        place = {"chunk_index": 0, "file_index": file}
        keys = {"episode_index": file, "episode_chunk": file // 2, "video_key": CAMERA, **place}
        table = pa.concat_tables(_table(episode, edit) for episode in episodes)
        pq.write_table(table, _new(root / data.format(**keys)))
        _film(_new(root / video.format(**keys)), episodes)
        for episode in episodes:
            record = {"episode_index": episode, "tasks": [f"task {episode}"]}
            if v3:
                start = {"from_timestamp": sum(LENGTHS[episodes[0] : episode]) / FPS}
                record |= {f"data/{key}": value for key, value in place.items()}
                record |= {f"videos/{CAMERA}/{k}": value for k, value in (place | start).items()}
            records.append(record)
    if v3:
        for file, part in enumerate((records[:1], records[1:])):
            path = root / f"meta/episodes/chunk-000/file-{file:03d}.parquet"
            pq.write_table(pa.Table.from_pylist(part), _new(path))
    else:
        _new(root / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, records)))
    features = {name: {"dtype": "float32"} for name in table.column_names}
    own = {"codebase_version": version, "fps": FPS, "chunks_size": 2, "data_path": data}
    own |= {"video_path": video, "features": features | {CAMERA: {"dtype": "video"}}}
    (root / "meta/info.json").write_text(json.dumps(own | info))
    return root


def _table(episode, edit):
    rows = actions(episode)
    columns = {
        "action": rows.tolist(),
        "observation.state": (rows - [0.02, 0, 0, 0, 0, 0, 0]).tolist(),
        "episode_index": [episode] * len(rows),
        "frame_index": list(range(len(rows))),
    }
    edit(columns)
    return pa.table(columns)


def _film(path, episodes):
    with av.open(str(path), "w") as file:
        options = {"g": "10", "crf": "1", "threads": "1"}
        stream = file.add_stream("libx264", rate=FPS, width=48, height=32, options=options)
        for episode in episodes:
            for frame in range(LENGTHS[episode]):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(paint(episode, frame), "rgb24")))
        file.mux(stream.encode())


def _new(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path

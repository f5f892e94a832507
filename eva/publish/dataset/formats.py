"""Where each version of the LeRobot format keeps its files, and how it lists its episodes."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from eva.publish.dataset import stats
from eva.publish.dataset.episode import FACTS
from eva.publish.dataset.spec import Spec

CHUNK = 1000  # files in a folder
INFO, STATS, ORIGIN, CARD = "meta/info.json", "meta/stats.json", "meta/eva.json", "README.md"
EPISODES, TASKS = "meta/episodes/chunk-000/file-000.parquet", "meta/tasks.parquet"
MODALITY = "meta/modality.json"
# Every file that either version has.
OWN_FILE = re.compile(
    r"README\.md|meta/((info|stats|eva|modality)\.json|(episodes|episodes_stats|tasks)\.jsonl)"
    r"|(data|videos|meta)/([^/]+/)*(tasks|file-\d+|episode_\d+)\.(parquet|mp4)"
)
_BATCH = 100  # episodes whose rows are held in memory
# Unless pandas is told that `task` is the index, LeRobot takes a task's number for its text.
_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "pandas_version": "2.2.0",
    "columns": [
        {"name": name, "field_name": name, "pandas_type": a, "numpy_type": b, "metadata": None}
        for name, a, b in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


class Listed(NamedTuple):
    """An episode, with its place in the dataset."""

    slot: int  # names its table: the episode's index, until one on the Hub is withdrawn
    first: int  # the index of its first frame
    row: Mapping[str, Any]
    videos: Mapping[str, tuple[int, float]]  # each one's slot, and the episode's start in it


class Format(Protocol):
    """One version's files."""

    def __init__(self, root: Path, spec: Spec) -> None: ...

    def data_path(self, slot: int) -> str: ...

    def video_path(self, slot: int, key: str) -> str: ...

    def enter(self, listed: Listed, found: Mapping[str, stats.Stats]) -> None:
        """Add an episode to the list."""

    def summary(self, totals: Mapping[str, stats.Stats]) -> dict[str, Any]:
        """The contents of stats.json."""

    def finish(self, tasks: Sequence[str], episodes: int) -> dict[str, Any]:
        """Complete the lists, and return this version's own keys of info.json."""


class V30:
    """What LeRobot reads today."""

    DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"

    def __init__(self, root: Path, spec: Spec) -> None:
        self._root = root
        self._spec = spec
        self._schema = episodes_schema(spec)
        self._rows: list[dict[str, Any]] = []
        (root / EPISODES).parent.mkdir(parents=True)
        self._file = pq.ParquetWriter(pa.OSFile(bytes(root / EPISODES), "wb"), self._schema)

    def data_path(self, slot: int) -> str:
        return self.DATA.format(chunk_index=slot // CHUNK, file_index=slot % CHUNK)

    def video_path(self, slot: int, key: str) -> str:
        return self.VIDEO.format(video_key=key, chunk_index=slot // CHUNK, file_index=slot % CHUNK)

    def enter(self, listed: Listed, found: Mapping[str, stats.Stats]) -> None:
        length = listed.row["length"]
        row = {
            **listed.row,
            "dataset_from_index": listed.first,
            "dataset_to_index": listed.first + length,
        }
        row["data/chunk_index"], row["data/file_index"] = divmod(listed.slot, CHUNK)
        row["meta/episodes/chunk_index"] = row["meta/episodes/file_index"] = 0
        for key, (slot, start_s) in listed.videos.items():
            row[f"videos/{key}/chunk_index"], row[f"videos/{key}/file_index"] = divmod(slot, CHUNK)
            row[f"videos/{key}/from_timestamp"] = start_s
            row[f"videos/{key}/to_timestamp"] = start_s + length / self._spec.fps
        for key, values in found.items():
            lists = stats.as_lists(values, picture=key in self._spec.cameras)
            row |= {f"stats/{key}/{name}": figures for name, figures in lists.items()}
        if len(self._rows) == _BATCH:
            self._flush()
        self._rows.append(row)

    def enter_listed(self, rows: pa.Table) -> None:
        self._flush()
        self._file.write_table(rows.cast(self._schema))

    def summary(self, totals: Mapping[str, stats.Stats]) -> dict[str, Any]:
        return _usable_stats(totals, self._spec)

    def finish(self, tasks: Sequence[str], episodes: int) -> dict[str, Any]:
        self._flush()
        self._file.close()
        schema = pa.schema({"task_index": pa.int64(), "task": pa.string()})
        schema = schema.with_metadata({"pandas": json.dumps(_PANDAS)})
        write_parquet(self._root / TASKS, pa.table([range(len(tasks)), tasks], schema=schema))
        return {
            "data_files_size_in_mb": 100,
            "video_files_size_in_mb": 200,
            "data_path": self.DATA,
            "video_path": self.VIDEO if self._spec.videos else None,
        }

    def _flush(self) -> None:
        self._file.write_table(pa.Table.from_pylist(self._rows, self._schema))
        self._rows.clear()


class V2:
    """v2.1, which openpi and GR00T read, and v2.0, which has no statistics of episodes."""

    DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"

    def __init__(self, root: Path, spec: Spec) -> None:
        self._meta = root / "meta"
        self._spec = spec
        self._meta.mkdir(parents=True)

    def data_path(self, slot: int) -> str:
        return self.DATA.format(episode_chunk=slot // CHUNK, episode_index=slot)

    def video_path(self, slot: int, key: str) -> str:
        return self.VIDEO.format(episode_chunk=slot // CHUNK, video_key=key, episode_index=slot)

    def enter(self, listed: Listed, found: Mapping[str, stats.Stats]) -> None:
        self._append("episodes.jsonl", listed.row)
        if self._spec.version == "v2.1":
            # Its reader sums these up itself, so here is where a still joint needs a spread.
            lists = _usable_stats(found, self._spec)
            self._append("episodes_stats.jsonl", {"episode_index": listed.slot, "stats": lists})

    def summary(self, totals: Mapping[str, stats.Stats]) -> dict[str, Any]:
        """GR00T takes a part's columns from every statistic, which a `count` does not have."""
        return {
            key: {name: figures for name, figures in lists.items() if name != "count"}
            for key, lists in _usable_stats(totals, self._spec).items()
        }

    def finish(self, tasks: Sequence[str], episodes: int) -> dict[str, Any]:
        for index, task in enumerate(tasks):
            self._append("tasks.jsonl", {"task_index": index, "task": task})
        (self._meta.parent / MODALITY).write_text(json.dumps(self._spec.modality, indent=1))
        return {
            "total_videos": episodes * len(self._spec.videos),
            "total_chunks": -(-episodes // CHUNK),
            "data_path": self.DATA,
            "video_path": self.VIDEO if self._spec.videos else None,
        }

    def _append(self, name: str, line: Mapping[str, Any]) -> None:
        with (self._meta / name).open("a") as file:
            print(json.dumps(line), file=file)


FORMATS: dict[str, type[Format]] = {"v3.0": V30, "v2.1": V2, "v2.0": V2}


def episodes_schema(spec: Spec) -> pa.Schema:
    """Of v3.0's list of episodes. Types that are inferred would differ from batch to batch."""
    integer, reals = pa.int64(), pa.list_(pa.float64())
    videos = spec.videos
    fields = {"episode_index": integer, "tasks": pa.list_(pa.string()), "length": integer}
    fields |= {field.name: field.type for field in FACTS}
    fields |= dict.fromkeys(("dataset_from_index", "dataset_to_index"), integer)
    for folder in ("data", "meta/episodes", *(f"videos/{key}" for key in videos)):
        fields |= dict.fromkeys((f"{folder}/chunk_index", f"{folder}/file_index"), integer)
    for key in videos:
        fields |= {f"videos/{key}/{end}_timestamp": pa.float64() for end in ("from", "to")}
    for key in spec.features:
        kind = pa.list_(pa.list_(reals)) if key in spec.cameras else reals
        fields |= {f"stats/{key}/{name}": kind for name in stats.NAMES}
        fields[f"stats/{key}/count"] = pa.list_(integer)
    return pa.schema(fields)


def listed_stats(rows: pa.Table, key: str) -> stats.Stats:
    """One feature's, from rows of v3.0's list, each as (episodes, width)."""
    found = {}
    for name in stats.NAMES:
        values = rows[f"stats/{key}/{name}"].combine_chunks()
        while pa.types.is_list(values.type):
            values = values.flatten()
        found[name] = values.to_numpy().reshape(len(rows), -1)
    return found


def _usable_stats(found: Mapping[str, stats.Stats], spec: Spec) -> dict[str, Any]:
    """As JSON, and safe to normalise by."""
    least = spec.least_spreads
    return {
        key: stats.as_lists(
            stats.widened(values, least[key]) if key in least else values,
            picture=key in spec.cameras,
        )
        for key, values in found.items()
    }


def write_parquet(path: Path, table: pa.Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pq.write_table(table, file, use_dictionary=False)

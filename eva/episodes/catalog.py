"""A LeRobot dataset of format v2.0, v2.1 or v3.0: its episodes, and where their parts are."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from eva.core.errors import InputError
from eva.core.limits import MAX_IMAGE_SIDE, MAX_RATE_HZ
from eva.core.settings import parse
from eva.core.values import Floats
from eva.episodes.features import Feature, is_camera
from eva.episodes.source import Source, first_line

type Record = Mapping[str, Any]  # an episode's line in the list of episodes

_FIELD = re.compile(r"\{(\w+)(?::0(\d)d)?\}")  # all of Python's formatting that a path may use
_RATE_SLACK = 0.25  # by this share, a recorder's usual step may differ from the declared one
_MALFORMED = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    pa.ArrowException,
)


class _Feature(BaseModel):
    dtype: str
    shape: list[Annotated[int, Field(ge=0, le=2**24, strict=True)]] | None = None
    info: dict[str, Any] | None = None
    video_info: dict[str, Any] | None = None


class _Info(BaseModel):
    codebase_version: Literal["v2.0", "v2.1", "v3.0"]
    robot_type: str | None = None
    fps: float = Field(ge=0.1, le=MAX_RATE_HZ, strict=True)
    chunks_size: PositiveInt = 1000
    total_episodes: NonNegativeInt | None = None
    data_path: str
    video_path: str | None = None
    features: dict[str, _Feature]


class _Place(BaseModel):
    """Where v3.0, which joins episodes into large files, has put one."""

    chunk_index: NonNegativeInt
    file_index: NonNegativeInt
    from_timestamp: Annotated[NonNegativeFloat, Field(allow_inf_nan=False)] = 0


class Catalog:
    """It only reads, and holds one data file at a time. `source` must have fetched `meta/*`."""

    def __init__(self, source: Source) -> None:
        self.source, self.name = source, source.name
        with self.reading("meta/info.json"):
            given = json.loads(source.file("meta/info.json").read_bytes())
        self._info = info = parse(_Info, given, f"{source.name}: meta/info.json: ")
        self.version, self.robot_type = info.codebase_version, info.robot_type
        self.fps = int(info.fps) if info.fps.is_integer() else info.fps
        self.features: dict[str, Feature] = given["features"]
        self.cameras = [key for key, feature in self.features.items() if is_camera(feature)]
        self.total_episodes = info.total_episodes
        for key in self.cameras:
            if not all(0 < side <= MAX_IMAGE_SIDE for side in info.features[key].shape or ()):
                raise InputError(
                    f"{self.name}: meta/info.json gives {key} the shape "
                    f"{info.features[key].shape}, which no picture has. Correct it."
                )
        self._held: tuple[str, pa.Table] | None = None

    def metadata(self, name: str) -> dict[str, Any]:
        """A JSON file that a dataset may lack, such as `meta/modality.json`."""
        path = self.source.root / name
        with self.reading(name):
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}

    def records(self, *, stats: bool = False) -> Iterator[Record]:
        """With `stats`, each has those that the dataset lists for it, as `stats[feature][name]`."""
        with self.reading("the list of episodes"):
            seen = set()
            for record in (self._v3_records if self.version == "v3.0" else self._v2_records)(stats):
                if type(number := record["episode_index"]) is not int:
                    raise ValueError(f"the episode_index {number!r} is no whole number")
                if number in seen:
                    raise ValueError(f"it has episode {number} twice")
                seen.add(number)
                yield record

    @cached_property
    def tasks(self) -> dict[int, object]:
        """Each instruction, by the number that frames give."""
        with self.reading("the list of tasks"):
            if self.version != "v3.0":
                pairs = [
                    (row["task_index"], row["task"]) for row in self._lines("meta/tasks.jsonl")
                ]
            else:
                columns = _read(self.source.file("meta/tasks.parquet")).to_pydict()
                texts = columns.get("task") or columns["__index_level_0__"]
                pairs = list(zip(columns["task_index"], texts, strict=True))
            tasks = dict(pairs)
            for number, text in pairs:
                if tasks[number] is not text and tasks[number] != text:
                    raise ValueError(f"task {number} has two texts")
            return tasks

    def table(self, record: Record) -> pa.Table:
        """An episode's frames, in order. GR00T's tables have an `index`, but no `frame_index`."""
        file, number = self.data_file(record), record["episode_index"]
        with self.reading(file):
            if self._held is None or self._held[0] != file:
                self._held = file, _read(self.source.file(file))
            table = self._held[1]
            rows = np.flatnonzero(table["episode_index"].to_numpy() == number)
            if order := next(
                (n for n in ("frame_index", "index") if n in table.column_names), None
            ):
                rows = rows[np.argsort(table[order].to_numpy()[rows], kind="stable")]
        if not len(rows):
            raise InputError(f"{self.name}: {file} lacks episode {number}. Restore it.")
        with self.reading(f"episode {number}"):
            _check_frames(table := table.take(rows), record.get("length"))
        self._check_rate(table, number)
        return table

    def instructions(
        self, record: Record, table: pa.Table, column: str = "task_index"
    ) -> list[str]:
        """What each frame was asked to do."""
        with self.reading(f"{column} of episode {record['episode_index']}"):
            if column in table.column_names:
                return [_text(self.tasks[n]) for n in np.ravel(table[column].to_pylist()).tolist()]
            listed = record.get("tasks") or ""
            first, *others = [listed] if isinstance(listed, str) else listed
            if others:
                raise ValueError("the episode has several tasks, and no column says which is when")
            return [_text(first)] * len(table)

    def data_file(self, record: Record) -> str:
        return _fill(self._info.data_path, self._place(record, "data/"))

    def video_file(self, record: Record, camera: str) -> tuple[str, float]:
        """Its name within the dataset, and the time in it at which the episode begins."""
        place = self._place(record, f"videos/{camera}/")
        file = _fill(self._info.video_path or "", place | {"video_key": camera})
        return file, place.get("from_timestamp", 0.0)

    @contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """Report damage in one line."""
        try:
            yield
        except _MALFORMED as e:
            raise InputError(
                f"{self.name}: {what} is damaged ({first_line(e)}). Restore it."
            ) from None

    def _check_rate(self, table: pa.Table, number: int) -> None:
        """A replay at a rate that is wrongly declared would move the robot too fast."""
        if "timestamp" not in table.column_names or len(table) < 2:
            return
        with self.reading(f"the timestamps of episode {number}"):
            step_s = np.median(np.diff(np.ravel(table["timestamp"].to_pylist())))
        if not abs(step_s * self.fps - 1) <= _RATE_SLACK:
            raise InputError(
                f"{self.name} declares {self.fps:g} fps, but the timestamps of episode {number} "
                f"are {step_s:.3g} s apart. Correct them, or fps in meta/info.json."
            )

    def _v2_records(self, stats: bool) -> Iterator[Record]:
        listed = stats and (self.source.root / "meta/episodes_stats.jsonl").is_file()
        figures = self._lines("meta/episodes_stats.jsonl") if listed else iter(())
        for record in self._lines("meta/episodes.jsonl"):
            line = next(figures, {})
            agree = line.get("episode_index") == record["episode_index"]
            yield record | {"stats": line["stats"] if agree else {}}

    def _v3_records(self, stats: bool) -> Iterator[Record]:
        for path in sorted(self.source.root.glob("meta/episodes/*/*.parquet")):
            with pq.ParquetFile(path) as file:
                names = file.schema_arrow.names
                wanted = [name for name in names if stats or not name.startswith("stats/")]
                for batch in file.iter_batches(100, columns=wanted, use_threads=False):
                    yield from map(_nest_stats, batch.to_pylist())

    def _lines(self, name: str) -> Iterator[dict[str, Any]]:
        with self.source.file(name).open("rb") as lines:
            yield from map(json.loads, filter(bytes.strip, lines))

    def _place(self, record: Record, prefix: str) -> dict[str, Any]:
        """The values that a path's template takes. `prefix` picks them from a v3.0 record."""
        if self.version != "v3.0":
            number = record["episode_index"]
            return {"episode_chunk": number // self._info.chunks_size, "episode_index": number}
        values = {
            key: record[prefix + key] for key in _Place.model_fields if prefix + key in record
        }
        return dict(parse(_Place, values, f"{self.name}: meta/episodes: {prefix}"))


def numbers(rows: Any) -> Floats:
    """Raises TypeError for text or flags, which NumPy would convert."""
    values = np.asarray(rows)
    if values.dtype.kind not in "fiu":
        raise TypeError("it holds something other than numbers")
    return values.astype(np.float64)


def _check_frames(table: pa.Table, length: int | None) -> None:
    """Pictures are found by counting rows, and a replay would jump across a gap."""
    if "frame_index" in table.column_names:
        numbers = table["frame_index"].to_numpy()
        if len(odd := np.flatnonzero(np.diff(numbers) != 1)):
            raise ValueError(f"frame {numbers[odd[0] + 1]} follows frame {numbers[odd[0]]}")
    if length not in (None, len(table)):
        raise ValueError(f"it has {len(table)} frames, and is listed with {length!r}")


def _text(task: object) -> str:
    if not isinstance(task, str):
        raise TypeError(f"the task {task!r} is no text")
    return task


def _nest_stats(row: dict[str, Any]) -> Record:
    record: dict[str, Any] = {"stats": {}, "episode_index": row["episode_index"]}
    for column, value in row.items():
        if column.startswith("stats/"):
            feature, _, name = column.removeprefix("stats/").rpartition("/")
            record["stats"].setdefault(feature, {})[name] = value
        else:
            record[column] = value
    return record


def _read(path: Path) -> pa.Table:
    with path.open("rb") as file:
        return pq.ParquetFile(file).read(use_threads=False)


def _fill(template: str, values: Mapping[str, Any]) -> str:
    return _FIELD.sub(lambda m: str(values.get(m[1], m[0])).zfill(int(m[2] or 0)), template)

"""Finding one episode in a LeRobot dataset of format v2.0, v2.1 or v3.0. It needs no torch."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from eva.core.errors import InputError
from eva.core.limits import MAX_RATE_HZ
from eva.core.settings import choices, parse
from eva.core.values import Floats
from eva.episodes.pictures import Reel, Stills, Video
from eva.episodes.source import Source, first_line

_FIELD = re.compile(r"\{(\w+)(?::0(\d)d)?\}")  # all of Python's formatting that a path may use


class _Feature(BaseModel):
    dtype: str


class _Info(BaseModel):
    codebase_version: Literal["v2.0", "v2.1", "v3.0"]
    fps: float = Field(gt=0, le=MAX_RATE_HZ)
    chunks_size: PositiveInt = 1000
    data_path: str
    video_path: str | None = None
    features: dict[str, _Feature]


class _Place(BaseModel):
    """Where v3.0, which joins episodes into large files, has put one."""

    chunk_index: NonNegativeInt
    file_index: NonNegativeInt
    from_timestamp: Annotated[NonNegativeFloat, Field(allow_inf_nan=False)] = 0


class Episode:
    """Its table is read at once, and its videos when they are asked for.

    `group` is the config group whose keys the errors name.
    """

    def __init__(self, path: str, revision: str | None, number: int, group: str) -> None:
        self._source = source = Source(path, revision, "dataset", group, ["meta/*"])
        self._number, self._group = number, group
        with self._reading("meta/info.json"):
            info = json.loads(source.file("meta/info.json").read_bytes())
        self._info = parse(_Info, info, f"{source.name}: meta/info.json: ")
        self._record = self._find_record()
        self.name, self.commit, self.fps = source.name, source.commit, self._info.fps
        tasks = self._record.get("tasks")
        self.instruction = str(tasks[0]) if isinstance(tasks, list) and tasks else ""

    def __len__(self) -> int:
        return len(self._table)

    @property
    def columns(self) -> list[str]:
        """The features that are no pictures."""
        return [name for name in self._info.features if name not in self.cameras]

    @property
    def cameras(self) -> list[str]:
        features = self._info.features
        return [name for name in features if features[name].dtype in ("video", "image")]

    def vectors(self, column: str, setting: str, width: int | None = None) -> Floats:
        """(frames, width) finite values. `setting` is the key that named the column."""
        subject = f"{self._group}.{setting} is {column}"
        if column not in self.columns or column not in self._table.column_names:
            valid = [name for name in self.columns if name in self._table.column_names]
            raise InputError(f"{subject}, which the dataset lacks. {choices(column, valid)}")
        try:
            values = np.array(self._table[column].to_pylist(), np.float64).reshape(len(self), -1)
        except (TypeError, ValueError):
            raise InputError(f"{subject}, which holds no rows of numbers. Name another.") from None
        if width not in (None, values.shape[1]):
            raise InputError(
                f"{subject}, which has {values.shape[1]} values where {width} are needed. "
                "Name another column, or choose the robot that recorded it."
            )
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise InputError(
                f"{subject}, which is not finite in frame {finite.argmin()}. Try another episode."
            )
        return values

    def reel(self, camera: str) -> Reel:
        """The pictures of one of `cameras`."""
        name = f"{self.name}: {camera}"
        if camera in self._table.column_names and self._info.features[camera].dtype == "image":
            return Stills(self._table[camera], name)
        place = self._place(f"videos/{camera}/")
        file = _fill(self._info.video_path or "", place | {"video_key": camera})
        return Video(self._source.file(file), place.get("from_timestamp", 0), self.fps, name)

    @cached_property
    def _table(self) -> pa.Table:
        file = _fill(self._info.data_path, self._place("data/"))
        with self._reading(file):
            ours = pc.field("episode_index") == self._number
            table = pq.read_table(self._source.file(file), filters=ours).sort_by("frame_index")
        if not len(table):
            raise InputError(f"{self.name}: {file} lacks episode {self._number}. Restore it.")
        return table

    def _find_record(self) -> Mapping[str, Any]:
        count = 0
        with self._reading("the list of episodes"):
            for count, record in enumerate(self._records(), 1):  # noqa: B007
                if record["episode_index"] == self._number:
                    return record
        raise InputError(
            f"{self._group}.episode is {self._number}, but the dataset has {count} episodes. "
            "They count from 0."
        )

    def _records(self) -> Iterator[Mapping[str, Any]]:
        if self._info.codebase_version != "v3.0":
            with self._source.file("meta/episodes.jsonl").open("rb") as lines:
                yield from map(json.loads, filter(bytes.strip, lines))
            return
        for path in sorted(self._source.root.glob("meta/episodes/*/*.parquet")):
            wanted = [name for name in pq.read_schema(path).names if not name.startswith("stats/")]
            yield from pq.read_table(path, columns=wanted).to_pylist()

    def _place(self, prefix: str) -> dict[str, Any]:
        """The values that a path's template takes. `prefix` picks them from a v3.0 record."""
        if self._info.codebase_version != "v3.0":
            chunk = self._number // self._info.chunks_size
            return {"episode_chunk": chunk, "episode_index": self._number}
        values = {key.removeprefix(prefix): value for key, value in self._record.items()}
        return dict(parse(_Place, values, f"{self.name}: meta/episodes: {prefix}"))

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, LookupError, TypeError, RuntimeError, pa.ArrowException) as e:
            raise InputError(
                f"{self._source.name}: {what} is damaged ({first_line(e)}). Restore it."
            ) from None


def _fill(template: str, values: Mapping[str, Any]) -> str:
    return _FIELD.sub(lambda m: str(values.get(m[1], m[0])).zfill(int(m[2] or 0)), template)

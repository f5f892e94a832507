"""Writes episodes into an empty folder, one at a time, with one file for each."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eva.publish.dataset import stats
from eva.publish.dataset.episode import Episode
from eva.publish.dataset.formats import CHUNK, FORMATS, INFO, STATS, usable_stats, write_parquet
from eva.publish.dataset.layout import Layout


class DatasetWriter:
    """`tasks` keep their numbers. `copy` puts a video in its place."""

    def __init__(
        self,
        root: Path,
        layout: Layout,
        version: str = "v3.0",
        tasks: Iterable[str] = (),
        *,
        copy: Callable[[Path, Path], None],
    ) -> None:
        self.root = root
        self.layout = layout
        self.format = FORMATS[version](root, layout)
        self.episodes = self.frames = 0
        self._copy = copy
        self._schema = layout.schema
        self._tasks = {task: index for index, task in enumerate(tasks)}
        self._totals: defaultdict[str, stats.Total] = defaultdict(stats.Total)

    def add(self, episode: Episode, slot: int | None = None) -> None:
        """Slots must rise, since LeRobot counts frames through the files in the order of names."""
        slot, length = self.episodes if slot is None else slot, len(episode.tasks)
        numbers = [self._tasks.setdefault(task, len(self._tasks)) for task in episode.tasks]
        columns = {
            **episode.columns,
            "episode_index": np.full(length, self.episodes),
            "index": self.frames + np.arange(length),
            "task_index": np.array(numbers),
        }
        table = pa.table([_array(columns[key]) for key in self._schema.names], schema=self._schema)
        write_parquet(self.root / self.format.data_path(slot), table)
        for key, source in episode.videos.items():
            self._place(source, self.root / self.format.video_path(slot, key))
        found = {key: stats.of_rows(values) for key, values in columns.items()}
        row = {"tasks": list(dict.fromkeys(episode.tasks)), "length": length, **episode.facts}
        self.enter(slot, row, {**found, **episode.pictures}, columns)

    def enter(
        self,
        slot: int,
        row: Mapping[str, Any],
        found: Mapping[str, stats.Stats],
        columns: Mapping[str, NDArray[Any]],
    ) -> None:
        """List an episode whose files are in place. `columns` are those that are at hand."""
        self.format.enter(slot, self.frames, {"episode_index": self.episodes, **row}, found)
        for key, values in found.items():
            self._totals[key].add(values, columns.get(key))
        self.episodes += 1
        self.frames += row["length"]

    def finish(self) -> None:
        totals = {key: total.stats() for key, total in sorted(self._totals.items())}
        info = {
            **self.format.finish(list(self._tasks), self.episodes),
            "robot_type": self.layout.robot,
            "fps": self.layout.fps,
            "total_episodes": self.episodes,
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": CHUNK,
            "splits": {"train": f"0:{self.episodes}"},
            "features": self.layout.features(),
        }
        for name, contents in ((STATS, usable_stats(totals, self.layout)), (INFO, info)):
            (self.root / name).write_text(json.dumps(contents, indent=1))

    def _place(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        self._copy(source, target)


def _array(values: NDArray[Any]) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values)
    return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])

"""Writes episodes into an empty folder, in order, while their videos are made on every core."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eva.core.process import cores, forgo_real_time
from eva.episodes.features import width_of
from eva.publish.dataset import stats, videos
from eva.publish.dataset.episode import TrialEpisode
from eva.publish.dataset.formats import (
    CHUNK,
    FORMATS,
    INFO,
    STATS,
    V30,
    Listed,
    listed_stats,
    write_parquet,
)
from eva.publish.dataset.spec import Spec

# A camera's pictures, if they go into the table, and their counts of pixel values, if it has new.
type _Made = tuple[list[Any] | None, NDArray[Any] | None]


class DatasetWriter:
    """`tasks` keep their numbers. `copy` puts a video in its place as it is."""

    def __init__(
        self, root: Path, spec: Spec, copy: Callable[[Path, Path], None], tasks: Iterable[str] = ()
    ) -> None:
        self.root, self.spec = root, spec
        self.format = FORMATS[spec.version](root, spec)
        self.episodes = self.frames = 0
        self._copy = copy
        self._tasks = {task: index for index, task in enumerate(tasks)}
        self._totals: defaultdict[str, stats.Total] = defaultdict(stats.Total)
        self._shared: dict[Path, int] = {}  # the slot of each video that holds several episodes
        self._cores = cores()
        self._pool = ThreadPoolExecutor(self._cores, initializer=forgo_real_time)
        self._stop = Event()
        self._waiting: deque[Callable[[], None]] = deque()  # episodes, until their videos are made

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)

    def add(
        self,
        episode: TrialEpisode,
        slot: int | None = None,
        video_slot: int | None = None,
        *,
        then: Callable[[], None] = lambda: None,
    ) -> None:
        """Slots must rise, since LeRobot counts frames through the files in the order of names.

        `video_slot` is where the videos lie already, for an episode that brings none. `then` is
        called once the episode is written.
        """
        slot, length = self.episodes if slot is None else slot, len(episode.tasks)
        columns = self._columns(episode)
        places = dict.fromkeys(self.spec.videos, (slot if video_slot is None else video_slot, 0.0))
        jobs: dict[str, Future[_Made]] = {}
        for key, clip in episode.videos.items():
            if clip.as_is:
                first = self._shared.setdefault(clip.path, slot) if clip.shared else slot
                places[key] = first, clip.start_s
            if key not in places or places[key][0] == slot:
                jobs[key] = self._pool.submit(self._make, key, clip, slot)
        row = {"tasks": list(dict.fromkeys(episode.tasks)), "length": length, **episode.facts}
        listed = self._count(slot, row, places)

        def complete() -> None:
            found = stats.of_features(columns)
            found |= episode.pictures
            cells: dict[str, Any] = {**episode.stills, **columns}
            for key, job in jobs.items():
                cells[key], counts = job.result()
                if counts is not None:
                    found[key] = stats.of_pictures(counts, length)
            schema = self.spec.schema
            table = pa.table([_array(cells[field.name], field) for field in schema], schema=schema)
            write_parquet(self.root / self.format.data_path(slot), table)
            self._enter(listed, found, columns)
            then()

        self._queue(complete)

    def keep(
        self, slot: int, video_slot: int, row: Mapping[str, Any], found: Mapping[str, stats.Stats]
    ) -> None:
        """List an episode whose files are in place."""
        listed = self._count(slot, row, dict.fromkeys(self.spec.videos, (video_slot, 0.0)))
        self._queue(lambda: self._enter(listed, found, {}))

    def keep_listed(self, rows: pa.Table, samples: Mapping[str, stats.FrameSample]) -> None:
        """The next episodes as an earlier v3.0 list has them, whose files are in place."""
        assert isinstance(self.format, V30)
        self._drain()
        self.format.enter_listed(rows)
        for task in rows["tasks"].combine_chunks().flatten().unique().to_pylist():
            self._tasks.setdefault(task, len(self._tasks))
        for key, sample in samples.items():
            self._totals[key].add_sampled(stats.pooled(listed_stats(rows, key)), sample)
        self.episodes, self.frames = self.episodes + len(rows), rows["dataset_to_index"][-1].as_py()

    def samples(self) -> dict[str, stats.FrameSample]:
        self._drain()
        return {key: total.sample() for key, total in self._totals.items()}

    def finish(self) -> None:
        self._drain()
        totals = {key: total.stats() for key, total in sorted(self._totals.items())}
        info = {
            "codebase_version": self.spec.version,
            **self.format.finish(list(self._tasks), self.episodes),
            "robot_type": self.spec.robot_type,
            "fps": self.spec.fps,
            "total_episodes": self.episodes,
            "total_frames": self.frames,
            "total_tasks": len(self._tasks),
            "chunks_size": CHUNK,
            "splits": {"train": f"0:{self.episodes}"},
            "features": self.spec.features,
        }
        for name, contents in ((STATS, self.format.summary(totals)), (INFO, info)):
            (self.root / name).write_text(json.dumps(contents, indent=1))

    def _columns(self, episode: TrialEpisode) -> dict[str, NDArray[Any]]:
        """Every feature that is no picture, in its declared type."""
        index = np.arange(len(episode.tasks))
        columns = {
            "timestamp": index / self.spec.fps,
            **episode.columns,
            "frame_index": index,
            "episode_index": np.full(len(index), self.episodes),
            "index": self.frames + index,
        }
        for key, texts in {"task_index": episode.tasks, **episode.annotations}.items():
            columns[key] = np.array([self._tasks.setdefault(t, len(self._tasks)) for t in texts])
        features = self.spec.features
        return {
            key: columns[key].astype(features[key]["dtype"]).reshape(-1, width_of(features[key]))
            for key in self.spec.numbers
        }

    def _make(self, key: str, clip: videos.VideoSpan, slot: int) -> _Made:
        feature = self.spec.features[key]
        if key not in self.spec.videos:
            return videos.stills(clip, feature, self._stop)
        target = self.root / self.format.video_path(slot, key)
        target.parent.mkdir(parents=True, exist_ok=True)
        if not clip.as_is:
            return None, videos.encode(clip, feature, self.spec.fps, target, self._stop)
        self._copy(clip.path, target)
        return None, None

    def _count(
        self, slot: int, row: Mapping[str, Any], places: Mapping[str, tuple[int, float]]
    ) -> Listed:
        listed = Listed(slot, self.frames, {"episode_index": self.episodes, **row}, places)
        self.episodes += 1
        self.frames += row["length"]
        return listed

    def _drain(self) -> None:
        while self._waiting:
            self._waiting.popleft()()

    def _queue(self, complete: Callable[[], None]) -> None:
        self._waiting.append(complete)
        if len(self._waiting) > 2 * self._cores:
            self._waiting.popleft()()

    def _enter(
        self, listed: Listed, found: Mapping[str, stats.Stats], columns: Mapping[str, NDArray[Any]]
    ) -> None:
        self.format.enter(listed, found)
        for key, values in found.items():
            self._totals[key].add(values, columns.get(key))


def _array(values: Any, field: pa.Field) -> pa.Array:
    if not isinstance(values, np.ndarray):  # pictures
        return pa.array(values, field.type)
    flat, width = pa.array(values.ravel()), values.shape[1]
    return flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)

"""Writes a trial's folder from two threads, so that neither disk nor encoder slows the loop."""

import json
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import pyarrow as pa

from eva.core.values import Image, Observation
from eva.runtime.worker import Worker
from eva.store.disk import replacing, sync, write_json, writing
from eva.store.tables import TABLES, Journal, seal, table_of, write_tables
from eva.store.video import VideoWriter

FLUSH_S = 0.25
QUEUED_FRAMES = 30
HEAD_START_S = 0.003  # for the command that came with a frame, before encoding takes a core


class TrialRecorder:
    """When the encoder falls behind real time, a frame repeats the last pictures, and is counted.

    `conventions` goes to trial.json, and must give `fps` and `cameras`.
    """

    def __init__(
        self,
        folder: Path,
        conventions: Mapping[str, Any],
        preset: str,
        *,
        real_time: bool,
        films: bool = True,
    ) -> None:
        self.dropped_frames = 0
        self.video_error: str | None = None
        self._folder = folder
        self._fps, self._cameras = conventions["fps"], conventions["cameras"] if films else ()
        self._preset = preset
        self._real_time = real_time
        write_json(folder / "trial.json", conventions)
        with writing(folder):
            sync(folder.parent)
        pa.array([0])  # pyarrow's first conversion is slow, and must precede any motion
        self._rows: deque[Sequence[Any]] = deque()
        self._pictures: SimpleQueue[Mapping[str, Image] | None] = SimpleQueue()
        self._room = threading.Semaphore(QUEUED_FRAMES)
        self._ended = threading.Event()
        self._workers = Worker("tables"), Worker("video")
        self._tables = self._workers[0].submit(self._write_tables)
        self._videos = self._workers[1].submit(self._write_videos)

    def add(self, row: Sequence[Any]) -> None:
        if self._tables.done():
            self._tables.result()
        self._rows.append(row)

    def add_frame(self, row: Sequence[Any], observation: Observation) -> None:
        self.add(row)
        if not self._cameras:
            return
        observation.keep_images()
        if self._room.acquire(blocking=not self._real_time):
            self._pictures.put(observation.images)
        else:
            self.dropped_frames += 1
            self._pictures.put({})

    def close(self) -> dict[str, pa.Table]:
        """Make the trial durable, and return its tables.

        A failed video is noted in `video_error`, and spares the rest.
        """
        self._ended.set()
        self._pictures.put(None)
        for worker in self._workers:
            worker.close()
        if error := self._videos.exception():
            self.video_error = f"The video could not be saved: {error}"
        return self._tables.result()

    def _write_tables(self) -> dict[str, pa.Table]:
        if self._ended.wait(FLUSH_S):  # over before its first flush, so it needs no journals
            tables = {name: table_of(name, rows) for name, rows in self._take_rows().items()}
            write_tables(self._folder, tables)
            return tables
        with writing(self._folder), ExitStack() as stack:
            journals = {
                name: stack.enter_context(closing(Journal(self._folder, name)))
                for name in TABLES.values()
            }
            while True:
                ended = self._ended.is_set()
                for name, rows in self._take_rows().items():
                    journals[name].append(rows)
                if ended:
                    break
                self._ended.wait(FLUSH_S)
        return seal(self._folder)

    def _take_rows(self) -> dict[str, list[Sequence[Any]]]:
        rows = [self._rows.popleft() for _ in range(len(self._rows))]
        return {name: [row for row in rows if type(row) is kind] for kind, name in TABLES.items()}

    def _write_videos(self) -> None:
        writers: dict[str, VideoWriter] = {}
        frames = iter(self._pictures.get, None)
        last: Mapping[str, Image] = {}
        try:
            for pictures in frames:
                if self._real_time and self._pictures.empty():
                    time.sleep(HEAD_START_S)
                if pictures:
                    self._room.release()
                    last = pictures
                for camera in self._cameras:
                    if camera not in writers:
                        path = self._folder / f"{camera}.mp4"
                        writers[camera] = VideoWriter(path, last[camera], self._fps, self._preset)
                    writers[camera].write(last[camera])
        finally:
            for pictures in frames:  # after a failure, the loop must still never wait
                if pictures:
                    self._room.release()
        if self._cameras:
            self._describe({camera: writer.close() for camera, writer in writers.items()})

    def _describe(self, videos: dict[str, Any]) -> None:
        for camera in videos:
            sync(self._folder / f"{camera}.mp4")
        with replacing(self._folder / "videos.json") as scratch:
            scratch.write_text(json.dumps(videos), encoding="utf-8")

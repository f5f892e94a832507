"""Whether a trial's files are all there, to their ends. It reads only a few bytes of each.

Every report asks this of every trial, and making a Path would cost as much as the reading.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from eva.core.errors import StoreError
from eva.store.disk import read_json

TABLE_FILES = tuple(f"{name}.parquet" for name in ("frames", "chunks", "ticks", "commands"))


def lost_files(folder: Path, *, videos: bool) -> Iterator[str]:
    """The names of those that are missing or cut short."""
    yield from (name for name in TABLE_FILES if not ends_with(f"{folder}/{name}", b"PAR1"))
    try:
        with open(f"{folder}/trial.json", "rb", buffering=0) as file:  # noqa: PTH123
            cameras = list(json.loads(file.read())["cameras"])
    except (OSError, ValueError, LookupError, TypeError):
        yield "trial.json"
        return
    if videos and cameras:
        if not _is_whole_description(f"{folder}/videos.json"):
            yield "videos.json"
        names = (f"{camera}.mp4" for camera in cameras)
        yield from (name for name in names if not is_whole_video(f"{folder}/{name}"))


def _is_whole_description(path: str) -> bool:
    """Only at its end do two maps close, which spares parsing its histograms."""
    if ends_with(path, b"]]}}"):
        return True
    with suppress(StoreError):
        read_json(Path(path))
        return True
    return False


def is_whole_video(path: Path | str) -> bool:
    """An MP4 is a row of boxes, each of which starts with its size and kind. One is the index."""
    total, indexed = 0, False
    with suppress(OSError, ValueError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
        length = os.fstat(file.fileno()).st_size
        while header := file.read(16):
            size, kind = int.from_bytes(header[:4]), header[4:8]
            size = int.from_bytes(header[8:]) if size == 1 else size
            if size == 0 and kind == b"mdat":  # it runs to the end
                return indexed
            if not 8 <= size <= length - total:
                return False
            indexed |= kind == b"moov"
            total = file.seek(total + size)
        return indexed
    return False


def ends_with(path: Path | str, end: bytes) -> bool:
    try:
        descriptor = os.open(path, os.O_RDONLY)  # a file object would take twice as long
        try:
            start = os.fstat(descriptor).st_size - len(end)
            return start > 0 and os.pread(descriptor, len(end), start) == end
        finally:
            os.close(descriptor)
    except OSError:
        return False

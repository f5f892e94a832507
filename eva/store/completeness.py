"""Whether a trial's files are all there, to their ends. It reads only a few bytes of each."""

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
        cameras = list(read_json(folder / "trial.json")["cameras"])
    except (StoreError, LookupError, TypeError):
        yield "trial.json"
        return
    if videos and cameras:
        try:
            read_json(folder / "videos.json")
        except StoreError:
            yield "videos.json"
        names = (f"{camera}.mp4" for camera in cameras)
        yield from (name for name in names if not is_whole_video(folder / name))


def is_whole_video(path: Path) -> bool:
    """An MP4 is a row of boxes, each of which starts with its size and kind. One is the index."""
    total, indexed = 0, False
    with suppress(OSError, ValueError), path.open("rb", buffering=0) as file:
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

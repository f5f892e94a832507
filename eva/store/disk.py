"""Writes that survive a crash."""

import errno
import fcntl
import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eva.core.errors import StoreError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the disk in one line."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Free some space, or choose another folder for the store."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch name. `path` becomes that file, whole and durable, or stays as it was."""
    with replacing_together([path]) as (scratch,):
        yield scratch


@contextmanager
def replacing_together(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """As `replacing`, for several files of one folder. The disk then has less to wait for."""
    suffix = f"{os.getpid()}-{threading.get_native_id()}.tmp"
    scratches = [path.with_name(f"{path.name}.{suffix}") for path in paths]
    with writing(paths[0]):
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratches
            for scratch in scratches:
                sync(scratch)
            for scratch, path in zip(scratches, paths, strict=True):
                scratch.replace(path)
            sync(paths[0].parent)
        except BaseException:
            for scratch in scratches:
                scratch.unlink(missing_ok=True)
            raise


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1, allow_nan=False), encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise StoreError(f"Cannot read {path}: {error}. Restore it from a copy.") from error


def move(source: Path, target: Path) -> None:
    source.replace(target)
    sync(target.parent)


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def flush(descriptor: int) -> None:
    """macOS's `fsync` stops at the drive's cache. Its network shares can do no more than that."""
    os.fsync(descriptor)
    if command := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, command)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise

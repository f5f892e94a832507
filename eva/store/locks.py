"""Locks between processes and threads. The system frees them however a process ends."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor


@contextmanager
def locked(path: Path, *, create: bool = False, wait: bool = True) -> Iterator[bool]:
    """Lock a file without changing it, also in a read-only store. Yield whether it was free."""
    try:
        # NFS locks only a file that is open for writing.
        descriptor = os.open(path, os.O_RDWR | (os.O_CREAT if create else 0), 0o666)
    except OSError:
        if not path.exists():
            raise
        descriptor = os.open(path, os.O_RDONLY)
    taken = False
    try:
        taken = lock_descriptor(descriptor, blocking=wait, poll_interval=0.002)
        yield taken
    finally:
        if taken:
            unlock_descriptor(descriptor)  # closing would not, if a forked child shares it
        os.close(descriptor)

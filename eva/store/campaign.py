"""One campaign's folder: its locked header, its append-only log and its trials."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Literal

from eva.core.errors import EvaError, StoreError
from eva.store.disk import read_json, writing
from eva.store.ledger import Ledger

FORMAT = 1
HEADER = "campaign.json"
Kind = Literal["campaign", "debug", "collect"]


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Campaign:
    """Reading takes no lock and writes nothing, so it works during a run, and read-only."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.id = path.name
        self.log_path = path / "log.jsonl"
        self.views = path / "views"  # all that can be rebuilt
        self.log_size = 0  # the bytes folded into the ledger so far
        self._lines = 0
        self._ledger: Ledger | None = None

    @cached_property
    def header(self) -> dict[str, Any]:
        header: dict[str, Any] = read_json(self.path / HEADER)
        if header["format"] > FORMAT:
            raise StoreError(
                f"{self.path} has format {header['format']}, from eva {header['eva_version']}; "
                f"this eva reads up to format {FORMAT}. Upgrade eva."
            )
        return header

    @property
    def name(self) -> str:
        return str(self.header["name"])

    @property
    def kind(self) -> Kind:
        kind: Kind = self.header["kind"]
        return kind

    @property
    def ledger(self) -> Ledger:
        """The state as of the last `refresh` or `log`."""
        return self._ledger or self.refresh()

    def trial_path(self, number: int) -> Path:
        return self.path / "trials" / f"{number:06d}"

    def refresh(self) -> Ledger:
        """Take in what has been appended since, by any process."""
        _ = self.header  # refuse a newer format before reading its events
        ledger = self._ledger = self._ledger or Ledger()
        try:
            with self.log_path.open("rb") as file:
                file.seek(self.log_size)
                # A last line with no end is being written, or was torn by a crash.
                for line in filter(lambda line: line.endswith(b"\n"), file):
                    ledger.apply(json.loads(line))
                    self.log_size += len(line)
                    self._lines += 1
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise StoreError(
                f"Cannot read line {self._lines + 1} of {self.log_path}: {error!r}. "
                "Restore the file from a copy."
            ) from error
        return ledger

    def log(self, event: str, **facts: Any) -> None:
        """Append an event. It is on the disk when this returns."""
        line = json.dumps({"event": event, "at": timestamp(), **facts}, allow_nan=False)
        with writing(self.log_path), self.log_path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self.refresh()
            file.truncate(self.log_size)
            file.write(line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.refresh()

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Be the campaign's only runner. The system frees the claim however the process ends."""
        with writing(self.path):
            file = (self.path / "runner.lock").open("ab")
        with file:
            # A reader's glance at `running` holds the lock for an instant.
            if not any(_lock(file, fcntl.LOCK_EX) for _ in range(1000)):
                raise EvaError(
                    f"Campaign {self.id} is being run by another process. "
                    "Stop that one, or start a separate campaign with resume=never."
                )
            yield

    @property
    def running(self) -> bool:
        try:
            with (self.path / "runner.lock").open("rb") as file:
                return not _lock(file, fcntl.LOCK_SH)
        except FileNotFoundError:
            return False


def _lock(file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

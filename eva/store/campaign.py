"""One campaign's folder: its locked header, its append-only log and its trials."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Literal

from pydantic import ValidationError

from eva.core.errors import EvaError, StoreError
from eva.store.disk import read_json, writing
from eva.store.events import Event, parse_event
from eva.store.ledger import Ledger

FORMAT = 2  # it adds to format 1, which is read as it is
HEADER = "campaign.json"
Kind = Literal["campaign", "debug", "collect"]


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
                    ledger.apply(parse_event(line))
                    self.log_size += len(line)
                    self._lines += 1
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise StoreError(
                f"Cannot read line {self._lines + 1} of {self.log_path}: {_cause(error)}. "
                "Restore the file from a copy."
            ) from error
        return ledger

    def log(self, event: Event) -> None:
        """Append an event. It is on the disk when this returns."""
        line = json.dumps({"event": event.event, "at": event.at, **event.facts}, allow_nan=False)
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


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))} {first['msg']:.80}".strip()
    return repr(error)

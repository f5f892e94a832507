"""One campaign's folder: its locked header, its append-only log and its trials."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import AwareDatetime, BaseModel, ValidationError

from eva.core.errors import EvaError, StoreError
from eva.core.text import redact_command
from eva.store.completeness import ends_with, lost_files
from eva.store.disk import flush, read_json, writing
from eva.store.events import Event, parse_event
from eva.store.format_1 import Format1, Omissions
from eva.store.kinds import Kind
from eva.store.ledger import DATED, END_MISSING, Ledger, Trial
from eva.store.locks import locked

FORMAT = 3  # it only adds to format 2. Format 1 is converted as it is read
HEADER = "campaign.json"
PRUNED = "pruned"  # an empty file, in the folder of a trial whose videos were deleted on purpose
_ENCODER = json.JSONEncoder(
    allow_nan=False, default=partial(BaseModel.model_dump, exclude_defaults=True)
)


class _Design(BaseModel):
    protocol: dict[str, Any]
    rig: dict[str, Any]
    candidates: dict[str, dict[str, Any]]


class _Header(BaseModel):
    """What every reader takes for granted."""

    format: int
    name: str
    kind: Kind
    created: AwareDatetime
    eva_version: str
    command: str
    design: _Design


class Campaign:
    """Reading takes no lock and writes nothing, so it works during a run, and read-only."""

    def __init__(self, path: Path, root: Path | None = None) -> None:
        self.path = path
        self.root = root or path.parent  # the store's folder
        self.id = path.name
        self.log_path = path / "log.jsonl"
        self.views = path / "views"  # all that can be rebuilt
        self.log_size = 0  # the bytes folded into the ledger so far
        self._lines = 0
        self._ledger: Ledger | None = None
        self._format_1 = Format1()
        self._whole: dict[int, int] = {}  # when each whole trial's folder last changed, in ns

    @cached_property
    def header(self) -> dict[str, Any]:
        header: dict[str, Any] = read_json(self.path / HEADER)
        with suppress(LookupError, TypeError):  # named below
            if header["format"] > FORMAT:
                raise StoreError(
                    f"{self.path} has format {header['format']}, from eva {header['eva_version']}; "
                    f"this eva reads up to format {FORMAT}. Upgrade eva."
                )
        try:
            _Header.model_validate(header)
        except ValidationError as error:
            raise StoreError(
                f"Cannot read {self.path / HEADER}: {_cause(error)}. Restore it from a copy."
            ) from error
        header["command"] = redact_command(header["command"])  # an earlier eva hid less
        try:
            return self._format_1.header(header) if header["format"] == 1 else header
        except (LookupError, TypeError, ValueError) as error:
            raise StoreError(
                f"Cannot read {self.path / HEADER}: {_cause(error)}. Restore it from a copy."
            ) from error

    @property
    def omissions(self) -> Omissions:
        _ = self.header
        return self._format_1.omissions

    @property
    def locked_design(self) -> dict[str, Any]:
        """As JSON, before any amendment. Above the store, `Design` reads it."""
        design: dict[str, Any] = self.header["design"]
        return design

    @property
    def name(self) -> str:
        return str(self.header["name"])

    @property
    def kind(self) -> Kind:
        return Kind(self.header["kind"])

    @property
    def simulated(self) -> bool:
        """By its design, or because a served simulator stood in for its robot."""
        return bool(self.locked_design["rig"]["simulated"] or self.ledger.rehearsal)

    @property
    def discarded(self) -> bool:
        return self.path.parent != self.root

    @property
    def ledger(self) -> Ledger:
        """The state as of the last `refresh` or `log`."""
        return self._ledger or self.refresh()

    def trial_path(self, number: int) -> Path:
        return self.path / f"trials/{number:06d}"

    def is_dated(self, trial: Trial) -> bool:
        """Whether its `started_at` is when it ran, and not only when it was imported."""
        return self.kind.recorded or DATED in trial.flags

    def is_pruned(self, number: int) -> bool:
        return os.access(f"{self.path}/trials/{number:06d}/{PRUNED}", os.F_OK)

    def awaits_video(self, trial: Trial) -> bool:
        """Whether its video was left for later, and has been neither drawn nor pruned since."""
        if not (trial.retake and trial.metrics.get("frames")) or self.is_pruned(trial.number):
            return False
        return not os.access(f"{self.path}/trials/{trial.number:06d}/videos.json", os.F_OK)

    def refresh(self) -> Ledger:
        """Take in what has been appended since, by any process."""
        header = self.header  # refuse a newer format before reading its events
        ledger = self._ledger or Ledger()
        try:
            with self.log_path.open("rb") as file:
                if os.fstat(file.fileno()).st_size < self.log_size:
                    raise ValueError("the file has become shorter")
                file.seek(self.log_size)
                # A last line with no end is being written, or was torn by a crash.
                for line in filter(lambda line: line.endswith(b"\n"), file):
                    text = self._format_1.line(line) if header["format"] == 1 else line
                    ledger.apply(parse_event(text))
                    self.log_size += len(line)
                    self._lines += 1
        except (OSError, ValueError, LookupError, TypeError) as error:
            line_number = self._lines + 1
            self._ledger, self.log_size, self._lines = None, 0, 0  # a part must not pass for all
            raise StoreError(
                f"Cannot read line {line_number} of {self.log_path}: {_cause(error)}. "
                "Restore the file from a copy."
            ) from error
        self._ledger = ledger
        return ledger

    def damage(self) -> list[str]:
        """What it has lost, as in a copy that broke off, where the rest can still be read."""
        trials = self.ledger.trials.values()
        lost = [(trial.number, files) for trial in trials if (files := self._lost_files(trial))]
        if not lost:
            return self.log_damage()
        first, files = lost[0]
        return [
            *self.log_damage(),
            f"{self.id} is damaged: files are missing or cut short in {len(lost)} of its "
            f"{len(trials)} trials, such as {files[0]} of trial {first}. Restore them from a copy.",
        ]

    def log_damage(self) -> list[str]:
        """The part of `damage` that can change a result."""
        trials = self.ledger.trials
        found = [
            f"Trial {trial.number} has no trial_ended line in {self.id}/log.jsonl, so it is void."
            for trial in trials.values()
            if END_MISSING in trial.flags
        ]
        names: list[str] = []
        with suppress(OSError):
            names = os.listdir(self.path / "trials")  # noqa: PTH208  # five times as quick as Path's
        last = max((int(name) for name in names if name.isdecimal()), default=0)
        if last > len(trials) and last not in Campaign(self.path).ledger.trials:
            found.append(f"{self.id}/log.jsonl has lost its end, from trial {len(trials) + 1} on.")
        elif self._log_is_cut():
            found.append(f"{self.id}/log.jsonl has lost its end, after line {self._lines}.")
        return found

    def has_recording(self, number: int, *, videos: bool) -> bool:
        """Whether what a dataset takes from a trial is still here, and whole."""
        return not any(lost_files(self.trial_path(number), videos=videos))

    def _lost_files(self, trial: Trial) -> list[str]:
        """Only a trial whose frames were counted had files. A whole one is not read twice."""
        if not self.kind.recorded or (frames := trial.metrics.get("frames")) is None:
            return []
        folder, changed_ns = self.trial_path(trial.number), None
        with suppress(OSError):
            if (changed_ns := folder.stat().st_mtime_ns) == self._whole.get(trial.number):
                return []
        filmed = bool(frames) and not trial.video_error and "recovered" not in trial.flags
        filmed = filmed and not self.awaits_video(trial)
        lost = list(lost_files(folder, videos=filmed and not self.is_pruned(trial.number)))
        if changed_ns and not lost:
            self._whole[trial.number] = changed_ns
        return lost

    def _log_is_cut(self) -> bool:
        with suppress(OSError):
            unread = self.log_path.stat().st_size > self.log_size
            return unread and not ends_with(self.log_path, b"\n") and not self.running
        return False

    def log(self, event: Event) -> None:
        """Append an event. It is on the disk when this returns."""
        line = line_of(event)
        with writing(self.log_path), locked(self.log_path), self.log_path.open("ab") as file:
            self.refresh()
            file.truncate(self.log_size)
            file.write(line)
            file.flush()
            flush(file.fileno())
        self.refresh()

    @contextmanager
    def updating(self, name: str) -> Iterator[None]:
        """Be the only one to work on a view, or on scores, and start from the whole log.

        Whoever comes last has read the most, so an old state never overwrites a newer one.
        """
        with ExitStack() as stack:
            with writing(self.views):
                self.views.mkdir(exist_ok=True)
                stack.enter_context(locked(self.views / f"{name}.lock", create=True))
            self.refresh()
            yield

    @contextmanager
    def claim(
        self, remedy: str = "Stop that one, or start a separate campaign with resume=never."
    ) -> Iterator[None]:
        """Be the campaign's only runner. The system frees the claim however the process ends."""
        with ExitStack() as stack:
            with writing(self.path), locked(self.path / HEADER):
                lock = locked(self.path / "runner.lock", create=True, wait=False)
                if not stack.enter_context(lock):
                    raise EvaError(f"Campaign {self.id} is being run by another process. {remedy}")
            yield

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        """Keep runners away, and wait for those who work on its views. It may be damaged."""
        with ExitStack() as stack:
            stack.enter_context(self.claim("Pause it first."))
            for lock in sorted(self.views.glob("*.lock")):
                stack.enter_context(locked(lock))
            yield

    @property
    def running(self) -> bool:
        """This and `claim` take turns on the header, so that a glance never looks like a claim."""
        with suppress(OSError), locked(self.path / HEADER):
            with locked(self.path / "runner.lock", wait=False) as free:
                return not free
        return False


def line_of(event: Event) -> bytes:
    facts = {"event": event.event, "at": event.at, **event.facts}
    return _ENCODER.encode(facts).encode() + b"\n"


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))} {first['msg']:.80}".strip()
    if isinstance(error, OSError):
        return str(error.strerror)
    return str(error) if isinstance(error, ValueError) else repr(error)

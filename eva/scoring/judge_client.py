"""The runner's end of a judge that takes its time: its thread, and the reading of its answers."""

import math
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from eva.core.clock import Clock
from eva.core.errors import EvaError, InputError, JudgeError
from eva.core.hosting import HostedError
from eva.core.identity import steady
from eva.core.interfaces import Reviewer
from eva.core.settings import choices
from eva.core.task import Task
from eva.core.text import redact
from eva.core.values import Observation, Progress
from eva.design.locked import Design
from eva.node.recording import Recording
from eva.runtime.worker import Worker
from eva.scoring.recordings import as_recorded, one_moment, read_recording

LIVE_PERIOD_S = 0.1


@dataclass(frozen=True)
class Answer:
    """What a judge made of a trial, or why it could not."""

    reached: int | None
    marks_s: list[float] = field(default_factory=list)
    error: str | None = None


class JudgeClient:
    """A `Judge` that puts its questions to a `Reviewer`, one at a time and on another thread."""

    def __init__(self, reviewer: Reviewer, design: Design, clock: Clock) -> None:
        self.reviewer = reviewer
        self.final = reviewer.final and reviewer.live  # otherwise the score comes after the trial
        self.identity: dict[str, Any] = {}
        self._body, self._clock, self._preset = design.body, clock, design.rig.record.preset
        known = list(design.body.camera_names)
        for camera in reviewer.cameras or ():
            if camera not in known:
                raise InputError(
                    f"The judge's camera {camera} is missing. {choices(camera, known)}"
                )
            if not (design.rig.record.video or reviewer.live):
                raise InputError("This judge looks at videos. Set record.video=true.")
        wanted = known if reviewer.cameras is None else reviewer.cameras
        self._cameras = wanted if reviewer.frames else ()
        self._worker: Worker | None = None

    def connect(self) -> None:
        self._submit(lambda: None)
        self._connected.result()

    def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close(wait_s=0.5)
            self.reviewer.close()

    def check(self, task: Task) -> None:
        if not task.milestones:
            raise InputError("This judge scores milestones, and the task has none. Add some.")
        self.reviewer.check(task)

    def start(self, task: Task) -> None:
        self._task, self._reached, self._due_s = task, 0, LIVE_PERIOD_S
        self._flight: Future[Answer] | None = None

    def watch(self, time_s: float, observation: Observation) -> Progress:
        """A live judge sees the newest moment whenever it is free. Virtual time waits for it."""
        if self.reviewer.live and self._flight is None and time_s >= self._due_s - 1e-6:
            self._flight = self.look(self._task, observation, time_s)
            self._due_s = time_s + LIVE_PERIOD_S
        if self._flight and (self._clock.virtual or self._flight.done()):
            answer, self._flight = self._flight.result(), None
            if answer.reached is None:
                raise JudgeError(answer.error)
            self._reached = max(self._reached, answer.reached)
        return Progress(self._reached, over=self._reached == len(self._task.milestones))

    def look(self, task: Task, observation: Observation, time_s: float = 0.0) -> Future[Answer]:
        def read() -> Recording:
            moment = one_moment(observation, time_s, task, self._body, self._cameras)
            return moment if self.reviewer.live else as_recorded(moment, self._preset)

        return self._ask(read)

    def review(self, folder: Path, task: Task, until_s: float = math.inf) -> Future[Answer]:
        frames, cameras = self.reviewer.frames, self.reviewer.cameras
        return self._ask(lambda: read_recording(folder, task, frames, cameras, until_s))

    def _ask(self, read: Callable[[], Recording]) -> Future[Answer]:
        def answer() -> Answer:
            try:
                if self._worker is None:
                    raise JudgeError("The judge has been closed.")
                self._connected.result()
                recording = read()
                return understand(self.reviewer.review(recording), recording)
            except (Exception, SystemExit) as error:
                words = str(error if isinstance(error, EvaError) else HostedError.of(error))
                return Answer(None, error=redact(words)[:600])

        return self._submit(answer)

    def _submit[T](self, call: Callable[[], T]) -> Future[T]:
        if self._worker is None:
            self._worker = Worker("judge")
            self._connected = self._worker.submit(self._load)
        return self._worker.submit(call)

    def _load(self) -> None:
        self.identity = steady(dict(self.reviewer.connect()))


def understand(given: Any, recording: Recording) -> Answer:
    """From True or False, a count, or a list of the milestones' names, truths or times."""
    names = recording.milestones
    given = given.tolist() if isinstance(given, np.ndarray | np.generic) else given
    if isinstance(given, bool):
        return Answer(len(names) if given else 0)
    if isinstance(given, int) and 0 <= given <= len(names):
        return Answer(given)
    if isinstance(given, list | tuple) and len(given) <= len(names):
        items = [item.item() if isinstance(item, np.generic) else item for item in given]
        if all(isinstance(item, str) and item in names for item in items):
            return Answer(len(list(takewhile(items.__contains__, names))))
        if len(items) == len(names) and all(isinstance(item, bool) for item in items):
            return Answer(len(list(takewhile(bool, items))))
        times = [t for t in items if isinstance(t, float) and 0 <= t <= recording.duration_s]
        if len(times) == len(items) and times == sorted(times):
            if times[-1] <= 1 and not all(_is_a_frames(time, recording) for time in times):
                raise JudgeError(
                    f"The judge answered {given!r:.60}, which may be times or probabilities. "
                    "Give True or False for each milestone, or times from recording.times_s."
                )
            return Answer(len(items), items)
    raise JudgeError(
        f"The judge answered {given!r:.60}. It must give True, False, a count from 0 to "
        f"{len(names)}, or a list of the reached milestones' names or times."
    )


def _is_a_frames(time_s: float, recording: Recording) -> bool:
    return time_s > 0 and bool(np.isclose(recording.times_s, time_s, rtol=0, atol=1e-6).any())

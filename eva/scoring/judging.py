"""A rig's judge, and how it and an attendant follow a running trial."""

from collections.abc import Mapping
from typing import Any, Protocol

from eva.core.hosting import HostedError
from eva.core.interfaces import Judge, Reviewer
from eva.core.settings import build, target_class
from eva.core.task import Task
from eva.core.text import printable, redact
from eva.core.values import Ending, Observation, Progress
from eva.design.locked import PERSON, Design
from eva.runtime.resetting import StopCheck
from eva.scoring.judge_client import JudgeClient
from eva.store.events import TrialRecord

MOST_REASON = 80  # characters


class Attendant(Protocol):
    """A person at a console, or nobody. Either may end the trial."""

    marks_s: list[float]  # when each milestone was reached
    final: bool  # nobody will confirm the marks
    flags: list[str]  # to add to the trial's
    metrics: dict[str, float | None]  # likewise

    def watch(self, time_s: float, observation: Observation) -> Ending | None: ...


class Nobody:
    """The attendant of a trial that only a signal can stop."""

    final = True

    def __init__(self, stop: StopCheck) -> None:
        self.marks_s: list[float] = []
        self.flags: list[str] = []
        self.metrics: dict[str, float | None] = {}
        self._stop = stop

    def watch(self, time_s: float, observation: Observation) -> Ending | None:
        return self._stop()


def as_tag(reason: str) -> str:
    """A rig's or a judge's own words for a failure."""
    return printable(redact(reason))[:MOST_REASON]


class RigJudge:
    """The design's judge, or a person in its place unless the trials are `judged`.

    `parts` are what its class may ask for.
    """

    def __init__(self, design: Design, parts: Mapping[str, Any], *, judged: bool) -> None:
        config = design.rig.judge if judged else PERSON
        self.option = design.rig.options["judge"]
        self.client: JudgeClient | None = None  # for a judge that takes its time
        if hasattr(target_class(config, "judge"), "review"):
            reviewer = build(config, "judge", Reviewer, **parts)
            self.client = JudgeClient(reviewer, design, parts["clock"])
        self.watcher: Judge = self.client or build(config, "judge", Judge, **parts)
        self.automatic = config != PERSON
        # Whether it scores a trial while that runs, and not from its recording.
        self.live = self.client.reviewer.live if self.client else self.automatic
        self.final = (self.client.reviewer if self.client else self.watcher).final

    @property
    def audited(self) -> bool:
        """Whether a person checks a sample of its answers, where nobody attends."""
        return self.automatic and not self.final

    @property
    def identity(self) -> dict[str, Any]:
        return {"option": self.option, **(self.client.identity if self.client else {})}

    def close(self) -> None:
        if self.client:
            self.client.close()


class Judging:
    """Adds what the judge sees to the attendant's marks. A judge that fails loses no trial."""

    def __init__(self, judge: RigJudge, task: Task, attendant: Attendant) -> None:
        self.error: str | None = None
        self._judge, self._live = judge.watcher, judge.live
        self._attendant = attendant
        self._most, self._seen = len(task.milestones), 0
        self._failure: str | None = None
        try:
            self._judge.start(task)
        except Exception as error:
            self._fail(error)

    def scored(self, record: TrialRecord) -> TrialRecord:
        """With its marks, and its score unless a person has yet to give that."""
        attendant, marks_s = self._attendant, list(self._attendant.marks_s)
        final = self._judge.final and attendant.final and not self.error
        proposes = self.unconfirmed and self._live and not self.error
        return record.but(
            marks_s=[] if self.unconfirmed else marks_s,
            reached=len(marks_s) if final else None,
            error=record.error or (self.error and redact(self.error)),
            flags=[*record.flags, *["judge_failed"] * bool(self.error), *attendant.flags],
            metrics=record.metrics | attendant.metrics,
            **({"proposed_s": marks_s} if proposes else {}),
            **({"tag": as_tag(self._failure)} if final and self._failure else {}),
        )

    @property
    def unconfirmed(self) -> bool:
        """Whether the marks are only a judge's word, which nobody has checked."""
        return self._attendant.final and not self._judge.final

    def watch(self, time_s: float, observation: Observation) -> Ending | None:
        over = not self.error and self._consult(time_s, observation)
        # An audit could not undo a trial that a wrong judge had cut short.
        over = over and not self.unconfirmed
        return self._attendant.watch(time_s, observation) or ("finished" if over else None)

    def _consult(self, time_s: float, observation: Observation) -> bool:
        try:
            progress = self._judge.watch(time_s, observation)
            if progress.milestones not in range(self._most + 1):
                raise ValueError(f"it saw {progress.milestones!r:.60} of {self._most} milestones")
            if progress.over not in (True, False):
                raise TypeError(f"its `over` is {progress.over!r:.60}, and not True or False")
            count = int(progress.milestones)
            if isinstance(progress, Progress) and progress.over and count < self._most:
                self._failure = progress.failure and str(progress.failure)
        except Exception as error:
            self._fail(error)
            return False
        if count > self._seen:  # a mark that the person has taken back stays so
            self._seen, marks_s = count, self._attendant.marks_s
            marks_s += [time_s] * (count - len(marks_s))
        return bool(progress.over)

    def _fail(self, error: Exception) -> None:
        self.error = f"The judge failed, so a person must score this trial: {HostedError.of(error)}"

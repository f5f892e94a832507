"""A campaign's log, folded into its present state. `docs/reference/store.md` lists the events."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from eva.core.drift import Drift
from eva.core.values import FAILURES, VOIDS, Ending
from eva.store.events import (
    Attended,
    Audited,
    BlockStarted,
    Connected,
    Drawn,
    Event,
    Finished,
    Judged,
    Noted,
    Opened,
    Rating,
    Retake,
    Scored,
    TrialEnded,
    TrialStarted,
    Voided,
)

Status = Literal["scored", "unscored", "judged", "void"]  # judged: no audit was drawn for it
END_MISSING = "end_missing"  # the flag of a trial whose `trial_ended` line was lost
DATED = "dated"  # of an imported trial whose sheet says when it ran
FROM_COUNT = "from_count"  # of an imported trial that is only one unit of a count
REUSED = "reused"  # of a baseline's trial that was taken from an earlier campaign
GRADE = "grade"  # the metric that holds an imported score, until a person gives another
_AMENDABLE = ("reached", "marks_s", "tag", "note")


@dataclass
class Trial:
    """One rollout, with every correction applied."""

    number: int
    started_at: str
    block: int | None  # None outside a schedule: practice, debugging and demonstrations
    candidate: str
    options: Mapping[str, str]  # the robot, policy, strategy and transport, by name
    condition: str
    instruction: str
    milestones: list[str]
    time_limit_s: float
    seed: int  # the policy's
    practice: bool
    scene_seed: int | None = None
    cameras: Mapping[str, Drift] = field(default_factory=dict)  # as it began, on a real rig
    ending: Ending | None = None  # None while it runs
    duration_s: float = 0.0
    error: str | None = None
    video_error: str | None = None
    retake: Retake | None = None  # if its video was left for later
    assisted_s: float | None = None  # when a person first took over
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    marks_s: list[float] = field(default_factory=list)  # when milestones were reached, if known
    reached: int | None = None  # how many milestones, with or without help
    tag: str | None = None
    note: str | None = None
    void_cause: str | None = None
    history: list[Rating] = field(default_factory=list)  # its scores, voids and audits
    proposed_s: list[float] | None = None  # a live judge's marks, which are no score
    judged: Judged | None = None  # an automatic judge's answer
    spared: bool = False  # its block was not drawn for an audit
    attended: bool = False  # an operator ran it

    @property
    def status(self) -> Status:
        if self.ending in VOIDS or self.void_cause is not None:
            return "void"
        if self.reached is not None:
            return "scored"
        return "judged" if self.spared else "unscored"

    @property
    def moved(self) -> bool:
        """Whether its policy ever drove. If not, a void says nothing about its candidate."""
        return bool(self.metrics.get("chunks", self.duration_s))

    @property
    def rig_error(self) -> str:
        """What the rig reported, if that ended the trial. A policy's error could name it."""
        return self.error or "" if self.ending in ("rig_fault", "motor_fault") else ""

    def as_judged(self) -> Self | None:
        """With the judge's answer for its score, if there is one."""
        if self.judged is None or self.judged.reached is None:
            return None
        return replace(self, reached=self.judged.reached, marks_s=self.judged.marks_s)

    @property
    def credited(self) -> int | None:
        """The milestones that count: those reached before any help."""
        if self.status != "scored" or self.reached is None:
            return None
        if self.assisted_s is None:
            return self.reached
        return sum(mark <= self.assisted_s for mark in self.marks_s[: self.reached])

    @property
    def score(self) -> float | None:
        if self.credited is None or not self.milestones:
            return None
        grade = None if self.history else self.metrics.get(GRADE)
        return self.credited / len(self.milestones) if grade is None else grade

    @property
    def success(self) -> bool | None:
        """None until it is known, for a void, and where the task has no milestones."""
        if not self.milestones:
            return None
        if self.status != "void" and (self.ending in FAILURES or self.assisted_s is not None):
            return False
        return None if (credited := self.credited) is None else credited == len(self.milestones)

    @property
    def failed_anyway(self) -> bool:
        """Whether it reached every milestone, but help or its ending rules success out."""
        return self.reached == len(self.milestones) and self.success is False

    @property
    def success_s(self) -> float | None:
        """The time of the last milestone, or the trial's length if nobody marked it."""
        if not self.success:
            return None
        return self.marks_s[-1] if len(self.marks_s) == len(self.milestones) else self.duration_s


@dataclass
class Block:
    """One condition, and the candidates that run it, in order."""

    number: int
    condition: str
    candidates: list[str]
    budget: int  # in force when it began
    audit_m: float = 1.0  # the bound of the audit's estimator. At 1, a person scores every trial
    trials: list[Trial] = field(default_factory=list)
    draw: Drawn | None = None

    @property
    def audited(self) -> bool:
        """Whether a judge scores it, and a person only if it is drawn."""
        return self.audit_m > 1

    @property
    def counted(self) -> dict[str, Trial]:
        """Each candidate's first trial that has ended and is no void."""
        ended = [trial for trial in self.trials if trial.ending and trial.status != "void"]
        return {trial.candidate: trial for trial in reversed(ended)}

    @property
    def missing(self) -> list[str]:
        counted = self.counted
        return [name for name in self.candidates if name not in counted]


@dataclass
class Ledger:
    """The fold. Each event costs the same, however long the log is."""

    trials: dict[int, Trial] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # those about the campaign as a whole
    corrections: int = 0  # grows when a past result changes, which calls for a new analysis
    attended: bool = False  # the newest runner has an operator
    rehearsal: bool | None = None  # a served simulator is its robot, if a runner has said
    newest: Event | None = None  # the log's last line

    @property
    def last(self) -> Trial | None:
        return self.trials.get(len(self.trials))

    @property
    def handshakes(self) -> dict[str, Connected]:
        """Each candidate's latest."""
        return {event.candidate: event for event in self.of_kind(Connected)}

    @property
    def person_scores(self) -> bool:
        """As a runner said, or as the log shows: only a trial's first score needs no reason."""
        opened = self.of_kind(Opened)
        firsts = (trial.history[0] for trial in self.trials.values() if trial.history)
        scored = any(isinstance(first, Scored) and not first.reason for first in firsts)
        return any(event.blind for event in opened) or (scored and bool(opened))

    @property
    def automatic(self) -> bool:
        """No person scores its trials, and none of them may come to need one."""
        settled = all(trial.status in ("scored", "void") for trial in self.trials.values())
        return settled and not self.person_scores

    def of_kind[T: Event](self, kind: type[T]) -> list[T]:
        return [event for event in self.events if isinstance(event, kind)]

    def apply(self, event: Event) -> None:
        """Raises ValueError if an earlier line that this one needs is missing."""
        if isinstance(event, BlockStarted | TrialStarted | Finished):
            self._void_unended()
        if isinstance(event, Opened):
            self.rehearsal = event.rehearsal
        if isinstance(event, Opened | Attended):
            self.attended = isinstance(event, Attended)
        self.newest = event
        match event:
            case BlockStarted():
                _check_follows("block", event.block, len(self.blocks))
                block = Block(
                    event.block, event.condition, event.candidates, event.budget, event.audit_m
                )
                self.blocks.append(block)
            case TrialStarted():
                self._start(event)
            case TrialEnded():
                vars(self._trial(event.trial)).update(_facts(event))
            case Scored() | Voided() | Audited():
                self._rate(self._trial(event.trial), event)
            case Judged():
                self._judge(self._trial(event.trial), event)
            case Drawn():
                self._draw(event)
            case Noted():
                self._trial(event.trial).note = event.note
            case _:
                self.events.append(event)

    def _start(self, event: TrialStarted) -> None:
        _check_follows("trial", event.trial, len(self.trials))
        if event.block is not None and event.block > len(self.blocks):
            raise ValueError(f"block {event.block} has no block_started line")
        trial = self.trials[event.trial] = Trial(event.trial, event.at, **_facts(event))
        trial.attended = self.attended
        if trial.block is not None:
            self.blocks[trial.block - 1].trials.append(trial)

    def _judge(self, trial: Trial, event: Judged) -> None:
        if trial.judged is None:
            trial.judged = event
            if event.final and trial.status == "unscored":
                trial.reached, trial.marks_s = event.reached, event.marks_s

    def _draw(self, event: Drawn) -> None:
        """The first draw stands."""
        if event.block > len(self.blocks):
            raise ValueError(f"block {event.block} has no block_started line")
        if (block := self.blocks[event.block - 1]).draw is None:
            block.draw = event
            for number in event.trials:
                self._trial(number).spared = not event.drawn

    def _trial(self, number: int) -> Trial:
        if number not in self.trials:
            raise ValueError(f"trial {number} has no trial_started line")
        return self.trials[number]

    def _void_unended(self) -> None:
        """A runner ends each trial in the log before it goes on, so that line was lost."""
        if (trial := self.last) and trial.ending is None:
            trial.ending, trial.flags = "interrupted", [END_MISSING]
            trial.error = "The log has lost the line that says how this trial ended."

    def _rate(self, trial: Trial, event: Rating) -> None:
        trial.history.append(event)
        if isinstance(event, Audited):  # a second opinion changes nothing by itself
            return
        self.corrections += trial.status != "unscored"
        trial.void_cause = event.cause if isinstance(event, Voided) else None
        given = event.facts
        vars(trial).update({key: given[key] for key in _AMENDABLE if key in given})


def _check_follows(what: str, number: int, before: int) -> None:
    if number != before + 1:
        raise ValueError(f"{what} {number} starts where {what} {before + 1} is due")


def _facts(event: Event) -> dict[str, Any]:
    return {key: value for key, value in event.facts.items() if key != "trial"}

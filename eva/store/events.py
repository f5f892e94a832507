"""The lines of a campaign's log. `docs/reference/store.md` describes each."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from eva.core.drift import Drift
from eva.core.values import Ending


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Event(BaseModel):
    """A line holds only the fields that were given. One added later needs a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    event: str
    at: str = Field(default_factory=timestamp)

    @property
    def facts(self) -> dict[str, Any]:
        """The fields that were given, less the kind and the time."""
        given = self.model_fields_set - {"event", "at"}
        return {name: value for name, value in vars(self).items() if name in given}


class Opened(Event):
    event: Literal["opened"] = "opened"
    operator: str | None = None
    blind: bool = False
    eva_version: str = ""
    rehearsal: bool | None = None  # a simulator stood in for the robot; None in formats 1 and 2


class Attended(Event):
    event: Literal["attended"] = "attended"
    by: str
    teleop: dict[str, Any]


class LoginUsed(Event):
    event: Literal["login_used"] = "login_used"
    login: str


class Connected(Event):
    event: Literal["connected"] = "connected"
    candidate: str
    identity: dict[str, Any]
    caveat: str | None
    rows: tuple[int, int] | None = None  # how many run for each reply, and how many one has
    rtc: bool = False  # the policy declares that it can sample under a prefix


class Probed(Event):
    event: Literal["probed"] = "probed"
    candidate: str
    replies: list[list[float]]
    telling: bool


class Unmatched(Event):
    event: Literal["unmatched"] = "unmatched"
    candidate: str


class BlockStarted(Event):
    event: Literal["block_started"] = "block_started"
    block: int
    condition: str
    candidates: list[str]
    budget: int
    audit_m: float = Field(1.0, ge=1)


class TrialStarted(Event):
    event: Literal["trial_started"] = "trial_started"
    trial: int
    block: int | None
    candidate: str
    options: dict[str, str]
    condition: str
    instruction: str
    milestones: list[str]
    time_limit_s: float
    seed: int
    scene_seed: int | None = None
    practice: bool
    cameras: dict[str, Drift] = {}


class Retake(BaseModel):
    """What an environment must repeat, for a trial's video to be drawn later."""

    model_config = Event.model_config

    trace: str  # a digest of the trial's observations and rewards
    seed: int  # of a start of the same condition that was filmed at once
    pictures: str  # a digest of that start's


class TrialRecord(BaseModel):
    """How a trial went, before it has a number."""

    model_config = Event.model_config

    ending: Ending
    instruction: str = ""  # an episode's own, in place of the one that the trial started with
    duration_s: float = 0.0
    error: str | None = None
    video_error: str | None = None
    retake: Retake | None = None
    marks_s: list[float] = []
    reached: int | None = None
    proposed_s: list[float] | None = None
    assisted_s: float | None = None
    tag: str | None = None  # an environment's own reason for a failure
    metrics: dict[str, int | float | None] = {}
    flags: list[str] = []

    def but(self, **changes: Any) -> Self:
        return type(self)(**self.model_dump(exclude_unset=True) | changes)

    def numbered(self, trial: int) -> "TrialEnded":
        return TrialEnded(trial=trial, **self.model_dump(exclude_unset=True))


class TrialEnded(TrialRecord, Event):
    event: Literal["trial_ended"] = "trial_ended"
    trial: int


class Scored(Event):
    """What it leaves out stays as it was."""

    event: Literal["scored"] = "scored"
    trial: int
    reached: int
    by: str = ""
    reason: str | None = None
    marks_s: list[float] = []
    tag: str | None = None
    note: str | None = None


class Voided(Event):
    event: Literal["voided"] = "voided"
    trial: int
    cause: str
    by: str = ""
    reason: str | None = None
    note: str | None = None


class Audited(Event):
    event: Literal["audited"] = "audited"
    trial: int
    reached: int
    by: str = ""


class Noted(Event):
    event: Literal["noted"] = "noted"
    trial: int
    note: str | None
    by: str = ""


class Judged(Event):
    """A model-labelled score. It counts as a person's only if it is `final`."""

    event: Literal["judged"] = "judged"
    trial: int
    reached: int | None  # None if the judge failed
    judge: dict[str, Any]  # its identity
    marks_s: list[float] = []
    error: str | None = None
    final: bool = False


class Drawn(Event):
    """Whether a person audits a block: they do if `lot` fell below `chance`."""

    event: Literal["drawn"] = "drawn"
    block: int = Field(ge=1)
    trials: list[int]  # those that counted at the time
    chance: float = Field(gt=0, le=1)
    lot: float
    drawn: bool


class ResetFailed(Event):
    event: Literal["reset_failed"] = "reset_failed"
    reason: str


class Rested(Event):
    event: Literal["rested"] = "rested"
    minutes: float


class Extended(Event):
    event: Literal["extended"] = "extended"
    blocks: int
    block: int


class Joined(Event):
    event: Literal["joined"] = "joined"
    candidate: str
    config: dict[str, Any]
    block: int


class ReferenceCaptured(Event):
    event: Literal["reference_captured"] = "reference_captured"
    condition: str
    by: str


class CamerasReferenced(Event):
    event: Literal["cameras_referenced"] = "cameras_referenced"
    digest: str = Field(pattern=r"^[0-9a-f]{16}$")  # of the pictures, and so their folder's name
    source: str | None  # the demonstrations that it shows, if not this campaign's own rig
    from_trial: int


class Unblinded(Event):
    event: Literal["unblinded"] = "unblinded"
    where: str
    trials: int  # how many had ended


class PausedRun(Event):
    event: Literal["paused"] = "paused"
    reason: str


class Finished(Event):
    event: Literal["finished"] = "finished"


class MlflowChosen(Event):
    event: Literal["mlflow_chosen"] = "mlflow_chosen"
    uri: str


class HubChosen(Event):
    event: Literal["hub_chosen"] = "hub_chosen"
    repo_id: str
    private: bool


class Pushed(Event):
    event: Literal["pushed"] = "pushed"
    repo_id: str
    commit: str | None


type Rating = Scored | Voided | Audited


def parse_event(line: bytes) -> Event:
    """Raises ValueError on a line that is no event."""
    return _LINE.validate_json(line)


def _any_event() -> Any:
    first, *others = Event.__subclasses__()
    union: Any = first
    for kind in others:
        union |= kind
    return Annotated[union, Field(discriminator="event")]


_LINE: TypeAdapter[Event] = TypeAdapter(_any_event())

"""A design, together with the choices that leave its results as they are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from eva.core.errors import InputError
from eva.core.settings import Settings
from eva.design.locked import Design
from eva.design.night import NightSettings, NotifySettings, StartSettings
from eva.store.kinds import Kind
from eva.store.store import Store

OperatorKind = Literal["sim", "terminal", "web", "none"]


class HubSettings(Settings):
    """`hub.*`."""

    repo_id: str | None = None  # USER/NAME on the Hub. Without it nothing is uploaded
    private: bool = True  # set it to false to create a public repository, or accept one


class MlflowSettings(Settings):
    """`mlflow.*`."""

    uri: str | None = None  # an address, local or none; default: the last one named, or local


class WebSettings(Settings):
    """`web.*`: where the web console listens. Port 0 takes a free one."""

    host: str = "127.0.0.1"  # where the web console listens
    port: int = Field(0, ge=0, le=65535)  # its port, where 0 takes a free one


class TeleopSettings(Settings):
    """`teleop.*`: how a person drives the robot. A campaign with no source has no takeover."""

    source: Literal["keyboard", "leader"] | None = None  # what a person drives with
    # whether a leader's pose or only its motion counts in a takeover
    mode: Literal["absolute", "relative"] = "relative"


class ReferenceSettings(Settings):
    """`reference.*`: what a real rig's cameras are compared with before each trial."""

    # what a camera that has moved far does to a trial
    check: Literal["stop", "flag", "none"] = "stop"
    # a collection or campaign whose cameras are the reference
    campaign: str | None = Field(None, min_length=1)
    path: str | None = Field(None, min_length=1)  # a LeRobot dataset that is the reference
    revision: str | None = None  # its branch, tag or commit on the Hub
    # the episode whose first frame is taken; default: the dataset's own reference, or 0
    episode: NonNegativeInt | None = None
    state_column: str | None = None  # the dataset's joints; default: observation.state
    # the demonstrations' name for each camera; null leaves one out
    cameras: dict[str, str | None] = {}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.campaign and self.path:
            raise ValueError("give campaign or path, and not both.")
        if not self.path and (self.revision, self.episode, self.state_column) != (None,) * 3:
            raise ValueError("revision, episode and state_column need reference.path.")
        if self.cameras and not self.named:
            raise ValueError("cameras needs reference.path or reference.campaign.")
        return self

    @property
    def named(self) -> str | None:
        """The key that names demonstrations, if one does."""
        return "reference.path" if self.path else "reference.campaign" if self.campaign else None


class SlurmSettings(Settings):
    """`slurm.*`."""

    blocks_per_job: PositiveInt = 10  # blocks in each job
    time_min: PositiveInt = 60  # a job's time limit
    partition: str | None = None  # the jobs' partition; default: Slurm's
    sbatch: dict[str, Any] = {}  # further options, such as {account: lab, mem: 2G}


class Options(Settings):
    """The top-level keys that are no part of a design."""

    name: str | None = None  # the campaign's name; default: the protocol's
    resume: str = "auto"  # which campaign goes on: auto, never, or a campaign's id
    store: str | None = None  # the folder of campaigns; default: $EVA_STORE, else ./eva-runs
    # who runs trials; default: sim in simulation, else terminal
    operator: OperatorKind | None = None
    workers: PositiveInt | None = None  # trials or Slurm jobs at once; default: every core
    executor: Literal["local", "slurm"] = "local"  # where trials run
    slurm: SlurmSettings = SlurmSettings()
    hub: HubSettings = HubSettings()
    mlflow: MlflowSettings = MlflowSettings()
    web: WebSettings = WebSettings()
    operator_name: str | None = None  # who scores, for the log; default: the login name
    teleop: TeleopSettings = TeleopSettings()
    night: NightSettings = NightSettings()
    start: StartSettings = StartSettings()
    reference: ReferenceSettings = ReferenceSettings()
    notify: NotifySettings = NotifySettings()
    # how many eva-collect keeps; default: the protocol's blocks
    episodes: PositiveInt | None = None


@dataclass(frozen=True)
class Job:
    """One campaign to run."""

    design: Design
    options: Options
    name: str
    command: str = ""
    files: tuple[Path, ...] = ()  # the user's own, from which settings came
    objects: Mapping[str, object] = field(default_factory=dict)  # policies given in Python
    unlabelled: Mapping[str, str] = field(default_factory=dict)  # names without `policy.label`
    unnamed: tuple[str, ...] = ()  # of `policy`, `campaign` and `blocks`, those that eva has chosen
    kind: Kind = Kind.CAMPAIGN

    def __post_init__(self) -> None:
        rig = self.design.rig
        if self.operator == "sim" and not rig.simulated:
            raise InputError("operator=sim needs transport=sim. Choose from: terminal, web, none.")
        if self.options.executor == "slurm" and not self.parallel:
            raise InputError("executor=slurm needs transport=sim, with operator=sim or none.")
        if self.options.executor == "slurm" and self.objects:
            raise InputError("executor=slurm needs policies by name. Use policy.function.")
        first, *others = (each.control.subgoals for each in self.design.candidates.values())
        if any(each and each.source == "operator" for each in (first, *others)):
            if not self.attended:
                raise InputError("control.subgoals.source=operator needs operator=terminal or web.")
            if any(each != first for each in others):
                raise InputError(
                    "An operator's sub-goals would tell candidates apart. Use one set."
                )
        self._check_robot()

    def check_named(self) -> None:
        """The demo's policy and task are defaults for the simulator, never for a real rig."""
        needed = ("policy",) if self.kind.exploratory else ("policy", "campaign")
        unnamed = [key for key in self.unnamed if key in needed and not self.kind.demonstrated]
        if unnamed and not (self.design.rig.simulated or self.design.rig.recorded):
            keys = " ".join(f"{key}=NAME" for key in unnamed)
            raise InputError(
                f"A real robot needs its policy and its task named. Add {keys}. "
                "`eva init` writes a file for each."
            )

    def _check_robot(self) -> None:
        rig, source = self.design.rig, self.options.teleop.source
        if source == "leader" and not rig.leader:
            raise InputError("This transport has no leader arm. Use teleop.source=keyboard.")
        if rig.signals:
            if source:
                raise InputError(f"teleop.source needs a robot, and {rig.signals.name} has none.")
            return
        robot = self.design.robot
        policies = [candidate.policy for candidate in self.design.candidates.values()]
        kinds = {each.get(key, {}).get("kind") for each in policies for key in ("actions", "state")}
        uses_poses = robot.fenced or kinds & {"pose", "pose_delta"}
        doubts = " ".join(robot.doubts + robot.pose_doubts if uses_poses else robot.doubts)
        if doubts and not (robot.confirmed or rig.simulated or rig.recorded):
            raise InputError(f"{doubts} Check this on your robot, then add robot.confirmed=true.")

    @property
    def store(self) -> Store:
        return Store(self.options.store)

    @property
    def given_name(self) -> str | None:
        """The name, if the user chose it. Only then does it tell campaigns apart."""
        return self.options.name and self.name

    @property
    def operator(self) -> OperatorKind:
        return self.options.operator or ("sim" if self.design.rig.simulated else "terminal")

    @property
    def attended(self) -> bool:
        return self.operator in ("terminal", "web")

    @property
    def judged(self) -> bool:
        """Whether the design's judge scores. A simulator's own does so only with operator=sim."""
        rig = self.design.rig
        own = rig.simulated and rig.judges_itself
        return self.kind.scheduled and (self.operator == "sim" or not own)

    @property
    def real_time(self) -> bool:
        return self.attended or self.design.rig.clock == "real"

    @property
    def parallel(self) -> bool:
        """Whether the rig allows several trials at once."""
        return self.design.rig.copyable and not self.real_time

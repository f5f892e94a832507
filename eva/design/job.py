"""A design, together with the choices that leave its results as they are."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, PositiveInt

from eva.core.errors import InputError
from eva.core.settings import Settings, target_class
from eva.design.locked import Design
from eva.store.store import Store

OperatorKind = Literal["sim", "terminal", "web", "none"]


class HubSettings(Settings):
    """`hub.*`."""

    repo_id: str | None = None
    private: bool = True


class MlflowSettings(Settings):
    """`mlflow.*`."""

    uri: str | None = None


class WebSettings(Settings):
    """`web.*`: where the web console listens. Port 0 takes a free one."""

    host: str = "127.0.0.1"
    port: int = Field(0, ge=0, le=65535)


class TeleopSettings(Settings):
    """`teleop.*`: how a person drives the robot. A campaign with no source has no takeover."""

    source: Literal["keyboard", "leader"] | None = None
    mode: Literal["absolute", "relative"] = "relative"  # of a leader arm's takeover


class Options(Settings):
    """The top-level keys that are no part of a design."""

    name: str | None = None
    resume: str = "auto"
    store: str | None = None
    operator: OperatorKind | None = None
    workers: PositiveInt | None = None
    executor: Literal["local", "slurm"] = "local"
    slurm: dict[str, Any] = {}
    hub: HubSettings = HubSettings()
    mlflow: MlflowSettings = MlflowSettings()
    web: WebSettings = WebSettings()
    operator_name: str | None = None  # for the log; default: the login name
    teleop: TeleopSettings = TeleopSettings()
    episodes: PositiveInt | None = None  # eva-collect's target; default: the protocol's blocks


@dataclass(frozen=True)
class Job:
    """One campaign to run."""

    design: Design
    options: Options
    name: str
    command: str = ""

    def __post_init__(self) -> None:
        robot, simulated = self.design.robot, self.design.rig.simulated
        if self.operator == "sim" and not simulated:
            raise InputError("operator=sim needs transport=sim. Choose from: terminal, web, none.")
        if self.options.executor == "slurm" and self.real_time:
            raise InputError("executor=slurm needs transport=sim, with operator=sim or none.")
        first, *others = (each.control.subgoals for each in self.design.candidates.values())
        if any(each and each.source == "operator" for each in (first, *others)):
            if not self.attended:
                raise InputError("control.subgoals.source=operator needs operator=terminal or web.")
            if any(each != first for each in others):
                raise InputError(
                    "An operator's sub-goals would tell candidates apart. Use one set."
                )
        if self.options.teleop.source == "leader" and not self.teleoperable:
            raise InputError("This transport has no leader arm. Use teleop.source=keyboard.")
        if robot.doubts and not (robot.confirmed or simulated or self.design.open_loop):
            doubts = " ".join(robot.doubts)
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
    def teleoperable(self) -> bool:
        """Whether the transport can carry a leader arm."""
        return hasattr(target_class(self.design.rig.transport, "transport"), "engage")

    @property
    def attended(self) -> bool:
        return self.operator in ("terminal", "web")

    @property
    def judged(self) -> bool:
        return self.operator == "sim"

    @property
    def real_time(self) -> bool:
        return self.attended or not self.design.rig.simulated

"""A rig under its guard, with its judge, its reset and each candidate ready to drive it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Self, cast

from eva.core.clock import Clock, MonotonicClock, VirtualClock
from eva.core.interfaces import (
    EnvironmentTransport,
    Reset,
    Simulator,
    Teleoperable,
    Transport,
)
from eva.core.settings import build
from eva.core.task import Task
from eva.core.values import Floats
from eva.design.job import Job, ReferenceSettings
from eva.design.locked import Design
from eva.robots.description import Robot
from eva.rollout.cameras import CameraWatch
from eva.rollout.candidates import LoadedCandidates
from eva.rollout.deferring import VideoDeferral
from eva.rollout.environment import asks_environment
from eva.rollout.plan import PlannedTrial
from eva.rollout.starts import Starts
from eva.runtime.deployment import Deployment
from eva.runtime.driver_lock import configured_devices, sole_driver
from eva.runtime.loop import MotionEnd, favouring_the_loop
from eva.runtime.policy_client import PolicyClient
from eva.runtime.resetting import StopCheck
from eva.runtime.robot_guard import RobotGuard, make_guard
from eva.scoring.judging import RigJudge


class Rollout:
    """Building one checks every part's settings and does no I/O. Entering it opens the rig.

    Unless it is `judged`, a person stands in for the design's judge. `manual` and `objects` are
    as for `LoadedCandidates`.
    """

    def __init__(
        self,
        design: Design,
        *,
        real_time: bool,
        judged: bool = False,
        manual: bool = False,
        objects: Mapping[str, object] | None = None,
        reference: ReferenceSettings | None = None,
    ) -> None:
        rig, body = design.rig, design.body
        self.design = design
        self.clock: Clock = MonotonicClock() if real_time else VirtualClock()
        self.guard = make_guard(body, rig.guard)
        self.candidates = LoadedCandidates(
            design, self.clock, self.guard, objects or {}, manual=manual
        )
        context = {
            "robot": body if isinstance(body, Robot) else None,
            "body": body,
            "clock": self.clock,
        }
        self.transport: Transport = build(rig.transport, "transport", Transport, **context)
        leader = cast(Teleoperable, self.transport) if rig.leader else None
        self.deployment = Deployment(self.transport, self.guard, self.clock, leader)
        self.environment = cast(EnvironmentTransport, self.transport) if rig.environment else None
        self._simulator = cast(Simulator, self.transport) if rig.brings_reset == "scene" else None
        parts = {**context, "transport": self.transport, "simulator": self._simulator}
        self.judge = RigJudge(design, parts, judged=judged)
        reset = build(rig.reset, "reset", Reset, **parts, deploy=self.candidates.deploy)
        self.starts = Starts(design, reset, self.candidates.clients)
        for task in design.protocol.tasks().values():
            reset.check(task)
            self.judge.watcher.check(task)
        self.cameras = CameraWatch(design, reference or ReferenceSettings())
        unattended = self.clock.virtual and judged and rig.judges_itself and not manual
        self.videos = VideoDeferral(design, unattended=unattended)
        self.rehearsal = False  # whether a served simulator is the robot, as pre-flight finds out
        self._closing = ExitStack()
        self._closing.callback(self.cameras.close)
        for client in self.candidates.policies:
            self._closing.callback(client.close)
        self._closing.callback(self.judge.close)

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(
            job.design,
            real_time=job.real_time and not job.design.rig.recorded,
            judged=job.judged and not job.design.rig.recorded,
            manual=job.kind.demonstrated,
            objects=job.objects,
            reference=job.options.reference,
        )

    def __enter__(self) -> Self:
        with ExitStack() as failing:
            failing.callback(self.close)
            self.open()
            failing.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self) -> None:
        """Open the transport, unless another eva drives the rig."""
        self._closing.enter_context(sole_driver(self._devices()))
        self._closing.callback(self.transport.close)
        self.transport.open()

    def close(self) -> None:
        self._closing.close()

    @property
    def has_leader(self) -> bool:
        """Whether the open rig has a leader arm. Some transports can tell only once open."""
        leader = self.deployment.leader
        return leader is not None and getattr(leader, "has_leader", True)

    @property
    def robot_guard(self) -> RobotGuard:
        """For work that needs a robot. Raises InputError on a rig that has none."""
        _ = self.design.robot
        return cast(RobotGuard, self.guard)

    def favour_the_loop(self) -> None:
        """Call once all is loaded. It lasts until the rollout closes."""
        if not self.clock.virtual:
            import_module("scipy.interpolate")  # or the first trial's summary takes half a second
            self._closing.enter_context(favouring_the_loop())

    def warm_up(self, client: PolicyClient, instruction: str | None = None) -> Floats:
        """Connect a policy and have it answer at the first task, with the rig standing still."""
        task = next(iter(self.design.protocol.tasks().values()))
        self.candidates.connect(client)
        if self._simulator:
            self._simulator.stage(task.scene, 0)
        instruction = instruction or self.worded(task).instruction
        return client.warm_up(instruction, self.deployment.observe(), self.guard)

    def prepare(self, plan: PlannedTrial, stop: StopCheck) -> MotionEnd:
        """Run the reset. `finished` means that the trial can start."""
        if self._simulator:
            self.deployment.forget()
        return self.starts.run(self.deployment, plan, stop)

    def park(self, task: Task) -> str | None:
        """Bring a robot that eva homes to its start pose. Return what went wrong, if anything."""
        return self.starts.park(self.deployment, task)

    def worded(self, task: Task) -> Task:
        """With the words of the episode that is staged, where the protocol leaves them to it."""
        if not (self.environment and asks_environment(self.design.rig, task)):
            return task
        words = self.environment.instruction() or task.instruction
        return task.model_copy(update={"instruction": words})

    def _devices(self) -> Sequence[str]:
        """What only one eva may drive at a time."""
        rig = self.design.rig
        if rig.clock == "virtual" or rig.copyable or rig.recorded:
            return ()
        if devices := getattr(self.transport, "devices", None):
            return cast(Sequence[str], devices())
        found = configured_devices(rig.transport)
        return found if found or rig.simulated else [rig.transport["_target_"]]

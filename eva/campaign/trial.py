"""A design brought to life: the robot under its guard, and each candidate ready to drive it."""

import json
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from eva.campaign.metrics import summarise
from eva.campaign.schedule import PlannedTrial
from eva.core.clock import Clock, MonotonicClock, VirtualClock
from eva.core.errors import InputError, TrialError
from eva.core.interfaces import Policy, Recorder, Simulator, Strategy, Transport
from eva.core.settings import build, choices
from eva.core.text import redact
from eva.core.values import Ending, Floats, Observation
from eva.design.locked import Design
from eva.design.protocol import Task
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.guard import Guard
from eva.runtime.loop import Motion, Outcome
from eva.runtime.pilot import Pilot
from eva.runtime.policy_client import PolicyClient, make_policy
from eva.runtime.subgoals import PlannerClient, Subgoals, make_planner
from eva.store.recorder import TrialRecorder

type StopCheck = Callable[[], Ending | None]


class Judge(Protocol):
    """Follows one trial, and may end it."""

    marks_s: list[float]  # when each milestone was reached
    final: bool  # its marks are the score, with nobody left to confirm them

    def watch(self, time_s: float, observation: Observation) -> Ending | None: ...


class TrialRunner:
    """Building one checks every setting and does no I/O. Entering it opens the transport.

    With `manual`, the candidates stand for people, and no policy is built.
    """

    def __init__(self, design: Design, *, real_time: bool, manual: bool = False) -> None:
        self.design = design
        self.robot = robot = design.robot
        self.clock: Clock = MonotonicClock() if real_time else VirtualClock()
        self.guard = Guard(robot, design.rig.guard)
        self.strategies: dict[str, Strategy] = {}
        self.clients: dict[str, PolicyClient] = {}
        self.policies: dict[PolicyClient, Policy] = {}
        shared: dict[str, PolicyClient] = {}  # some servers admit one client only
        for name, candidate in design.candidates.items():
            if not manual:
                self.strategies[name] = build(candidate.strategy, "strategy")
                if (key := json.dumps(candidate.policy, sort_keys=True)) not in shared:
                    policy, space, settings = make_policy(candidate.policy, robot)
                    shared[key] = PolicyClient(policy, space, settings, self.clock)
                    self.policies[shared[key]] = policy
                self.clients[name] = shared[key]
            self._check_rates(name)
            if (subgoals := candidate.control.subgoals) and subgoals.planner:
                make_planner(subgoals, robot)
        for task in design.protocol.tasks().values():
            self.start_pose(task)
        self.transport: Transport = build(
            design.rig.transport, "transport", robot=robot, clock=self.clock
        )
        self.deployment = Deployment(self.transport, self.guard, self.clock)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for client in set(self.clients.values()):
                stack.callback(client.close)
            stack.callback(self.transport.close)
            self.transport.open()
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def warm_up(self, client: PolicyClient, task: Task) -> Floats:
        """Connect a policy and have it answer, with the robot standing still."""
        client.connect()
        if self.design.rig.simulated:
            self.deployment.stage(task.scene, 0)
        return client.warm_up(task.instruction, self.deployment.observe(), self.guard)

    def prepare(self, plan: PlannedTrial, stop: StopCheck) -> Outcome:
        """Stage the scene or home the robot. `finished` means that the trial can start."""
        if self.design.rig.simulated:
            self.deployment.stage(plan.task.scene, plan.scene_seed)
            if not plan.task.start_pose:
                return Outcome("finished", 0.0)
        # One rate for all, or homing would tell a blind operator who is next.
        rate_hz = max((c.command_hz for c in self.design.candidates.values()), default=30)
        return self.deployment.home(self.start_pose(plan.task), rate_hz, stop)

    def start_pose(self, task: Task) -> Floats:
        robot = self.robot
        native = robot.to_native(robot.home)
        for name, values in task.start_pose.items():
            if name not in robot.spans:
                raise InputError(f"start_pose.{name} is no group. {choices(name, [*robot.spans])}")
            if len(values) != robot.groups[name].width:
                raise InputError(f"start_pose.{name} needs {robot.groups[name].width} values.")
            native[robot.spans[name]] = values
        pose = robot.from_native(native)
        if (outside := ~np.isclose(pose, pose.clip(robot.lower, robot.upper), atol=1e-4)).any():
            raise InputError(f"The start pose puts {robot.names[outside.argmax()]} past its limit.")
        return pose

    def autopilot(self, plan: PlannedTrial, recorder: Recorder) -> Autopilot:
        """The plan's candidate, reset for a new run."""
        client, strategy = self.clients[plan.candidate], self.strategies[plan.candidate]
        client.reset(plan.seed)
        return Autopilot(client, strategy, self.guard, recorder, plan.task.instruction)

    def run(
        self,
        plan: PlannedTrial,
        folder: Path,
        judge: Judge,
        pilot: Callable[[PlannedTrial, Recorder], Pilot] | None = None,
        tap: Callable[[Recorder], Recorder] | None = None,
    ) -> dict[str, Any]:
        """Record one trial from the ready state, and return the facts of its `trial_ended`.

        `tap` wraps the recorder, to see the rows as they pass.
        """
        design, conventions = self.design, self._conventions(plan)
        real_time, preset = not self.clock.virtual, design.rig.record.preset
        recorder = TrialRecorder(folder, conventions, preset, real_time=real_time)
        try:
            rows = tap(recorder) if tap else recorder
            run = Motion(
                self._with_subgoals((pilot or self.autopilot)(plan, rows), plan, judge),
                judge.watch,
                plan.task.time_limit_s,
                conventions["command_hz"],
                rows,
                design.fps,
            )
            outcome = self.deployment.run(run)
        except TrialError as error:
            outcome = Outcome(error.ending, 0.0, str(error))
        finally:
            recorder.close()
        facts = vars(outcome) | summarise(folder, self.robot, recorder.dropped_frames)
        if recorder.video_error:
            facts["flags"].append("video_failed")
            facts["video_error"] = recorder.video_error
        facts["error"] = facts["error"] and redact(facts["error"])
        marks_s = list(judge.marks_s)
        return facts | {"marks_s": marks_s, "reached": len(marks_s) if judge.final else None}

    def _with_subgoals(self, pilot: Pilot, plan: PlannedTrial, judge: Judge) -> Pilot:
        """Those that an operator steps through are the console's to give."""
        settings = self.design.candidates[plan.candidate].control.subgoals
        if settings is None or settings.source == "operator":
            return pilot
        names = tuple(milestone.name for milestone in plan.task.milestones)
        if settings.source == "planner":
            client = PlannerClient(settings, self.robot, self.clock, plan.task.instruction, names)
            return Subgoals(pilot, lambda tick: client.poll(tick, len(judge.marks_s)))
        texts = settings.texts or names
        return Subgoals(pilot, lambda _: texts[min(len(judge.marks_s), len(texts) - 1)])

    def _conventions(self, plan: PlannedTrial) -> Mapping[str, Any]:
        """What a reader needs to make sense of a trial's tables."""
        robot, client = self.robot, self.clients.get(plan.candidate)
        groups = {name: robot.groups[name] for name in robot.spans}
        conventions = {
            "robot": robot.name,
            "names": robot.names,
            "units": robot.units,
            "groups": {name: [span.start, span.stop] for name, span in robot.spans.items()},
            "grippers": {name: dict(g.gripper) for name, g in groups.items() if g.gripper},
            "cameras": robot.camera_names if self.design.rig.record.video else (),
            "fps": self.design.fps,
            "command_hz": self.design.candidates[plan.candidate].command_hz,
        }
        if client is None:
            return conventions
        return conventions | {
            "policy_hz": client.settings.rate_hz,
            "actions": client.settings.actions,
            "chunk_columns": client.space.columns,
            "target_columns": client.space.names,
        }

    def _check_rates(self, name: str) -> None:
        command_hz, client = self.design.candidates[name].command_hz, self.clients.get(name)
        if client and command_hz < (policy_hz := client.settings.rate_hz):
            raise InputError(f"control.rate_hz must be at least policy.rate_hz, {policy_hz:g}.")
        if command_hz < self.design.fps:
            raise InputError(f"record.fps must be at most control.rate_hz, {command_hz:g}.")


class Unwatched:
    """The judge when there is no operator: the simulator, or nobody."""

    def __init__(self, simulator: Simulator | None, stop: StopCheck) -> None:
        self.marks_s: list[float] = []
        self.final = simulator is not None
        self._simulator = simulator
        self._stop = stop

    def watch(self, time_s: float, observation: Observation) -> Ending | None:
        if self._simulator:
            progress = self._simulator.progress()
            self.marks_s += [time_s] * (progress.milestones - len(self.marks_s))
            if progress.over:
                return "finished"
        return self._stop()

"""Runs one trial at a time: the rig under its guard, and each candidate ready to drive it."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, Self, cast

from eva.campaign.environment import asks_environment, check_timing, with_outcome
from eva.campaign.metrics import summarise
from eva.campaign.schedule import PlannedTrial
from eva.campaign.starts import with_start_pose
from eva.core.clock import Clock, MonotonicClock, VirtualClock
from eva.core.errors import InputError, PolicyLost, TrialError
from eva.core.identity import Evidence, named_files, steady
from eva.core.interfaces import (
    Environment,
    Policy,
    Recorder,
    Reset,
    Simulator,
    Strategy,
    Teleoperable,
    Transport,
)
from eva.core.replies import Replies
from eva.core.settings import build
from eva.core.task import Task
from eva.core.text import redact
from eva.core.values import Floats
from eva.design.locked import Design
from eva.robots.body import recorded_as, start_pose
from eva.robots.description import Robot
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.driver_lock import configured_devices, sole_driver
from eva.runtime.loop import Motion, Outcome, favouring_the_loop
from eva.runtime.pilot import Pilot
from eva.runtime.policy_client import PolicyClient, make_policy
from eva.runtime.probe import Probe
from eva.runtime.resetting import ResetPolicy, StopCheck, run_reset
from eva.runtime.robot_guard import RobotGuard, make_guard
from eva.runtime.subgoals import PlannerClient, Subgoals, make_planner
from eva.scoring.judging import Attendant, Judging, RigJudge
from eva.store.recorder import TrialRecorder


class TrialRunner:
    """Building one checks every setting and does no I/O. Entering it opens the transport.

    Unless it is `judged`, a person stands in for the design's judge. With `manual`, the candidates
    stand for people, and no policy is built. `objects` are a caller's own policies, by candidate.
    """

    def __init__(
        self,
        design: Design,
        *,
        real_time: bool,
        judged: bool = False,
        manual: bool = False,
        objects: Mapping[str, object] | None = None,
    ) -> None:
        self.design = design
        self.objects = objects or {}
        self.body = body = design.body
        self.clock: Clock = MonotonicClock() if real_time else VirtualClock()
        self.guard = make_guard(body, design.rig.guard)
        self.strategies: dict[str, Strategy] = {}
        self.clients: dict[str, PolicyClient] = {}
        self.policies: dict[PolicyClient, Policy] = {}
        self.reset_policies: list[ResetPolicy] = []
        self._probe: Probe | None = None
        self._expected: Mapping[str, Evidence] = {}
        self._warm: set[PolicyClient] = set()
        self._shared: dict[str, PolicyClient] = {}  # some servers admit one client only
        self._robot = body if isinstance(body, Robot) else None
        if not manual:
            self._build_candidates(self.objects)
        check_timing(design)
        for name, candidate in design.candidates.items():
            self._check_rates(name)
            if (subgoals := candidate.control.subgoals) and subgoals.planner:
                make_planner(subgoals, self._robot)
        rig, context = design.rig, {"robot": self._robot, "body": body, "clock": self.clock}
        self.transport: Transport = build(rig.transport, "transport", Transport, **context)
        leader = cast(Teleoperable, self.transport) if rig.leader else None
        self.deployment = Deployment(self.transport, self.guard, self.clock, leader)
        self._simulator = cast(Simulator, self.transport) if rig.brings_reset == "scene" else None
        self.environment = cast(Environment, self.transport) if rig.environment else None
        parts = {**context, "transport": self.transport, "simulator": self._simulator}
        self.judge = RigJudge(design, parts, judged=judged)
        self.reset: Reset = build(rig.reset, "reset", Reset, **parts, deploy=self._deploy)
        for task in design.protocol.tasks().values():
            self.reset.check(task)
            self.judge.watcher.check(task)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            for client in self.policies:
                stack.callback(client.close)
            stack.callback(self.judge.close)
            self.open_rig(stack)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @property
    def robot(self) -> Robot:
        """For work that needs one. Raises InputError on a rig that has none."""
        return self.design.robot

    @property
    def robot_guard(self) -> RobotGuard:
        """Likewise."""
        _ = self.robot
        return cast(RobotGuard, self.guard)

    def open_rig(self, stack: ExitStack) -> None:
        """Open the transport until `stack` closes, unless another eva drives the rig."""
        stack.enter_context(sole_driver(self._devices()))
        stack.callback(self.transport.close)
        self.transport.open()

    def favour_the_loop(self) -> None:
        """Call once all is loaded. It lasts until the runner closes."""
        if not self.clock.virtual:
            import_module("scipy.interpolate")  # or the first trial's summary takes half a second
            self._closing.enter_context(favouring_the_loop())

    def warm_up(self, client: PolicyClient, task: Task) -> Floats:
        """Connect a policy and have it answer, with the rig standing still."""
        client.connect()
        self._warm.add(client)
        if self._simulator:
            self._simulator.stage(task.scene, 0)
        return client.warm_up(self._worded(task).instruction, self.deployment.observe(), self.guard)

    def evidence(self, probe: Probe | None, known: Mapping[str, Evidence]) -> dict[str, Evidence]:
        """What tells each connected candidate's weights from others."""
        found: dict[PolicyClient, Evidence] = {}
        for name, client in self.clients.items():
            if client not in found:
                found[client] = self._evidence(name, probe, known.get(name))
        return {name: found[client] for name, client in self.clients.items()}

    def expect(self, probe: bytes | None, known: Mapping[str, Evidence]) -> None:
        """From now on, a policy that reconnects must still answer the probe as it did."""
        self._probe, self._expected = Probe.read(probe) if probe else None, known

    def check_weights(self, name: str) -> None:
        """Raises PolicyLost on a sign that a connected candidate is not the one expected."""
        if before := self._expected.get(name):
            now = self._evidence(name, None if before.pinned else self._probe, before)
            sameness = now.against(before)
            if sameness.state in ("other", "doubtful"):
                raise PolicyLost(
                    f"The policy has changed since the campaign began: {sameness.reason}. "
                    "Restore its weights, and check that each server has its own port."
                )
            if before.replies and before.replies.samples and now.replies == Replies():
                return  # it gave no answer, and is asked again before its next trial
        self.clients[name].reconnected = False

    def prepare(self, plan: PlannedTrial, stop: StopCheck) -> Outcome:
        """Run the reset. `finished` means that the trial can start."""
        for policy in self.reset_policies:
            if policy.client not in self._warm:  # debugging and collecting have no pre-flight
                self.warm_up(policy.client, plan.task)
        if self._simulator:
            self.deployment.forget()
        task = self.with_start_pose(plan.task)
        return run_reset(self.reset, self.deployment, task, plan.scene_seed, self._homing_hz, stop)

    def park(self, task: Task) -> str | None:
        """Bring a robot that eva homes to its start pose. Return what went wrong, if anything."""
        if self._robot is None or self.design.rig.options["reset"] in ("stay", "scene"):
            return None
        return self.deployment.home(self.start_pose(task), self._homing_hz, lambda: None).error

    def with_start_pose(self, task: Task) -> Task:
        """With the pose that the connected policies ask for, in the groups that it leaves open."""
        rig = self.design.rig
        if self._robot is None or rig.recorded or rig.options["reset"] == "stay":
            return task
        wishes = {name: client.start_pose for name, client in self.clients.items()}
        return with_start_pose(task, self._robot, wishes)

    def start_pose(self, task: Task) -> Floats:
        return start_pose(self.robot, self.with_start_pose(task).start_pose)

    def autopilot(self, plan: PlannedTrial, recorder: Recorder) -> Autopilot:
        """The plan's candidate, reset for a new run."""
        client, strategy = self.clients[plan.candidate], self.strategies[plan.candidate]
        client.reset(plan.seed)
        if client.reconnected:
            self.check_weights(plan.candidate)
            client.reset(plan.seed)
        return Autopilot(client, strategy, self.guard, recorder, plan.task.instruction)

    def run(
        self,
        plan: PlannedTrial,
        folder: Path,
        attendant: Attendant,
        pilot: Callable[[PlannedTrial, Recorder], Pilot] | None = None,
        tap: Callable[[Recorder], Recorder] | None = None,
    ) -> dict[str, Any]:
        """Record one trial from the ready state, and return the facts of its `trial_ended`.

        `tap` wraps the recorder, to see the rows as they pass.
        """
        planned, plan = plan.task, replace(plan, task=self._worded(plan.task))
        conventions, judging = (
            self._conventions(plan),
            Judging(self.judge.watcher, plan.task, attendant),
        )
        real_time, preset = not self.clock.virtual, self.design.rig.record.preset
        recorder = TrialRecorder(folder, conventions, preset, real_time=real_time)
        try:
            rows = tap(recorder) if tap else recorder
            driver = self._with_subgoals((pilot or self.autopilot)(plan, rows), plan, attendant)
            if plan.task != planned and not isinstance(driver, Subgoals):  # its words may change
                driver = Subgoals(driver, lambda _: self._worded(planned).instruction)
            motion = Motion(
                driver,
                judging.watch,
                plan.task.time_limit_s,
                conventions["command_hz"],
                rows,
                conventions["fps"],
            )
            outcome = self.deployment.run(motion)
        except TrialError as error:
            outcome = Outcome(error.ending, 0.0, str(error))
        finally:
            tables = recorder.close()
        facts = vars(outcome) | summarise(
            tables,
            conventions["command_hz"],
            self.body,
            recorder.dropped_frames,
            outcome.duration_s,
        )
        if recorder.video_error:
            facts["flags"].append("video_failed")
            facts["video_error"] = recorder.video_error
        if judging.error:
            facts["flags"].append("judge_failed")
        if outcome.ending == "motor_fault" and not facts["metrics"]["chunks"]:
            facts["ending"] = "rig_fault"  # no policy had driven yet
        problem = facts["error"] or judging.error
        facts["error"] = problem and redact(problem)
        if judging.unconfirmed and self.judge.live and not judging.error:
            facts["proposed_s"] = list(attendant.marks_s)
        marks_s = [] if judging.unconfirmed else list(attendant.marks_s)
        facts |= {"marks_s": marks_s, "reached": judging.reached}
        if plan.task != planned:
            facts["instruction"] = plan.task.instruction
        if self.environment:
            return with_outcome(self.environment, self.design.rig, plan.task, facts)
        return facts

    def _evidence(self, name: str, probe: Probe | None, before: Evidence | None) -> Evidence:
        client, config = self.clients[name], self.design.candidates[name].policy
        identity = steady(client.info.identity) or named_files(config)
        earlier = before.replies if before else None
        replies = probe.ask(client, self.guard, earlier) if probe else None
        return Evidence.of(config, identity, replies)

    def _worded(self, task: Task) -> Task:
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

    @property
    def _homing_hz(self) -> float:
        """One rate for all, or homing would tell a blind operator who is next."""
        return max((c.command_hz for c in self.design.candidates.values()), default=30)

    def _deploy(
        self, policy: Mapping[str, Any], strategy: Mapping[str, Any], instruction: str
    ) -> ResetPolicy:
        try:
            client, made = self._client(policy, None), build(strategy, "strategy", Strategy)
        except InputError as error:
            raise InputError(f"In reset: {error}") from None
        self.reset_policies.append(ResetPolicy(client, made, instruction))
        return self.reset_policies[-1]

    def _client(self, config: Mapping[str, Any], given: object) -> PolicyClient:
        if (key := json.dumps([config, id(given)], sort_keys=True)) not in self._shared:
            policy, space, settings = make_policy(config, self.body, given)
            self._shared[key] = PolicyClient(policy, space, settings, self.clock)
            self.policies[self._shared[key]] = policy
        return self._shared[key]

    def _build_candidates(self, objects: Mapping[str, object]) -> None:
        for name, candidate in self.design.candidates.items():
            self.strategies[name] = build(candidate.strategy, "strategy", Strategy)
            self.clients[name] = self._client(candidate.policy, objects.get(name))

    def _with_subgoals(self, pilot: Pilot, plan: PlannedTrial, attendant: Attendant) -> Pilot:
        """Those that an operator steps through are the console's to give."""
        settings, task = self.design.candidates[plan.candidate].control.subgoals, plan.task
        if settings is None or settings.source == "operator":
            return pilot
        names = tuple(milestone.name for milestone in task.milestones)
        if settings.source == "planner":
            client = PlannerClient(settings, self._robot, self.clock, task.instruction, names)
            return Subgoals(pilot, lambda tick: client.poll(tick, len(attendant.marks_s)))
        texts = settings.texts or names
        return Subgoals(pilot, lambda _: texts[min(len(attendant.marks_s), len(texts) - 1)])

    def _conventions(self, plan: PlannedTrial) -> Mapping[str, Any]:
        """What a reader needs to make sense of a trial's tables."""
        body, robot, client = self.body, self._robot, self.clients.get(plan.candidate)
        groups = {name: robot.groups[name] for name in robot.spans} if robot else {}
        conventions = {
            **recorded_as(body),
            **({} if robot else {"state_names": body.state_names}),
            "units": body.units,
            "groups": {name: [span.start, span.stop] for name, span in body.spans.items()},
            "grippers": {name: dict(g.gripper) for name, g in groups.items() if g.gripper},
            "cameras": body.camera_names if self.design.rig.record.video else (),
            "fps": self.design.fps(plan.candidate),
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
        if client and not self._robot and command_hz != policy_hz:
            raise InputError("control.rate_hz fills in a robot's poses, and this rig has none.")
        if command_hz < self.design.fps(name):
            raise InputError(f"record.fps must be at most control.rate_hz, {command_hz:g}.")

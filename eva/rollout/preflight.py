"""Everything that can be found wrong before the robot moves, as one list of checks."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

import numpy as np
from rich.table import Table
from rich.text import Text

from eva.core.display import Display
from eva.core.errors import (
    EvaError,
    InputError,
    MissingExtra,
    PolicyError,
    TrialError,
    UnsafeAction,
)
from eva.core.interfaces import Powering, Strategy
from eva.core.text import redact
from eva.core.values import STATE
from eva.design.job import Job
from eva.results.wording import counted
from eva.rollout.environment import check_environment
from eva.rollout.ranges import misfits
from eva.rollout.rollout import Rollout
from eva.rollout.start_check import StartCheck, load_check
from eva.rollout.weights import Examination, examine, twins
from eva.runtime.policy_client import PolicyClient
from eva.store.campaign import Campaign
from eva.store.store import Store

NO_LEADER = "The robot's node has no leader arm. Give it one, or use teleop.source=keyboard."


@dataclass(frozen=True)
class CheckResult:
    """One line of the pre-flight table."""

    subject: str
    text: str
    warning: bool = False
    failed: bool = False  # only in `eva doctor`: anything else stops at its first fault


# A subject, and what checks it. That raises EvaError on a fault, and may give lines for the table.
type Check = tuple[str, Callable[[], Iterable[CheckResult] | None]]


class Preflight:
    """Campaigns, debugging, collecting and `eva doctor` all start through one of these.

    `campaign` is the one that would be resumed. With `doctor`, a fault is a line of the table,
    the checks go on past it, and nothing is powered or stored. With `masked`, the table and the
    errors name no candidate.
    """

    def __init__(
        self,
        job: Job,
        campaign: Campaign | None = None,
        *,
        doctor: bool = False,
        masked: bool = False,
    ) -> None:
        self.results: list[CheckResult] = []
        self.weights = Examination(None, {})
        self._job, self._campaign, self._doctor, self._masked = job, campaign, doctor, masked

    def run(self, checks: Iterable[Check]) -> bool:
        """Return whether all passed."""
        passed = True
        for subject, check in checks:
            try:
                self.results.extend(check() or ())
            except EvaError as error:
                if not self._doctor:
                    raise
                self.results.append(CheckResult(subject, redact(str(error)), failed=True))
                passed = False
        return passed

    def check_settings(self) -> None:
        """The part of the list that needs no rig. A wrong key raises even for the doctor."""
        job = self._job
        if not job.kind.demonstrated:
            job.design.check()
        if not job.kind.scheduled:
            _ = job.design.robot
        load_check(job.options.start)
        self.run([("names", job.check_named), ("Slurm", self._slurm), ("store", self._store)])

    @contextmanager
    def opened(self) -> Iterator[Rollout]:
        """Run the whole list, and yield the rig with every part connected and warm."""
        self.check_settings()
        with closing(Rollout.of(self._job)) as rollout:
            self.run([("night", partial(self._night, rollout))])
            observed = self.run([("rig", partial(self._rig, rollout))])
            if observed:
                self.run([("judge", partial(_judge, rollout)), ("reset", partial(_reset, rollout))])
            self.run([("reference", partial(self._cameras, rollout, observed))])
            with self._naming_nobody():
                answered = self._candidates(rollout, observed)
                self.run([("start pose", partial(_start_pose, rollout))])
                if observed and answered:
                    self.run([("weights", partial(self._weights, rollout))])
                if observed:
                    self.run([("a checkpoint", partial(_ranges, rollout))])
            rollout.favour_the_loop()
            yield rollout

    def _slurm(self) -> None:
        if self._job.options.executor == "slurm":
            if not find_spec("submitit"):
                raise MissingExtra("executor=slurm", "slurm")
            if not shutil.which("sbatch"):
                raise InputError("executor=slurm needs sbatch on PATH. Run it on a login node.")

    def _store(self) -> Iterator[CheckResult]:
        """A store that does not exist yet is not made: the folder that would hold it is checked."""
        root = self._job.store.root
        Store(next(folder for folder in (root, *root.parents) if folder.exists())).check_room()
        if self._doctor:
            yield CheckResult("store", f"{root} can be written, and has room")

    def _night(self, rollout: Rollout) -> Iterator[CheckResult]:
        """Refuse what would waste a night with nobody there."""
        job, rig, cameras = self._job, self._job.design.rig, self._job.design.body.camera_names
        if job.attended:
            return
        chained = StartCheck(rollout, job.options.start).checks or rollout.candidates.reset_policies
        if job.options.executor == "slurm" and chained:
            raise InputError(
                "Slurm jobs cannot check each start, or run a reset's policy. "
                "Use executor=local, or start.judge=false."
            )
        if rollout.judge.audited and not (rig.record.video and cameras):
            if cameras and not rig.simulated:
                raise InputError(
                    "This judge's audits are scored from video. Set record.video=true."
                )
            text = "This judge is audited, but no video is recorded for a person to score from."
            yield CheckResult("judge", text, warning=True)

    def _rig(self, rollout: Rollout) -> Iterator[CheckResult]:
        """A simulated rig shows only its warnings."""
        design = rollout.design
        if self._doctor and isinstance(rollout.transport, Powering):
            rollout.transport.leave_unpowered()
        rollout.open()
        if self._doctor:
            yield CheckResult(
                "rig", f"{design.body.name}, through {design.rig.options['transport']}"
            )
        if self._job.options.teleop.source == "leader" and not rollout.has_leader:
            raise InputError(NO_LEADER)
        if rollout.environment:
            texts = check_environment(
                rollout.environment, design, judged=rollout.judge.watcher.final
            )
            yield from (CheckResult("environment", text, warning=True) for text in texts)
        if design.rig.simulated or design.rig.recorded:
            return
        observation = rollout.deployment.observe()
        rollout.rehearsal = observation.environment is not None
        if self._campaign and self._campaign.ledger.rehearsal not in (None, rollout.rehearsal):
            kinds = ("a real robot", "a simulator")
            raise InputError(
                f"{self._campaign.name} began on {kinds[not rollout.rehearsal]}, and this node is "
                f"{kinds[rollout.rehearsal]}. Add resume=never for a new campaign."
            )
        if rollout.rehearsal:
            yield CheckResult("rehearsal", "the node is a simulator, and the results will say so")
        ages = {name: rollout.clock.now() - moment for name, moment in observation.captured.items()}
        yield CheckResult(
            "joints", f"{len(observation.joints)} values, {1000 * ages[STATE]:.0f} ms old"
        )
        for name in design.body.camera_names:
            height, width, _ = observation.images[name].shape
            yield CheckResult(name, f"{width}x{height}, {1000 * ages[name]:.0f} ms old")

    def _cameras(self, rollout: Rollout, observed: bool) -> Iterator[CheckResult]:
        """The robot is not home yet, and may be in the way, so only the doctor fails a camera."""
        watch = rollout.cameras
        watch.load(self._job.store)
        if not (watch.active and observed):
            return
        if watch.reference(self._campaign) is None:
            yield CheckResult("reference", "the cameras will be compared with the first trial's")
            return
        look = watch.look(rollout.deployment.observe(), self._campaign).result()
        for name, drift in look.drifts.items():
            failed = self._doctor and name in look.stopping
            yield CheckResult(name, drift.advice, bool(drift.faults or drift.unknown), failed)

    def _candidates(self, rollout: Rollout, observed: bool) -> bool:
        """Warm every policy up, so that load time neither starves nor betrays a candidate."""
        first = len(self.results)
        answered = self.run(
            (", ".join(names), partial(self._policy, rollout, client, names, observed))
            for client, names in rollout.candidates.by_client().items()
        )
        if self._masked:
            found = self.results[first:]
            count = len(rollout.candidates.clients)
            self.results[first:] = [CheckResult("candidates", f"all {count} answered")]
            if warnings := [f"{each.subject}: {each.text}" for each in found if each.warning]:
                path = self._job.store.confide("; ".join(warnings))
                self.results.append(CheckResult("a candidate", f"has a warning; see {path}", True))
        return answered

    def _policy(
        self, rollout: Rollout, client: PolicyClient, names: list[str], observed: bool
    ) -> Iterator[CheckResult]:
        candidates = rollout.candidates
        if observed:
            _warm_up(rollout, client, names[0])
            if any(rollout.design.candidates[name].perturbation for name in names):
                _check_needs_no_raw(rollout, client)
        else:
            candidates.connect(client)
            text = "connected; without the rig, it cannot be asked for a chunk"
            yield CheckResult(", ".join(names), text, warning=True)
        for name in names:
            # Debugging offers every strategy, and only the one that was asked for has to work.
            offered = self._job.kind.exploratory and name != next(iter(candidates.clients))
            if not (candidates.can_run(name) or offered):
                raise InputError(
                    f"{name}: this policy does not declare RTC, so strategy=rtc would not be RTC. "
                    "Choose another strategy, or see docs/reference/rtc-extension.md."
                )
            if observed and not offered:
                yield _timing(name, client, candidates.strategies[name])
        if client.info.stateful and self._job.options.executor == "slurm":
            raise InputError(
                "Slurm jobs cannot share a stateful policy server. Use executor=local."
            )
        if observed and candidates.may_unload:  # while it is still loaded
            self._examine(rollout, names)

    def _weights(self, rollout: Rollout) -> Iterator[CheckResult]:
        names = [name for name in rollout.candidates.clients if name not in self.weights.evidence]
        self._examine(rollout, names)
        for text in twins(rollout, self.weights, named=not self._masked):
            yield CheckResult("weights", text, warning=True)

    def _examine(self, rollout: Rollout, names: list[str]) -> None:
        """Only a campaign can be resumed, so only there are the policies probed."""
        if self._job.kind.scheduled and not rollout.design.rig.recorded:
            self.weights = examine(rollout, self._campaign, names, self.weights)
        else:
            found = rollout.candidates.evidence(names, None, {})
            self.weights = Examination(None, {**self.weights.evidence, **found})

    @contextmanager
    def _naming_nobody(self) -> Iterator[None]:
        try:
            yield
        except EvaError as error:
            if not self._masked:
                raise
            path = self._job.store.confide(redact(str(error)))
            kind = InputError if isinstance(error, InputError) else EvaError
            raise kind(
                f"A candidate failed pre-flight. The cause, which names it, is in {path}."
            ) from None


def show_checks(results: list[CheckResult], display: Display) -> None:
    table = Table("Pre-flight", "", "", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for result in results:
        mark = Text("warning", "yellow") if result.warning else Text("ok", "green")
        if result.failed:
            mark = Text("failed", "red")
        table.add_row(Text(result.subject), mark, Text(result.text))
    if results:
        display.console.print(table)


def _warm_up(rollout: Rollout, client: PolicyClient, who: str, words: str | None = None) -> None:
    try:
        rollout.warm_up(client, words)
    except TrialError as error:
        kind = InputError if isinstance(error, UnsafeAction) else type(error)
        raise kind(f"{who}: {error}") from None


def _check_needs_no_raw(rollout: Rollout, client: PolicyClient) -> None:
    """Or the lack of it would pass for the perturbation's effect."""
    observation = rollout.deployment.observe()
    if observation.raw is None:
        return
    task = rollout.worded(next(iter(rollout.design.protocol.tasks().values())))
    try:
        client.answer(task.instruction, replace(observation, raw=None), rollout.guard)
    except PolicyError as error:
        raise InputError(
            "policy.perturb withholds raw, which it cannot change, and this policy needs that. "
            f"Have it read state, images and instruction. {error}"
        ) from None


def _judge(rollout: Rollout) -> Iterator[CheckResult]:
    """Load one that takes its time."""
    if rollout.judge.client:
        rollout.judge.client.connect()
        yield CheckResult("judge", f"{rollout.judge.option} is ready")


def _reset(rollout: Rollout) -> Iterator[CheckResult]:
    for policy in rollout.candidates.reset_policies:
        _warm_up(rollout, policy.client, "The reset's policy", policy.instruction)
        if policy.strategy.guided and not policy.client.info.rtc:
            raise InputError("The reset's policy cannot do RTC. Change reset.strategy.option.")
        yield _timing("reset", policy.client, policy.strategy)


def _start_pose(rollout: Rollout) -> Iterator[CheckResult]:
    """The candidates agree on where to start. A pose that comes from them is shown."""
    poses: dict[str, tuple[float, ...]] = {}
    by_groups = {frozenset(t.start_pose): t for t in rollout.design.protocol.tasks().values()}
    for task in by_groups.values():
        filled = rollout.starts.posed(task).start_pose
        poses |= {group: pose for group, pose in filled.items() if group not in task.start_pose}
    for group, pose in poses.items():
        yield CheckResult(
            group, f"starts at the policy's pose, {' '.join(f'{v:.3g}' for v in pose)}"
        )


def _ranges(rollout: Rollout) -> Iterator[CheckResult]:
    """Compare a real robot with each connected checkpoint's statistics. No candidate is named."""
    design = rollout.design
    if design.rig.simulated or design.rig.signals or design.rig.recorded:
        return
    poses = {"The measured state": rollout.deployment.observe().joints}
    for name, task in design.protocol.tasks().items() if rollout.starts.effect.homes else ():
        pose = rollout.starts.pose(task)
        if not any(np.array_equal(pose, other) for other in poses.values()):
            poses[f"The start pose of {name}" if len(poses) > 1 else "The start pose"] = pose
    clients = rollout.candidates.policies
    texts = {text for client in clients for text in misfits(client, design.robot, poses)}
    yield from (CheckResult("a checkpoint", text, warning=True) for text in sorted(texts))


def _timing(name: str, client: PolicyClient, strategy: Strategy) -> CheckResult:
    (run, horizon), delay = client.rows_run(strategy), client.warm_delay_ticks
    width = len(client.space.columns)
    text = f"{horizon} x {width} rows in {1000 * client.warm_latency_s:.0f} ms"
    text += f" ({counted(delay, 'tick')}), running {run} of {horizon}"
    if 2 * delay > horizon:
        return CheckResult(name, f"{text}: over half a chunk, so the robot will have to wait", True)
    return CheckResult(name, text)

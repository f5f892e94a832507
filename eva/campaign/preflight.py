"""Everything that can be found wrong before the robot moves."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from rich.table import Table
from rich.text import Text

from eva.campaign.environment import check_environment
from eva.campaign.ranges import misfits
from eva.campaign.trial import TrialRunner
from eva.core.display import Display
from eva.core.errors import InputError, TrialError, UnsafeAction
from eva.core.interfaces import Strategy
from eva.core.values import STATE
from eva.results.wording import counted
from eva.runtime.policy_client import PolicyClient


@dataclass(frozen=True)
class Finding:
    """One line of the pre-flight table."""

    subject: str
    text: str
    warning: bool = False
    failed: bool = False  # only in `eva doctor`: a campaign stops at its first fault


def show_findings(findings: Iterable[Finding], display: Display) -> None:
    table = Table("Pre-flight", "", "", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for finding in findings:
        mark = Text("warning", "yellow") if finding.warning else Text("ok", "green")
        if finding.failed:
            mark = Text("failed", "red")
        table.add_row(Text(finding.subject), mark, Text(finding.text))
    display.console.print(table)


def check_rig(runner: TrialRunner) -> list[Finding]:
    """A simulated rig shows only its warnings."""
    if runner.environment:
        texts = check_environment(
            runner.environment, runner.design, judged=runner.judge.watcher.final
        )
        return [Finding("environment", text, warning=True) for text in texts]
    if runner.design.rig.simulated:
        return []
    observation = runner.deployment.observe()
    ages = {name: runner.clock.now() - moment for name, moment in observation.captured.items()}
    findings = [
        Finding("joints", f"{len(observation.joints)} values, {1000 * ages[STATE]:.0f} ms old")
    ]
    for name in runner.body.camera_names:
        height, width, _ = observation.images[name].shape
        findings.append(Finding(name, f"{width}x{height}, {1000 * ages[name]:.0f} ms old"))
    return findings


def check_candidates(runner: TrialRunner) -> list[Finding]:
    """Warm every policy up, so that load time neither starves nor betrays a candidate."""
    task = next(iter(runner.design.protocol.tasks().values()))
    warm: set[PolicyClient] = set()
    findings = []
    for name, client in runner.clients.items():
        try:
            if client not in warm:
                runner.warm_up(client, task)
                warm.add(client)
        except UnsafeAction as error:
            raise InputError(f"{name}: {error}") from None
        except TrialError as error:
            raise type(error)(f"{name}: {error}") from None
        check_rtc(runner, name)
        findings.append(timing(name, client, runner.strategies[name]))
    findings += check_start(runner)
    runner.favour_the_loop()
    return findings


def check_judge_and_reset(runner: TrialRunner) -> list[Finding]:
    """Load a judge that takes its time, and warm up a reset's policy."""
    findings = []
    if runner.judge.client:
        runner.judge.client.connect()
        findings.append(Finding("judge", f"{runner.design.rig.options['judge']} is ready"))
    task = next(iter(runner.design.protocol.tasks().values()))
    for policy in runner.reset_policies:
        asked = task.model_copy(update={"instruction": policy.instruction})
        try:
            runner.warm_up(policy.client, asked)
        except TrialError as error:
            kind = InputError if isinstance(error, UnsafeAction) else type(error)
            raise kind(f"The reset's policy: {error}") from None
        if policy.strategy.guided and not policy.client.info.rtc:
            raise InputError("The reset's policy cannot do RTC. Change reset.strategy.option.")
        findings.append(timing("reset", policy.client, policy.strategy))
    return findings


def check_ranges(runner: TrialRunner) -> list[Finding]:
    """Compare a real robot with each connected checkpoint's statistics. No candidate is named."""
    rig = runner.design.rig
    if rig.simulated or rig.signals:
        return []
    poses = {"The measured state": runner.deployment.observe().joints}
    if rig.options["reset"] == "home" and not rig.recorded:
        for name, task in runner.design.protocol.tasks().items():
            pose = runner.start_pose(task)
            if not any(np.array_equal(pose, other) for other in poses.values()):
                poses[f"The start pose of {name}" if len(poses) > 1 else "The start pose"] = pose
    texts = (text for client in runner.policies for text in misfits(client, runner.robot, poses))
    return [Finding("a checkpoint", text, warning=True) for text in sorted(set(texts))]


def can_run(runner: TrialRunner, name: str) -> bool:
    """Whether a connected candidate's policy can do what its strategy needs."""
    return runner.clients[name].info.rtc or not runner.strategies[name].guided


def check_rtc(runner: TrialRunner, name: str) -> None:
    if not can_run(runner, name):
        raise InputError(
            f"{name}: this policy does not declare RTC, so strategy=rtc would not be RTC. "
            "Choose another strategy, or see docs/rtc-extension.md."
        )


def check_start(runner: TrialRunner) -> list[Finding]:
    """The candidates agree on where to start. A pose that comes from them is shown."""
    poses: dict[str, tuple[float, ...]] = {}
    by_groups = {frozenset(t.start_pose): t for t in runner.design.protocol.tasks().values()}
    for task in by_groups.values():
        filled = runner.with_start_pose(task).start_pose
        poses |= {group: pose for group, pose in filled.items() if group not in task.start_pose}
    return [
        Finding(group, f"starts at the policy's pose, {' '.join(f'{v:.3g}' for v in pose)}")
        for group, pose in poses.items()
    ]


def timing(name: str, client: PolicyClient, strategy: Strategy) -> Finding:
    (run, horizon), delay = client.rows_run(strategy), client.warm_delay_ticks
    width = len(client.space.columns)
    text = f"{horizon} x {width} rows in {1000 * client.warm_latency_s:.0f} ms"
    text += f" ({counted(delay, 'tick')}), running {run} of {horizon}"
    if 2 * delay > horizon:
        return Finding(name, f"{text}: over half a chunk, so the robot will have to wait", True)
    return Finding(name, text)

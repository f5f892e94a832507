"""Everything that can be found wrong before the robot moves."""

from dataclasses import dataclass

from eva.campaign.trial import TrialRunner
from eva.core.errors import InputError, TrialError, UnsafeAction
from eva.core.interfaces import Simulator
from eva.core.values import STATE
from eva.runtime.loop import favour_the_loop
from eva.runtime.policy_client import PolicyClient


@dataclass(frozen=True)
class Finding:
    """One line of the pre-flight table."""

    subject: str
    text: str
    warning: bool = False


def check_rig(runner: TrialRunner, *, judged: bool) -> list[Finding]:
    """`judged` says that the simulator is to score the trials."""
    robot, transport = runner.robot, runner.transport
    if isinstance(transport, Simulator):
        for task in runner.design.protocol.tasks().values():
            runner.deployment.stage(task.scene, 0)
            names = tuple(milestone.name for milestone in task.milestones)
            if judged and names != transport.milestones():
                known = ", ".join(transport.milestones()) or "nothing, as the protocol has no scene"
                raise InputError(
                    f"The simulator cannot score {', '.join(names)}: it judges {known}. "
                    "Use operator=terminal, web or none."
                )
        return []
    observation = runner.deployment.observe()
    ages = {name: runner.clock.now() - moment for name, moment in observation.captured.items()}
    findings = [Finding("joints", f"{robot.width} values, {1000 * ages[STATE]:.0f} ms old")]
    for name in robot.camera_names:
        height, width, _ = observation.images[name].shape
        findings.append(Finding(name, f"{width}x{height}, {1000 * ages[name]:.0f} ms old"))
    return findings


def check_candidates(runner: TrialRunner) -> list[Finding]:
    """Warm every policy up, so that load time neither starves nor betrays a candidate."""
    task = next(iter(runner.design.protocol.tasks().values()))
    shapes: dict[PolicyClient, tuple[int, ...]] = {}
    findings = []
    for name, client in runner.clients.items():
        try:
            if client not in shapes:
                shapes[client] = runner.warm_up(client, task).shape
        except UnsafeAction as error:
            raise InputError(f"{name}: {error}") from None
        except TrialError as error:
            raise type(error)(f"{name}: {error}") from None
        if runner.strategies[name].guided and not client.info.rtc:
            raise InputError(
                f"{name}: this policy does not declare RTC, so strategy=rtc would not be RTC. "
                "Choose another strategy, or see docs/rtc-extension.md."
            )
        findings.append(_timing(name, client, *shapes[client]))
    if not runner.clock.virtual:
        favour_the_loop()
    return findings


def _timing(name: str, client: PolicyClient, horizon: int, width: int) -> Finding:
    delay = client.warm_delay_ticks
    text = f"{horizon} x {width} rows in {1000 * client.warm_latency_s:.0f} ms ({delay} ticks)"
    if 2 * delay > horizon:
        return Finding(name, f"{text}: over half a chunk, so the robot will have to wait", True)
    return Finding(name, text)

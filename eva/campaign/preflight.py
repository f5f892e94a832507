"""Everything that can be found wrong before the robot moves."""

from dataclasses import dataclass

from eva.campaign.station import Station
from eva.core.errors import InputError, TrialError, UnsafeAction
from eva.core.interfaces import Simulator
from eva.core.values import STATE
from eva.runtime.link import PolicyLink
from eva.runtime.loop import favour_the_loop


@dataclass(frozen=True)
class Finding:
    """One line of the pre-flight table."""

    subject: str
    text: str
    warning: bool = False


def check_rig(station: Station, *, judged: bool) -> list[Finding]:
    """`judged` says that the simulator is to score the trials."""
    robot, transport = station.robot, station.transport
    if isinstance(transport, Simulator):
        for task in station.design.protocol.tasks().values():
            station.deployment.stage(task.scene, 0)
            names = tuple(milestone.name for milestone in task.milestones)
            if judged and names != transport.milestones():
                known = ", ".join(transport.milestones()) or "nothing, as the protocol has no scene"
                raise InputError(
                    f"The simulator cannot score {', '.join(names)}: it judges {known}. "
                    "Use operator=terminal, web or none."
                )
        return []
    observation = station.deployment.observe()
    ages = {name: station.clock.now() - moment for name, moment in observation.captured.items()}
    findings = [Finding("joints", f"{robot.width} values, {1000 * ages[STATE]:.0f} ms old")]
    for name in robot.camera_names:
        height, width, _ = observation.images[name].shape
        findings.append(Finding(name, f"{width}x{height}, {1000 * ages[name]:.0f} ms old"))
    return findings


def check_candidates(station: Station) -> list[Finding]:
    """Warm every policy up, so that load time neither starves nor betrays a candidate."""
    task = next(iter(station.design.protocol.tasks().values()))
    shapes: dict[PolicyLink, tuple[int, ...]] = {}
    findings = []
    for name, link in station.links.items():
        try:
            if link not in shapes:
                shapes[link] = station.warm_up(link, task).shape
        except UnsafeAction as error:
            raise InputError(f"{name}: {error}") from None
        except TrialError as error:
            raise type(error)(f"{name}: {error}") from None
        if station.strategies[name].guided and not link.info.rtc:
            raise InputError(
                f"{name}: this policy does not declare RTC, so strategy=rtc would not be RTC. "
                "Choose another strategy, or see docs/rtc-extension.md."
            )
        findings.append(_timing(name, link, *shapes[link]))
    if not station.clock.virtual:
        favour_the_loop()
    return findings


def _timing(name: str, link: PolicyLink, horizon: int, width: int) -> Finding:
    delay = link.warm_delay_ticks
    text = f"{horizon} x {width} rows in {1000 * link.warm_latency_s:.0f} ms ({delay} ticks)"
    if 2 * delay > horizon:
        return Finding(name, f"{text}: over half a chunk, so the robot will have to wait", True)
    return Finding(name, text)

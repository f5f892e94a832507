"""The robot itself. One thread calls it, and nothing but `power_off` ever cuts its torque."""

from __future__ import annotations

import time
from contextlib import ExitStack, suppress
from typing import Any, Mapping, Sequence

from .devices import BadSetting, DeviceFault, has_servos, make_robot, one_line, parts
from .servos import BUS_ERRORS, Health, Servos

_REOPEN_S = 0.5
_POLL_S = 0.05
_STOPS = 3


class Follower:
    """Vectors hold the robot's action features, in the order of the plan's groups."""

    def __init__(self, plan: Mapping[str, Any]) -> None:
        self.features: list[str] = [name for group in plan["groups"].values() for name in group]
        self.state: list[float] = []
        self.captured = 0.0
        self._robot = robot = make_robot(plan["robot"], plan["units"])
        if set(self.features) != set(robot.action_features):
            raise BadSetting(
                f"transport.type={plan['robot']['type']} moves {', '.join(robot.action_features)}, "
                "which are not the features in the robot's file. Choose the robot that it is."
            )
        arms = parts(robot)
        prefixes = ("left_", "right_") if len(arms) == 2 else ("",)
        self._chains = [Servos(a, prefix) for a, prefix in zip(arms, prefixes) if has_servos(a)]
        limits = plan["max_temperature_c"], plan["may_overload"]
        self._health = [Health(chain, *limits) for chain in self._chains]
        self._only_reads = plan["purpose"] == "check"
        self._command: dict[str, float] = {}
        self._eased: set[str] = set()  # the features of strained servos
        self._fault: str | None = None
        self._failures = 0  # in a row
        self._polled = self._reopened = 0.0

    @property
    def problems(self) -> list[str]:
        if self._fault:
            return [self._fault]
        found = [trouble for health in self._health for trouble in health.troubles]
        limp = [motor for health in self._health for motor in health.limp]
        if limp and not self._only_reads:
            found.append(f"The torque is off in {', '.join(limp)}. Reconnect to power it.")
        return found

    @property
    def motor_fault(self) -> str:
        """Those of its problems that a rough policy can cause."""
        troubles = (trouble for health in self._health for trouble in health.troubles)
        return "" if self._fault else " ".join(troubles)

    @property
    def unpowered(self) -> bool:
        """By the servos' own word."""
        return bool(self._health) and all(health.all_limp for health in self._health)

    def connect(self) -> None:
        """Power it where it stands, once every calibration is known to match."""
        try:
            for chain in self._chains:
                chain.open()
            for chain in () if self._only_reads else self._chains:
                chain.power()
            if not self._chains:
                self._robot.connect(calibrate=False)
                if not self._robot.is_calibrated:
                    raise DeviceFault(f"{self._robot} is not calibrated. Run lerobot-calibrate.")
            self._measure()
            for health in self._health:  # or a pre-flight could be over before the first poll
                health.poll_all()
        except BUS_ERRORS as error:
            raise DeviceFault(f"{self._robot} cannot be connected: {one_line(error)}.") from None

    def read(self) -> None:
        """Bring `state` and `problems` up to date, as far as the hardware allows."""
        try:
            if self._fault and not self._reopen():
                return
            self._measure()
            if self.captured - self._polled > _POLL_S:
                self._polled = self.captured
                for health in self._health:
                    health.poll()
            for health in self._health if self._failures else ():
                health.poll_torque()  # the silence may have been a loss of power
            self._ease()
        except DeviceFault as fault:
            self._fault, self._reopened = str(fault), time.monotonic()
        except BUS_ERRORS as error:
            self._failures += 1
            self.hold()
            if self._failures > 1:
                unnamed = f"{self._robot} cannot be read: {one_line(error)}. Check its cables."
                self._fault = self._silence() or unnamed
                self._reopened = time.monotonic()
        else:
            self._fault, self._failures = None, 0

    def move(self, values: Sequence[float]) -> None:
        """While anything is wrong, it holds instead."""
        if self.problems or self._failures:
            self.hold()
        else:
            self._command = dict(zip(self.features, values))
            self._send()

    def hold(self) -> None:
        """Keep the last positions, and stop whatever takes a velocity."""
        self._command = {k: 0.0 if k.endswith(".vel") else v for k, v in self._command.items()}
        # A servo keeps its own goal. One that has lost its power must not be sent the old one.
        if self._chains and hasattr(self._robot, "stop_base"):
            with suppress(*BUS_ERRORS):
                self._robot.stop_base()
        elif self._command and (not self._chains or any(k.endswith(".vel") for k in self._command)):
            self._send()

    def power_off(self) -> None:
        self._command = {}
        for chain, health in zip(self._chains, self._health):
            with suppress(*BUS_ERRORS):  # eva goes by what the servos then report
                chain.power_off()
                health.poll_torque()

    def close(self) -> None:
        """Wheels do not acknowledge a stop, and nobody will repeat this one, so it is read back."""
        for _ in range(_STOPS):
            self.hold()
            with suppress(*BUS_ERRORS):
                if not any(chain.wheels_turn() for chain in self._chains):
                    break
        for chain in self._chains:
            chain.close()

    def _measure(self) -> None:
        with ExitStack() as stack:
            for chain in self._chains:
                stack.enter_context(chain.in_step())
            observation = self._robot.get_observation()
        self.captured = time.monotonic()
        self.state = [float(observation[name]) for name in self.features]

    def _send(self) -> None:
        with suppress(*BUS_ERRORS):  # the next reading shows whether the bus has gone
            self._robot.send_action(dict(self._command))

    def _ease(self) -> None:
        """A strained servo stops pushing: its goal becomes the place where it is."""
        measured = dict(zip(self.features, self.state))
        strained = {f"{motor}.pos" for health in self._health for motor in health.strained}
        newly = {name: measured[name] for name in (strained - self._eased) & measured.keys()}
        self._eased = strained
        if newly and not self._only_reads:
            self._command = {**(self._command or measured), **newly}
            self.hold()
            if not any(health.limp for health in self._health):
                self._send()

    def _reopen(self) -> bool:
        """Only the port is opened again. An arm that has lost its power stays limp."""
        if time.monotonic() - self._reopened < _REOPEN_S:
            return False
        for chain in self._chains:
            if not chain.answers():
                chain.close()
                chain.open()
        return True

    def _silence(self) -> str | None:
        return next(filter(None, (chain.silence() for chain in self._chains)), None)

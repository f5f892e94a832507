"""One serial chain of servos: opening it without letting an arm fall, and watching its health."""

from __future__ import annotations

import time
from contextlib import contextmanager, suppress
from itertools import cycle
from typing import Any, Callable, Collection, Iterator, TypeVar

from .devices import DeviceFault, one_line

T = TypeVar("T")

RETRIES = 2
BUS_ERRORS = (OSError, RuntimeError)  # LeRobot's ConnectionError is an OSError
_OVERLOAD, _OVERHEATING = 0x20, 0x04  # the same bits for Feetech and Dynamixel
_ALARM_S = 2.0  # an alarm stands for this long, so that eva cannot miss it
_COOLER_C = 5  # a hot servo must lose this much


class Servos:
    """The chain of one of LeRobot's devices. `prefix` starts its motors' names in the robot."""

    def __init__(self, part: Any, prefix: str = "") -> None:
        self.prefix = prefix
        self._part, self._bus = part, part.bus
        self._overdue = True  # a reply may still be on its way

    def open(self) -> None:
        """Reads, and writes nothing. Raises DeviceFault unless the calibration is the file's."""
        file, port = self._part.calibration_fpath, self._bus.port
        if not self._part.calibration:
            raise DeviceFault(f"There is no calibration in {file}. Run lerobot-calibrate.")
        try:
            _retried(self._bus.connect)
            matches = any(_retried(self._is_calibrated) for _ in range(1 + RETRIES))
        except BUS_ERRORS as error:
            self.close()
            cause = one_line(error.__cause__ or error).partition(" Full expected")[0]
            raise DeviceFault(
                f"The servos on {port} cannot be used: {cause}. Check the cable and the power, "
                "and that no other program has the port."
            ) from None
        if not matches:
            self.close()
            raise DeviceFault(
                f"The servos on {port} do not hold the calibration in {file}, so eva leaves them "
                "alone. Check that the ports are not swapped, or run lerobot-calibrate."
            )

    def power(self) -> None:
        """Hold where it stands. LeRobot's `connect` cuts the torque, so a powered arm skips it."""
        torques = _retried(lambda: self.read("Torque_Enable"))
        limp = [motor for motor, on in torques.items() if not on]
        if limp:  # or they would make for an old goal
            _retried(lambda: self._aim_where_they_are(limp))
        if hasattr(self._part, "stop_base"):
            self._part.stop_base()
        if len(limp) == len(self._bus.motors):
            self.configure()
        elif limp:
            with self.in_step():
                self._bus.enable_torque(limp, num_retry=RETRIES)

    def configure(self) -> None:
        """LeRobot's own `connect`."""

        def connect() -> None:
            self.close()
            self._part.connect(calibrate=False)

        _retried(connect)
        self._overdue = True

    def power_off(self) -> None:
        with self.in_step():
            self._bus.disable_torque(num_retry=5)

    def close(self) -> None:
        self._overdue = True
        with suppress(*BUS_ERRORS):
            self._bus.disconnect(disable_torque=False)

    def read(self, register: str) -> dict[str, int]:
        with self.in_step():
            return dict(self._bus.sync_read(register, normalize=False, num_retry=RETRIES))

    @contextmanager
    def in_step(self) -> Iterator[None]:
        """Put this around each reading.

        A reply does not say what it answers, so one that came too late would be taken for the
        next: a temperature for a position. After a time-out, those are first cleared away.
        """
        if self._overdue and not any(map(self._echoes, [*reversed(self._bus.motors)] * 2)):
            raise ConnectionError(f"no servo on {self._bus.port} answers in time")
        self._overdue, began = True, time.monotonic()
        yield
        self._overdue = time.monotonic() - began >= self._bus.default_timeout / 1000

    def wheels_turn(self) -> bool:
        wheels = getattr(self._part, "base_motors", ())
        goals = self.read("Goal_Velocity") if wheels else {}
        return any(goals[wheel] for wheel in wheels)

    def answers(self) -> bool:
        """Whether any servo does. The port then stays open, so that wheels can still be stopped."""
        return any(map(self._answers, self._bus.motors))

    def silence(self) -> str | None:
        """Who does not answer."""
        silent = [motor for motor in self._bus.motors if not self._answers(motor)]
        if len(silent) == len(self._bus.motors):
            return f"No servo answers on {self._bus.port}. Check the cable and the power."
        names = ", ".join(self.prefix + motor for motor in silent)
        return f"The servo of {names} does not answer. Check its cable." if silent else None

    @property
    def status_register(self) -> str:
        models = {motor.model for motor in self._bus.motors.values()}
        feetech = all(model.startswith(("sts", "scs", "sm")) for model in models)
        return "Status" if feetech else "Hardware_Error_Status"

    def _echoes(self, motor: str) -> bool:
        """Replies come in order, so after this one no earlier one is left."""
        number = self._bus.motors[motor].id
        with suppress(*BUS_ERRORS):  # 1 could also be the answer to whether the torque is on
            if number > 1 or len(self._bus.motors) == 1:
                return bool(self._bus.read("ID", motor, normalize=False) == number)
        return False

    def _is_calibrated(self) -> bool:
        with self.in_step():
            return bool(self._bus.is_calibrated)

    def _answers(self, motor: str) -> bool:
        self._overdue = True
        return bool(self._bus.is_connected) and self._bus.ping(motor) is not None

    def _aim_where_they_are(self, motors: list[str]) -> None:
        steps = self.read("Present_Position")
        with self.in_step():
            for motor in motors:
                self._bus.write("Goal_Position", motor, steps[motor], normalize=False)


class Health:
    """A servo that is overloaded, hot or limp raises nothing in LeRobot, so it has to be asked."""

    def __init__(self, servos: Servos, max_temperature_c: float, may_overload: Collection[str]):
        self.strained: dict[str, tuple[str, float]] = {}  # by motor: its trouble, and until when
        self.limp: list[str] = []
        self.all_limp = False
        self._servos, self._limit_c, self._may_overload = servos, max_temperature_c, may_overload
        self._temperatures: dict[str, int] = {}
        self._polls = cycle((self._poll_status, self._poll_temperature, self.poll_torque))

    @property
    def troubles(self) -> list[str]:
        return [trouble for trouble, _ in self.strained.values()]

    def poll(self) -> None:
        """One register a call, so that no command waits long."""
        next(self._polls)()

    def poll_all(self) -> None:
        self._poll_temperature()  # which counts only if two readings agree
        self._poll_temperature()
        self._poll_status()
        self.poll_torque()

    def poll_torque(self) -> None:
        torques = self._read("Torque_Enable")
        self.limp = [motor for motor, on in torques.items() if not on]
        self.all_limp = len(self.limp) == len(torques)

    def _poll_status(self) -> None:
        statuses, now = self._read(self._servos.status_register), time.monotonic()
        self.strained = {motor: each for motor, each in self.strained.items() if each[1] > now}
        for motor, status in statuses.items():
            if status & _OVERHEATING:
                self._note(motor, "reports that it is overheating. Let it cool.")
            elif status & _OVERLOAD and motor not in self._may_overload:
                self._note(motor, "is overloaded. Free it, and check what it pushed against.")

    def _poll_temperature(self) -> None:
        before, self._temperatures = self._temperatures, self._read("Present_Temperature")
        for motor, degrees in self._temperatures.items():
            limit = self._limit_c - _COOLER_C if motor in self.strained else self._limit_c
            if min(degrees, before.get(motor, 0)) >= limit:  # one reading alone may be noise
                setting = f"transport.max_temperature_c={self._limit_c:g}"
                self._note(motor, f"is at {degrees} C ({setting}). Let it cool.")

    def _note(self, motor: str, trouble: str) -> None:
        self.strained[motor] = f"The servo of {motor} {trouble}", time.monotonic() + _ALARM_S

    def _read(self, register: str) -> dict[str, int]:
        return {self._servos.prefix + k: v for k, v in self._servos.read(register).items()}


def _retried(call: Callable[[], T]) -> T:
    """LeRobot does not repeat a packet that is lost while it connects."""
    for _ in range(RETRIES):
        with suppress(*BUS_ERRORS):
            return call()
    return call()

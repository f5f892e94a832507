"""The leader arm and the cameras. Each has a thread, so that none can hold a command up."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, Mapping

from .devices import BadSetting, DeviceFault, has_servos, make_camera, make_leader, one_line, parts
from .servos import Servos

_RETRY_S = 0.5
_FRAME_MS = 2000  # eva's guard has refused a camera long before


class DeviceReader(ABC):
    """Reads one device until it is closed, and opens it again whenever it fails."""

    def __init__(self, subject: str) -> None:
        self.newest: tuple[float, Any] | None = None  # when it was captured, and the value
        self.problem: str | None = None
        self.tried = threading.Event()  # it has given a reading, or failed to
        self._subject = subject
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=subject, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_RETRY_S)

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _read(self) -> Any:
        """Wait for the next value."""

    @abstractmethod
    def _release(self) -> None: ...

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._open()
                while not self._closing.is_set():
                    value = self._read()
                    self.newest, self.problem = (time.monotonic(), value), None
                    self.tried.set()
            except DeviceFault as fault:
                self.problem = f"{self._subject}: {fault}"
            except Exception as error:
                self.problem = f"{self._subject} cannot be read: {one_line(error)}. Check it."
            self.tried.set()
            with suppress(Exception):
                self._release()
            self._closing.wait(_RETRY_S)


class LeRobotCameraReader(DeviceReader):
    """Its pictures are those that `lerobot-record` would get."""

    def __init__(self, name: str, settings: Mapping[str, Any]) -> None:
        super().__init__(f"Camera {name}")
        self._camera = make_camera(name, settings)

    def _open(self) -> None:
        self._camera.connect()

    def _read(self) -> Any:
        return self._camera.async_read(_FRAME_MS)

    def _release(self) -> None:
        self._camera.disconnect()


class LeaderReader(DeviceReader):
    """Its value is the robot's vector. A velocity that it does not give is zero."""

    def __init__(self, plan: Mapping[str, Any], features: list[str], period_s: float) -> None:
        super().__init__("The leader")
        self._leader = make_leader(plan["leader"], plan["units"])
        self._period_s = period_s
        given = list(self._leader.action_features)
        # LeKiwi's features start with arm_, and those of its leader do not.
        self._keys = [name if name in given else name.replace("arm_", "", 1) for name in features]
        if lacking := [k for k in self._keys if k not in given and not k.endswith(".vel")]:
            raise BadSetting(
                f"transport.leader gives {', '.join(given)}, and the robot needs {lacking[0]}. "
                "Use a leader arm with the robot's own joints."
            )

    def _open(self) -> None:
        for part in parts(self._leader):
            if has_servos(part):
                servos = Servos(part)
                servos.open()  # a follower on this port fails here, and so keeps its torque
                servos.configure()
            else:
                part.connect(calibrate=False)

    def _read(self) -> Any:
        time.sleep(self._period_s)
        action = self._leader.get_action()
        return [float(action.get(k, 0) if k.endswith(".vel") else action[k]) for k in self._keys]

    def _release(self) -> None:
        for part in parts(self._leader):
            if has_servos(part):
                Servos(part).close()
            else:
                part.disconnect()

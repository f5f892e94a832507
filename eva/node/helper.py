"""Wraps a maker's SDK as a robot node: subclass `Driver`, then `Node(driver).run()`."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Collection, Mapping

import numpy as np

from . import wire
from .port import SILENCE_S, Port

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Driver(ABC):
    """One robot. Vectors hold all its groups in order, in its own units.

    `pictures` may run while another method does. The others are never called at the same time.
    """

    groups: Mapping[str, int]  # each group's width, gripper included, in the robot file's order
    velocities: Collection[str] = ()  # the groups that take velocities, which `hold` gets as zeros

    @abstractmethod
    def state(self) -> ArrayLike:
        """The measured joints. Raise, or return NaN, if they are unknown."""

    @abstractmethod
    def move(self, joints: NDArray[np.float64]) -> None:
        """Command finite, absolute joint positions, without waiting for the motion."""

    def hold(self, joints: NDArray[np.float64]) -> None:
        """Stay at the last command. Called each period while eva is silent, and on the way out."""
        # Not the measured pose: that sags, and would release the grip.
        self.move(joints)

    def pictures(self) -> Mapping[str, NDArray[np.uint8]]:
        """Each camera's newest (height, width, 3) BGR picture. Leave out one that has none."""
        return {}

    def leader(self) -> ArrayLike | None:
        """The leader arm's pose. Override it if there is one; it is read during teleoperation."""
        return None

    def motor_fault(self) -> str | None:
        """Why a motor has shut itself off or limits its torque, for as long as it does."""
        return None

    def environment(self) -> ArrayLike | None:
        """A simulated scene's true state."""
        return None


class Node:
    """Serves a driver. It listens from the moment it is made; port 0 takes a free one."""

    def __init__(
        self,
        driver: Driver,
        host: str = "127.0.0.1",
        observation_port: int = 5555,
        command_port: int = 5556,
        rate_hz: float = 30.0,
    ) -> None:
        self._driver = driver
        self._period_s = 1 / rate_hz
        self._width = sum(driver.groups.values())
        self._driving = threading.Lock()
        self._stopping = threading.Event()
        self._port = Port(f"tcp://{host}:{observation_port}", f"tcp://{host}:{command_port}")
        self.observation_port, self.command_port = self._port.ports

    def run(self) -> None:
        """Serve until `stop`, Ctrl-C or an error from the driver. The robot is left holding."""
        try:
            with ThreadPoolExecutor(1, "eva-node") as pool:
                reporting = pool.submit(self._report)
                reporting.add_done_callback(lambda _: self.stop())
                try:
                    self._obey()
                finally:
                    self.stop()
            reporting.result()
        finally:
            self._port.close()

    def stop(self) -> None:
        """Make `run` return. Safe from any thread, and from a signal handler."""
        self._stopping.set()

    def _obey(self) -> None:
        joints, heard = None, 0.0
        try:
            while not self._stopping.is_set():
                command = self._port.receive(self._width, self._period_s)
                with self._driving:
                    if command:
                        joints, heard = np.array(command.joints), time.monotonic()
                        self._driver.move(joints)
                    elif joints is not None and time.monotonic() - heard > SILENCE_S:
                        self._driver.hold(self._held(joints))
        finally:
            if joints is not None:
                with self._driving:
                    self._driver.hold(self._held(joints))

    def _held(self, joints: NDArray[np.float64]) -> NDArray[np.float64]:
        groups, velocities = self._driver.groups, self._driver.velocities
        stopped = np.repeat([name in velocities for name in groups], list(groups.values()))
        return np.where(stopped, 0.0, joints)

    def _report(self) -> None:
        due = time.monotonic()
        while not self._stopping.wait(max(0.0, due - time.monotonic())):
            self._port.publish(wire.pack(self._observation()))
            due = max(due + self._period_s, time.monotonic())

    def _observation(self) -> dict[str, Any]:
        driver = self._driver
        with self._driving:
            now = time.monotonic()
            state = np.array(driver.state(), np.float32)
            leader = driver.leader() if self._port.teleop else None
            environment, motor_fault = driver.environment(), driver.motor_fault()
        if state.shape != (self._width,):
            raise ValueError(f"state() gave shape {state.shape}, but groups need {self._width}.")
        ends = np.cumsum(list(driver.groups.values()))
        message = {
            "t": now,
            "driver": self._port.driver,
            "velocities": list(driver.velocities),
            "images": dict(driver.pictures()),
            "state": dict(zip(driver.groups, np.split(state, ends[:-1]))),
            **self._port.leader_keys(
                supported=type(driver).leader is not Driver.leader,
                leader=None if leader is None else np.asarray(leader, float).tolist(),
            ),
        }
        if motor_fault:
            message["motor_fault"] = str(motor_fault)
        if environment is not None:
            message["environment_state"] = np.asarray(environment, np.float64)
        return message

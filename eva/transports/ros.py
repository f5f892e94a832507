"""A robot on ROS 1 or ROS 2, reached through a bridge that runs under ROS's own Python."""

import logging
import os
import subprocess
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from eva.core.clock import Clock
from eva.core.errors import RigFault
from eva.core.hosting import python_command
from eva.core.values import Observation
from eva.node.ros.bridge import PLAN_VERSION
from eva.robots.description import Robot
from eva.transports.cameras import CameraSource
from eva.transports.topics import as_on_ros, choose_map, make_plan
from eva.transports.zmq import Skew, TcpPort, Timeout, ZmqTransport

_log = logging.getLogger(__name__)

_START_S = 30.0  # for ROS to be imported; a bridge that cannot start ends at once
_END_S = 3.0
# A sourced script sees the shell's arguments, and ROS's would take them for its own.
_SOURCE_AND_RUN = 'run=("$@"); set --; source "$0" && exec "${run[@]}"'
_NETWORKS = {
    "ros1": 'echo "${ROS_MASTER_URI:-http://localhost:11311}"',
    "ros2": 'echo "ROS 2 domain ${ROS_DOMAIN_ID:-0}:"',
}


class BridgeProcess:
    """A bridge of our own, on sockets in a private folder. It ends when eva does."""

    def __init__(self, name: str, python: Path, setup: Path | None) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="eva-ros-")
        folder = Path(self._folder.name)
        self.addresses = f"ipc://{folder}/observations", f"ipc://{folder}/commands"
        argv = [*python_command(python, "eva.node.ros"), name, "--supervised"]
        argv += ["--observations", self.addresses[0], "--commands", self.addresses[1]]
        script = str(setup.expanduser()) if setup else os.devnull
        self._output = folder / "output"
        with self._output.open("wb") as output:
            self._process = subprocess.Popen(
                ["bash", "-c", _SOURCE_AND_RUN, script, *argv],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C is for eva, which holds the robot first
            )

    def last_words(self) -> str | None:
        """Why it ended, if it has."""
        if (code := self._process.poll()) is None:
            return None
        lines = self._output.read_text(errors="replace").strip().splitlines()
        if code < 0 or not lines:
            return f"The ROS bridge ended with code {code}. Run the same command again."
        remedy = " Check transport.python and transport.setup." * (not lines[-1].endswith("."))
        return f"The ROS bridge ended: {lines[-1]:.500}{'.' * bool(remedy)}{remedy}"

    def close(self) -> None:
        try:
            self._process.communicate(timeout=_END_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._folder.cleanup()


class RosTransport(ZmqTransport):
    """With no `host`, each `open` starts a bridge and `close` ends it."""

    def __init__(
        self,
        robot: Robot,
        clock: Clock,
        version: Literal[1, 2],
        topics: str | None = None,
        python: Path = Path("/usr/bin/python3"),
        setup: Path | None = None,
        host: str | None = None,
        observation_port: TcpPort = 5555,
        command_port: TcpPort = 5556,
        stamps: Literal["header", "arrival"] = "header",
        timeout_s: Timeout = 5.0,
        max_skew_s: Skew = 0.1,
        cameras: dict[str, CameraSource] | None = None,
    ) -> None:
        key, topic_map = choose_map(robot, topics, version)
        super().__init__(
            as_on_ros(robot, key, topic_map),
            clock,
            host or "",
            observation_port,
            command_port,
            timeout_s=timeout_s,
            max_skew_s=max_skew_s,
            cameras=cameras,
        )
        self._plan = make_plan(self._robot, key, topic_map, self._node_cameras, stamps)
        self._name = f"ros{version}"
        self._launch = None if host else (python, setup)
        self._bridge: BridgeProcess | None = None
        self._warnings: tuple[str, ...] = ()

    def devices(self) -> list[str]:
        """Each command topic, on the ROS network that the bridge will join."""
        if not self._launch:
            return super().devices()
        setup = self._launch[1]
        script = str(setup.expanduser()) if setup else os.devnull
        argv = ["bash", "-c", _SOURCE_AND_RUN, script, "bash", "-c", _NETWORKS[self._name]]
        said = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout
        network = said.strip().rpartition("\n")[2].rstrip("/")
        return [f"{network}{spec['topic']}" for spec in self._plan["commands"]]

    def open(self) -> None:
        super().open()
        self._warn()

    def observe(self) -> Observation:
        observation = super().observe()
        self._warn()
        return observation

    def _warn(self) -> None:
        """Say what the bridge has newly warned of."""
        before, self._warnings = self._warnings, self._status().warnings
        for warning in self._warnings:
            if warning not in before:
                _log.warning(warning)

    def _connect(self, stack: ExitStack) -> None:
        self._inbox.plan = uuid.uuid4().hex
        if self._launch:
            self._bridge = BridgeProcess(self._name, *self._launch)
            stack.callback(self._bridge.close)
            self._addresses = self._bridge.addresses
        super()._connect(stack)
        if self._launch:
            self._wait(lambda: [] if self._inbox.status else self._unready(), _START_S)

    def _unready(self) -> list[str]:
        if self._bridge and (words := self._bridge.last_words()):
            raise RigFault(words)
        return super()._unready()

    def _problems(self) -> list[str]:
        status = self._inbox.status
        assert status is not None
        if status.bridge != self._name:
            found = status.bridge or "zmq"
            return [f"{self._addresses[0]} is no {self._name} bridge. Use transport={found}."]
        if not self._link.listening():
            return [self._absent(self._addresses[1], "transport.command_port")]
        if status.plan != self._inbox.plan:
            # Sent only to a known bridge: a robot node may take an unknown target for a move.
            plan: dict[str, Any] = self._plan | {"id": self._inbox.plan, "version": PLAN_VERSION}
            self._link.send({"target": "setup", "plan": plan})
            return ["The ROS bridge follows another topic map. Check that no other eva uses it."]
        return super()._problems()

    def _absent(self, address: str, key: str) -> str:
        if self._bridge is None:
            return f"No ROS bridge answers at {address}. Start it, or set transport.host and {key}."
        return self._bridge.last_words() or "The ROS bridge does not answer. Run again."

"""A robot on ROS 1 or ROS 2, reached through a bridge that runs under ROS's own Python."""

import os
import subprocess
import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from eva.core.clock import Clock
from eva.core.errors import RigFault
from eva.core.hosting import python_command
from eva.node.ros.bridge import PLAN_VERSION
from eva.robots.description import Robot
from eva.transports.cameras import CameraSource
from eva.transports.process import NodeProcess
from eva.transports.topics import as_on_ros, choose_map, make_plan
from eva.transports.zmq import Skew, TcpPort, Timeout, ZmqTransport

_START_S = 30.0  # for ROS to be imported; a bridge that cannot start ends at once
# A sourced script sees the shell's arguments, and ROS's would take them for its own.
_SOURCE_AND_RUN = 'run=("$@"); set --; source "$0" && exec "${run[@]}"'
_NETWORKS = {
    "ros1": 'echo "${ROS_MASTER_URI:-http://localhost:11311}"',
    "ros2": 'echo "ROS 2 domain ${ROS_DOMAIN_ID:-0}:"',
}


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
        self._bridge: NodeProcess | None = None

    def devices(self) -> list[str]:
        """Each command topic, on the ROS network that the bridge will join."""
        if not self._launch:
            return super().devices()
        argv = _sourced(self._launch[1], "bash", "-c", _NETWORKS[self._name])
        said = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout
        network = said.strip().rpartition("\n")[2].rstrip("/")
        return [f"{network}{spec['topic']}" for spec in self._plan["commands"]]

    def _connect(self, stack: ExitStack) -> None:
        self._inbox.plan = uuid.uuid4().hex
        if self._launch:
            self._bridge = NodeProcess()
            stack.callback(self._bridge.close)
            self._addresses = self._bridge.addresses
            argv = [*python_command(self._launch[0], "eva.node.ros"), self._name, "--supervised"]
            argv += ["--observations", self._addresses[0], "--commands", self._addresses[1]]
            self._bridge.start(_sourced(self._launch[1], *argv))
        super()._connect(stack)
        if self._launch:
            self._wait(lambda: [] if self._inbox.status else self._unready(), _START_S)

    def _unready(self) -> list[str]:
        if words := self._last_words():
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
        return self._last_words() or "The ROS bridge does not answer. Run again."

    def _last_words(self) -> str | None:
        """Why a bridge of our own ended, if it has."""
        if self._bridge is None or (code := self._bridge.code) is None:
            return None
        if code < 0 or not (line := self._bridge.last_line()):
            return f"The ROS bridge ended with code {code}. Run the same command again."
        remedy = "" if line.endswith(".") else ". Check transport.python and transport.setup."
        return f"The ROS bridge ended: {line}{remedy}"


def _sourced(setup: Path | None, *argv: str) -> list[str]:
    """The command that runs `argv` in the environment that `setup` makes."""
    return ["bash", "-c", _SOURCE_AND_RUN, str(setup.expanduser()) if setup else os.devnull, *argv]

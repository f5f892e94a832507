"""A node's two sockets, and what eva says on them. Needs no numpy, as the ROS bridge has none."""

from __future__ import annotations

import math
import struct
import time
from contextlib import suppress
from typing import Any, NamedTuple

import msgpack
import zmq

SILENCE_S = 0.5  # with no command for this long, eva counts as silent
LEASE_S = 2.0  # with no message for this long, the robot is free for another driver

_MAX_COMMAND_BYTES = 2**20
_QUEUED_MESSAGES = 8  # past these, a slow reader loses messages instead of falling further behind
_NAMELESS = {"id": "", "name": "a program that gives no name"}
_FORMATS = {"<f4": "f", "<f8": "d"}


class Command(NamedTuple):
    sent: float  # on eva's clock
    joints: list[float]


class Port:
    """Binds both addresses. One thread at a time may publish, and one may receive."""

    def __init__(self, observations: str, commands: str) -> None:
        self.teleop: str | None = None  # "collect" or "hil", while eva asks for the leader
        self.setup: Any = None  # the last plan that eva sent to a bridge
        self._lease: tuple[dict[str, str], float] = {}, 0.0  # the driver, and when it ends
        self._context = zmq.Context()
        # A connection keeps the linger that its socket had when it was bound. With the default,
        # closing at the moment when eva goes away can wait for ever to deliver an observation.
        self._context.linger = 0
        self._out = self._context.socket(zmq.PUB)
        self._out.sndhwm = _QUEUED_MESSAGES
        self._in = self._context.socket(zmq.SUB)
        self._in.maxmsgsize = _MAX_COMMAND_BYTES
        self._in.subscribe(b"")
        try:
            self._out.bind(observations)
            self._in.bind(commands)
        except zmq.ZMQError as error:
            self.close()
            raise OSError(f"Cannot listen: {error}. Choose another address.") from None

    @property
    def ports(self) -> tuple[int, int]:
        """The TCP ports of observations and commands, which tells what port 0 became."""
        ends = (socket.getsockopt_string(zmq.LAST_ENDPOINT) for socket in (self._out, self._in))
        observations, commands = (int(end.rpartition(":")[2]) for end in ends)
        return observations, commands

    @property
    def driver(self) -> dict[str, str]:
        """For each observation: the `id` and `name` of whoever is obeyed, or nothing."""
        driver, until = self._lease
        return driver if time.monotonic() < until else {}

    def publish(self, message: bytes) -> None:
        self._out.send(message, copy=False)

    def receive(self, width: int, timeout_s: float) -> Command | None:
        """Wait for messages, and return the newest sound command among them."""
        newest = None
        ready = self._in.poll(math.ceil(max(timeout_s, 0) * 1000))
        while ready:
            # Dropping a bad command leaves the robot holding the last good one.
            with suppress(AttributeError, KeyError, TypeError, ValueError, struct.error):
                newest = self._read(msgpack.unpackb(self._in.recv()), width) or newest
            ready = self._in.poll(0)
        return newest

    def leader_keys(self, supported: bool, leader: list[float] | None) -> dict[str, Any]:
        """An observation's keys about the leader. eva guards its pose and sends it back."""
        keys = {
            "hil_supported": supported,
            "hil_active": self.teleop == "hil" and leader is not None,
            "leader_drives": False,
        }
        return {**keys, "action": leader} if self.teleop and leader is not None else keys

    def close(self) -> None:
        self._context.destroy()

    def _admits(self, sender: dict[str, Any] | None, target: str) -> bool:
        """The first sender has the robot until it lets go, or falls silent."""
        named = {key: str(sender[key])[:200] for key in ("id", "name")} if sender else _NAMELESS
        if self.driver and self.driver["id"] != named["id"]:
            return False
        if target == "release":
            self._lease = {}, 0.0
        elif sender or target == "real":
            self._lease = named, time.monotonic() + LEASE_S
        return True

    def _read(self, message: dict[str, Any], width: int) -> Command | None:
        target = message.get("target", "real")
        if not self._admits(message.get("driver"), target):
            return None
        if target in ("collect_start", "hil_start"):
            self.teleop = target.partition("_")[0]
        elif target in ("collect_stop", "hil_stop"):
            self.teleop = None
        elif target == "setup":
            self.setup = message["plan"]
        elif target == "real":
            array = message["action"]
            joints = struct.unpack(f"<{width}{_FORMATS[array[b'dtype']]}", array[b"data"])
            if all(map(math.isfinite, (message["t"], *joints))):
                return Command(message["t"], list(joints))
        return None

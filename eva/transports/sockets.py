"""eva's two sockets to a node."""

import threading
import time
from collections.abc import Callable
from typing import Any

import zmq

from eva.core.errors import InputError
from eva.core.limits import MAX_MESSAGE_BYTES
from eva.node import wire
from eva.node.port import LEASE_S

_QUEUED_MESSAGES = 8
_POLL_MS = 50
_LINGER_MS = 200
_CLAIM_PERIOD_S = LEASE_S / 8

type Receiver = Callable[[memoryview, bool], bool]


class NodeSockets:
    """Hands each message to `receive` on a thread, with whether another is already waiting.

    `receive` returns whether the node obeys one driver at a time. Only such a node is sent
    `driver`, and claims: another might take an unknown target for a move.
    """

    def __init__(
        self, observations: str, commands: str, receive: Receiver, driver: dict[str, str]
    ) -> None:
        self._driver, self._claiming = driver, False
        self._context = zmq.Context()
        self._in = self._context.socket(zmq.SUB)
        self._in.linger = 0  # set now, since a connection keeps the linger that it began with
        self._in.rcvhwm = _QUEUED_MESSAGES
        self._in.maxmsgsize = MAX_MESSAGE_BYTES
        self._in.subscribe(b"")
        # To the node an XPUB is a PUB, but it also tells us when the node has subscribed.
        self._out = self._context.socket(zmq.XPUB)
        self._out.linger = _LINGER_MS
        # Or commands would queue while the node is away, and all run when it returns.
        self._out.immediate = True
        try:
            self._in.connect(observations)
            self._out.connect(commands)
        except zmq.ZMQError as error:
            self._context.destroy(linger=0)
            raise InputError(f"transport.host is no host name or address: {error}.") from None
        self._subscribed = False
        self._sending = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=self._listen, args=(receive,), name="eva-link", daemon=True
        )
        self._thread.start()

    def listening(self) -> bool:
        """Whether a command sent now would reach the node."""
        with self._sending:
            while not self._out.closed and _readable(self._out):
                self._subscribed = self._out.recv() == b"\x01"
            return self._subscribed

    def send(self, message: dict[str, Any]) -> None:
        data = wire.pack(message | {"driver": self._driver} if self._claiming else message)
        with self._sending:
            if not self._out.closed:
                self._out.send(data, zmq.NOBLOCK)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        if self._claiming:
            self.send({"target": "release"})
        with self._sending:
            self._context.destroy()

    def _listen(self, receive: Receiver) -> None:
        due = 0.0
        while not self._closing.is_set():
            if self._in.poll(_POLL_MS):
                self._claiming = receive(self._in.recv(copy=False).buffer, _readable(self._in))
                if self._claiming and time.monotonic() >= due and self.listening():
                    due = time.monotonic() + _CLAIM_PERIOD_S
                    self.send({"target": "claim"})


def _readable(socket: zmq.Socket[bytes]) -> bool:
    # Unlike `poll`, this keeps the GIL, which the control thread might wait 5 ms to get back.
    return bool(int(socket.getsockopt(zmq.EVENTS)) & zmq.POLLIN)

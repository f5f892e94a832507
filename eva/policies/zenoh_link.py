"""A Zenoh connection to one named peer. Discovery is off, and nothing listens."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from eva.core.errors import MissingExtra
from eva.core.limits import MAX_MESSAGE_BYTES
from eva.policies.remote import Remote

POLL_S = 0.002
STALL_US = 1_000_000  # how long a peer that reads nothing may block a publication


class Deadline:
    def __init__(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self._end = time.monotonic() + timeout_s

    @property
    def left_s(self) -> float:
        return max(0.0, self._end - time.monotonic())


class ZenohConnection:
    """It polls, because Zenoh's callbacks run on threads that keep the process from exiting."""

    def __init__(self, remote: Remote, deadline: Deadline) -> None:
        try:
            import zenoh
        except ImportError:
            raise MissingExtra("policy=lerobot_remote", "zenoh") from None
        self._zenoh = zenoh
        self._remote = remote
        self._closed = threading.Event()
        self._declared: list[Any] = []  # Zenoh undeclares whatever nobody holds
        settings = {
            "mode": "peer",
            "connect/endpoints": [f"tcp/{remote.host_and_port}"],
            "connect/timeout_ms": 1 + int(1000 * deadline.left_s),
            "connect/exit_on_failure": True,
            "listen/endpoints": [],
            "scouting/multicast/enabled": False,
            "scouting/gossip/enabled": False,
            "transport/link/rx/max_message_size": MAX_MESSAGE_BYTES,
            "transport/link/tx/queue/congestion_control/block/wait_before_close": STALL_US,
            "transport/shared_memory/enabled": False,
        }
        with self._faults():
            config = zenoh.Config()
            for key, value in settings.items():
                config.insert_json5(key, json.dumps(value))
            self._session = zenoh.open(config)

    def query(self, key: str, data: bytes, deadline: Deadline) -> bytes:
        with self._faults():
            querier = self._session.declare_querier(
                key, timeout=deadline.left_s + 1, consolidation=self._zenoh.ConsolidationMode.NONE
            )
            self._await(lambda: querier.matching_status.matching, deadline)
            reply = self._await(querier.get(payload=data).try_recv, deadline)
            if reply.ok is None:
                raise self._remote.silent(deadline.timeout_s)
            return bytes(reply.ok.payload.to_bytes())

    def subscribe(self, key: str) -> Callable[[Deadline], bytes]:
        """Returns the function that waits for the next publication."""
        with self._faults():
            subscriber = self._session.declare_subscriber(key, self._zenoh.handlers.RingChannel(4))
        self._declared.append(subscriber)

        def receive(deadline: Deadline) -> bytes:
            with self._faults():
                return bytes(self._await(subscriber.try_recv, deadline).payload.to_bytes())

        return receive

    def publish(self, key: str, data: bytes) -> None:
        with self._faults():
            self._session.put(key, data, congestion_control=self._zenoh.CongestionControl.BLOCK)

    def announce(self, key: str) -> None:
        """Hold a liveliness token until the link closes."""
        with self._faults():
            self._declared.append(self._session.liveliness().declare_token(key))

    def close(self, farewell: tuple[str, bytes] | None = None) -> None:
        """Wake any waiting call, and send a last query without waiting for its reply."""
        self._closed.set()

        def leave() -> None:
            with contextlib.suppress(self._zenoh.ZError):
                if farewell:
                    self._session.get(farewell[0], payload=farewell[1])
                self._session.close()

        # Leaving takes a millisecond, unless the peer has stopped reading.
        leaving = threading.Thread(target=leave, daemon=True)
        leaving.start()
        leaving.join(0.2)

    def _await(self, poll: Callable[[], Any], deadline: Deadline) -> Any:
        while not (result := poll()):
            if self._closed.wait(POLL_S):
                raise self._remote.closed()
            if not deadline.left_s:
                raise self._remote.silent(deadline.timeout_s)
        return result

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except self._zenoh.ZError as error:
            cause = str(error).partition(" at /")[0]  # the rest is a path in Zenoh's source
            raise self._remote.unreachable(cause) from None

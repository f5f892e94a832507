"""The connection that WebSocket servers share: a greeting, then one reply a request."""

import contextlib
import logging
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect
from websockets.sync.connection import Connection

from eva.core.limits import MAX_MESSAGE_BYTES
from eva.node.wire import WireError, pack, unpack
from eva.policies.codecs import Codec
from eva.policies.remote import Remote

SCHEMES = ("ws", "wss")

# The library logs headers, and tracebacks for faults that are reported here in one line.
QUIET = logging.Logger("websockets", logging.CRITICAL + 1)


class WebsocketConnection:
    """Every failure drops the connection, so a late reply is never read.

    `greet` asks for the greeting, within a time-out, of a server that does not speak first.
    """

    def __init__(
        self,
        remote: Remote,
        codec: Codec | None = None,
        greet: Callable[[float], Any] | None = None,
    ) -> None:
        self._remote = remote
        self._pack, self._unpack = (codec.pack, codec.unpack) if codec else (pack, unpack)
        self._greet = greet or (lambda timeout_s: self._exchange(None, timeout_s))
        self._connection: ClientConnection | None = None
        self._greeting: dict[str, Any] | None = None

    def open(self, timeout_s: float) -> dict[str, Any]:
        """Start afresh, and return the server's greeting."""
        self._greeting = self._dial(timeout_s)
        return self._greeting

    def revive(self, timeout_s: float) -> bool:
        """Reconnect to the same server if the connection has gone, and say whether it had."""
        connection = self._connection
        if connection is not None and connection.state is State.OPEN:
            return False
        greeting = self._dial(timeout_s)
        try:
            self._remote.check_unchanged(self._greeting, greeting)
        except BaseException:
            self.close()
            raise
        return True

    def ask(self, message: Any, timeout_s: float, *, acknowledgement: str | None = None) -> Any:
        """Send a message and decode the reply. Any text but `acknowledgement` is an error."""
        return self._exchange(self._pack(message), timeout_s, acknowledgement)

    def tell(self, message: Any, timeout_s: float) -> None:
        """Send a message that has no reply."""
        self._exchange(self._pack(message), timeout_s, answered=False)

    def close(self) -> None:
        """Never waits, and wakes a call that does."""
        connection, self._connection = self._connection, None
        if connection is not None:
            cut(connection)

    def _dial(self, timeout_s: float) -> dict[str, Any]:
        self.close()
        remote, deadline = self._remote, time.monotonic() + timeout_s
        try:
            self._connection = connect(
                remote.url,
                additional_headers={"Authorization": f"Api-Key {remote.key}"} if remote.key else {},
                compression=None,
                max_size=MAX_MESSAGE_BYTES,
                open_timeout=timeout_s,
                ping_interval=None,  # these servers cannot answer a ping while they infer
                proxy=None,
                logger=QUIET,
            )
        except TimeoutError:
            raise remote.silent(timeout_s) from None
        except (OSError, ValueError, WebSocketException) as error:
            denied = isinstance(error, InvalidStatus) and error.response.status_code in (401, 403)
            remedy = f"Put its API key in ${remote.key_env}." if denied and remote.key_env else ""
            raise remote.unreachable(error, remedy) from None
        greeting = self._greet(max(0.0, deadline - time.monotonic()))
        if not isinstance(greeting, dict):
            self.close()
            raise remote.error("sent no map as its handshake. Check policy.address.")
        return greeting

    def _exchange(
        self,
        data: bytes | None,
        timeout_s: float,
        acknowledgement: str | None = None,
        answered: bool = True,
    ) -> Any:
        connection, remote = self._connection, self._remote
        if connection is None:
            raise remote.closed()
        deadline = time.monotonic() + timeout_s
        # A server that has stopped reading blocks `send`, which takes no time-out.
        watchdog = threading.Timer(timeout_s, cut, [connection])
        watchdog.daemon = True
        watchdog.start()
        try:
            if data is not None:
                connection.send(data)
            if not answered:
                return None
            reply = connection.recv()
            if isinstance(reply, bytes):
                return self._unpack(reply)
            if reply == acknowledgement:
                return reply
            failure: Exception = remote.failed(reply)
        except WireError as error:
            failure = remote.unreadable(error)
        except (OSError, WebSocketException) as error:
            dropped = remote.lost(f"dropped the connection ({remote.quote(error)}). See its log.")
            failure = remote.silent(timeout_s) if time.monotonic() >= deadline else dropped
        finally:
            watchdog.cancel()
        cut(connection)
        if self._connection is connection:
            self._connection = None
        raise failure


def cut(connection: Connection) -> None:
    """A closing handshake would wait for the server. The library's thread frees the socket."""
    with contextlib.suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)

"""Opens a rig's link again on a thread of its own, so that the screen stays live meanwhile."""

import time
from concurrent.futures import Future, wait

from eva.core.errors import RigFault
from eva.core.interfaces import Transport
from eva.runtime.worker import Worker

RETRY_S = 1.0


class Reconnection:
    """Once begun, it tries until the rig answers. Until then, nobody else may use the transport."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._worker = Worker("reconnect")
        self._attempt: Future[None] | None = None
        self._retry_at = 0.0
        self._cause = ""

    @property
    def under_way(self) -> bool:
        return self._attempt is not None

    def begin(self) -> None:
        """This also starts a ROS bridge or a camera again."""
        self._attempt = self._worker.submit(self._reopen)
        self._retry_at = time.monotonic() + RETRY_S

    def check(self) -> None:
        """Raises RigFault until the link is open."""
        if self._attempt is None:
            return
        if self._attempt.done():
            try:
                self._attempt.result()
            except RigFault as fault:
                self._cause = str(fault)
                if time.monotonic() >= self._retry_at:
                    self.begin()
            else:
                self._attempt, self._cause = None, ""
                return
        raise RigFault(f"Reconnecting, until the rig answers. {self._cause}".strip())

    def wait(self) -> None:
        """Until the present attempt is over, after which the transport can be closed."""
        if self._attempt:
            wait([self._attempt])

    def _reopen(self) -> None:
        self._transport.close()
        self._transport.open()

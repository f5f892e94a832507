"""Time is passed in, so that one loop serves hardware and simulation."""

import time
from typing import Protocol


class Clock(Protocol):
    """Seconds from an arbitrary origin."""

    virtual: bool

    def now(self) -> float: ...

    def sleep_until(self, moment: float) -> None: ...


class MonotonicClock:
    """Real time. Its readings are those of `time.monotonic`."""

    virtual = False

    def now(self) -> float:
        return time.monotonic()

    def sleep_until(self, moment: float) -> None:
        time.sleep(max(0.0, moment - time.monotonic()))


class VirtualClock:
    """Time that passes only while the loop sleeps, whatever the machine's load."""

    virtual = True

    def __init__(self) -> None:
        self._now = 0.0

    def now(self) -> float:
        return self._now

    def sleep_until(self, moment: float) -> None:
        self._now = max(self._now, moment)

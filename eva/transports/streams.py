"""Readings that arrive on their own schedules and clocks, joined into snapshots on ours."""

import math
import threading
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from eva.core.values import Image

_DRIFT = 1e-3  # seconds a second: twice the fastest rate at which NTP slews a clock
_RESTART_GAP_S = 1.0
_MAX_HISTORY = 128


class NodeClock:
    """Maps a node's times onto ours, by the quickest message seen.

    The offset may rise only as fast as clocks drift, so a growing backlog shows up as age.
    """

    def __init__(self) -> None:
        self._offset = math.inf
        self._sent = self._arrived = -math.inf

    def to_ours(self, sent: float, arrived: float) -> float:
        """When a message was sent, on our clock. Never later than it arrived."""
        gap = arrived - self._arrived
        # A clock that jumps forward needs no case: its message looks like the quickest yet.
        if sent < self._sent or gap > _RESTART_GAP_S:
            self._offset = arrived - sent
        else:
            self._offset = min(arrived - sent, self._offset + _DRIFT * gap)
        self._sent, self._arrived = sent, arrived
        return min(sent + self._offset, arrived)


class Reading(NamedTuple):
    captured: float
    changed: float
    value: Any


class Streams:
    """Each stream's recent readings. Any thread may add and read."""

    def __init__(self, names: Iterable[str], max_skew_s: float) -> None:
        self._history = {name: deque[Reading](maxlen=_MAX_HISTORY) for name in names}
        self._max_skew_s = max_skew_s
        self._time = -math.inf
        self._lock = threading.Lock()

    def unheard(self) -> list[str]:
        return [name for name, history in self._history.items() if not history]

    def add(self, name: str, captured: float, value: Any) -> None:
        self._append(name, Reading(captured, captured, value))

    def add_picture(self, name: str, captured: float, picture: Image) -> None:
        history = self._history[name]
        if history and np.array_equal(history[-1].value, picture):
            self._append(name, history[-1]._replace(captured=captured))
        else:
            self.add(name, captured, picture)

    def snapshot(self) -> tuple[float, dict[str, Reading]]:
        """The latest moment that every stream has reached, and each one's reading nearest to it.

        A stream that trails the newest by more than the skew is not waited for.
        """
        with self._lock:
            ends = [history[-1].captured for history in self._history.values()]
            earliest = max(ends) - self._max_skew_s
            self._time = time = max(self._time, min(end for end in ends if end >= earliest))
            return time, {
                name: min(reversed(history), key=lambda reading: abs(reading.captured - time))
                for name, history in self._history.items()
            }

    def _append(self, name: str, reading: Reading) -> None:
        with self._lock:
            history = self._history[name]
            while history and history[-1].captured >= reading.captured:
                history.pop()
            history.append(reading)
            while len(history) > 1 and history[1].captured <= reading.captured - self._max_skew_s:
                history.popleft()

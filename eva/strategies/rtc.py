"""Real-Time Chunking (arXiv 2506.07339): the policy draws a chunk that agrees with the queue."""

from eva.core.values import Prefix
from eva.strategies.naive_async import NaiveAsync


class Rtc(NaiveAsync):
    """Sends the queue and a forecast of the delay, then switches with no blending."""

    guided = True

    def prefix(self, tick: int) -> Prefix | None:
        if self._newest is None or tick >= self._newest.end_tick:
            return None
        queue = self._newest.targets[max(0, tick - self._newest.first_tick) :]
        # Too long a forecast only costs reaction time; too short a one puts a jump at the seam.
        return Prefix(queue, min(max(self._delays), len(queue)))

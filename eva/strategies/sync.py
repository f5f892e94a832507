"""Run part of a chunk, then hold until the next one comes."""

from eva.core.values import Target
from eva.strategies.naive_async import NaiveAsync


class Sync(NaiveAsync):
    """Stops at the tick on which the asynchronous strategies only ask."""

    def target(self, tick: int) -> Target | None:
        return None if self.wants_chunk(tick) else super().target(tick)

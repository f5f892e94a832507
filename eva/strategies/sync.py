"""Run part of a chunk, then hold until the next one comes."""

from eva.core.values import Chunk, Target
from eva.strategies.naive_async import NaiveAsync


class Sync(NaiveAsync):
    """Stops when it asks, as the makers' own clients do."""

    def target(self, tick: int) -> Target | None:
        return None if self.wants_chunk(tick) else super().target(tick)

    def _ticks_before_asking(self, chunk: Chunk) -> int:
        if chunk.execute_ticks == "whole" and not self._execute_ticks:
            return len(chunk.targets)
        return self._rows_to_run(chunk)

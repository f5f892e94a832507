"""Switch to each new chunk as it arrives. The other strategies build on this one."""

from collections import deque

from pydantic import PositiveInt

from eva.core.interfaces import ActionSpace
from eva.core.values import Chunk, Floats, Prefix, Target

REMEMBERED_DELAYS = 10


class NaiveAsync:
    """Holds the trigger that all strategies share, so that a comparison varies only the merge."""

    guided = False

    def __init__(self, execute_ticks: PositiveInt | None = None) -> None:
        self._execute_ticks = execute_ticks
        self._newest: Chunk | None = None

    def start(self, space: ActionSpace, hold: Floats, delay_ticks: int) -> None:
        self._space = space
        self._newest = None
        self._delays = deque([delay_ticks], maxlen=REMEMBERED_DELAYS)

    def wants_chunk(self, tick: int) -> bool:
        if self._newest is None:
            return True
        return tick >= self._newest.first_tick + self._ticks_before_asking(self._newest)

    def prefix(self, tick: int) -> Prefix | None:
        return None

    def merge(self, chunk: Chunk, tick: int) -> None:
        self._newest = chunk
        self._delays.append(chunk.delay_ticks)

    def target(self, tick: int) -> Target | None:
        chunk = self._newest
        if chunk is None or tick >= chunk.end_tick:
            return None
        return Target(chunk.targets[tick - chunk.first_tick], (chunk.number,))

    def _rows_to_run(self, chunk: Chunk) -> int:
        horizon = len(chunk.targets)
        meant = chunk.execute_ticks if isinstance(chunk.execute_ticks, int) else None
        return min(self._execute_ticks or meant or max(1, horizon // 5), horizon)

    def _ticks_before_asking(self, chunk: Chunk) -> int:
        """Few enough that the reply comes before the rows run out, unless the user has chosen."""
        in_time = len(chunk.targets) - max(self._delays)
        # Where a reply outlasts a whole chunk, asking early would only waste its rows.
        if self._execute_ticks or in_time < 1:
            return self._rows_to_run(chunk)
        return min(self._rows_to_run(chunk), in_time)

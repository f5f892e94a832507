"""Switch to each new chunk as it arrives. The other strategies build on this one."""

from pydantic import PositiveInt

from eva.core.interfaces import ActionSpace
from eva.core.values import Chunk, Floats, Prefix, Target


class NaiveAsync:
    """Holds the trigger that all strategies share, so that a comparison varies only the merge."""

    guided = False

    def __init__(self, execute_ticks: PositiveInt | None = None) -> None:
        self._execute_ticks = execute_ticks
        self._newest: Chunk | None = None

    def start(self, space: ActionSpace, hold: Floats, delay_ticks: int) -> None:
        self._space = space
        self._newest = None

    def wants_chunk(self, tick: int) -> bool:
        if self._newest is None:
            return True
        horizon = len(self._newest.targets)
        execute = min(self._execute_ticks or max(1, horizon // 5), horizon)
        return tick >= self._newest.first_tick + execute

    def prefix(self, tick: int) -> Prefix | None:
        return None

    def merge(self, chunk: Chunk, tick: int) -> None:
        self._newest = chunk

    def target(self, tick: int) -> Target | None:
        chunk = self._newest
        if chunk is None or tick >= chunk.end_tick:
            return None
        return Target(chunk.targets[tick - chunk.first_tick], (chunk.number,))

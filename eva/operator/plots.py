"""Live plots of a run. The loop only appends rows; consoles' threads do the rest."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from eva.core.interfaces import ActionSpace, Recorder
from eva.core.rows import ChunkRow, CommandRow, FrameRow, TickRow
from eva.core.values import Floats, Observation
from eva.operator.consoles.view import Plot
from eva.operator.controls import Selection

WINDOW_S = 6.0
MAX_POINTS = 120  # in a line
MAX_CHUNKS = 12


class LivePlots:
    """A recorder that passes rows on, and remembers only those that its plots show."""

    def __init__(
        self, recorder: Recorder, selection: Selection, space: ActionSpace, rate_hz: float
    ) -> None:
        self._recorder = recorder
        self._selection = selection
        self._space = space
        self._rate_hz = rate_hz
        self._chunks: deque[ChunkRow] = deque(maxlen=MAX_CHUNKS)
        self._latencies: deque[tuple[float, float]] = deque(maxlen=MAX_POINTS)
        self._rows: dict[type, deque[Any]] = {k: deque() for k in (TickRow, CommandRow, FrameRow)}

    def add(self, row: Sequence[Any]) -> None:
        self._recorder.add(row)
        if isinstance(row, ChunkRow):
            self._chunks.append(row)
            self._latencies.append((row.arrived_s, row.latency_ms))
        else:
            self._remember(row)

    def add_frame(self, row: Sequence[Any], observation: Observation) -> None:
        self._recorder.add_frame(row, observation)
        self._remember(row)

    @property
    def command(self) -> Floats | None:
        """The last one, in eva's units."""
        commands = self._rows[CommandRow]
        return self._selection.robot.from_native(commands[-1].command) if commands else None

    def plots(self) -> list[Plot]:
        ticks, commands, frames = (rows.copy() for rows in self._rows.values())
        since_s = commands[-1].time_s - WINDOW_S if commands else 0.0
        ticks, commands, frames = (
            deque(row for row in rows if row.time_s >= since_s)
            for rows in (ticks, commands, frames)
        )
        joint, name = self._selection.column, self._selection.name
        raw, merged = self._match(self._space.columns), self._match(self._space.names)
        newest = [self._chunk(chunk, raw) for chunk in reversed(self._chunks.copy())]
        targets = _thinned((t.time_s, t.target[merged]) for t in ticks if t.target is not None)
        sent = _thinned((row.time_s, row.command[joint]) for row in commands)
        measured = _thinned((row.captured_s, row.state[joint]) for row in frames)
        latency = list(self._latencies.copy())
        periods = [(b.time_s, 1000 * (b.time_s - a.time_s)) for a, b in pairwise(commands)]
        return [
            Plot(f"Raw chunks, {self._space.columns[raw]}", newest),
            Plot(f"Merged targets, {self._space.names[merged]}", [targets]),
            Plot(f"Commands and state, {name}", [sent, measured]),
            Plot("Latency, ms", [latency]),
            Plot("Loop period, ms", [periods]),  # whole, or the late ones would be thinned away
        ]

    def _remember(self, row: Any) -> None:
        rows = self._rows[type(row)]
        rows.append(row)
        while rows[0].time_s < row.time_s - WINDOW_S:
            rows.popleft()

    def _match(self, columns: tuple[str, ...]) -> int:
        """The selected joint's column. A pose has none, and then its place in the list decides."""
        name, place = self._selection.name, self._selection.column
        return columns.index(name) if name in columns else min(place, len(columns) - 1)

    def _chunk(self, chunk: ChunkRow, column: int) -> list[tuple[float, float]]:
        start_s = chunk.arrived_s - chunk.first_row / self._rate_hz
        values = chunk.rows[:, column].tolist()
        return _thinned((start_s + row / self._rate_hz, value) for row, value in enumerate(values))


def _thinned(points: Iterable[tuple[float, float]]) -> list[tuple[float, float]]:
    every = list(points)
    return [(round(x, 3), round(float(y), 5)) for x, y in every[:: len(every) // MAX_POINTS + 1]]

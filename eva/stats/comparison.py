"""Which candidates beat which, which of them still have to run, and when to stop."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from eva.core.values import Floats
from eva.stats.bettor import DIRECTIONS, Bettor, band, smallest_budget
from eva.stats.letters import letters

Endpoint = Literal["success", "progress", "progress_then_time", "mean_score"]
Goal = Literal["best", "rank"]
StopReason = Literal["decided", "futile"]

TIME_MARGIN = 0.05  # two times that differ by no more than this share of the longer are a tie


@dataclass(frozen=True)
class Result:
    """One scored trial."""

    success: bool
    score: float  # from 0 to 1
    time_s: float  # time to success; read only when `success`


def contrast(a: Result, b: Result, endpoint: Endpoint) -> float:
    """How much better `b` did than `a` in one block, from -1 to 1."""
    if endpoint == "success":
        return float(b.success) - float(a.success)
    if endpoint == "mean_score":
        return float(b.score - a.score)
    if endpoint == "progress_then_time" and a.success and b.success:
        tie = math.isclose(a.time_s, b.time_s, rel_tol=TIME_MARGIN)
        return 0.0 if tie else float(np.sign(a.time_s - b.time_s))
    return float(np.sign(b.score - a.score))


def level_of(alpha: float, pairs: int) -> float:
    """The error allowed to each direction of each pair in a family that shares `alpha`."""
    return alpha / (2 * max(pairs, 1))


@dataclass(eq=False)
class Pair:
    """The test of two candidates. A positive contrast favours `b`."""

    a: str
    b: str
    family: int  # 0 is the planned one; each later one has an alpha of its own
    level: float
    winner: str | None = None
    block: int | None = None  # the campaign block that gave the verdict
    contrasts: list[float] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)  # each contrast's campaign block
    horizons: list[int] = field(default_factory=list)  # contrasts in all, as foreseen at each

    def __post_init__(self) -> None:
        self._bettor = Bettor(self.level, DIRECTIONS.shape)
        self._extended_at = 0

    @property
    def loser(self) -> str | None:
        return None if self.winner is None else self.a if self.winner == self.b else self.b

    @property
    def evidence(self) -> float:
        """Progress towards a verdict, from 0 to 1. It can fall, and is no p-value."""
        return float(self._bettor.progress.max())

    def add(self, contrast: float, block: int, budget: int) -> None:
        self.contrasts.append(contrast)
        self.blocks.append(block)
        self.horizons.append(self._horizon(budget - block))
        if self.winner is None:
            self._bettor.bet(DIRECTIONS * contrast, self.horizons[-1])
            if self._bettor.crossed.any():
                self.winner = self.b if self._bettor.crossed[0] else self.a
                self.block = block

    def extend(self) -> None:
        """Give a larger budget a fair chance before futility is judged again."""
        self._extended_at = len(self.contrasts)

    def futile(self, blocks_left: int) -> bool:
        return bool(self._bettor.futile(self._horizon(blocks_left), self._extended_at).all())

    def _horizon(self, blocks_left: int) -> int:
        return len(self.contrasts) + max(blocks_left, 0)


class Comparison:
    """A campaign's verdicts, fed one block at a time.

    Each pair's test is valid whichever blocks it misses and however long it goes on, so a log may
    be replayed after a correction, and blocks may follow a stop. Results of a candidate that has
    left are ignored: trials that ran ahead of the analysis change nothing.
    """

    def __init__(
        self,
        candidates: Sequence[str],
        *,
        endpoint: Endpoint,
        alpha: float,
        goal: Goal,
        baseline: str | None = None,
        reserve: int = 0,
        futility: bool = True,
        stop_early: bool = True,
    ) -> None:
        if baseline is not None and baseline not in candidates:
            raise ValueError(f"The baseline {baseline!r} is not a candidate.")
        self.endpoint: Endpoint = endpoint
        self.alpha = alpha
        self.goal: Goal = goal
        self.baseline = baseline
        self.candidates: tuple[str, ...] = ()
        self.pairs: list[Pair] = []
        self.blocks = 0
        self.left: dict[str, int] = {}  # the last block of each candidate that has left
        self._futility = futility
        self._stop_early = stop_early
        self._budget = 0
        self._places = len(candidates) + reserve
        planned = math.comb(self._places, 2) if baseline is None else self._places - 1
        self._level = level_of(alpha, planned)
        self._fewest = smallest_budget(self._level)
        for name in candidates:
            self.add_candidate(name)

    @property
    def active(self) -> tuple[str, ...]:
        """The candidates that the next block has to run."""
        return tuple(name for name in self.candidates if name not in self.left)

    @property
    def stop(self) -> StopReason | None:
        """Why no further block is needed, as of the last one. A spent budget is no such reason."""
        return self.stop_at(self._budget)

    def stop_at(self, budget: int) -> StopReason | None:
        """The same, if the next block would run under `budget`: an extension lifts futility."""
        if not self._stop_early or not self.pairs:
            return None
        if not self._open_pairs():
            return "decided"
        # A budget too small for any verdict is a try-out, and is run to its end.
        judged = self._futility and len(self.pairs) == 1 and self._fewest <= budget <= self._budget
        return "futile" if judged and self.pairs[0].futile(budget - self.blocks) else None

    def smallest_budget(self) -> int:
        """The fewest blocks in which any verdict is possible."""
        return self._fewest

    def add_candidate(self, name: str) -> None:
        """Let `name` join from the next block: in a reserved place, or else as a new family."""
        if name in self.candidates:
            raise ValueError(f"{name!r} is a candidate already.")
        rivals = [rival for rival in self.candidates if self.baseline in (None, name, rival)]
        self.candidates += (name,)
        family = max(len(self.candidates) - self._places, 0)
        level = level_of(self.alpha, len(rivals)) if family else self._level
        for rival in rivals:
            a, b = (name, rival) if name == self.baseline else (rival, name)
            self.pairs.append(Pair(a, b, family, level))
            if self.goal == "rank" or rival == self.baseline:
                self.left.pop(rival, None)  # the newcomer has to be measured against it

    def add_block(self, results: Mapping[str, Result], budget: int) -> None:
        """Take the next block, with the budget that was in force when it ran."""
        extended = budget > self._budget
        self.blocks += 1
        self._budget = budget
        ran = results.keys() - self.left.keys()
        for pair in self.pairs:
            if extended:
                pair.extend()
            if pair.a in ran and pair.b in ran:
                d = contrast(results[pair.a], results[pair.b], self.endpoint)
                pair.add(d, self.blocks, budget)
        if self._stop_early and self.pairs:
            self.left.update(dict.fromkeys(self._leaving(), self.blocks))

    def band(self, pair: Pair) -> Floats:
        """(n, 2): the ends of the mean contrast after each of `pair.blocks`."""
        return band(pair.contrasts, pair.horizons, pair.level)

    def ranking(self) -> list[str]:
        """Best first: by verdicts won less lost, then by mean contrast. An order is no verdict."""
        standing = {name: np.zeros(2) for name in self.candidates}
        for pair in self.pairs:
            verdict = (pair.winner == pair.b) - (pair.winner == pair.a)
            lead = (verdict, sum(pair.contrasts) / max(len(pair.contrasts), 1))
            standing[pair.b] += lead
            standing[pair.a] -= lead
        return sorted(self.candidates, key=lambda name: tuple(-standing[name]))

    def letters(self) -> dict[str, str] | None:
        """Each candidate's letters, best first; None unless one family holds all pairs."""
        if self.baseline is not None or any(pair.family for pair in self.pairs):
            return None
        return letters(self.ranking(), [(p.a, p.b) for p in self.pairs if p.winner is not None])

    def _open_pairs(self) -> list[Pair]:
        """Those that a further block could still decide."""
        return [
            pair
            for pair in self.pairs
            if pair.winner is None and pair.a not in self.left and pair.b not in self.left
        ]

    def _leaving(self) -> list[str]:
        active = self.active
        if self.goal == "rank":
            needed = {name for pair in self._open_pairs() for name in (pair.a, pair.b)}
            return [name for name in active if name not in needed]
        # A verdict comes only in a block that its winner won, so these never form a circle.
        beaten = {pair.loser for pair in self.pairs if pair.block == self.blocks}
        return [name for name in active if name in beaten]

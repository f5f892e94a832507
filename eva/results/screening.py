"""A selection's rounds, as its log has them.

A cut stands once the next block has begun, since those who left have not run the later starts. A
correction changes the cuts still to come.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate

from eva.core.draws import draw
from eva.stats.comparison import AnalysisPlan, Result
from eva.stats.selection import best_first
from eva.store.campaign import Campaign
from eva.store.ledger import Block, Trial


class Screen:
    """Rounds count from 0, and the last is the confirmation."""

    def __init__(
        self, campaign: Campaign, plan: AnalysisPlan, seed: int, read: Callable[[Trial], Trial]
    ) -> None:
        self._campaign, self._plan, self._seed, self._read = campaign, plan, seed, read
        self._ends = list(accumulate(each.blocks for each in plan.rounds))
        self.blocks = plan.screen_blocks  # that come before the confirmation
        self._cut: tuple[tuple[int, int], list[str]] = (0, 0), []  # as of a block and a log's size

    def holds(self, trial: Trial) -> bool:
        """Whether it is one of the screen's own."""
        return trial.block is not None and trial.block <= self.blocks

    def steering(self, trial: Trial) -> Trial | None:
        """With the score that the screen goes by. It only steers, so a judge's will do."""
        trial = self._read(trial)
        return trial if trial.status == "scored" else trial.as_judged()

    @property
    def unscored(self) -> bool:
        """Whether a cut is due, and waits for a score."""
        blocks = self._campaign.ledger.blocks
        if len(blocks) not in self._ends[:-1] or blocks[-1].missing:
            return False
        return not all(self.steering(t) for block in blocks for t in block.counted.values())

    @property
    def foreseen(self) -> int:
        """The last block whose candidates are known."""
        blocks = self._campaign.ledger.blocks
        uncut = len(blocks) in self._ends[:-1] and (blocks[-1].missing or self.unscored)
        return len(blocks) if uncut else self._ends[self._round_of(len(blocks) + 1)]

    @property
    def roster(self) -> tuple[str, ...]:
        """The candidates of the next block."""
        blocks, plan = self._campaign.ledger.blocks, self._plan
        if not blocks:
            return tuple(name for name in plan.candidates if name != plan.baseline)
        if len(blocks) not in self._ends[:-1]:
            return tuple(blocks[-1].candidates)
        if self._cut[0] != (moment := (len(blocks), self._campaign.log_size)):
            self._cut = moment, self._ranked(blocks[-1].candidates, blocks)
        ranked = self._cut[1]
        if len(blocks) < self.blocks:
            return tuple(ranked[: plan.rounds[self._round_of(len(blocks) + 1)].candidates])
        return (ranked[0],) if plan.baseline is None else (ranked[0], plan.baseline)

    @property
    def later_trials(self) -> int:
        """Of the blocks that have not begun."""
        begun = len(self._campaign.ledger.blocks)
        return sum(
            each.candidates * min(max(end - begun, 0), each.blocks)
            for each, end in zip(self._plan.rounds, self._ends, strict=True)
        )

    @property
    def selected(self) -> str | None:
        """The pick, once its confirmation has begun."""
        first = self._campaign.ledger.blocks[self.blocks : self.blocks + 1]
        names = (name for block in first for name in block.candidates)
        return next((name for name in names if name != self._plan.baseline), None)

    @property
    def leader(self) -> str:
        """Who is ahead among the last ones screened, by the scores as they are now."""
        blocks = self._campaign.ledger.blocks[: self.blocks]
        return self._ranked(blocks[-1].candidates, blocks)[0]

    def standings(self) -> dict[str, int | None]:
        """Those who lasted longest first, each with its last block if it has left."""
        blocks = self._campaign.ledger.blocks
        last = {name: block.number for block in blocks[: self.blocks] for name in block.candidates}
        found: dict[str, int | None] = {self.selected: None} if self.selected else {}
        for number in sorted(set(last.values()), reverse=True):
            ranked = self._ranked(blocks[number - 1].candidates, blocks[:number])
            left = number if number < len(blocks) else None
            found |= {name: left for name in ranked if name not in found}
        return found

    def _round_of(self, block: int) -> int:
        return min(bisect_left(self._ends, block), len(self._ends) - 1)

    def _ranked(self, names: Sequence[str], blocks: Sequence[Block]) -> list[str]:
        by_chance = sorted(names, key=lambda name: draw(self._seed, "tie", name))
        results = [
            {name: _result(trial) for name in names if (trial := self._scored(counted.get(name)))}
            for counted in (block.counted for block in blocks)
        ]
        return best_first(by_chance, results, self._plan.endpoint)

    def _scored(self, trial: Trial | None) -> Trial | None:
        return trial and self.steering(trial)


def _result(trial: Trial) -> Result:
    reward = trial.metrics.get("total_reward")
    reward = -math.inf if reward is None else reward
    return Result(bool(trial.success), trial.score or 0.0, trial.success_s or 0.0, reward)

"""Feeds a campaign's log to the sequential test. The runner and every view share it."""

from collections.abc import Callable

from eva.design.locked import Design
from eva.stats.comparison import Comparison, Result, StopReason
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import Block


def results(block: Block) -> dict[str, Result] | None:
    """A block's results, or None while one of its trials waits for a score."""
    found = {}
    for name, trial in block.counted.items():
        if trial.score is None:
            return None
        found[name] = Result(bool(trial.success), trial.score, trial.success_s or 0.0)
    return found


class Analysis:
    """Takes blocks in the order in which they ran, and starts over after a correction."""

    def __init__(
        self, campaign: Campaign, read: Callable[[Block], dict[str, Result] | None] = results
    ) -> None:
        self.design = Design.of(campaign)
        self._campaign = campaign
        self._read = read
        self._restart()
        self.update()

    @property
    def waiting(self) -> bool:
        """Whether blocks that have run are held up by a trial with no score."""
        return self.comparison.blocks < self._closed()

    @property
    def roster(self) -> tuple[str, ...]:
        """The candidates that the next block runs."""
        return (*self.comparison.active, *(name for _, name in self._joining))

    def stop(self, budget: int) -> StopReason | None:
        """Why no further block is needed under this budget, if none is."""
        return None if self._joining else self.comparison.stop_at(budget)

    def remaining(self) -> int:
        """At most how many trials are left, practice aside."""
        blocks, budget = self._campaign.ledger.blocks, self.design.protocol.blocks
        later = 0 if self.stop(budget) else budget - len(blocks)
        return later * len(self.roster) + (len(blocks[-1].missing) if blocks else 0)

    def update(self) -> None:
        """Catch up with the campaign's ledger."""
        ledger = self._campaign.ledger
        if ledger.corrections != self._corrections:
            self._restart()
        while True:
            while self._joining and self._joining[0][0] <= self.comparison.blocks + 1:
                self.comparison.add_candidate(self._joining.pop(0)[1])
            if not self.waiting:
                return
            block = ledger.blocks[self.comparison.blocks]
            if (found := self._read(block)) is None:
                return
            self.comparison.add_block(found, block.budget)

    def _closed(self) -> int:
        """The newest block stays open until it is whole; an older one has closed as it is."""
        blocks = self._campaign.ledger.blocks
        return len(blocks) - bool(blocks and blocks[-1].missing)

    def _restart(self) -> None:
        ledger, protocol = self._campaign.ledger, self.design.protocol
        self._corrections = ledger.corrections
        self._joining = [(event.block, event.candidate) for event in ledger.of_kind(events.Joined)]
        self.comparison = Comparison(
            list(self._campaign.header["design"]["candidates"]),
            endpoint=protocol.endpoint,
            alpha=protocol.alpha,
            goal=protocol.goal,
            baseline=protocol.baseline,
            reserve=protocol.reserve,
            futility=protocol.futility,
            stop_early=protocol.stop_early,
        )

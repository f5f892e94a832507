"""What runs next. Each draw depends only on the seed and the block, so a restart repeats it."""

from collections.abc import Iterable, Iterator
from typing import Any

from eva.core.draws import draw
from eva.core.task import Task
from eva.results.analysis import Analysis
from eva.rollout.plan import PlannedTrial
from eva.stats.audits import M
from eva.store import events
from eva.store.campaign import Campaign


class Schedule:
    """Reads the campaign's state; `next` also logs the start of a block.

    New blocks are `audited` if a judge scores them whose word is not the truth.
    """

    def __init__(self, campaign: Campaign, *, audited: bool = False) -> None:
        self._audit: dict[str, Any] = {"audit_m": M} if audited else {}
        self.analysis = Analysis(campaign)
        self._campaign = campaign
        self._protocol = self.analysis.design.protocol
        self._tasks = self._protocol.tasks()
        self._pass: tuple[tuple[str, int] | None, list[str]] = None, []

    def next(self) -> PlannedTrial | None:
        """The trial to run now, or None if the campaign is over."""
        blocks = self._campaign.refresh().blocks
        self.analysis.update()
        plan = next(self.upcoming(), None)
        if plan and plan.block and plan.block > len(blocks):
            self._campaign.log(
                events.BlockStarted(
                    block=plan.block,
                    condition=plan.task.condition,
                    candidates=self._order(plan.block),
                    budget=self._protocol.blocks,
                    **self._audit,
                )
            )
        return plan

    def upcoming(self, budget: int | None = None) -> Iterator[PlannedTrial]:
        """The trials still to run, in order, if no further verdict comes, up to a screen's cut."""
        blocks, budget = self._campaign.ledger.blocks, budget or self._protocol.blocks
        if blocks:
            yield from (self._plan(len(blocks), name) for name in blocks[-1].missing)
        else:
            yield from self._practice()
        if not self.analysis.stop(budget):
            later = range(len(blocks) + 1, self.analysis.foreseen(budget) + 1)
            roster = self.analysis.roster if later else ()
            for block in later:
                order = self._shuffled(roster, "order", block)
                yield from (self._plan(block, name) for name in order)

    def _practice(self) -> Iterator[PlannedTrial]:
        done = sum(trial.status != "void" for trial in self._campaign.ledger.trials.values())
        names = self._order(0)
        for index in range(done, self._protocol.practice):
            task = self._task(index, "practice")
            seed = draw(self._protocol.seed, "practice", index)
            yield PlannedTrial(None, names[index % len(names)], task, seed, seed)

    def _plan(self, block: int, name: str) -> PlannedTrial:
        seed, first = self._protocol.seed, self._protocol.first_seed
        task, passes = self._task(block - 1, "conditions"), (block - 1) // len(self._tasks)
        scene_seed = draw(seed, "scene", block) if first is None else first + passes
        return PlannedTrial(block, name, task, scene_seed, draw(seed, "noise", block, name))

    def _order(self, block: int) -> list[str]:
        return self._shuffled(self.analysis.roster, "order", block)

    def _task(self, index: int, purpose: str) -> Task:
        """Conditions come in shuffled passes. Grouping them would let a drift pick the winner."""
        round_, place = divmod(index, len(self._tasks))
        if self._pass[0] != (purpose, round_):  # kept, since there may be thousands of conditions
            self._pass = (purpose, round_), self._shuffled(self._tasks, purpose, round_)
        return self._tasks[self._pass[1][place]]

    def _shuffled(self, names: Iterable[str], *keys: object) -> list[str]:
        return sorted(names, key=lambda name: draw(self._protocol.seed, *keys, name))

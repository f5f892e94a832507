"""Reads a stored campaign as outcomes and a plan, and keeps its test up with its log."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from eva.design.locked import Design
from eva.results.audits import as_drawn
from eva.results.outcomes import Outcome, add_block
from eva.results.screening import Screen
from eva.stats.comparison import AnalysisPlan, Comparison, StopReason
from eva.stats.stakes import RELEASED
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


class Analysis:
    """Takes blocks in the order in which they ran, and starts over after a correction.

    `read` may put another rating in a trial's place.
    """

    def __init__(
        self, campaign: Campaign, read: Callable[[Trial], Trial] = lambda trial: trial
    ) -> None:
        self.design = Design.of(campaign)
        self.plan = replace(
            plan_of(self.design),
            candidates=tuple(Design.first_of(campaign).candidates),
            paired=campaign.kind.recorded or bool(campaign.ledger.blocks),
            missing_is_void=not campaign.kind.recorded,
        )
        self._levels = {c.name: levels for c, levels in self.design.protocol.crossed()}
        self._campaign = campaign
        self._read = read
        seed = self.design.protocol.seed or 0
        self.screen = Screen(campaign, self.plan, seed, read) if self.plan.rounds else None
        self._restart()
        self.update()

    @property
    def waiting(self) -> bool:
        """Whether blocks that have run are held up by a trial with no score."""
        return self.comparison.blocks < self.closed_blocks and not self._audited_enough()

    @property
    def held(self) -> bool:
        """Whether no trial can run until some that have run are scored."""
        return bool(self.screen and self.screen.unscored)

    def needs_score(self, trial: Trial) -> bool:
        """Whether a person has yet to score it. An audit that can change nothing is not needed."""
        if trial.status != "unscored" or not trial.block:
            return trial.status == "unscored"
        if self.screen and self.screen.holds(trial) and (trial.judged or self.screen.selected):
            return not (self.screen.steering(trial) or self.screen.selected)
        if not (block := self._campaign.ledger.blocks[trial.block - 1]).audited:
            return True
        if self._audited_enough() or trial.candidate in self.comparison.left:
            return False
        if block.draw is None:
            return not (trial.judged or self._campaign.running)
        return block.draw.drawn

    @property
    def roster(self) -> tuple[str, ...]:
        """The candidates that the next block runs."""
        if self.screen:
            return self.screen.roster
        return (*self.comparison.active, *(name for _, name in self._joining))

    def foreseen(self, budget: int) -> int:
        """The last block that the roster may run."""
        return self.screen.foreseen if self.screen else budget

    def stop(self, budget: int) -> StopReason | None:
        """Why no further block is needed under this budget, if none is."""
        return None if self._joining else self.comparison.stop_at(budget)

    def remaining(self) -> int:
        """At most how many trials are left, practice aside."""
        blocks, budget = self._campaign.ledger.blocks, self.plan.budget
        if self.screen:
            later = self.screen.later_trials
        else:
            later = 0 if self.stop(budget) else (budget - len(blocks)) * len(self.roster)
        return later + (len(blocks[-1].missing) if blocks else 0)

    def update(self) -> None:
        """Catch up with the campaign's ledger."""
        ledger = self._campaign.ledger
        if ledger.corrections != self._corrections:
            self._restart()
        if self.screen and (pick := self.screen.selected) not in (
            None,
            *self.comparison.candidates,
        ):
            self.comparison.add_candidate(str(pick))
        while True:
            while self._joining and self._joining[0][0] <= self.comparison.blocks + 1:
                self.comparison.add_candidate(self._joining.pop(0)[1])
            if not self.waiting:
                return
            block = ledger.blocks[self.comparison.blocks]
            trials = [] if self.screen and block.number <= self.screen.blocks else block.trials
            if not (ended := [self.outcome(trial) for trial in trials if trial.ending]):
                self.comparison.add_block({}, block.budget)
            elif block.audited:
                if not (block.draw and add_block(self.comparison, ended, as_drawn(block))):
                    return
            elif not add_block(self.comparison, ended):
                return

    def outcome(self, trial: Trial) -> Outcome:
        """Of a trial that has ended."""
        trial, blocks = self._read(trial), self._campaign.ledger.blocks
        return Outcome(
            candidate=trial.candidate,
            success=trial.success,
            score=trial.score,
            block=trial.block,
            condition=trial.condition,
            task=self.plan.tasks[trial.condition] if trial.block else trial.instruction,
            time_s=trial.success_s,
            time_limit_s=trial.time_limit_s,
            void=(trial.void_cause or trial.ending) if trial.status == "void" else None,
            moved=trial.moved,
            budget=blocks[trial.block - 1].budget if trial.block else None,
            reward=trial.metrics.get("total_reward"),
            reward_only=trial.status == "scored" and not trial.milestones,
            trial=trial.number,
            milestones=trial.milestones,
            ending="assisted" if trial.assisted_s is not None else str(trial.ending),
            error=trial.error,
            tag=trial.tag,
            factors=self._levels.get(trial.condition, {}),
            metrics=trial.metrics,
        )

    def _audited_enough(self) -> bool:
        """The robot runs ahead of the audits, so blocks can follow the one that decides all."""
        blocks, done = self._campaign.ledger.blocks, self.comparison.blocks
        ahead = done < len(blocks) and blocks[done].audited
        return ahead and self.stop(self.plan.budget) == "decided"

    @property
    def closed_blocks(self) -> int:
        """The newest block stays open until it is whole; an older one has closed as it is."""
        blocks = self._campaign.ledger.blocks
        return len(blocks) - bool(blocks and blocks[-1].missing)

    def _restart(self) -> None:
        ledger = self._campaign.ledger
        self._corrections = ledger.corrections
        self._joining = [(event.block, event.candidate) for event in ledger.of_kind(events.Joined)]
        self.comparison = Comparison(self.plan.confirmation if self.screen else self.plan)


def plan_of(design: Design) -> AnalysisPlan:
    """A task is named by its instruction, and by its milestones too where that is not enough."""
    protocol = design.protocol
    tasks = {
        condition: (task.instruction, ", ".join(milestone.name for milestone in task.milestones))
        for condition, task in protocol.tasks().items()
    }
    uses = Counter(instruction for instruction, _ in set(tasks.values()))
    return AnalysisPlan(
        candidates=tuple(design.candidates),
        budget=protocol.blocks,
        endpoint=protocol.endpoint,
        alpha=protocol.alpha,
        goal=protocol.goal,
        baseline=protocol.baseline,
        margin=protocol.margin,
        reserve=protocol.reserve,
        futility=protocol.futility,
        stop_early=protocol.stop_early and not design.rounds,
        rounds=design.rounds,
        precision=protocol.precision,
        stakes=design.stakes or RELEASED,
        factors={name: [each.name for each in levels] for name, levels in protocol.factors.items()},
        tasks={
            condition: instruction if uses[instruction] == 1 else f"{instruction} ({milestones})"
            for condition, (instruction, milestones) in tasks.items()
        },
    )

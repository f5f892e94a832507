"""How trials went, as plain values, and how they reach the sequential test."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from eva.stats.comparison import AnalysisPlan, Comparison, JudgedBlock, Result


@dataclass(frozen=True)
class Outcome:
    """One trial, wherever it ran."""

    candidate: str
    success: bool | None  # None for a void, and until it is known
    score: float | None  # from 0 to 1. None for a void, and until it is scored
    block: int | None = None
    condition: str = ""
    task: str = ""
    time_s: float | None = None  # to success
    time_limit_s: float = 0.0  # 0 if it was not timed
    void: str | None = None  # the cause
    moved: bool = True  # a void before any motion says nothing about its candidate
    budget: int | None = None  # in force when its block began, if not the plan's
    reward: float | None = None  # an environment's total
    reward_only: bool = False  # it counts with no score, since its task has no success
    # No verdict depends on the rest.
    trial: int = 0
    milestones: Sequence[str] = ()
    ending: str = "finished"
    error: str | None = None
    tag: str | None = None
    factors: Mapping[str, str] = field(default_factory=dict)  # each one's level
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    rig: str = ""  # these three are what a sheet says of an imported trial
    date: str = ""
    from_count: bool = False

    @property
    def scored(self) -> bool:
        return self.score is not None or self.reward_only

    @property
    def reached(self) -> int:
        """How many of its milestones count."""
        return round((self.score or 0) * len(self.milestones))


def by_block(outcomes: Iterable[Outcome]) -> dict[int, list[Outcome]]:
    """In the order of the blocks' numbers."""
    blocks = defaultdict(list)
    for outcome in outcomes:
        if outcome.block is not None:
            blocks[outcome.block].append(outcome)
    return dict(sorted(blocks.items()))


def counting(block: Sequence[Outcome]) -> dict[str, Outcome]:
    """Each candidate's first attempt that is no void."""
    return {outcome.candidate: outcome for outcome in reversed(block) if not outcome.void}


def add_block(
    comparison: Comparison, block: Sequence[Outcome], judged: JudgedBlock | None = None
) -> bool:
    """Give the test a block, unless one of its trials waits for a score. Say whether it did."""
    results = {}
    for name, outcome in counting(block).items():
        if judged and (name in comparison.left or not judged.drawn):
            continue
        if not outcome.scored:
            return False
        reward = -math.inf if outcome.reward is None else outcome.reward
        score, time_s = outcome.score or 0.0, outcome.time_s or 0.0
        results[name] = Result(bool(outcome.success), score, time_s, reward)
    voided = {outcome.candidate for outcome in block if outcome.void and outcome.moved}
    comparison.add_block(
        results, block[0].budget or comparison.plan.budget, block[0].task, voided, judged
    )
    return True


def compare_blocks(outcomes: Iterable[Outcome], plan: AnalysisPlan) -> Comparison:
    """The test of every block up to the first that waits for a score. Blocks count from 1."""
    comparison = Comparison(plan)
    for block in by_block(outcomes).values():
        if not add_block(comparison, block):
            break
    return comparison

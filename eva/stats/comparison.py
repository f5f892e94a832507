"""Which candidates beat which, which of them still have to run, and when to stop."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from eva.core.values import Floats
from eva.stats.audits import Estimator
from eva.stats.bettor import DIRECTIONS, Bettor, band, smallest_budget
from eva.stats.letters import letters
from eva.stats.precision import is_precise
from eva.stats.stakes import EXACT, GRADED, RELEASED, Stakes, stakes_for_success

Endpoint = Literal["success", "progress", "progress_then_time", "mean_score", "total_reward"]
Goal = Literal["best", "rank", "select"]
Gate = Literal["pass", "fail", "undecided"]
StopReason = Literal["decided", "futile"]

TIME_MARGIN = 0.05  # two times that differ by no more than this share of the longer are a tie
REWARD_MARGIN = 1e-6  # likewise for rewards, so that rounding wins no block


@dataclass(frozen=True)
class Result:
    """One scored trial."""

    success: bool
    score: float  # from 0 to 1
    time_s: float  # time to success; read only when `success`
    reward: float = -math.inf  # an environment's total. A trial that broke off has none


VOIDED = Result(success=False, score=0.0, time_s=0.0)  # what a void counts as, against its own side


@dataclass(frozen=True)
class JudgedBlock:
    """A block as its judge saw it, and whether it was then drawn for an audit."""

    results: Mapping[str, Result]
    voided: Collection[str]
    m: float  # as in `eva.stats.audits`
    chance: float
    drawn: bool


class Round(NamedTuple):
    """A stretch of a selection in which nobody leaves."""

    candidates: int
    blocks: int


@dataclass(frozen=True)
class AnalysisPlan:
    """How candidates are to be compared. It is fixed before the first trial."""

    candidates: tuple[str, ...]
    budget: int  # in blocks
    endpoint: Endpoint = "success"
    alpha: float = 0.05
    goal: Goal = "best"
    baseline: str | None = None
    margin: float | None = (
        None  # makes a gate: is each candidate at most this far behind the baseline?
    )
    reserve: int = 0
    futility: bool = True
    stop_early: bool = True
    tasks: Mapping[str, str] = field(default_factory=dict)  # each planned condition's task
    factors: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each one's levels
    paired: bool = True  # if not, outcomes have no blocks and get a fixed-size test
    missing_is_void: bool = False  # for trials from elsewhere, where a crash may leave no row
    stakes: Stakes | None = None  # by default, `best_stakes`
    rounds: tuple[Round, ...] = ()  # of a selection, whose last is the confirmation
    precision: float | None = None  # one candidate runs until its rate is known this well

    @property
    def screen_blocks(self) -> int:
        return sum(each.blocks for each in self.rounds[:-1])

    @property
    def confirmation(self) -> Self:
        """A selection's one test, with a place for the pick. A fixed size keeps its rate honest."""
        baseline = () if self.baseline is None else (self.baseline,)
        return replace(
            self, candidates=baseline, reserve=1, budget=self.rounds[-1].blocks, rounds=()
        )

    @property
    def level(self) -> float:
        """The error allowed to each direction of each planned pair."""
        places = len(self.candidates) + self.reserve
        return self.level_of(math.comb(places, 2) if self.baseline is None else places - 1)

    def level_of(self, pairs: int) -> float:
        """The same in a family of `pairs`. Only one of a gate's two answers can be wrong."""
        return self.alpha / max(pairs, 1) / (2 if self.margin is None else 1)

    @property
    def best_stakes(self) -> Stakes:
        if self.rounds:
            return self.confirmation.best_stakes
        if self.margin is not None:
            return RELEASED
        if self.endpoint == "success":
            return stakes_for_success(self.budget, self.level)
        if self.endpoint == "mean_score":
            return GRADED
        return EXACT if self.endpoint in ("progress", "progress_then_time") else RELEASED


def contrast(a: Result, b: Result, endpoint: Endpoint) -> float:
    """How much better `b` did than `a` in one block, from -1 to 1."""
    if endpoint == "success":
        return float(b.success) - float(a.success)
    if endpoint == "mean_score":
        return float(b.score - a.score)
    if endpoint == "total_reward":  # rewards have no bounds, so only their order can be bet on
        tie = math.isclose(a.reward, b.reward, rel_tol=REWARD_MARGIN)
        return 0.0 if tie else math.copysign(1.0, b.reward - a.reward)
    if endpoint == "progress_then_time" and a.success and b.success:
        return time_contrast(a.time_s, b.time_s)
    return float(np.sign(b.score - a.score))


def time_contrast(a_s: float, b_s: float) -> float:
    """1 if `b` succeeded clearly sooner than `a`, -1 if `a` did, and 0 for a tie."""
    return 0.0 if math.isclose(a_s, b_s, rel_tol=TIME_MARGIN) else float(np.sign(a_s - b_s))


@dataclass(eq=False)
class Pair:
    """The test of two candidates. A positive contrast favours `b`.

    Each side has to win with its own voided attempts counted as failures, and its rival's re-runs
    counted as they are. So each has a bettor, and a lead in every block, of its own.

    A crossing ends the test, but favours nobody who is behind on success where speed counts, and
    no candidate of a gate that has never succeeded. That only takes verdicts away.
    """

    a: str
    b: str
    family: int  # 0 is the planned one; each later one has an alpha of its own
    level: float
    stakes: Stakes
    margin: float | None  # of a gate, whose baseline is `a`
    tasks_left: set[str]  # there is no verdict until both have run each
    block: int | None = None  # the campaign block that ended the test
    b_succeeded: bool = False
    leads: list[Floats] = field(default_factory=list)  # (2,): of b, and of a. NaN without the rival
    blocks: list[int] = field(default_factory=list)  # each lead's campaign block
    horizons: list[int] = field(default_factory=list)  # leads in all, as foreseen at each

    def __post_init__(self) -> None:
        # The second row leaves voids out. It only tells whether they are what withholds a verdict.
        self._bettor = Bettor(self.level, (2, 2), -DIRECTIONS * (self.margin or 0), self.stakes)
        self._first: dict[int, int] = {}  # for each row, the side that crossed first
        self._waited = self._extended_at = 0
        self._estimator = Estimator((2, 2))
        self._ms: list[float] = []
        self.success_leads = np.zeros((2, 2))  # summed, and kept only where speed can win

    @property
    def ahead(self) -> str | None:
        """Whose bettor crossed. That is withdrawn if later blocks undo the lead."""
        side = self._first.get(0)
        if side is None or (self.block != self.blocks[-1] and self._bettor.excess[0, side] <= 0):
            return None
        return (self.b, self.a)[side]

    @property
    def favoured(self) -> str | None:
        """Who has the verdict."""
        idle = self.margin is not None and self.ahead == self.b and not self.b_succeeded
        return None if idle or self._behind_on_success(0) else self.ahead

    @property
    def trade(self) -> bool:
        """Whether the one that is ahead has succeeded less often."""
        return self._behind_on_success(1)

    @property
    def winner(self) -> str | None:
        """To pass a gate is not to beat its baseline."""
        return None if self.margin and self.favoured == self.b else self.favoured

    @property
    def gate(self) -> Gate | None:
        if self.margin is None:
            return None
        return (
            "undecided" if self.favoured is None else "pass" if self.favoured == self.b else "fail"
        )

    @property
    def loser(self) -> str | None:
        return None if self.winner is None else self.a if self.winner == self.b else self.b

    @property
    def withheld(self) -> str | None:
        """The candidate that would have been favoured if its voided attempts were left out."""
        if self._behind_on_success(0) and not self.trade:
            return self.ahead
        return (self.b, self.a)[self._first[1]] if self._first.keys() == {1} else None

    @property
    def contrasts(self) -> list[float]:
        """One for each block: the middle of what the two sides' leads allow."""
        middles: list[float] = np.nanmean(np.reshape(self.leads, (-1, 2)) * DIRECTIONS, 1).tolist()
        return middles

    @property
    def evidence(self) -> float:
        """Progress towards a verdict, from 0 to 1, which only a verdict reaches. It can fall."""
        if self.block:
            return float(self.favoured is not None)
        return min(float(self._bettor.progress[0].max()), 0.99)

    def estimate(self, judged: Floats, seen: Floats, block: JudgedBlock) -> Floats:
        """Leads from the judge's and the auditor's. One that a void took away favours neither."""
        seen = np.where(np.isnan(seen), -DIRECTIONS * (self.margin or 0), seen)
        return self._estimator.estimate(np.nan_to_num(judged), seen, block.chance, block.drawn)

    def add(self, leads: Floats, task: str | None, block: int, budget: int, m: float = 1) -> None:
        """`leads` is (2, 2): with voids as failures and without them, of b and of a."""
        if task and not np.isnan(leads).any():
            self.tasks_left.discard(task)
        self._waited += bool(self.tasks_left)
        self.leads.append(leads[0])
        self.blocks.append(block)
        self.horizons.append(self._horizon(budget - block))
        self._ms.append(m)
        self._bettor.bet(leads, self.horizons[-1], may_cross=not self.tasks_left, m=m)
        for row in np.flatnonzero(self._bettor.crossed.any(axis=1)).tolist():
            self._first.setdefault(row, int(self._bettor.log_wealth[row].argmax()))
        if self.block is None and 0 in self._first:
            self.block = block

    def band(self) -> Floats:
        """(n, 2): the ends of the mean contrast after each of `blocks`."""
        return band(
            np.array(self.leads), self.horizons, self.level, self._waited, self.stakes, self._ms
        )

    def extend(self) -> None:
        """Give a larger budget a fair chance before futility is judged again."""
        self._extended_at = len(self.blocks)

    def futile(self, blocks_left: int) -> bool:
        hopeless = self._bettor.futile(self._horizon(blocks_left), self._extended_at)
        return not self.tasks_left and bool(hopeless[0].all())

    def _behind_on_success(self, row: int) -> bool:
        ahead = self.ahead
        return ahead is not None and bool(self.success_leads[row, int(ahead == self.a)] < 0)

    def _horizon(self, blocks_left: int) -> int:
        return len(self.blocks) + max(blocks_left, 0)


class Comparison:
    """A campaign's verdicts, fed one block at a time.

    Each pair's test is valid whichever blocks it misses and however long it goes on, so a log may
    be replayed after a correction, and blocks may follow a stop. Results of a candidate that has
    left are ignored: trials that ran ahead of the analysis change nothing.
    """

    def __init__(self, plan: AnalysisPlan) -> None:
        if plan.baseline is not None and plan.baseline not in plan.candidates:
            raise ValueError(f"The baseline {plan.baseline!r} is not a candidate.")
        self.plan = plan
        self.candidates: tuple[str, ...] = ()
        self.pairs: list[Pair] = []
        self.blocks = 0
        self.left: dict[str, int] = {}  # the last block of each candidate that has left
        self._budget = 0
        self._successes = self._trials = 0
        self._tasks_left = set(plan.tasks.values())
        self._places = len(plan.candidates) + plan.reserve
        self._stakes = plan.stakes or plan.best_stakes
        sweep = smallest_budget(plan.level, self._stakes, plan.margin or 0)
        self._fewest = max(sweep, len(set(plan.tasks.values())))
        for name in plan.candidates:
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
        if self.plan.stop_early and self.plan.precision and not self._tasks_left:
            precise = is_precise(self._successes, self._trials, self.plan.precision)
            return "decided" if precise else None
        if not self.plan.stop_early or not self.pairs:
            return None
        if not self._open_pairs():
            return "decided"
        # A budget too small for any verdict is a try-out, and is run to its end.
        judged = (
            self.plan.futility and len(self.pairs) == 1 and self._fewest <= budget <= self._budget
        )
        return "futile" if judged and self.pairs[0].futile(budget - self.blocks) else None

    def smallest_budget(self) -> int:
        """The fewest blocks in which any verdict is possible."""
        return self._fewest

    def add_candidate(self, name: str) -> None:
        """Let `name` join from the next block: in a reserved place, or else as a new family."""
        if name in self.candidates:
            raise ValueError(f"{name!r} is a candidate already.")
        plan = self.plan
        rivals = [rival for rival in self.candidates if plan.baseline in (None, name, rival)]
        self.candidates += (name,)
        family = max(len(self.candidates) - self._places, 0)
        level = plan.level_of(len(rivals)) if family else plan.level
        for rival in rivals:
            a, b = (name, rival) if name == plan.baseline else (rival, name)
            self.pairs.append(
                Pair(a, b, family, level, self._stakes, plan.margin, set(plan.tasks.values()))
            )
            if plan.goal == "rank" or rival == plan.baseline:
                self.left.pop(rival, None)  # the newcomer has to be measured against it

    def add_block(
        self,
        results: Mapping[str, Result],
        budget: int,
        task: str | None = None,
        voided: Collection[str] = (),
        judged: JudgedBlock | None = None,
    ) -> None:
        """Take the next block, with the budget that was in force when it ran.

        `voided` names the candidates that had an attempt voided after the robot had moved. With
        `judged`, both are the auditor's, and are read only if the block was drawn.
        """
        extended = budget > self._budget
        self.blocks += 1
        self._budget = budget
        for result in results.values() if self.plan.precision else ():
            self._successes, self._trials = self._successes + result.success, self._trials + 1
            self._tasks_left -= {task}
        known, endpoint = judged.results if judged else results, self.plan.endpoint
        if self.plan.missing_is_void:
            voided = {*voided, *self.candidates - results.keys()}
        ran = {*known, *(judged.voided if judged else voided)} - self.left.keys()
        for pair in self.pairs:
            if extended:
                pair.extend()
            if pair.a in ran and pair.b in ran and (pair.a in known or pair.b in known):
                leads = _leads(pair, results, voided, endpoint)
                if judged:
                    told = _leads(pair, known, judged.voided, endpoint)
                    leads = pair.estimate(told, leads, judged)
                if endpoint == "progress_then_time":
                    pair.success_leads += np.nan_to_num(_leads(pair, results, voided, "success"))
                pair.b_succeeded |= bool(results.get(pair.b, VOIDED).success)
                pair.add(leads, task, self.blocks, budget, judged.m if judged else 1)
        if self.plan.stop_early and self.pairs:
            self.left.update(dict.fromkeys(self._leaving(), self.blocks))

    def ranking(self) -> list[str]:
        """Best first: by verdicts won less lost, then by mean contrast. An order is no verdict."""
        standing = {name: np.zeros(2) for name in self.candidates}
        for pair in self.pairs:
            verdict = (pair.winner == pair.b) - (pair.winner == pair.a)
            lead = (verdict, sum(pair.contrasts) / max(len(pair.blocks), 1))
            standing[pair.b] += lead
            standing[pair.a] -= lead
        return sorted(self.candidates, key=lambda name: tuple(-standing[name]))

    def letters(self) -> dict[str, str] | None:
        """Each candidate's letters, best first; None unless one family holds all pairs."""
        if self.plan.baseline is not None or any(pair.family for pair in self.pairs):
            return None
        return letters(self.ranking(), [(p.a, p.b) for p in self.pairs if p.winner is not None])

    def _open_pairs(self) -> list[Pair]:
        """Those that a further block could still decide."""
        return [
            pair
            for pair in self.pairs
            if pair.block is None and pair.a not in self.left and pair.b not in self.left
        ]

    def _leaving(self) -> list[str]:
        active = self.active
        if self.plan.goal == "rank" or self.plan.margin is not None:
            needed = {name for pair in self._open_pairs() for name in (pair.a, pair.b)}
            return [name for name in active if name not in needed]
        beaten = {pair.loser for pair in self.pairs if pair.block == self.blocks}
        if beaten.issuperset(active):  # they beat each other in a circle
            return []
        return [name for name in active if name in beaten]


def _leads(
    pair: Pair, results: Mapping[str, Result], voided: Collection[str], endpoint: Endpoint
) -> Floats:
    def lead(own: Result | None, rival: Result | None) -> float:
        return contrast(rival, own, endpoint) if own and rival else math.nan

    a, b = results.get(pair.a), results.get(pair.b)
    worst_a, worst_b = VOIDED if pair.a in voided else a, VOIDED if pair.b in voided else b
    return np.array([[lead(worst_b, a), lead(worst_a, b)], [lead(b, a), lead(a, b)]])

"""What some outcomes come to under a plan. Every view takes its verdict and tables from here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from eva.results import rates, tables, wording
from eva.results.decision import NAMED, decide, undecided
from eva.results.figures import Contest, Figures
from eva.results.glance import Glance, comparisons, picture
from eva.results.outcomes import Outcome, by_block, compare_blocks, counting
from eva.results.tables import Rows
from eva.results.unpaired import UnpairedContest, unpaired_contests
from eva.results.wording import MOST_NAMES, counted, listed
from eva.stats.comparison import AnalysisPlan, Comparison, Gate
from eva.stats.precision import is_precise

if TYPE_CHECKING:
    import pandas as pd

GATES = {"pass": "Gate passed.", "fail": "Gate failed.", "undecided": "Gate undecided."}
UNPAIRED = (
    "These trials were neither paired nor randomised, so anything else that differed between the "
    "runs could explain a gap. They got a fixed-size test with Holm's correction."
)
NO_BLOCKS = "These trials were not run in blocks, so they give no verdict."
CHANCE = "The gap in success may be chance: endpoint=success tests it."
GAP = "A gap may still exist: the range of the true lead shows how large it could be."
NO_SUCCESS = (
    "This environment reports no success, so only its reward is compared. "
    "transport.success can say what success is."
)


class Findings:
    """A verdict and its figures. All of them come from `outcomes` and `comparison`."""

    def __init__(
        self, outcomes: Sequence[Outcome], plan: AnalysisPlan, *, advises: bool = True
    ) -> None:
        self.advises = advises and plan.paired  # whether a win is a reason to use the winner
        self._outcomes = outcomes
        self.plan = plan
        self.names = list(dict.fromkeys([*plan.candidates, *(o.candidate for o in outcomes)]))

    @property
    def outcomes(self) -> Sequence[Outcome]:
        return self._outcomes

    @cached_property
    def comparison(self) -> Comparison:
        return compare_blocks(self.outcomes, self.plan)

    @cached_property
    def contests(self) -> list[Contest]:
        """Each pair that is tested, the best candidates' first."""
        ranking, contests = self._ranked
        return sorted(contests, key=lambda p: (ranking.index(p.first), ranking.index(p.second)))

    @cached_property
    def _ranked(self) -> tuple[list[str], Sequence[Contest]]:
        if not self.plan.paired:
            return unpaired_contests(self.outcomes, self.plan)
        ranking = self.comparison.ranking()
        return ranking, [Contest(pair, self._counting, ranking) for pair in self.comparison.pairs]

    @property
    def _ranking(self) -> list[str]:
        return self._ranked[0]

    @cached_property
    def _counting(self) -> dict[int, dict[str, Outcome]]:
        return {key: counting(block) for key, block in by_block(self.outcomes).items()}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.decision}>"

    def _repr_html_(self) -> str:
        return self.glance.for_notebook("")

    @cached_property
    def glance(self) -> Glance:
        """What every view opens with."""
        axis, bars = picture(self.candidates, self.plan)
        rows, key = comparisons(self.contests, self.plan, self.risk, bars)
        if wording.breakdown(self.outcomes):
            rows = []
        doubts = self.reservations
        said = (self.decision, *doubts)
        method = [each for each in (self.headline, *self.paragraphs) if each not in said]
        caveats = [caveat for caveat in self.caveats if caveat not in doubts]
        return Glance(self.decision, doubts, axis, bars, rows, key, method, caveats)

    @property
    def pairs(self) -> list[dict[str, Any]]:
        """Each pair's `a`, `b`, `winner` and `block`, as in `eva report --json`."""
        return [{"a": p.a, "b": p.b, "winner": p.winner, "block": p.block} for p in self.contests]

    @property
    def gate(self) -> Gate | None:
        """`pass` if every candidate passed, `fail` if any failed. None without a margin."""
        if self.plan.margin is None:
            return None
        if wording.breakdown(self.outcomes):  # two broken candidates are alike, but neither ships
            return "undecided"
        gates = {pair.gate for pair in self.contests}
        return "fail" if "fail" in gates else "pass" if gates == {"pass"} else "undecided"

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """A row for each outcome."""
        import pandas as pd

        return pd.DataFrame(map(vars, self.outcomes))

    @cached_property
    def candidates(self) -> list[Figures]:
        """Best first. The order is no verdict."""
        tested = self.contests and self.comparison.blocks
        letters = (self.comparison.letters() if tested else None) or {}
        kept = defaultdict(list)
        for each in self.outcomes:
            if each.void or not each.block or self._counting[each.block][each.candidate] is each:
                kept[each.candidate].append(each)
        return [
            Figures(
                name=name,
                trials=[outcome for outcome in kept[name] if outcome.scored],
                voids=[outcome for outcome in kept[name] if outcome.void],
                unscored=sum(not outcome.scored and not outcome.void for outcome in kept[name]),
                letters=letters.get(name),
                left_at=self.comparison.left.get(name),
                promised=rates.promised_interval(self.plan, kept[name]),
            )
            for name in dict.fromkeys(self._ranking + ([] if self.plan.rounds else self.names))
        ]

    @cached_property
    def tables(self) -> dict[str, Rows]:
        """By title. Each row is a dict of numbers and names."""
        judged = self.candidates if self.has_success else []
        rewarded = self.candidates if self.plan.endpoint == "total_reward" else []
        return {
            "Candidates": tables.candidates(self.candidates),
            "Pairs": tables.leads(self.contests),
            "Milestones": tables.milestones(self.candidates),
            "Smoothness": tables.smoothness(self.candidates),
            "Success by task": tables.success_by(judged, "task"),
            "Success by condition": tables.success_by(judged, "condition"),
            "Factors": self._factors,
            "Reward by task": tables.reward_by(rewarded, "task"),
            "Reward by condition": tables.reward_by(rewarded, "condition"),
            "Reward by level": tables.reward_by(rewarded, "level"),
            "Failures": tables.failures(self.candidates),
            "Voids": tables.voids(self.candidates),
        }

    @cached_property
    def has_success(self) -> bool:
        """False for an environment that gives only rewards."""
        return not any(outcome.reward_only for outcome in self.outcomes)

    @property
    def over(self) -> bool:
        """Whether no further outcome is expected."""
        return True

    @property
    def seam_unit(self) -> str | None:
        """Of the step between two chunks. None where that step says nothing."""
        return None

    @property
    def risk(self) -> float:
        """The most that the chance of any false verdict can be. Late candidates may add to it."""
        return min(len({0, *(pair.family for pair in self.contests)}) * self.plan.alpha, 1)

    @property
    def conditions_not_run(self) -> list[str]:
        ran = {outcome.condition for outcome in self.outcomes if not outcome.void}
        return [condition for condition in self.plan.tasks if condition not in ran]

    @property
    def verdict(self) -> str:
        """The headline and its explanation."""
        return f"{self.headline} {self.explanation}".strip()

    @cached_property
    def decision(self) -> str:
        """What to do, or that there is no telling, in one line."""
        scored = [figures for figures in self.candidates if figures.trials]
        if not scored or wording.breakdown(self.outcomes):
            return self.headline
        if not self.contests:
            return rates.rate(scored[0]) if len(scored) == 1 else NO_BLOCKS
        if self.gate:
            idle = wording.never_succeeded(self.candidates, self.contests)
            telling = [pair for pair in self.contests if pair.gate == self.gate]
            idle = idle if self.gate == "undecided" else []
            return " ".join([GATES[self.gate], *wording.gates(telling, self.plan, idle, NAMED)])
        baseline, opening = self.plan.baseline, "No verdict" if self.over else "No verdict yet"
        fair = self.advises and not any(pair.inconsistent for pair in self.contests)
        if line := decide(self.candidates, self.contests, baseline, fair=fair):
            return line
        lost = any(each.voids and not each.trials for each in self.candidates)
        if lost or any(pair.withheld for pair in self.contests):
            return f"{opening}, because of voids."
        return f"{opening}: {undecided(self._ranking, baseline)}."

    @cached_property
    def reservations(self) -> list[str]:
        """What goes wherever the decision does."""
        return list(filter(None, dict.fromkeys([*self._reservations(), *self.doubts])))

    def _reservations(self) -> Iterator[str]:
        """The parts of the explanation that a reader of the decision must not miss."""
        if wording.breakdown(self.outcomes) or not any(f.trials for f in self.candidates):
            return
        if precision := self.plan.precision:
            only = self.candidates[0]
            if only.voids or not is_precise(only.successes, len(only.trials), precision):
                yield rates.precision_reached(only, precision, over=self.over)
            return
        if self.has_success and self.contests and not any(f.successes for f in self.candidates):
            yield "No trial succeeded."
        if self.contests and not any(pair.decided or pair.trade for pair in self.contests):
            yield "" if self.over and self._held_back() else self._outlook()
        elif not self.over:
            yield "The campaign is not over, so this may change."
        if any(pair.trade for pair in self.contests):
            yield f"{wording.trades(self.contests)}." if len(self.contests) > 1 else ""
            yield CHANCE
        if self.plan.paired and not self.gate:
            yield wording.costly(self.candidates, self.contests, self.plan.endpoint)
        if any(pair.withheld for pair in self.contests):
            yield wording.voids(self.candidates, self.contests)
        yield wording.left_out(self.candidates)
        yield self._reversals()
        losers = {pair.loser for pair in self.contests if pair.winner}
        if len(self.contests) > 1 and self.plan.baseline in losers:
            yield f"Candidates were tested against {self.plan.baseline}, and not one another."

    def _reversals(self) -> str:
        lapsed = listed([pair.name for pair in self.contests if pair.withdrawn], MOST_NAMES)
        return lapsed and f"Later trials reversed an early verdict on {lapsed}."

    @cached_property
    def headline(self) -> str:
        """The finding, in plain words."""
        if breakdown := wording.breakdown(self.outcomes):
            return breakdown
        scored = [figures for figures in self.candidates if figures.trials]
        if not (scored or any(pair.decided for pair in self.contests)):
            return f"{self._nothing()}, so there is no result."
        if not self.contests:
            return " ".join(map(rates.rate if self.plan.precision else wording.alone, scored))
        if self.gate:
            idle = wording.never_succeeded(self.candidates, self.contests)
            return " ".join([GATES[self.gate], *wording.gates(self.contests, self.plan, idle)])
        wins, trades = wording.wins(self._ranking, self.contests), wording.trades(self.contests)
        draws = wording.draws(self._ranking, self.contests, self.plan.baseline)
        if wins or trades:
            return " ".join(f"{clause}." for clause in (wins, trades, draws) if clause)
        blocks = counted(self.comparison.blocks - self.plan.screen_blocks, "block")
        return f"{draws} after {blocks}." if self.plan.paired else f"{draws}."

    @cached_property
    def explanation(self) -> str:
        """How sure the headline is, how large the gaps were, and why there is no more to say."""
        return " ".join(self.paragraphs)

    @cached_property
    def paragraphs(self) -> list[str]:
        """Of the explanation."""
        if wording.breakdown(self.outcomes) or not any(f.trials for f in self.candidates):
            return []
        if self.plan.paired and not self._counting:
            return [NO_BLOCKS]
        factors = wording.factor_findings(self._factors)
        if precision := self.plan.precision:
            reached = rates.precision_reached(self.candidates[0], precision, over=self.over)
            return [f"{reached} {factors}".strip()]
        if not self.contests and self.plan.rounds:
            return [factors] if factors else []
        if not self.contests:
            return [factors or "With one candidate there is nothing to compare."]
        opening, closing = [], []
        gaps = wording.gaps(self.contests, self.plan)
        if self.has_success and not any(figures.successes for figures in self.candidates):
            opening.append("No trial succeeded.")
        if any(pair.decided or pair.trade for pair in self.contests):
            opening.append(f"The chance that any of this is false is under {100 * self.risk:.3g}%.")
            if not self.gate and wording.draws(self._ranking, self.contests, self.plan.baseline):
                opening.append("Not separated does not mean equal.")
            closing.append(wording.ranges(self.contests, self.plan.endpoint))
            closing.append(wording.rule(self.plan.endpoint))
            if any(pair.trade for pair in self.contests):
                closing.append(CHANCE)
            closing.append(wording.dropped(self.candidates, self.contests, self.comparison.blocks))
        elif not (self.over and self._held_back()):
            opening.append(self._outlook())
        closing.append(wording.voids(self.candidates, self.contests))
        closing.append(self._reversals())
        first, last = (" ".join(filter(None, part)) for part in (opening, [*closing, factors]))
        return list(filter(None, [first, *gaps, last]))

    @cached_property
    def caveats(self) -> list[str]:
        """What must be said wherever the results are shown."""
        caveats = [*self.origins, *self.doubts]
        if not self.has_success:
            caveats.append(NO_SUCCESS)
        if self.risk > self.plan.alpha:
            risk = f"the chance of a false verdict is up to {self.risk:.0%}"
            caveats.append(f"Candidates joined late, so {risk}.")
        return list(dict.fromkeys(caveats))

    @cached_property
    def doubts(self) -> list[str]:
        """The caveats that could change the decision. They never fold away."""
        caveats = []
        if not wording.breakdown(self.outcomes):
            caveats += [wording.breakdown(f.trials, f" of {f.name}") for f in self.candidates]
        if self.contests and not self.plan.paired:
            caveats.append(UNPAIRED)
        unlike = [
            p.name for p in self.contests if isinstance(p, UnpairedContest) and not p.same_tasks
        ]
        if unlike:
            caveats.append(
                f"No verdict, as they ran different tasks: {listed(unlike, MOST_NAMES)}."
            )
        mixed = [p.name for p in self.contests if isinstance(p, UnpairedContest) and p.other_mix]
        if mixed:
            caveats.append(
                "These ran their tasks in different shares, so they are compared within each task, "
                f"and their overall rates can mislead: {listed(mixed, MOST_NAMES)}."
            )
        if unscored := sum(figures.unscored for figures in self.candidates):
            caveats.append(f"Left out until scored (eva score): {counted(unscored, 'trial')}.")
        if self.plan.missing_is_void and self.contests:
            caveats.append(wording.lacking(self.candidates, len(self._counting)))
        if drifting := [pair.name for pair in self.contests if pair.inconsistent]:
            caveats.append(f"{listed(drifting)}: {wording.DRIFT}.")
        if self.over and self._counting and (absent := self.conditions_not_run):
            caveats.append(f"Conditions that never ran: {listed(absent, MOST_NAMES)}.")
        return list(filter(None, caveats))

    @property
    def origins(self) -> list[str]:
        """The caveats that hold for every trial: what the robot and the policies really were."""
        return []

    @cached_property
    def _factors(self) -> Rows:
        return tables.factor_effects(self.candidates if self.has_success else [], self.plan.factors)

    def _nothing(self) -> str:
        if not self.outcomes:
            return "No trials have run"
        if all(outcome.void for outcome in self.outcomes):
            return "Every trial is void"
        return "No trial has a score yet"

    def _held_back(self) -> bool:
        """Whether something other than the budget is why there is no verdict."""
        idle = wording.never_succeeded(self.candidates, self.contests)
        return bool(idle) or any(pair.withheld for pair in self.contests)

    def _outlook(self) -> str:
        if not self.plan.paired:
            return GAP
        budget, needed = self.comparison.plan.budget, self.comparison.smallest_budget()
        sentences = []
        if absent := tables.in_order(
            {t for pair in self.comparison.pairs for t in pair.tasks_left}
        ):
            names = listed(absent, MOST_NAMES)
            sentences.append(f"There is no verdict before every task has run. Missing: {names}.")
        if budget < needed:
            sentences.append(
                f"A budget of {counted(budget, 'block')} is too small: a verdict takes {needed}."
            )
        elif not self.over:
            sentences.append("The campaign is not over, and a verdict may yet come.")
        elif self.gate:
            sentences.append("This budget is not enough: eva plan --margin says what would be.")
        elif self.comparison.stop_at(budget) == "futile":
            sentences.append(
                "They are unlikely to separate within this budget. A smaller gap may exist."
            )
        else:
            sentences.append(GAP)
        return " ".join(sentences)

"""What several campaigns come to together."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from itertools import combinations
from typing import Any

from eva.core.errors import InputError
from eva.core.limits import MAX_CANDIDATES
from eva.results.agreement import RigAgreement, agreements
from eva.results.entrants import entrants, weights_names
from eva.results.figures import Figures
from eva.results.findings import Findings
from eva.results.glance import Glance, RangeBar, percent_range
from eva.results.outcomes import Outcome, counting
from eva.results.results import Results
from eva.results.setups import LATENCY, MOST_KEYS, Setup, by_setup, differing, labels, setups_of
from eva.results.tables import Rows
from eva.results.wording import MOST_NAMES, counted, listed
from eva.stats.comparison import AnalysisPlan, Endpoint
from eva.stats.leaderboard import Rated, rate

DESCRIPTIVE = "The leaderboard describes these trials, and is no verdict."
AFTERWARDS = (
    "These campaigns were chosen after they had run. The chance of a false verdict holds only if "
    "their results played no part in that choice."
)


class Across:
    """Several campaigns side by side. One that is blind is left out, and a caveat says so.

    Trials are compared only within a start: a block of one campaign, or of several where the task,
    the rig and the seed of the scene are all the same.
    """

    def __init__(self, campaigns: Sequence[Results]) -> None:
        self._blind = [each for each in campaigns if each.hidden]
        self._sessions = [each for each in campaigns if not each.kind.compared]
        self.campaigns = [each for each in campaigns if each.kind.compared and not each.hidden]
        if not self.campaigns:
            raise InputError(" ".join([*self._left_out(), "That leaves nothing to compare."]))
        self.weights_names = weights_names([each.campaign for each in self.campaigns])
        self.entrants = entrants(self.campaigns, self.weights_names)
        self._names = {run: entrant.name for entrant in self.entrants for run in entrant.runs}
        self._setups = {results: setups_of(results) for results in self.campaigns}
        self.rigs = labels(setup for each in self._setups.values() for setup in each.values())
        self._starts: dict[Hashable, list[Outcome]] = defaultdict(list)
        self._sources: dict[Hashable, set[Results]] = defaultdict(set)
        self._trials: list[tuple[Setup, Outcome]] = []
        for results in sorted(self.campaigns, key=lambda each: each.campaign.header["created"]):
            self._take(results)
        endpoints = {results.plan.endpoint for results in self.campaigns}
        self.endpoint: Endpoint = endpoints.pop() if len(endpoints) == 1 else "success"

    def _take(self, results: Results) -> None:
        """An entrant that ran a start again adds nothing to it: on such a rig, it repeats."""
        trials, setups = results.ledger.trials, self._setups[results]
        tasks = {
            condition: task.model_dump_json(exclude={"condition", "setup"})
            for condition, task in results.design.protocol.tasks().items()
        }
        shared = self._repeating_rig(results)
        repeats = Counter[Hashable]()
        keys: dict[int | None, Hashable] = {}
        for outcome in results.outcomes:
            trial, name = trials[outcome.trial], self._names[results, outcome.candidate]
            outcome = replace(outcome, candidate=name)
            if trial.block and trial.block not in keys:
                keys[trial.block] = results.campaign.id, trial.block
                if shared and trial.scene_seed is not None and not trial.attended:
                    start = shared, tasks[trial.condition], trial.scene_seed
                    repeats[start] += 1  # two conditions may differ only in their names
                    keys[trial.block] = start, repeats[start]
            if key := keys.get(trial.block):
                self._sources[key].add(results)
                if name in counting(self._starts[key]):
                    continue
                self._starts[key].append(outcome)
            self._trials.append((setups[outcome.trial], outcome))

    @cached_property
    def _met(self) -> list[dict[str, Outcome]]:
        """The scored trials of each start that two entrants or more have run."""
        starts = ({n: o for n, o in counting(s).items() if o.scored} for s in self._starts.values())
        return [start for start in starts if len(start) > 1]

    @cached_property
    def groups(self) -> list[list[Rated]]:
        """The leaderboard: each set of entrants that shared starts connect, its best first."""

        def worth(outcome: Outcome) -> object:
            if outcome.reward_only or self.endpoint == "total_reward":
                return -math.inf if outcome.reward is None else float(f"{outcome.reward:.6g}")
            return bool(outcome.success), 0 if self.endpoint == "success" else outcome.score

        return rate({name: worth(each) for name, each in start.items()} for start in self._met)

    @cached_property
    def findings(self) -> Findings | None:
        """The paired test, where most of each entrant's starts were run by all the others too."""
        if len(self.campaigns) == 1:  # its trials have had their test, and get no second chance
            return self.campaigns[0] if self.campaigns[0].contests else None
        names = [entrant.name for entrant in self.entrants]
        whole = [s for s in self._starts.values() if len({o.candidate for o in s}) == len(names)]
        sizes = Counter(o.candidate for _, o in self._trials if not o.void)
        most = 2 * len(whole) > min(sizes[name] for name in names)
        rewarded = any(outcome.reward_only for start in whole for outcome in start)
        if not (most and 1 < len(names) <= MAX_CANDIDATES):
            return None
        outcomes = [
            replace(outcome, block=block, budget=None, condition=start[0].task, task=start[0].task)
            for block, start in enumerate(whole, 1)
            for outcome in start
        ]
        plan = AnalysisPlan(
            tuple(names),
            max(len(whole), self._planned()),
            "total_reward" if rewarded else self.endpoint,
            min(results.plan.alpha for results in self.campaigns),
            futility=False,
            stop_early=False,
            tasks={outcome.task: outcome.task for outcome in outcomes},
        )
        lacking = any(results.plan.missing_is_void for results in self.campaigns)
        if lacking and len(whole) < len(self._starts):
            return None  # a start that an imported candidate lacks may have been its crash
        return Findings(outcomes, plan, advises=all(each.advises for each in self.campaigns))

    def _planned(self) -> int:
        """The starts that every entrant would have run, had no campaign stopped early.

        The test's stakes go by this. Their actual number would tell it how the trials went.
        """
        budgets: dict[Hashable, Counter[str]] = defaultdict(Counter)
        for results in self.campaigns:
            protocol, starts = results.design.protocol, results.campaign.id
            if (rig := self._repeating_rig(results)) and not results.ledger.attended:
                seed = protocol.seed if protocol.first_seed is None else protocol.first_seed
                starts = repr((rig, _conditions(results), seed))
            ran = {self._names[results, name]: results.plan.budget for name in results.names}
            budgets[starts] |= Counter(ran)
        return sum(min(each[e.name] for e in self.entrants) for each in budgets.values())

    def _repeating_rig(self, results: Results) -> str | None:
        setups = self._setups[results]
        return self.rigs[setups[min(setups)]] if setups and results.design.rig.copyable else None

    @cached_property
    def agreements(self) -> list[RigAgreement]:
        order = {setup: place for place, setup in enumerate(self.rigs)}
        return list(agreements(sorted(self._trials, key=lambda trial: order[trial[0]])))

    @property
    def pairs(self) -> list[dict[str, Any]]:
        """As in `Results`. There are none without a paired test."""
        return self.findings.pairs if self.findings else []

    @property
    def paired(self) -> bool:
        """Whether any start was run in more than one of the campaigns."""
        return any(len(sources) > 1 for sources in self._sources.values())

    @property
    def name(self) -> str:
        names = list(dict.fromkeys(results.campaign.name for results in self.campaigns))
        return f"{counted(len(self.campaigns), 'campaign')}: {listed(names, MOST_KEYS)}"

    @property
    def verdict(self) -> str:
        return f"{self.headline} {self.explanation}".strip()

    @property
    def explanation(self) -> str:
        return " ".join(self.paragraphs)

    @cached_property
    def headline(self) -> str:
        if self.findings:
            return self.findings.headline
        if not self.groups:
            return "No two candidates ran from the same start, so they have no order."
        leaders = [[each.name for each in group if each.best_rank == 1] for group in self.groups]
        if len(self.groups) > 1:
            return f"The candidates fall into {len(leaders)} groups that no shared start connects."
        if len(leaders[0]) == len(self.groups[0]):
            return "The leaderboard separates no candidate from the lead."
        return f"At the top of the leaderboard: {listed(leaders[0], MOST_NAMES)}."

    @cached_property
    def paragraphs(self) -> list[str]:
        found = list(self.findings.paragraphs) if self.findings else []
        if self.groups and not self.findings:
            pairs = {
                pair
                for start in {*map(frozenset, self._met)}
                for pair in combinations(sorted(start), 2)
            }
            possible = counted(math.comb(len(self.entrants), 2), "pair")
            found.append(f"{DESCRIPTIVE} Of {possible}, {len(pairs):,} met from a shared start.")
        rated = {each.name for group in self.groups for each in group}
        if self.groups and (alone := [e.name for e in self.entrants if e.name not in rated]):
            found.append(f"These met no rival, and have no place: {listed(alone, MOST_NAMES)}.")
        if len(self.campaigns) > 1:
            found.append(self._pairing())
        for each in self.agreements[:MOST_KEYS]:
            r = "no r" if each.pearson_r is None else f"r = {each.pearson_r:.3f}"
            found.append(
                f"As a guide to {self.rigs[each.reference]} on {each.task}, "
                f"{self.rigs[each.predictor]} has {r} and a mean maximum rank violation of "
                f"{each.rank_violation:.3f}, over {len(each.rates)} candidates."
            )
        return found

    def _pairing(self) -> str:
        differences = listed(self.differences)
        if not self.paired:
            return (
                f"Trials of different campaigns are not paired. They differ in {differences}, "
                "which could explain a gap between them."
            )
        shared = sum(len(sources) > 1 for sources in self._sources.values())
        text = f"{counted(shared, 'start')} had the same task, rig and seed in several campaigns"
        if shared == len(self._sources):
            return f"{text}, so those trials are paired."
        return f"{text}, and only those are paired. The others differ in {differences}."

    @cached_property
    def differences(self) -> list[str]:
        """What was not the same in all the campaigns."""
        setups, found = list(self.rigs), []
        days = sorted({day for results in self.campaigns for day in _days(results)})
        if len(days) > 1:
            found.append(f"the day ({days[0]} to {days[-1]})")
        if len({tuple(sorted(set(each.plan.tasks.values()))) for each in self.campaigns}) > 1:
            found.append("the task")
        elif len({_conditions(each) for each in self.campaigns if each.kind.recorded}) > 1:
            found.append("the task's scenes, milestones or time limit")
        if len(names := list(dict.fromkeys(s.name for s in setups if s.known))) > 1:
            found.append(f"the rig ({'; '.join(names[:MOST_KEYS])})")
        recorded = [setup for setup in setups if setup.settings]
        if LATENCY in (keys := differing(recorded)):
            latencies = dict.fromkeys(dict(setup.settings)[LATENCY] for setup in recorded)
            found.append(f"the latency in ms ({'; '.join(list(latencies)[:MOST_KEYS])})")
        if (keys := [key for key in keys if key != LATENCY]) and len(names) == 1:
            found.append(f"the rig's settings ({listed(keys, MOST_KEYS)})")
        if not all(results.kind.recorded for results in self.campaigns):
            found.append("whatever an import does not record")
        seeds = {(r.design.protocol.seed, r.design.protocol.first_seed) for r in self.campaigns}
        same = len(seeds) == 1 and all(each.design.rig.copyable for each in self.campaigns)
        return found if same and found else [*found, "their starts"]

    def _doubts(self) -> Iterator[str]:
        """The caveats that could change the decision."""
        yield from self._left_out()
        if self.findings and len(self.campaigns) > 1:
            yield AFTERWARDS
        for results in self.campaigns:
            yield from (text for text in results.origins if text in results.doubts)
        if named := [entrant.name for entrant in self.entrants if entrant.by_name]:
            yield (
                "Matched across campaigns by name alone, with no evidence of their weights: "
                f"{listed(named, MOST_NAMES)}."
            )
        if going := [results.campaign.name for results in self.campaigns if not results.over]:
            yield f"Not over yet: {listed(going, MOST_NAMES)}."

    @cached_property
    def caveats(self) -> list[str]:
        caveats = [*self._doubts(), *(self.findings.caveats if self.findings else ())]
        if voids := sum(bool(outcome.void) for _, outcome in self._trials):
            caveats.append(f"The leaderboard and the rates leave out {counted(voids, 'void')}.")
        simulated = sum(results.campaign.simulated for results in self.campaigns)
        for text in (text for results in self.campaigns for text in results.origins):
            mixed = text.startswith("These results are") and simulated < len(self.campaigns)
            caveats.append("Some of these results are simulated." if mixed else text)
        return list(dict.fromkeys(caveats))

    def _left_out(self) -> Iterator[str]:
        if self._blind:
            names = listed([each.campaign.name for each in self._blind], MOST_NAMES)
            yield f"Left out while blind (--unblind shows them, and is logged): {names}."
        if self._sessions:
            names = listed([each.campaign.name for each in self._sessions], MOST_NAMES)
            yield f"Left out, since debugging and demonstrations count nowhere: {names}."

    @cached_property
    def tables(self) -> dict[str, Rows]:
        """By title. Each row is a dict of numbers and names."""
        weights = {entrant.name: entrant.weights for entrant in self.entrants}
        starts = Counter(name for start in self._met for name in start)
        return {
            "Leaderboard": [
                {"group": number, **asdict(each)}
                | {"weights": weights[each.name], "starts": starts[each.name]}
                for number, group in enumerate(self.groups, 1)
                for each in group
            ],
            "Pairs": self.findings.tables["Pairs"] if self.findings else [],
            "Agreement": [
                {"task": each.task, "reference": self.rigs[each.reference]}
                | {"predictor": self.rigs[each.predictor], "candidates": len(each.rates)}
                | {"pearson_r": each.pearson_r, "rank_violation": each.rank_violation}
                for each in self.agreements
            ],
            "Campaigns": [
                row for results in self.campaigns for row in self._rows(results, weights)
            ],
        }

    def _rows(
        self, results: Results, weights: Mapping[str, str | None]
    ) -> Iterator[dict[str, Any]]:
        """One for each candidate on each rig. `named` is what that campaign calls it."""
        shared = {"campaign": results.campaign.id, "name": results.campaign.name}
        day = min(_days(results), default=None)
        for setup, found in by_setup(results).items():
            for figures in found:
                name = self._names[results, figures.name]
                yield shared | {
                    "rig": self.rigs[setup],
                    "day": day,
                    "candidate": name,
                    "named": figures.name,
                    "weights": weights[name],
                    **_rates(figures),
                }

    @cached_property
    def glance(self) -> Glance:
        """The paired test's where there is one, and otherwise the leaderboard's."""
        if self.findings:
            found = self.findings.glance
            found = replace(found, method=[self.headline, *self.paragraphs])
        else:
            bars = list(map(_wins, self.groups[0])) if len(self.groups) == 1 else []
            doubts = [DESCRIPTIVE] if self.groups else []
            found = Glance(self.headline, doubts, bars=bars, method=self.paragraphs)
        doubts = list(dict.fromkeys([*found.doubts, *self._doubts()]))
        return replace(found, doubts=doubts, caveats=[c for c in self.caveats if c not in doubts])

    @property
    def decision(self) -> str:
        return self.glance.decision

    @property
    def about(self) -> str:
        simulated = [results.campaign.simulated for results in self.campaigns]
        some = "" if all(simulated) else "some "
        return f"{self.name}, {some}simulated" if any(simulated) else self.name

    def __repr__(self) -> str:
        return f"<Across {self.name}: {self.decision}>"

    def _repr_html_(self) -> str:
        return self.glance.for_notebook(self.about)


def chance_of_winning(rating: float) -> float:
    """Against the average candidate of its group."""
    return (1 + math.tanh(rating / 2)) / 2


def _wins(rated: Rated) -> RangeBar:
    low, wins, high = map(chance_of_winning, (rated.low, rated.rating, rated.high))
    places = "-".join(map(str, sorted({rated.best_rank, rated.worst_rank})))
    cells = {"Wins": f"{wins:.0%}", "95% range": percent_range(low, high), "Places": places}
    return RangeBar(rated.name, low, wins, high, cells)


def _rates(figures: Figures) -> dict[str, float | None]:
    low, high = figures.success_interval if figures.has_success else (None, None)
    values = {"successes": figures.successes, "success_rate": figures.success_rate}
    values |= {"success_low": low, "success_high": high}
    rated = values if figures.has_success else {}
    return {"trials": len(figures.trials), **rated, "mean_reward": figures.mean_reward}


def _days(results: Results) -> set[str]:
    return {trial.started_at[:10] for trial in results.ended if results.campaign.is_dated(trial)}


def _conditions(results: Results) -> str:
    return repr(list(results.design.protocol.tasks().values()))

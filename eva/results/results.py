"""What a campaign has found. Every view takes its verdict and its figures from here."""

from collections import defaultdict
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Literal

from eva.results import wording
from eva.results.analysis import Analysis, results
from eva.results.figures import Contest, Figures
from eva.results.wording import counted, listed
from eva.stats.comparison import Result
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import Block, Trial

if TYPE_CHECKING:
    import pandas as pd

State = Literal["running", "paused", "waiting for scores", "over"]
NOTEBOOK_COLUMNS = (
    *("trials", "successes", "success_rate", "success_low", "success_high"),
    *("mean_score", "mean_time_s", "voids"),
)
SESSIONS = {"debug": "debugging trial", "collect": "demonstration"}


class Results:
    """A campaign as of its log's last reading. Practice trials never count.

    Debugging and collecting sessions have figures too, but no pairs.
    """

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.ledger = ledger = campaign.ledger
        self.scheduled = campaign.kind == "campaign"
        self._analysis = analysis = Analysis(campaign)
        self.design = analysis.design
        self.comparison = comparison = analysis.comparison
        self.ended = [t for t in ledger.trials.values() if t.ending and not t.practice]
        self.trials_left = analysis.remaining() if self.scheduled else 0  # at most
        self._ranking = ranking = comparison.ranking() if self.scheduled else []
        pairs = comparison.pairs if self.scheduled else []
        self.contests = sorted(
            (Contest(pair, comparison, ledger.blocks, ranking) for pair in pairs),
            key=lambda pair: (ranking.index(pair.first), ranking.index(pair.second)),
        )
        # In the design's order, which a later amendment only adds to.
        planned = list(self.design.candidates) if self.scheduled else []
        self.names = list(dict.fromkeys([*planned, *(t.candidate for t in ledger.trials.values())]))

    def __repr__(self) -> str:
        return f"<Results of {self.campaign.name} ({self.state}, {self.progress}): {self.verdict}>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        import pandas as pd

        table = pd.DataFrame({figures.name: figures.summary() for figures in self.candidates}).T
        shown = [key for key in NOTEBOOK_COLUMNS if key in table]
        return (
            f"<p><b>{escape(self.headline)}</b> {escape(self.explanation)}</p>"
            + table[shown].to_html(float_format="{:.3g}".format, na_rep="-")
            + f"<p><small>{escape(' '.join(self.caveats))}</small></p>"
        )

    @property
    def pairs(self) -> list[dict[str, Any]]:
        """Each pair's `a`, `b`, `winner` and `block`, as in `eva report --json`."""
        return [{"a": p.a, "b": p.b, "winner": p.winner, "block": p.block} for p in self.contests]

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """This campaign's rows of the SQL view `trials`."""
        from eva.store.index import trials_table  # loads DuckDB

        return trials_table(Campaign(self.campaign.path)).to_pandas()

    @property
    def state(self) -> State:
        if self.trials_left or not self.scheduled:
            return "running" if self.campaign.running else "paused" if self.scheduled else "over"
        return "waiting for scores" if self._analysis.waiting else "over"

    @property
    def blind(self) -> bool:
        """Whether names and standings could still sway the person who scores."""
        opened = self.ledger.of_kind(events.Opened)
        return bool(opened and opened[-1].blind) and self.state != "over"

    @property
    def instructions(self) -> list[str]:
        """Of the protocol. In a session, a person may have typed others."""
        planned = (task.instruction for task in self.design.protocol.tasks().values())
        ran = [trial.instruction for trial in self.ended if not self.scheduled]
        return list(dict.fromkeys(ran or planned))

    @property
    def task(self) -> str:
        first, *others = self.instructions
        return f"{first}, and {counted(len(others), 'other task')}" if others else first

    @property
    def rig(self) -> str:
        rig = self.design.rig
        return (
            f"{rig.options['robot']}, {'simulated' if rig.simulated else rig.options['transport']}"
        )

    @property
    def progress(self) -> str:
        """How far it has come. This gives away no standings."""
        if not self.scheduled:
            return counted(len(self.ended), SESSIONS[self.campaign.kind])
        budget = self.design.protocol.blocks
        blocks = f"{len(self.ledger.blocks):,} of {counted(budget, 'block')}"
        early = ", stopped early" * (not self.trials_left and len(self.ledger.blocks) < budget)
        return f"{blocks}, {counted(len(self.ended), 'trial')}{early}"

    @cached_property
    def candidates(self) -> list[Figures]:
        """Best first. The order is no verdict."""
        letters = (
            self.comparison.letters() if self.contests and self.comparison.blocks else {}
        ) or {}
        counting = {t.number for block in self.ledger.blocks for t in block.counted.values()}
        trials = defaultdict(list)
        for trial in self.ended:
            if trial.status == "void" or trial.number in counting or not self.scheduled:
                trials[trial.candidate].append(trial)
        return [
            self._figures(name, trials[name], letters.get(name))
            for name in dict.fromkeys(self._ranking + self.names)
        ]

    @cached_property
    def milestones(self) -> dict[str, dict[str, tuple[int, int]]]:
        """For each milestone and candidate: the trials that reached it, and those that tried."""
        alike = len({task.milestones for task in self.design.protocol.tasks().values()}) == 1
        counts: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        for figures in self.candidates:
            for trial in figures.trials:
                task, credited = "" if alike else f"{trial.instruction}: ", trial.credited or 0
                for place, name in enumerate(trial.milestones, 1):
                    tally = counts[f"{task}{place}. {name}"]
                    reached, tried = tally.get(figures.name, (0, 0))
                    tally[figures.name] = reached + (credited >= place), tried + 1
        return dict(counts)

    @property
    def verdict(self) -> str:
        """The headline and its explanation."""
        return f"{self.headline} {self.explanation}".strip()

    @cached_property
    def headline(self) -> str:
        """The finding, in plain words."""
        scored = [figures for figures in self.candidates if figures.trials]
        if self.campaign.kind == "collect":
            return f"Kept: {sum(figures.successes for figures in scored)} of {self.progress}."
        if not scored:
            return self._nothing()
        if not self.contests:
            return " ".join(
                f"{f.name} succeeded in {f.successes} of {counted(len(f.trials), 'trial')}."
                for f in scored
            )
        wins = wording.wins(self._ranking, self.contests)
        draws = wording.draws(self._ranking, self.contests, self.comparison.baseline)
        if wins:
            return " ".join(f"{clause}." for clause in (wins, draws) if clause)
        return f"{draws} after {counted(self.comparison.blocks, 'block')}."

    @cached_property
    def explanation(self) -> str:
        """What the headline means. Beside a verdict, how success fared."""
        if self.campaign.kind == "collect" or not any(f.trials for f in self.candidates):
            return ""
        if not self.scheduled:
            return "These trials were not run in blocks, so they give no verdict."
        if not self.contests:
            return "With one candidate there is nothing to compare."
        protocol, sentences = self.design.protocol, []
        if not any(figures.successes for figures in self.candidates):
            sentences.append("No trial succeeded.")
        if not any(pair.winner for pair in self.contests):
            return " ".join([*sentences, self._outlook()])
        sentences.append(f"To beat another is {wording.MEANINGS[protocol.endpoint]}.")
        return " ".join([*sentences, self.success_leads])

    @property
    def success_leads(self) -> str:
        """To go beside the headline wherever that is shown alone: speed can win a verdict."""
        leads = wording.success_leads(self.contests)
        return f"Difference in success: {leads}." if leads else ""

    @property
    def policy_caveats(self) -> list[str]:
        latest = self.ledger.handshakes
        return list(dict.fromkeys(filter(None, (event.caveat for event in latest.values()))))

    @property
    def origins(self) -> list[str]:
        """The caveats that hold for every trial: what the robot and the policies really were."""
        return ["These results are simulated."] * self.design.rig.simulated + self.policy_caveats

    @cached_property
    def caveats(self) -> list[str]:
        """What must be said wherever the results are shown."""
        caveats = self.origins
        if unscored := sum(figures.unscored for figures in self.candidates):
            caveats.append(f"Left out until scored (eva score): {counted(unscored, 'trial')}.")
        if self.design.protocol.stop_early and any(pair.winner for pair in self.contests):
            caveats.append(
                "Stopping early inflates the observed gaps. To measure one, set stop_early=false."
            )
        if families := len({pair.family for pair in self.contests if pair.family}):
            risk = min((families + 1) * self.design.protocol.alpha, 1)
            caveats.append(
                f"Candidates joined late, so the chance of a false verdict is up to {risk:.0%}."
            )
        if drifting := [pair.name for pair in self.contests if pair.inconsistent]:
            caveats.append(f"{listed(drifting)}: {wording.DRIFT}.")
        if fragile := [pair.name for pair, _ in self.changed_by_voids]:
            caveats.append(f"If voids are scored 0, the result changes for {listed(fragile)}.")
        return caveats

    @cached_property
    def changed_by_voids(self) -> list[tuple[Contest, str | None]]:
        """Each pair whose result differs if voided first attempts score 0, and its winner then."""
        if not self.contests or not any(figures.voids for figures in self.candidates):
            return []
        worst = Analysis(self.campaign, _voids_as_failures).comparison
        winners = {(pair.a, pair.b): pair.winner for pair in worst.pairs}
        rerun = [(pair, winners.get((pair.a, pair.b))) for pair in self.contests]
        return [(pair, winner) for pair, winner in rerun if winner != pair.winner]

    def _figures(self, name: str, trials: list[Trial], letters: str | None) -> Figures:
        scored = [trial for trial in trials if trial.status == "scored"]
        horizons = [
            done + max(self.ledger.blocks[trial.block - 1].budget - trial.block, 0)
            if trial.block
            else len(scored)
            for done, trial in enumerate(scored, 1)
        ]
        return Figures(
            name=name,
            trials=scored,
            voids=[trial for trial in trials if trial.status == "void"],
            unscored=sum(trial.status == "unscored" for trial in trials),
            letters=letters,
            left_at=self.comparison.left.get(name),
            horizons=horizons,
        )

    def _nothing(self) -> str:
        if not self.ended:
            return "No trials have run, so there is no result."
        if all(trial.status == "void" for trial in self.ended):
            return "Every trial is void, so there is no result."
        return "No trial has a score yet, so there is no result."

    def _outlook(self) -> str:
        budget, needed = self.design.protocol.blocks, self.comparison.smallest_budget()
        if budget < needed:
            return f"A budget of {counted(budget, 'block')} is too small: a verdict takes {needed}."
        if self._analysis.stop(budget) == "futile":
            return "They are unlikely to separate within this budget. A smaller gap may exist."
        if self.trials_left or self._analysis.waiting:
            return "The campaign is not over, and a verdict may yet come."
        return "A gap may still exist: the band shows how large it could be."


def _voids_as_failures(block: Block) -> dict[str, Result] | None:
    if (found := results(block)) is None:
        return None
    first = {trial.candidate: trial for trial in reversed(block.trials)}
    voided = (name for name, trial in first.items() if trial.status == "void")
    return found | dict.fromkeys(voided, Result(success=False, score=0.0, time_s=0.0))

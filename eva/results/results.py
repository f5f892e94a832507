"""What a stored campaign has found, and how far it has come."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Literal, Self

from eva.core.errors import InputError, StoreError
from eva.results import audits, tables
from eva.results.analysis import Analysis
from eva.results.curves import Tagged, curve, varying
from eva.results.figures import Figures
from eva.results.findings import Findings
from eva.results.outcomes import Outcome
from eva.results.selection import NO_VERDICT, ScreenFindings
from eva.results.tables import Rows
from eva.results.wording import counted, listed
from eva.stats.comparison import Comparison, Gate
from eva.stats.selection import SHORTLIST
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import REUSED, Ledger, Trial

if TYPE_CHECKING:
    import pandas as pd

State = Literal["running", "paused", "waiting for scores", "over"]
BLIND = (
    "It is blind: names and standings could sway whoever runs or scores its trials. "
    "--unblind shows them, and the final report will say so."
)


class Results(Findings):
    """A campaign as of its log's last reading. Practice trials never count.

    This is the one owner of blindness. While a campaign is blind, whatever would tie a trial or a
    standing to a candidate raises InputError. `unblind` is the way past that, and so is `look`: the
    first such reading is then logged under that name. `read` puts another rating in a trial's
    place. Debugging and collecting sessions have figures too, but no pairs.
    """

    def __init__(
        self,
        campaign: Campaign,
        look: str | None = None,
        read: Callable[[Trial], Trial] = lambda trial: trial,
    ) -> None:
        self.campaign, self.kind = campaign, campaign.kind
        self._ledger = ledger = campaign.ledger
        self._analysis = analysis = Analysis(campaign, read)
        self.design = analysis.design
        self._ended = [t for t in ledger.trials.values() if t.ending and not t.practice]
        self.trial_count, self.block_count = len(self._ended), len(ledger.blocks)
        self.trials_left = analysis.remaining() if self.kind.scheduled else 0  # at most
        self.unscored = sum(map(analysis.needs_score, self._ended))  # they wait for a person
        self.audited = any(block.audited for block in ledger.blocks)
        described = audits.described(ledger, self._ended, analysis.comparison.blocks)
        described = [t for t in described if not (analysis.screen and analysis.screen.holds(t))]
        plan = analysis.plan
        if not self.kind.compared:
            plan = replace(plan, candidates=(), baseline=None)
        # A perturbed policy is a probe, and no rival that anyone would use.
        probed = any(each.perturbation for each in self.design.candidates.values())
        super().__init__([analysis.outcome(t) for t in described], plan, advises=not probed)
        # In the design's order, which a later amendment only adds to.
        planned = list(self.design.candidates) if self.kind.compared else []
        self.names = list(dict.fromkeys([*planned, *(t.candidate for t in ledger.trials.values())]))
        unfinished = bool(self.unscored or self.trials_left or analysis.waiting)
        # A campaign that a person scores is blind until it is over.
        self.blind = unfinished and (bool(self.unscored) or self.audited or ledger.person_scores)
        self.blind &= self.kind.scheduled
        self.hidden = self.blind  # and this object has not been let past that
        self._look = look

    @classmethod
    def revealed(cls, campaign: Campaign, read: Callable[[Trial], Trial] = lambda t: t) -> Self:
        """For a file that always names the candidates, and after a look that has been logged."""
        results = cls(campaign, read=read)
        results.hidden = False
        return results

    @classmethod
    def blind_among(cls, campaigns: Iterable[Campaign]) -> Iterator[Self]:
        """Those that no person has had a part in are passed over without an analysis."""
        for campaign in campaigns:
            with suppress(StoreError):  # a damaged campaign shows nothing
                if not campaign.ledger.automatic and (results := cls(campaign)).blind:
                    yield results

    def unblind(self, where: str) -> Self:
        """The same with its names and standings. If it is blind, that is logged first."""
        if not self.hidden:
            return self
        campaign = Campaign(self.campaign.path, self.campaign.root)  # others may be reading ours
        event, newest = (
            events.Unblinded(where=where, trials=self.trial_count),
            campaign.ledger.newest,
        )
        if not (isinstance(newest, events.Unblinded) and newest.facts == event.facts):
            campaign.log(event)
        return self.revealed(campaign)

    @property
    def while_blind(self) -> list[str]:
        """All that is said of a blind campaign, beside its progress."""
        waiting = f"Waiting for a score (eva score): {counted(self.unscored, 'trial')}."
        # Final totals do not tell an auditor whose trial is on the screen. Growing ones would.
        if not self.trials_left and (whole := self.revealed(self.campaign)).awaits_audits:
            return [waiting, whole.headline, whole.explanation]
        return [waiting, BLIND] if self.unscored else [BLIND]

    @property
    def gate(self) -> Gate | None:
        """Undecided, whoever asks, while scores are to come or the log has lost some."""
        if self.plan.margin is not None and (self.blind or self.campaign.log_damage()):
            return "undecided"
        return super().gate

    @property
    def outcomes(self) -> Sequence[Outcome]:
        self._show()
        return self._outcomes

    @cached_property
    def comparison(self) -> Comparison:
        self._show()
        return self._analysis.comparison if self.kind.compared else super().comparison

    @property
    def ledger(self) -> Ledger:
        self._show()
        return self._ledger

    @property
    def ended(self) -> list[Trial]:
        self._show()
        return self._ended

    @cached_property
    def _selection(self) -> ScreenFindings | None:
        self._show()
        screen = self._analysis.screen if self.kind.compared else None
        return ScreenFindings(self._analysis, screen, self._ended) if screen else None

    @property
    def selected(self) -> str | None:
        """A selection's pick, once its screen is over."""
        return self._selection.selected if self._selection else None

    @property
    def screened(self) -> list[Figures]:
        """The figures of a selection's screen. They are in no other figure, and are no result."""
        return self._selection.screened if self._selection else []

    @property
    def ranking(self) -> list[str]:
        """Best first, or those that lasted longest in a screen. The order is no verdict."""
        return [figures.name for figures in self.screened or self.candidates]

    @property
    def shortlist(self) -> list[str]:
        """The few that `shortlist=` would take."""
        return self.ranking[:SHORTLIST]

    def _show(self) -> None:
        if self.hidden:
            if self._look is None:
                raise InputError(f"{self.campaign.name} is not over. {BLIND}")
            self.unblind(self._look)
            self.hidden = False

    def __repr__(self) -> str:
        decision = "It is blind." if self.hidden else self.decision
        return f"<Results of {self.campaign.name} ({self.state}, {self.progress}): {decision}>"

    def _repr_html_(self) -> str:
        return (
            f"<p>{escape(repr(self))}</p>" if self.hidden else self.glance.for_notebook(self.about)
        )

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """This campaign's rows of the SQL view `trials`."""
        from eva.store.index import trials_table  # loads DuckDB

        self._show()
        return trials_table(Campaign(self.campaign.path)).to_pandas()

    @cached_property
    def tables(self) -> dict[str, Rows]:
        tagged = self.tagged()
        tags = varying([tags for _, tags, _ in tagged])
        found = super().tables | {"Curves": [row for tag in tags for row in curve(tagged, tag)]}
        if self._selection:
            voids = tables.voids(self.screened) + found["Voids"]
            found |= {"Screen": self._selection.rows, "Curves": [], "Voids": voids}
        return found

    def tagged(self, task: str | None = None) -> list[Tagged]:
        """Each candidate's figures, on one task or on all, with its tags."""
        return [
            (
                figures.on_task(task) if task else figures,
                candidate.tags,
                {"campaign": self.campaign.id, "strategy": candidate.options["strategy"]},
            )
            for figures in self.candidates
            if (candidate := self.design.candidates.get(figures.name))
        ]

    @property
    def state(self) -> State:
        if self.trials_left or not self.kind.compared:
            return (
                "running" if self.campaign.running else "paused" if self.kind.compared else "over"
            )
        return "waiting for scores" if self._analysis.waiting else "over"

    @property
    def over(self) -> bool:
        return self.state == "over"

    @property
    def instructions(self) -> list[str]:
        """Of the protocol. In a session, a person may have typed others."""
        ran = [trial.instruction for trial in self._ended if not self.kind.compared]
        return list(dict.fromkeys(ran or self.plan.tasks.values()))

    @property
    def task(self) -> str:
        first, *others = self.instructions
        return f"{first}, and {counted(len(others), 'other task')}" if others else first

    @property
    def rig(self) -> str:
        if not self.kind.recorded:
            return "imported"
        options = self.design.rig.options
        through = "simulated" if self.campaign.simulated else options["transport"]
        return f"{options['robot']}, {through}"

    @property
    def seam_unit(self) -> str | None:
        """With no robot, seams matter only where strategies are compared."""
        strategies = {str(each.strategy) for each in self.design.candidates.values()}
        if not self.design.rig.signals:
            return "rad"
        return "rig's units" if len(strategies) > 1 else None

    @property
    def progress(self) -> str:
        """How far it has come. This gives away no standings."""
        if not self.kind.compared:
            return f"{self._kept()} kept" if self.kind.demonstrated else self._recorded()
        if not self.kind.recorded:
            return counted(self.trial_count, "imported trial")
        budget, blocks = self.plan.budget, self._analysis.closed_blocks
        early = ", stopped early" if not self.trials_left and blocks < budget else ""
        trials = counted(self.trial_count, "trial")
        return f"{blocks:,} of {counted(budget, 'block')}, {trials}{early}"

    @property
    def about(self) -> str:
        """The line above the decision, where a page has no heading."""
        simulated = ", simulated" if self.campaign.simulated else ""
        return f"{self.campaign.name}: {self.state}, {self.progress}{simulated}"

    def _recorded(self) -> str:
        return counted(
            self.trial_count, "demonstration" if self.kind.demonstrated else "debugging trial"
        )

    def _kept(self) -> str:
        return f"{sum(bool(trial.success) for trial in self._ended)} of {self._recorded()}"

    @cached_property
    def decision(self) -> str:
        if self.kind.demonstrated or self.awaits_audits:
            return self.headline
        tested = self.contests and any(figures.trials for figures in self.candidates)
        return self._selection.headline([]) if self._selection and not tested else super().decision

    def _reservations(self) -> Iterator[str]:
        if self.awaits_audits:
            yield from self.paragraphs
        elif not self.kind.demonstrated:
            if self._selection and self.selected:
                pick = self._selection.headline([])
                yield NO_VERDICT if pick == self.decision else f"{pick} {NO_VERDICT}"
            yield from super()._reservations()

    @cached_property
    def doubts(self) -> list[str]:
        doubts = [*super().doubts, *(self._selection.caveats() if self._selection else ())]
        if self.audited and self.outcomes and len(self.outcomes) < self.trial_count:
            doubts.append(audits.SAMPLE)
        if any(trial.judged and trial.judged.final for trial in self._ended):
            doubts.append(audits.DECLARED)
        return [*doubts, *self.campaign.log_damage()]

    @cached_property
    def headline(self) -> str:
        if self.kind.demonstrated:
            return f"Kept: {self._kept()}."
        if self.awaits_audits:
            return f"No verdict yet. Waiting for an audit: {counted(self.unscored, 'trial')}."
        if self._selection:
            pick = self._selection.headline(self.candidates)
            return f"{pick} {super().headline}" if self.contests else pick
        return super().headline

    @cached_property
    def paragraphs(self) -> list[str]:
        if self.awaits_audits:
            return [f"{audits.judges_standings(self._ledger)} Run eva score --web.".strip()]
        screen = [self._selection.paragraph] if self._selection and self.selected else []
        return [] if self.kind.demonstrated else [*screen, *super().paragraphs]

    @property
    def awaits_audits(self) -> bool:
        """Whether there is no verdict to show, and audits may yet bring one."""
        decided = any(pair.decided for pair in self.contests)
        return self.audited and bool(self.unscored) and not decided

    @property
    def conditions_not_run(self) -> list[str]:
        ran = {trial.condition for trial in self._ended if trial.status != "void"}
        return [condition for condition in self.plan.tasks if condition not in ran]

    def _audit_notes(self) -> Iterator[str]:
        yield audits.describe_audits(self._ledger)
        if not self.awaits_audits:
            yield audits.judges_standings(self._ledger)
            if self.unscored:
                yield f"Waiting for an audit: {counted(self.unscored, 'trial')}."

    def _nothing(self) -> str:
        return "No trial has been audited" if self.audited and self._ended else super()._nothing()

    @cached_property
    def caveats(self) -> list[str]:
        caveats = [*super().caveats, *filter(None, self._audit_notes() if self.audited else ())]
        if looks := self._ledger.of_kind(events.Unblinded):
            caveats.append(
                f"It was unblinded {counted(len(looks), 'time')} before its end, "
                f"first after {counted(looks[0].trials, 'trial')}."
            )
        return caveats

    @property
    def policy_caveats(self) -> list[str]:
        latest = self._ledger.handshakes
        return list(dict.fromkeys(filter(None, (event.caveat for event in latest.values()))))

    @property
    def origins(self) -> list[str]:
        if not self.kind.recorded:
            return ["These trials were imported: eva did not choose their order or score them."]
        simulated = ["These results are simulated."] if self.campaign.simulated else []
        names = list(dict.fromkeys(e.candidate for e in self._ledger.of_kind(events.Unmatched)))
        unmatched = f"Nothing identifies the weights of {listed(names)}, so they could not be "
        paused = [f"{unmatched}matched across a pause."] if names else []
        if reused := sum(REUSED in trial.flags for trial in self._ended):
            simulated.append(
                f"The baseline's results in {counted(reused, 'block')} were taken from an earlier "
                "campaign. Every gate against them shares their luck."
            )
        if any(trial.judged and trial.judged.final for trial in self._ended):
            simulated.append(audits.DECLARED)
        return [*simulated, *self.policy_caveats, *paused, *self.campaign.damage()]

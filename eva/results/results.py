"""What a stored campaign has found, and how far it has come."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from eva.results import audits
from eva.results.analysis import Analysis
from eva.results.curves import Tagged, curve, varying
from eva.results.findings import Findings
from eva.results.tables import Rows
from eva.results.wording import counted, listed
from eva.store import events
from eva.store.campaign import Campaign

if TYPE_CHECKING:
    import pandas as pd

State = Literal["running", "paused", "waiting for scores", "over"]
SESSIONS = {"debug": "debugging trial", "collect": "demonstration"}


class Results(Findings):
    """A campaign as of its log's last reading. Practice trials never count.

    Debugging and collecting sessions have figures too, but no pairs.
    """

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.ledger = ledger = campaign.ledger
        self.imported = campaign.kind == "imported"
        self.scheduled = campaign.kind == "campaign" or self.imported
        self._analysis = analysis = Analysis(campaign)
        self.design = analysis.design
        self.ended = [t for t in ledger.trials.values() if t.ending and not t.practice]
        self.trials_left = analysis.remaining() if campaign.kind == "campaign" else 0  # at most
        self.unscored = list(filter(analysis.needs_score, self.ended))  # they wait for a person
        self.audited = any(block.audited for block in ledger.blocks)
        described = audits.described(ledger, self.ended, analysis.comparison.blocks)
        outcomes = [analysis.outcome(trial) for trial in described]
        if self.scheduled:
            super().__init__(outcomes, analysis.plan, analysis.comparison)
        else:
            super().__init__(outcomes, replace(analysis.plan, candidates=(), baseline=None))
        # In the design's order, which a later amendment only adds to.
        planned = list(self.design.candidates) if self.scheduled else []
        self.names = list(dict.fromkeys([*planned, *(t.candidate for t in ledger.trials.values())]))

    def __repr__(self) -> str:
        return f"<Results of {self.campaign.name} ({self.state}, {self.progress}): {self.verdict}>"

    @cached_property
    def trials(self) -> "pd.DataFrame":
        """This campaign's rows of the SQL view `trials`."""
        from eva.store.index import trials_table  # loads DuckDB

        return trials_table(Campaign(self.campaign.path)).to_pandas()

    @cached_property
    def tables(self) -> dict[str, Rows]:
        tagged = self.tagged()
        tags = varying([tags for _, tags, _ in tagged])
        return super().tables | {"Curves": [row for tag in tags for row in curve(tagged, tag)]}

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
        if self.trials_left or not self.scheduled:
            return "running" if self.campaign.running else "paused" if self.scheduled else "over"
        return "waiting for scores" if self._analysis.waiting else "over"

    @property
    def over(self) -> bool:
        return self.state == "over"

    @property
    def blind(self) -> bool:
        """Whether names and standings could still sway a person who runs or scores its trials."""
        if self.scheduled and self.unscored:
            return True
        opened = self.ledger.of_kind(events.Opened)
        return bool(opened and opened[-1].blind) and not self.over

    def unblind(self, where: str) -> None:
        """Log that a blind campaign's names and standings are about to be shown."""
        logged = [look.facts for look in self.ledger.of_kind(events.Unblinded)]
        event = events.Unblinded(where=where, trials=len(self.ended))
        if self.blind and event.facts not in logged:
            Campaign(self.campaign.path).log(event)  # other threads may be reading this ledger

    @property
    def instructions(self) -> list[str]:
        """Of the protocol. In a session, a person may have typed others."""
        ran = [trial.instruction for trial in self.ended if not self.scheduled]
        return list(dict.fromkeys(ran or self.plan.tasks.values()))

    @property
    def task(self) -> str:
        first, *others = self.instructions
        return f"{first}, and {counted(len(others), 'other task')}" if others else first

    @property
    def rig(self) -> str:
        if self.imported:
            return "imported"
        rig = self.design.rig
        return (
            f"{rig.options['robot']}, {'simulated' if rig.simulated else rig.options['transport']}"
        )

    @property
    def step_unit(self) -> str:
        return "rig's units" if self.design.rig.signals else super().step_unit

    @property
    def progress(self) -> str:
        """How far it has come. This gives away no standings."""
        if not self.scheduled:
            return f"{self._kept()} kept" if self.campaign.kind == "collect" else self._recorded()
        if self.imported:
            return counted(len(self.ended), "imported trial")
        budget, blocks = self.plan.budget, self._analysis.closed_blocks
        early = ", stopped early" if not self.trials_left and blocks < budget else ""
        trials = counted(len(self.ended), "trial")
        return f"{blocks:,} of {counted(budget, 'block')}, {trials}{early}"

    def _recorded(self) -> str:
        return counted(len(self.ended), SESSIONS[self.campaign.kind])

    def _kept(self) -> str:
        return f"{sum(bool(trial.success) for trial in self.ended)} of {self._recorded()}"

    @cached_property
    def headline(self) -> str:
        if self.campaign.kind == "collect":
            return f"Kept: {self._kept()}."
        if self.awaits_audits:
            return f"No verdict yet. Waiting for an audit: {counted(len(self.unscored), 'trial')}."
        return super().headline

    @cached_property
    def paragraphs(self) -> list[str]:
        if self.awaits_audits:
            return [f"{audits.judges_standings(self.ledger)} Run eva score --web.".strip()]
        return [] if self.campaign.kind == "collect" else super().paragraphs

    @property
    def awaits_audits(self) -> bool:
        """Whether there is no verdict to show, and audits may yet bring one."""
        decided = any(pair.decided for pair in self.contests)
        return self.audited and bool(self.unscored) and not decided

    @property
    def conditions_not_run(self) -> list[str]:
        ran = {trial.condition for trial in self.ended if trial.status != "void"}
        return [condition for condition in self.plan.tasks if condition not in ran]

    def _audit_notes(self) -> Iterator[str]:
        yield audits.describe_audits(self.ledger)
        if self.outcomes and len(self.outcomes) < len(self.ended):
            yield audits.SAMPLE
        if not self.awaits_audits:
            yield audits.judges_standings(self.ledger)
            if self.unscored:
                yield f"Waiting for an audit: {counted(len(self.unscored), 'trial')}."

    def _nothing(self) -> str:
        return "No trial has been audited" if self.audited and self.ended else super()._nothing()

    @cached_property
    def caveats(self) -> list[str]:
        caveats = [*super().caveats, *filter(None, self._audit_notes() if self.audited else ())]
        if looks := self.ledger.of_kind(events.Unblinded):
            caveats.append(
                f"It was unblinded {counted(len(looks), 'time')} before its end, "
                f"first after {counted(looks[0].trials, 'trial')}."
            )
        return caveats

    @property
    def policy_caveats(self) -> list[str]:
        latest = self.ledger.handshakes
        return list(dict.fromkeys(filter(None, (event.caveat for event in latest.values()))))

    @property
    def origins(self) -> list[str]:
        if self.imported:
            return ["These trials were imported: eva did not choose their order or score them."]
        simulated = ["These results are simulated."] if self.design.rig.simulated else []
        names = list(dict.fromkeys(e.candidate for e in self.ledger.of_kind(events.Unmatched)))
        unmatched = f"Nothing identifies the weights of {listed(names)}, so they could not be "
        paused = [f"{unmatched}matched across a pause."] if names else []
        if any(trial.judged and trial.judged.final for trial in self.ended):
            simulated.append(audits.DECLARED)
        return [*simulated, *self.policy_caveats, *paused, *self.campaign.damage()]

"""How a planned trial gets run and logged when nobody attends it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from eva.campaign.resuming import start_trial
from eva.campaign.schedule import PlannedTrial, Schedule
from eva.campaign.trial import TrialRunner
from eva.core.errors import Paused
from eva.core.values import Ending
from eva.runtime.interrupts import deferred
from eva.runtime.resetting import StopCheck
from eva.scoring.judging import Nobody
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


class Executor(Protocol):
    """Runs trials in the order in which it is given them."""

    def run(self, plan: PlannedTrial) -> Trial:
        """Return once the trial is durable and in the log."""


class Operator(Protocol):
    """A person at the robot. While there is one, the campaign is blind."""

    def confirm(self, question: str) -> bool: ...

    def attend(
        self, runner: TrialRunner, campaign: Campaign, schedule: Schedule
    ) -> AbstractContextManager[Executor]: ...


class Serial:
    """One trial after another, in this process. `start` readies the rig, or raises Paused."""

    def __init__(
        self, runner: TrialRunner, campaign: Campaign, start: Callable[[PlannedTrial], None]
    ) -> None:
        self._start = start
        self._runner = runner
        self._campaign = campaign

    def run(self, plan: PlannedTrial) -> Trial:
        runner, campaign = self._runner, self._campaign
        self._start(plan)
        with deferred() as asked:

            def stop() -> Ending | None:
                return "interrupted" if asked.is_set() else None

            number = start_trial(campaign, runner.design, plan)
            facts = runner.run(plan, campaign.trial_path(number), Nobody(stop))
            campaign.log(events.TrialEnded(trial=number, **facts))
        return campaign.ledger.trials[number]


def prepare(runner: TrialRunner, plan: PlannedTrial, stop: StopCheck) -> None:
    outcome = runner.prepare(plan, stop)
    if outcome.ending != "finished":
        raise Paused(outcome.error or "The reset was stopped.")

"""How a planned trial gets run and logged when nobody attends it."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from eva.campaign.opening import start_trial
from eva.campaign.schedule import Plan, Schedule
from eva.campaign.station import Station, Stop, Unwatched
from eva.core.errors import EvaError
from eva.core.interfaces import Simulator
from eva.core.values import Ending
from eva.runtime.interrupts import deferred
from eva.store.campaign import Campaign
from eva.store.ledger import Trial


class Paused(EvaError):
    """The campaign stops here, with the robot holding, and can be resumed."""


class Executor(Protocol):
    """Runs trials in the order in which it is given them."""

    def run(self, plan: Plan) -> Trial:
        """Return once the trial is durable and in the log."""


class Operator(Protocol):
    """A person at the robot. While there is one, the campaign is blind."""

    def confirm(self, question: str) -> bool: ...

    def attend(
        self, station: Station, campaign: Campaign, schedule: Schedule
    ) -> AbstractContextManager[Executor]: ...


class Serial:
    """One trial after another, in this process."""

    def __init__(self, station: Station, campaign: Campaign, *, judged: bool) -> None:
        self._station = station
        self._campaign = campaign
        self._judged = judged

    def run(self, plan: Plan) -> Trial:
        station, campaign = self._station, self._campaign
        prepare(station, plan, lambda: None)
        with deferred() as asked:

            def stop() -> Ending | None:
                return "interrupted" if asked.is_set() else None

            number = start_trial(campaign, station.design, plan)
            facts = record(station, plan, campaign.trial_path(number), stop, judged=self._judged)
            campaign.log("trial_ended", trial=number, **facts)
        return campaign.ledger.trials[number]


def prepare(station: Station, plan: Plan, stop: Stop) -> None:
    outcome = station.prepare(plan, stop)
    if outcome.ending != "finished":
        raise Paused(outcome.error or "Homing was stopped.")


def record(
    station: Station, plan: Plan, folder: Path, stop: Stop, *, judged: bool
) -> dict[str, Any]:
    transport = station.transport
    simulator = transport if judged and isinstance(transport, Simulator) else None
    return station.run(plan, folder, Unwatched(simulator, stop))

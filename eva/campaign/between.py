"""What is done, and checked, between two trials."""

import time
from collections import Counter
from contextlib import suppress

from eva.core.display import Display
from eva.core.drift import Fault
from eva.core.errors import Paused, StoreError
from eva.design.job import Job
from eva.results.results import Results
from eva.rollout.environment import BROKE
from eva.rollout.filming import allow_filming
from eva.store.campaign import Campaign
from eva.store.index import write_index, write_trials
from eva.store.ledger import Trial

PATIENCE = 3  # voids in a row, or errors of one candidate in a row
INDEX_SHARE = 0.02  # of the time, at most, goes to keeping the SQL view current


class BetweenTrials:
    """Keeps the SQL view current, and pauses when going on would be unwise."""

    def __init__(self, job: Job, campaign: Campaign, unattended: Display | None) -> None:
        self._job = job
        self._campaign = campaign
        self._display = unattended
        self._voids = 0
        self._errors: Counter[str] = Counter()
        self._told: set[tuple[str, tuple[Fault, ...]]] = set()
        self._index_due = 0.0
        self._may_film = False

    def check(self, trial: Trial, *, more: bool) -> None:
        self._refresh_index()
        if trial.retake and not self._may_film:
            self._may_film = True
            with suppress(StoreError):  # `eva film` then asks for it
                allow_filming(self._campaign)
        if trial.video_error:
            raise Paused(f"Trial {trial.number} is kept without its video. {trial.video_error}")
        if self._display:
            self._tolerate(trial, self._display, more=more)
        if more:
            self._job.store.check_room()

    def _tolerate(self, trial: Trial, display: Display, *, more: bool) -> None:
        name, void = trial.candidate, trial.status == "void"
        simulated = self._job.design.rig.simulated  # there a refusal is only a failure
        erred = trial.ending == "policy_error" or (
            trial.ending == "unsafe_action" and not simulated
        )
        self._voids = self._voids + 1 if void else 0
        self._errors[name] = self._errors[name] + 1 if erred else 0
        if trial.error:
            if any(Results.blind_among([self._campaign])):  # whoever scores may read this
                name, cause = "A candidate", trial.rig_error or self._confided(trial)
                display.warn(f"Trial {trial.number} ended as {trial.ending}: {cause}")
            else:
                display.warn(
                    f"Trial {trial.number} ({name}) ended as {trial.ending}: {trial.error}"
                )
        self._tell_of_cameras(trial, display)
        if trial.ending == "motor_fault":
            raise Paused(f"Trial {trial.number} counts as a failure. {trial.error}")
        if void and not simulated:
            cause = trial.rig_error or f"It ended as {trial.ending}."
            raise Paused(
                f"Trial {trial.number} is void, and nobody is here to check the robot. {cause}"
            )
        if BROKE in trial.flags and trial.block and more:
            block = self._campaign.ledger.blocks[trial.block - 1]
            if 1 < len(block.candidates) == sum(BROKE in each.flags for each in block.trials):
                raise Paused(
                    f"Every candidate broke the environment in block {trial.block}, so the fault "
                    "may be its own. Mend it, or run this again to keep those failures and go on."
                )
        if self._voids >= PATIENCE:
            raise Paused(f"{PATIENCE} trials in a row were void.")
        if self._errors[trial.candidate] >= PATIENCE and more:
            raise Paused(f"{name} had {PATIENCE} errors in a row.")

    def _tell_of_cameras(self, trial: Trial, display: Display) -> None:
        """Of each camera's fault, or that it is unknown, once."""
        for name, drift in trial.cameras.items():
            if (drift.faults or drift.unknown) and (name, drift.faults) not in self._told:
                self._told.add((name, drift.faults))
                flagged = " is flagged" if drift.faults else ""
                display.warn(f"Trial {trial.number}{flagged}: {name} {drift.finding}.")

    def _confided(self, trial: Trial) -> str:
        path = self._job.store.confide(
            f"Trial {trial.number} of {self._campaign.id}: {trial.error}"
        )
        return f"The cause, which may name its candidate, is in {path}."

    def _refresh_index(self) -> None:
        if (began := time.monotonic()) < self._index_due:
            return
        with suppress(StoreError):  # a view never fails a trial
            write_trials(self._campaign)
            self._index_due = began + (time.monotonic() - began) / INDEX_SHARE
            if not (self._job.store.root / "index.duckdb").exists():
                write_index(self._job.store)

"""Simulated trials run ahead on other processes, and enter the log in the schedule's order.

A trial depends only on its plan, so the campaign is the one that a single process would give. What
was run ahead for a candidate that then left never gets a number, and is thrown away.
"""

import multiprocessing
import os
import secrets
import shutil
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from eva.campaign.execution import Paused, prepare, record
from eva.campaign.resuming import start_trial
from eva.campaign.schedule import PlannedTrial, Schedule
from eva.campaign.trial import TrialRunner
from eva.design.locked import Design
from eva.runtime.interrupts import SIGNALS, deferred
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.disk import move, writing
from eva.store.ledger import Trial

type Key = tuple[int | None, str, int]


class Simulation:
    """Runs trials into folders that are not yet part of a campaign."""

    def __init__(self, design: Design, *, judged: bool) -> None:
        self._design = design
        self._judged = judged
        self._runner: TrialRunner | None = None

    def run(self, plan: PlannedTrial, folder: Path) -> dict[str, Any]:
        if self._runner is None:
            runner = TrialRunner(
                self._design, real_time=False
            ).__enter__()  # for the process's life
            for client in set(runner.clients.values()):
                runner.warm_up(client, plan.task)
            self._runner = runner
        prepare(self._runner, plan, lambda: None)
        return record(self._runner, plan, folder, lambda: None, judged=self._judged)


def key_of(plan: PlannedTrial) -> Key:
    return plan.block, plan.candidate, plan.seed


def adopt(
    campaign: Campaign, design: Design, plan: PlannedTrial, folder: Path, facts: Any
) -> Trial:
    """Enter a trial that has already run."""
    with deferred():
        number = start_trial(campaign, design, plan)
        with writing(folder):
            move(folder, campaign.trial_path(number))
        campaign.log(events.TrialEnded(trial=number, **facts))
    return campaign.ledger.trials[number]


@contextmanager
def pending(campaign: Campaign) -> Iterator[Path]:
    """A folder for trials that have no number yet."""
    try:
        yield campaign.path / "pending" / secrets.token_hex(4)
    finally:
        shutil.rmtree(campaign.path / "pending", ignore_errors=True)


class Pool:
    """This machine's cores."""

    def __init__(
        self, design: Design, campaign: Campaign, schedule: Schedule, workers: int, *, judged: bool
    ) -> None:
        self._design = design
        self._campaign = campaign
        self._schedule = schedule
        self._workers = workers
        self._simulation = Simulation(design, judged=judged)
        self._ahead: dict[Key, tuple[Future[dict[str, Any]], Path]] = {}

    @contextmanager
    def started(self) -> Iterator["Pool"]:
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # each worker has one core
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(self._workers, context, _enlist, (self._simulation,))
        with pending(self._campaign) as self._folder:
            try:
                yield self
            finally:
                self._pool.shutdown(cancel_futures=True)

    def run(self, plan: PlannedTrial) -> Trial:
        wanted = {key_of(p): p for p in islice(self._schedule.upcoming(), 3 * self._workers)}
        for key in self._ahead.keys() - wanted.keys():
            self._ahead.pop(key)[0].cancel()
        try:
            for key, later in ({key_of(plan): plan} | wanted).items():
                if key not in self._ahead:
                    folder = self._folder / secrets.token_hex(8)
                    self._ahead[key] = self._pool.submit(_run, later, folder), folder
            future, folder = self._ahead.pop(key_of(plan))
            facts = future.result()
        except BrokenProcessPool:
            raise Paused("A worker died, perhaps for want of memory. Try fewer workers.") from None
        return adopt(self._campaign, self._design, plan, folder, facts)


_simulation: Simulation


def _enlist(simulation: Simulation) -> None:
    global _simulation
    _simulation = simulation
    for number in SIGNALS:  # the runner decides when workers stop
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_follow_runner, daemon=True).start()


def _follow_runner() -> None:
    """End with the runner, even if it is killed."""
    runner = multiprocessing.parent_process()
    assert runner
    runner.join()
    os._exit(1)


def _run(plan: PlannedTrial, folder: Path) -> dict[str, Any]:
    return _simulation.run(plan, folder)

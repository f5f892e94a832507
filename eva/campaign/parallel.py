"""Trials of a rig that can be copied run ahead on other processes, and enter the log in order.

A trial depends only on its plan, so the campaign is the one that a single process would give. What
was run ahead for a candidate that then left never gets a number, and is thrown away.
"""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from pydantic import TypeAdapter

from eva.campaign.execution import Paused, prepare
from eva.campaign.judging import Nobody
from eva.campaign.resuming import start_trial
from eva.campaign.schedule import PlannedTrial, Schedule
from eva.campaign.trial import TrialRunner
from eva.core.hosting import Hosted, HostedError, HostLost
from eva.core.identity import differences
from eva.design.job import Job
from eva.design.locked import Design
from eva.runtime.interrupts import deferred
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.disk import move, writing
from eva.store.ledger import Trial

type Key = tuple[int | None, str, int]

_PLAN = TypeAdapter(PlannedTrial)


class RigCopy:
    """Runs trials into folders that are not yet part of a campaign. It takes plain values."""

    def set_up(self, design: str, judged: bool, identities: dict[str, Any]) -> None:
        self._design = Design.model_validate_json(design)
        self._runner = runner = TrialRunner(self._design, real_time=False, judged=judged)
        runner.__enter__()  # for the process's life
        for client in runner.policies:
            runner.warm_up(client, next(iter(self._design.protocol.tasks().values())))
        for name, identity in runner.identities().items():
            if differences(identities[name], identity):
                raise Paused(f"The weights of {name} have changed since the campaign began.")

    def run(self, plan: bytes, folder: str) -> dict[str, Any]:
        planned = _PLAN.validate_json(plan)
        prepare(self._runner, planned, lambda: None)
        return self._runner.run(planned, Path(folder), Nobody(lambda: None))


def copy_settings(job: Job, campaign: Campaign) -> tuple[str, bool, dict[str, Any]]:
    """The arguments of `RigCopy.set_up`."""
    known = {name: event.identity for name, event in campaign.ledger.handshakes.items()}
    return job.design.model_dump_json(), job.judged, known


def packed(plan: PlannedTrial) -> bytes:
    return _PLAN.dump_json(plan)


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
    """This machine's cores. Unlike multiprocessing's, a worker never runs the caller's script."""

    def __init__(self, job: Job, campaign: Campaign, schedule: Schedule, workers: int) -> None:
        self._job = job
        self._campaign = campaign
        self._schedule = schedule
        self._workers = workers
        self._settings = copy_settings(job, campaign)
        self._idle: SimpleQueue[Hosted] = SimpleQueue()
        self._ready: set[Hosted] = set()
        self._ahead: dict[Key, tuple[Future[dict[str, Any]], Path]] = {}

    @contextmanager
    def started(self) -> Iterator["Pool"]:
        environment = {
            "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"),  # each worker has one core
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        with (
            pending(self._campaign) as self._folder,
            ExitStack() as closing,
            ExitStack() as killing,
        ):
            for _ in range(self._workers):
                worker = Hosted(f"{__name__}:{RigCopy.__name__}", environment=environment)
                closing.callback(worker.close)
                killing.callback(worker.kill)
                self._idle.put(worker)
            self._threads = ThreadPoolExecutor(self._workers)
            closing.callback(self._threads.shutdown, cancel_futures=True)
            yield self

    def run(self, plan: PlannedTrial) -> Trial:
        wanted = {key_of(p): p for p in islice(self._schedule.upcoming(), 3 * self._workers)}
        for key in self._ahead.keys() - wanted.keys():
            self._ahead.pop(key)[0].cancel()
        for key, later in ({key_of(plan): plan} | wanted).items():
            if key not in self._ahead:
                folder = self._folder / secrets.token_hex(8)
                self._ahead[key] = self._threads.submit(self._run, later, folder), folder
        future, folder = self._ahead.pop(key_of(plan))
        try:
            facts = future.result()
        except HostLost as error:
            raise Paused(f"A worker {error} Try fewer workers.") from None
        except HostedError as error:
            raise Paused(
                error.text if error.kind == "Paused" else f"A worker raised {error}"
            ) from None
        return adopt(self._campaign, self._job.design, plan, folder, facts)

    def _run(self, plan: PlannedTrial, folder: Path) -> dict[str, Any]:
        worker = self._idle.get()
        try:
            if worker not in self._ready:
                worker.call("set_up", *self._settings, timeout_s=None)
                self._ready.add(worker)
            facts: dict[str, Any] = worker.call("run", packed(plan), str(folder), timeout_s=None)
            return facts
        finally:
            self._idle.put(worker)

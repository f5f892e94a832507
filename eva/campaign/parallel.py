"""Trials of a rig that can be copied run ahead on other processes, and enter the log in order.

A trial depends only on its plan, so the campaign is the one that a single process would give. What
was run ahead for a candidate that then left never gets a number, and is thrown away.
"""

import gc
import os
import secrets
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self, cast

from pydantic import TypeAdapter

from eva.campaign.batching import Batcher, batched_design
from eva.campaign.schedule import Schedule
from eva.core.errors import Paused, PolicyLost
from eva.core.hosted_part import HostedPart
from eva.core.hosting import HostedError
from eva.core.identity import Evidence
from eva.core.interfaces import BatchPolicy
from eva.core.values import Ending
from eva.design.job import Job
from eva.design.locked import Design
from eva.rollout.log import start_trial
from eva.rollout.plan import PlannedTrial
from eva.rollout.replaying import draw_first
from eva.rollout.rollout import Rollout
from eva.rollout.trial import record_trial
from eva.runtime.interrupts import deferred
from eva.runtime.resetting import StopCheck
from eva.scoring.judging import Nobody
from eva.store import events
from eva.store.arrow import without_pandas
from eva.store.campaign import Campaign
from eva.store.disk import move, writing
from eva.store.ledger import Trial
from eva.store.weights import stored_evidence, stored_probe

type Key = tuple[int | None, str, int]

_PLAN = TypeAdapter(PlannedTrial)
_EVIDENCE = TypeAdapter(dict[str, Evidence])


class RigCopy:
    """Runs trials into folders that are not yet part of a campaign. It takes plain values."""

    def set_up(
        self, design: str, judged: bool, probe: bytes | None, evidence: bytes, left_out: str
    ) -> None:
        rollout = Rollout(Design.unsealed(design, left_out), real_time=False, judged=judged)
        self._rollout = _warmed(rollout.__enter__())  # for the process's life
        rollout.candidates.expect(probe, _EVIDENCE.validate_json(evidence))
        for name, *_ in rollout.candidates.by_client().values():
            try:
                rollout.candidates.check_weights(name)
            except PolicyLost as error:
                raise Paused(f"{name}: {error}") from None
        without_pandas()
        gc.freeze()  # all that is loaded stays, and would slow every collection

    def run(self, plan: bytes, folder: str) -> dict[str, Any]:
        return _run_ahead(self._rollout, _PLAN.validate_json(plan), Path(folder), lambda: None)


def _warmed(rollout: Rollout) -> Rollout:
    if rollout.environment and rollout.design.rig.record.video:
        draw_first(rollout.environment, next(iter(rollout.design.protocol.tasks().values())).scene)
    for client in rollout.candidates.policies:
        rollout.warm_up(client)
    return rollout


def _run_ahead(
    rollout: Rollout, plan: PlannedTrial, folder: Path, stop: StopCheck
) -> dict[str, Any]:
    """The trial's record, as plain values."""
    if (reset := rollout.prepare(plan, stop)).ending != "finished":
        raise Paused(reset.error or "The reset was stopped.")
    return record_trial(rollout, plan, folder, Nobody(stop)).model_dump(exclude_unset=True)


def copy_settings(job: Job, campaign: Campaign) -> tuple[str, bool, bytes | None, bytes, str]:
    """The arguments of `RigCopy.set_up`. Only the last holds secrets."""
    evidence = _EVIDENCE.dump_json(stored_evidence(campaign))
    design, left_out = job.design.sealed()
    return design, job.judged, stored_probe(campaign), evidence, left_out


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


class _Ahead[W](ABC):
    """Keeps some workers busy with the trials that come next."""

    def __init__(self, job: Job, campaign: Campaign, schedule: Schedule, workers: int) -> None:
        self._job = job
        self._campaign = campaign
        self._schedule = schedule
        self._workers = workers
        self._idle: SimpleQueue[W] = SimpleQueue()
        self._ready: set[W] = set()
        self._ahead: dict[Key, tuple[Future[dict[str, Any]], Path]] = {}

    @contextmanager
    def started(self) -> Iterator[Self]:
        with (
            pending(self._campaign) as self._folder,
            ExitStack() as closing,
            ExitStack() as stopping,
        ):
            for _ in range(self._workers):
                self._idle.put(self._start_worker(closing, stopping))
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
        return adopt(self._campaign, self._job.design, plan, folder, future.result())

    def _run(self, plan: PlannedTrial, folder: Path) -> dict[str, Any]:
        worker = self._idle.get()
        try:
            if worker not in self._ready:
                self._set_up(worker)
                self._ready.add(worker)
            return self._run_on(worker, plan, folder)
        finally:
            self._idle.put(worker)

    @abstractmethod
    def _start_worker(self, closing: ExitStack, stopping: ExitStack) -> W:
        """`stopping` unwinds while trials may still run, and `closing` once none does."""

    @abstractmethod
    def _set_up(self, worker: W) -> None: ...

    @abstractmethod
    def _run_on(self, worker: W, plan: PlannedTrial, folder: Path) -> dict[str, Any]: ...


class Pool(_Ahead[HostedPart]):
    """This machine's cores. Unlike multiprocessing's, a worker never runs the caller's script."""

    def _start_worker(self, closing: ExitStack, stopping: ExitStack) -> HostedPart:
        self._settings = copy_settings(self._job, self._campaign)
        environment = {"OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1")}  # a core each
        worker = HostedPart(
            f"{__name__}:{RigCopy.__name__}",
            "A worker",
            environment=environment,
            raised=Paused,
            lost=Paused,
            explain=_paused,
        )
        worker.start()
        closing.callback(worker.close)
        stopping.callback(worker.kill)
        return worker

    def _set_up(self, worker: HostedPart) -> None:
        worker.call("set_up", *self._settings, timeout_s=None)

    def _run_on(self, worker: HostedPart, plan: PlannedTrial, folder: Path) -> dict[str, Any]:
        facts: dict[str, Any] = worker.call("run", packed(plan), str(folder), timeout_s=None)
        return facts


def _paused(error: HostedError) -> Paused | None:
    return Paused(error.text) if error.kind == Paused.__name__ else None


class BatchPool(_Ahead[Rollout]):
    """Threads that share the models that `rollout` has loaded.

    An environment has a process of its own, so threads are enough to fill every core.
    """

    def __init__(
        self, job: Job, campaign: Campaign, schedule: Schedule, workers: int, rollout: Rollout
    ) -> None:
        super().__init__(job, campaign, schedule, workers)
        batchers = {
            client: Batcher(cast(BatchPolicy, policy), client.info)
            for client, policy in rollout.candidates.policies.items()
        }
        self._batchers = {
            name: batchers[client] for name, client in rollout.candidates.clients.items()
        }
        self._design = batched_design(job.design, workers)
        self._expected = stored_probe(campaign), stored_evidence(campaign)
        self._videos = rollout.videos
        self._stop: Ending | None = None
        rollout.transport.close()  # it has served pre-flight, and would only take memory

    def _start_worker(self, closing: ExitStack, stopping: ExitStack) -> Rollout:
        rollout = Rollout(
            self._design, real_time=False, judged=self._job.judged, objects=self._batchers
        )
        rollout.videos = self._videos
        stopping.callback(rollout.transport.close)  # a step may be hanging
        stopping.callback(setattr, self, "_stop", "interrupted")
        return closing.enter_context(rollout)

    def _set_up(self, worker: Rollout) -> None:
        _warmed(worker).candidates.expect(*self._expected)

    def _run_on(self, worker: Rollout, plan: PlannedTrial, folder: Path) -> dict[str, Any]:
        with self._batchers[plan.candidate].serving():
            return _run_ahead(worker, plan, folder, lambda: self._stop)


def can_batch(job: Job, rollout: Rollout) -> bool:
    """Not where latency is measured: a batch's time is no one request's."""
    clients = rollout.candidates.clients.values()
    return (
        bool(job.parallel and job.design.rig.environment)
        and job.options.executor == "local"
        and all(c.info.batches and c.settings.latency_ms is not None for c in clients)
    )

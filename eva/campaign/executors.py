"""Chooses who runs a campaign's trials: an operator, this process, workers or Slurm."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from eva.campaign.parallel import BatchPool, Pool, can_batch
from eva.campaign.schedule import Schedule
from eva.campaign.slurm import Slurm
from eva.core.display import Display
from eva.core.process import cores
from eva.core.text import redact
from eva.design.job import Job
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.rollout.start_check import StartCheck
from eva.rollout.trial import run_trial
from eva.runtime.interrupts import deferred
from eva.scoring.judging import Nobody
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.ledger import Trial

BATCH_PER_CORE, MAX_BATCH = 3, 16  # workers that share a model: some step while the others wait


class Executor(Protocol):
    """Runs trials in the order in which it is given them."""

    def run(self, plan: PlannedTrial) -> Trial:
        """Return once the trial is durable and in the log."""


class Operator(Protocol):
    """A person at the robot."""

    def confirm(self, question: str) -> bool: ...

    def attend(
        self, rollout: Rollout, campaign: Campaign, schedule: Schedule
    ) -> AbstractContextManager[Executor]: ...


class Serial:
    """One trial after another, in this process. `start` readies the rig, or raises Paused."""

    def __init__(
        self, rollout: Rollout, campaign: Campaign, start: Callable[[PlannedTrial], None]
    ) -> None:
        self._rollout, self._campaign, self._start = rollout, campaign, start

    def run(self, plan: PlannedTrial) -> Trial:
        self._start(plan)
        self._rollout.cameras.require(self._campaign, plan.task.condition, self._rollout.deployment)
        with deferred() as asked:
            nobody = Nobody(lambda: "interrupted" if asked.is_set() else None)
            return run_trial(self._rollout, self._campaign, plan, nobody)


def open_unattended(
    job: Job, rollout: Rollout, campaign: Campaign, schedule: Schedule, display: Display
) -> AbstractContextManager[Executor]:
    def reset_failed(reason: str) -> None:
        campaign.log(events.ResetFailed(reason=redact(reason)))
        display.warn(f"The reset failed. {reason}")

    starter = StartCheck(rollout, job.options.start, reset_failed)
    serial = nullcontext(Serial(rollout, campaign, starter.prepare))
    if starter.checks or rollout.candidates.reset_policies:
        return serial  # each start depends on the trial before it
    if can_batch(job, rollout) and not rollout.candidates.take_turns:
        wanted = job.options.workers or max(cores(), min(BATCH_PER_CORE * cores(), MAX_BATCH))
        if (workers := min(wanted, schedule.analysis.remaining())) > 1:
            return BatchPool(job, campaign, schedule, workers, rollout).started()
    if job.options.executor == "slurm":
        return Slurm(job, campaign, schedule).started() if job.parallel else serial
    if (workers := min(_workers(job, rollout), schedule.analysis.remaining())) > 1:
        return Pool(job, campaign, schedule, workers).started()
    return serial


def _workers(job: Job, rollout: Rollout) -> int:
    """How many trials run at once on this computer, where they share no model."""
    clients = rollout.candidates.clients.values()
    if not job.parallel or any(client.info.stateful for client in clients):
        return 1  # one robot, or a server that cannot be shared
    # Workers would slow each other's requests, and a measured latency is charged to the policy.
    slowed = any(client.settings.latency_ms is None or client.info.heavy for client in clients)
    return job.options.workers or (1 if slowed else cores())


def spares_a_core(job: Job, rollout: Rollout) -> bool:
    """Whether other work can run beside the trials, and neither slow nor change one."""
    clients = rollout.candidates.clients.values()
    timed = job.real_time or any(client.settings.latency_ms is None for client in clients)
    return not (timed or can_batch(job, rollout)) and _workers(job, rollout) < cores()

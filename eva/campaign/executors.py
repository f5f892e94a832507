"""Chooses who runs a campaign's trials: an operator, this process, workers or Slurm."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from eva.campaign.execution import Executor, Operator, Serial
from eva.campaign.night import Night
from eva.campaign.parallel import BatchPool, Pool, can_batch
from eva.campaign.schedule import Schedule
from eva.campaign.slurm import Slurm
from eva.campaign.starting import Starter
from eva.campaign.trial import TrialRunner
from eva.core.clock import MonotonicClock
from eva.core.display import Display
from eva.core.errors import InputError
from eva.core.process import cores
from eva.core.text import redact
from eva.design.job import Job
from eva.store import events
from eva.store.campaign import Campaign

BATCH_PER_CORE, MAX_BATCH = 3, 16  # workers that share a model: some step while the others wait


@contextmanager
def open_executor(
    job: Job,
    runner: TrialRunner,
    campaign: Campaign,
    schedule: Schedule,
    display: Display,
    operator: Operator | None,
) -> Iterator[Executor]:
    if operator:
        with operator.attend(runner, campaign, schedule) as attended:
            yield attended
        return
    with _unattended(job, runner, campaign, schedule, display) as executor:
        night = Night(executor, runner, campaign, job.options.night, display, MonotonicClock())
        yield night
        night.finish()


def _unattended(
    job: Job, runner: TrialRunner, campaign: Campaign, schedule: Schedule, display: Display
) -> AbstractContextManager[Executor]:
    def reset_failed(reason: str) -> None:
        campaign.log(events.ResetFailed(reason=redact(reason)))
        display.warn(f"The reset failed. {reason}")

    starter = Starter(runner, job.options.start, reset_failed)
    serial = nullcontext(Serial(runner, campaign, starter.prepare))
    if starter.checks or runner.reset_policies:  # each start depends on the trial before it
        return serial
    if can_batch(job, runner):
        wanted = job.options.workers or max(cores(), min(BATCH_PER_CORE * cores(), MAX_BATCH))
        if (workers := min(wanted, schedule.analysis.remaining())) > 1:
            return BatchPool(job, campaign, schedule, workers, runner).started()
    if job.options.executor == "slurm":
        if any(client.info.stateful for client in runner.clients.values()):
            raise InputError(
                "Slurm jobs cannot share a stateful policy server. Use executor=local."
            )
        return Slurm(job, campaign, schedule).started() if job.parallel else serial
    if (workers := min(_workers(job, runner), schedule.analysis.remaining())) > 1:
        return Pool(job, campaign, schedule, workers).started()
    return serial


def _workers(job: Job, runner: TrialRunner) -> int:
    """How many trials run at once on this computer, where they share no model."""
    clients = runner.clients.values()
    if not job.parallel or any(client.info.stateful for client in clients):
        return 1  # one robot, or a server that cannot be shared
    # Workers would slow each other's requests, and a measured latency is charged to the policy.
    slowed = any(client.settings.latency_ms is None or client.info.heavy for client in clients)
    return job.options.workers or (1 if slowed else cores())


def spares_a_core(job: Job, runner: TrialRunner) -> bool:
    """Whether other work can run beside the trials, and neither slow nor change one."""
    clients = runner.clients.values()
    timed = job.real_time or any(client.settings.latency_ms is None for client in clients)
    return not (timed or can_batch(job, runner)) and _workers(job, runner) < cores()

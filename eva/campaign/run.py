"""Runs a campaign from pre-flight until it is over or pauses."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

from eva.campaign import resuming
from eva.campaign.display import Display
from eva.campaign.execution import Executor, Operator, Paused, Serial
from eva.campaign.exported import exported_conditions
from eva.campaign.finding import (
    MOST_KEYS,
    as_locked,
    changed_weights,
    find_newest,
    find_resumable,
    has_work,
    near_match,
)
from eva.campaign.night import Night, check_night, notify
from eva.campaign.parallel import BatchPool, Pool, can_batch
from eva.campaign.preflight import (
    Finding,
    check_candidates,
    check_judge_and_reset,
    check_ranges,
    check_rig,
)
from eva.campaign.reviews import Reviews
from eva.campaign.schedule import Schedule
from eva.campaign.scores import waiting
from eva.campaign.slurm import Slurm, check_slurm
from eva.campaign.starting import Starter
from eva.campaign.trial import TrialRunner
from eva.core.clock import MonotonicClock
from eva.core.errors import EvaError, InputError, StoreError
from eva.core.text import redact
from eva.design.job import Job
from eva.results import wording
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.index import write_index, write_trials
from eva.store.ledger import Trial
from eva.store.store import Store

PATIENCE = 3  # voids in a row, or errors of one candidate in a row
BATCH_PER_CORE, MAX_BATCH = 3, 16  # workers that share a model: some step while the others wait
INDEX_SHARE = 0.02  # of the time, at most, goes to keeping the SQL view current

type Identities = dict[str, dict[str, Any]]  # by candidate


@dataclass(frozen=True)
class RunEnd:
    """What one call of `run_campaign` came to."""

    campaign: Campaign
    paused: str | None  # why, if the campaign is not over
    interrupted: bool = False  # by Ctrl-C or another signal


def run_campaign(
    job: Job,
    display: Display,
    operator: Operator | None = None,
    on_spare_core: Callable[[Campaign], None] = lambda campaign: None,
) -> RunEnd:
    """Start or resume the job's campaign. Nothing is stored unless pre-flight passes.

    `on_spare_core` is called before the first trial, if other work can neither slow nor change one.
    """

    def conduct(job: Job, campaign: Campaign) -> RunEnd:
        if _spares_a_core(job, runner):
            on_spare_core(campaign)
        return _conduct(job, runner, campaign, identities, display, operator)

    if job.options.executor == "slurm":
        check_slurm(job)
    campaign = _resumable(job, operator)
    locked, kept = as_locked(job, campaign) if campaign else (job, [])
    runner = TrialRunner(
        locked.design, real_time=job.real_time, judged=job.judged, objects=job.objects
    )
    if operator is None:
        check_night(locked, runner, display)
    job.store.check_room()
    with campaign.claim() if campaign else nullcontext(), runner:
        identities = _preflight(job, runner, display, operator)
        if campaign is None:
            if job.options.resume == "auto" and (words := near_match(job)):
                display.say(words)
        elif not _weights_differ(job, campaign, identities, display):
            done = len(campaign.ledger.trials)
            display.say(f"Resuming {campaign.name} ({campaign.id}) after {done} trials.")
            if kept:
                display.say(f"It keeps the defaults that it began with: {', '.join(kept):.300}.")
            return conduct(locked, campaign)
        if not kept:
            campaign = resuming.create(job.store, job.design, job.name, job.command, "campaign")
            with campaign.claim():
                display.say(f"Starting {campaign.name} ({campaign.id}).")
                return conduct(job, campaign)
    # The rig was built for the old campaign's settings, and a new one takes today's.
    anew = job.options.model_copy(update={"resume": "never"})
    return run_campaign(replace(job, options=anew), display, operator, on_spare_core)


def already_over(jobs: Sequence[Job]) -> int:
    """How many of a sweep's campaigns ended before it was stopped. A whole sweep starts anew."""
    for index, job in enumerate(jobs):
        found = find_newest(job)
        if job.options.resume != "auto" or not found or has_work(found, job.design):
            return index
    return 0


def drive(
    campaign: Campaign,
    schedule: Schedule,
    executor: Executor,
    after_trial: Callable[[Trial], None],
) -> None:
    """Run trials until the schedule has none left."""
    while plan := schedule.next():
        after_trial(executor.run(plan))
    campaign.log(events.Finished())


def _preflight(
    job: Job, runner: TrialRunner, display: Display, operator: Operator | None
) -> Identities:
    findings = check_rig(runner) + check_judge_and_reset(runner)
    with _blinded(job.store, operator):
        findings += _masked(check_candidates(runner), job.store, operator)
        findings += check_ranges(runner)
    display.findings(findings)
    return runner.identities()


def _weights_differ(job: Job, campaign: Campaign, identities: Identities, display: Display) -> bool:
    """One candidate is one set of weights, so other weights never continue a campaign."""
    campaign.refresh()
    if not (changed := changed_weights(campaign, identities)):
        return False
    name, fields = next(iter(changed.items()))
    cause = (
        f"{'A candidate' if job.attended else name} is not the policy that ran in {campaign.id}: "
        f"its identity differs in {', '.join(fields[:MOST_KEYS])}."
    )
    if job.options.resume != "auto":
        raise InputError(f"{cause} Restore its weights, or use resume=never for a new campaign.")
    display.warn(f"{cause} So this is a new campaign.")
    return True


def _conduct(
    job: Job,
    runner: TrialRunner,
    campaign: Campaign,
    identities: Identities,
    display: Display,
    operator: Operator | None,
) -> RunEnd:
    news = "has stopped on an error."
    try:
        end = _run_trials(job, runner, campaign, identities, display, operator)
        news = f"is paused. {end.paused}" if end.paused else "has run all its trials."
        if job.options.notify.url and (count := len(waiting(campaign))):
            news += f" Trials that wait for a score: {count}."
        return end
    finally:
        notify(job.options.notify, f"eva: {campaign.name} {news}", display)


def _run_trials(
    job: Job,
    runner: TrialRunner,
    campaign: Campaign,
    identities: Identities,
    display: Display,
    operator: Operator | None,
) -> RunEnd:
    try:
        schedule = _open(job, runner, campaign, identities, display, operator)
        reviews = Reviews(runner, campaign, display)
        with (
            reviews.running(),
            _executor(job, runner, campaign, schedule, display, operator) as executor,
            display.progress(shown=operator is None) as advance,
        ):
            between = _BetweenTrials(job, campaign, display if operator is None else None)

            def after_trial(trial: Trial) -> None:
                if operator is None:
                    reviews.add(trial)
                schedule.analysis.update()
                advance(trial.number, schedule.analysis.remaining())
                between.check(trial, more=schedule.analysis.remaining() > 0)

            advance(len(campaign.ledger.trials), schedule.analysis.remaining())
            drive(campaign, schedule, executor, after_trial)
        return RunEnd(campaign, None)
    except InputError:
        raise
    except (EvaError, KeyboardInterrupt) as error:
        reason = redact(str(error)) or "Interrupted."
        with suppress(StoreError):  # on a full disk, the next start does this
            resuming.recover(campaign)
            campaign.log(events.Paused(reason=reason))
        return RunEnd(campaign, reason, isinstance(error, KeyboardInterrupt))


def _open(
    job: Job,
    runner: TrialRunner,
    campaign: Campaign,
    identities: Identities,
    display: Display,
    operator: Operator | None,
) -> Schedule:
    campaign.refresh()
    if number := resuming.recover(campaign):
        display.warn(f"Trial {number} was cut short. It is kept as a void, and will run again.")
    campaign.log(
        events.Opened(operator=job.operator, blind=bool(operator), eva_version=version("eva"))
    )
    for news in resuming.amend(campaign, job.design):
        display.say(f"Amended: {news}")
    resuming.note_policies(campaign, runner, identities)
    audited = not operator and runner.automatic and not runner.trusted
    schedule = Schedule(campaign, audited=audited)
    design = schedule.analysis.design
    if not campaign.ledger.trials and (known := exported_conditions(job.store, design)):
        display.warn(
            f"Trials from these starts were exported: {', '.join(known):.200}. "
            "A policy that was trained on them may do better here than on new ones."
        )
    comparison, budget = schedule.analysis.comparison, design.protocol.blocks
    if comparison.pairs and budget < (needed := comparison.smallest_budget()):
        display.warn(f"blocks={budget} can never give a verdict: that takes at least {needed}.")
    elif not campaign.ledger.trials:
        display.say(wording.reach(schedule.analysis.plan))
        if audited:
            display.say("A person will audit this judge. That takes about a fifth more blocks.")
    return schedule


def _resumable(job: Job, operator: Operator | None) -> Campaign | None:
    campaign = find_resumable(job, "campaign", lambda found: has_work(found, job.design))
    if campaign and operator and job.options.resume == "auto":
        trials = len(campaign.ledger.trials)
        question = f"Resume {campaign.name} after {trials} trials? No starts a new campaign."
        return campaign if operator.confirm(question) else None
    return campaign


@contextmanager
def _executor(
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
        wanted = job.options.workers or max(_cores(), min(BATCH_PER_CORE * _cores(), MAX_BATCH))
        if (workers := min(wanted, schedule.analysis.remaining())) > 1:
            return BatchPool(job, campaign, schedule, workers, runner).started()
    stateful = any(client.info.stateful for client in runner.clients.values())
    if stateful and job.options.executor == "slurm":
        raise InputError("Slurm jobs cannot share a stateful policy server. Use executor=local.")
    if not job.parallel or stateful:  # one robot, or a server that cannot be shared
        return serial
    if job.options.executor == "slurm":
        return Slurm(job, campaign, schedule).started()
    workers = min(job.options.workers or _default_workers(runner), schedule.analysis.remaining())
    if workers > 1:
        return Pool(job, campaign, schedule, workers).started()
    return serial


def _default_workers(runner: TrialRunner) -> int:
    # Workers would slow each other's requests, and a measured latency is charged to the policy.
    if any(
        client.settings.latency_ms is None or client.info.heavy
        for client in runner.clients.values()
    ):
        return 1
    return _cores()


def _spares_a_core(job: Job, runner: TrialRunner) -> bool:
    clients = runner.clients.values()
    timed = job.real_time or any(client.settings.latency_ms is None for client in clients)
    if timed or can_batch(job, runner):
        return False
    alone = not job.parallel or any(client.info.stateful for client in clients)
    return (1 if alone else job.options.workers or _default_workers(runner)) < _cores()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _BetweenTrials:
    """Keeps the SQL view current, and pauses when going on would be unwise."""

    def __init__(self, job: Job, campaign: Campaign, unattended: Display | None) -> None:
        self._job = job
        self._campaign = campaign
        self._display = unattended
        self._voids = 0
        self._errors: Counter[str] = Counter()
        self._index_due = 0.0

    def check(self, trial: Trial, *, more: bool) -> None:
        self._refresh_index()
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
            audited = trial.block and self._campaign.ledger.blocks[trial.block - 1].audited
            whose = "" if audited else f" ({name})"  # its auditor may read this
            display.warn(f"Trial {trial.number}{whose} ended as {trial.ending}: {trial.error}")
        if trial.ending == "motor_fault":
            raise Paused(f"Trial {trial.number} counts as a failure. {trial.error}")
        if void and not simulated:
            raise Paused(f"Trial {trial.number} is void, and nobody is here to check the robot.")
        if self._voids >= PATIENCE:
            raise Paused(f"{PATIENCE} trials in a row were void.")
        if self._errors[name] >= PATIENCE and more:
            raise Paused(f"{name} had {PATIENCE} errors in a row.")

    def _refresh_index(self) -> None:
        if (began := time.monotonic()) < self._index_due:
            return
        with suppress(StoreError):  # a view never fails a trial
            write_trials(self._campaign)
            self._index_due = began + (time.monotonic() - began) / INDEX_SHARE
            if not (self._job.store.root / "index.duckdb").exists():
                write_index(self._job.store)


@contextmanager
def _blinded(store: Store, operator: Operator | None) -> Iterator[None]:
    try:
        yield
    except EvaError as error:
        if operator is None:
            raise
        path = store.confide(redact(str(error)))
        kind = InputError if isinstance(error, InputError) else EvaError
        raise kind(
            f"A candidate failed pre-flight. The cause, which names it, is in {path}."
        ) from None


def _masked(findings: list[Finding], store: Store, operator: Operator | None) -> list[Finding]:
    if operator is None:
        return findings
    masked = [Finding("candidates", f"all {len(findings)} answered")]
    if warnings := [f"{item.subject}: {item.text}" for item in findings if item.warning]:
        path = store.confide("; ".join(warnings))
        masked.append(Finding("latency", f"too long for a chunk; see {path}", warning=True))
    return masked

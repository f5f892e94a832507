"""Runs a campaign from pre-flight until it is over or pauses."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib.metadata import version

from eva.campaign import resuming
from eva.campaign.display import Display
from eva.campaign.execution import Executor, Operator, Paused, Serial
from eva.campaign.exported import exported_conditions
from eva.campaign.parallel import Pool
from eva.campaign.preflight import Finding, check_candidates, check_rig
from eva.campaign.schedule import Schedule
from eva.campaign.slurm import Slurm, check_slurm
from eva.campaign.trial import TrialRunner
from eva.core.errors import EvaError, InputError, StoreError
from eva.core.text import redact
from eva.design.job import Job
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.index import write_index, write_trials
from eva.store.ledger import Trial
from eva.store.store import Store

PATIENCE = 3  # voids in a row, or errors of one candidate in a row
INDEX_SHARE = 0.02  # of the time, at most, goes to keeping the SQL view current


@dataclass(frozen=True)
class RunEnd:
    """What one call of `run_campaign` came to."""

    campaign: Campaign
    paused: str | None  # why, if the campaign is not over


def run_campaign(job: Job, display: Display, operator: Operator | None = None) -> RunEnd:
    """Start or resume the job's campaign. Nothing is stored unless pre-flight passes."""
    store = job.store
    runner = TrialRunner(job.design, real_time=job.real_time)
    if job.options.executor == "slurm":
        check_slurm(job)
    store.check_room()
    campaign = _resumable(job, operator)
    with campaign.claim() if campaign else nullcontext(), runner:
        findings = check_rig(runner, judged=job.judged)
        with _blinded(store, operator):
            findings += _masked(check_candidates(runner), store, operator)
        display.findings(findings)
        if campaign:
            done = len(campaign.ledger.trials)
            display.say(f"Resuming {campaign.name} ({campaign.id}) after {done} trials.")
            return _conduct(job, runner, campaign, display, operator)
        campaign = resuming.create(store, job.design, job.name, job.command, "campaign")
        with campaign.claim():
            display.say(f"Starting {campaign.name} ({campaign.id}).")
            return _conduct(job, runner, campaign, display, operator)


def already_over(jobs: Sequence[Job]) -> int:
    """How many of a sweep's campaigns ended before it was stopped. A whole sweep starts anew."""
    for index, job in enumerate(jobs):
        found = resuming.find_newest(job.store, job.design, job.given_name)
        if job.options.resume != "auto" or not found or resuming.has_work(found, job.design):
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


def _conduct(
    job: Job, runner: TrialRunner, campaign: Campaign, display: Display, operator: Operator | None
) -> RunEnd:
    try:
        schedule = _open(job, runner, campaign, display, operator)
        with (
            _executor(job, runner, campaign, schedule, operator) as executor,
            display.progress(shown=operator is None) as advance,
        ):
            steward = _Steward(job, campaign, display if operator is None else None)

            def after_trial(trial: Trial) -> None:
                schedule.analysis.update()
                advance(trial.number, schedule.analysis.remaining())
                steward.check(trial, more=schedule.analysis.remaining() > 0)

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
        return RunEnd(campaign, reason)


def _open(
    job: Job, runner: TrialRunner, campaign: Campaign, display: Display, operator: Operator | None
) -> Schedule:
    campaign.refresh()
    if number := resuming.recover(campaign):
        display.warn(f"Trial {number} was cut short. It is kept as a void, and will run again.")
    campaign.log(
        events.Opened(operator=job.operator, blind=bool(operator), eva_version=version("eva"))
    )
    for news in resuming.amend(campaign, job.design):
        display.say(f"Amended: {news}")
    infos = {name: client.info for name, client in runner.clients.items()}
    if changed := resuming.note_policies(campaign, infos):
        whose = "a candidate" if operator else ", ".join(changed)
        display.warn(f"The handshake of {whose} has changed since the last run. This is logged.")
    schedule = Schedule(campaign)
    design = schedule.analysis.design
    if not campaign.ledger.trials and (known := exported_conditions(job.store, design)):
        display.warn(
            f"Trials from these starts were exported: {', '.join(known):.200}. "
            "A policy that was trained on them may do better here than on new ones."
        )
    comparison, budget = schedule.analysis.comparison, design.protocol.blocks
    if comparison.pairs and budget < (needed := comparison.smallest_budget()):
        display.warn(f"blocks={budget} can never give a verdict: that takes at least {needed}.")
    return schedule


def _resumable(job: Job, operator: Operator | None) -> Campaign | None:
    if job.options.resume == "never":
        return None
    if job.options.resume != "auto":
        return resuming.find_named(job.store, job.design, job.options.resume)
    campaign = resuming.find_unfinished(job.store, job.design, job.given_name)
    if campaign and operator:
        trials = len(campaign.ledger.trials)
        question = f"Resume {campaign.name} after {trials} trials? No starts a new campaign."
        return campaign if operator.confirm(question) else None
    return campaign


def _executor(
    job: Job, runner: TrialRunner, campaign: Campaign, schedule: Schedule, operator: Operator | None
) -> AbstractContextManager[Executor]:
    if operator:
        return operator.attend(runner, campaign, schedule)
    stateful = any(client.info.stateful for client in runner.clients.values())
    if stateful and job.options.executor == "slurm":
        raise InputError("Slurm jobs cannot share a stateful policy server. Use executor=local.")
    if job.real_time or stateful:  # one robot, or a server that cannot be shared
        return nullcontext(Serial(runner, campaign, judged=job.judged))
    if job.options.executor == "slurm":
        return Slurm(job, campaign, schedule).started()
    workers = min(job.options.workers or _default_workers(runner), schedule.analysis.remaining())
    if workers > 1:
        return Pool(job.design, campaign, schedule, workers, judged=job.judged).started()
    return nullcontext(Serial(runner, campaign, judged=job.judged))


def _default_workers(runner: TrialRunner) -> int:
    # Workers would slow each other's requests, and a measured latency is charged to the policy.
    if any(
        client.settings.latency_ms is None or client.info.heavy
        for client in runner.clients.values()
    ):
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Steward:
    """Between trials: keeps the SQL view current, and pauses when going on would be unwise."""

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
        erred = trial.ending in ("unsafe_action", "policy_error")
        self._voids = self._voids + 1 if void else 0
        self._errors[name] = self._errors[name] + 1 if erred else 0
        if trial.error:
            display.warn(f"Trial {trial.number} ({name}) ended as {trial.ending}: {trial.error}")
        if void and not self._job.design.rig.simulated:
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

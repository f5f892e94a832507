"""Runs a campaign from pre-flight until it is over or pauses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from importlib.metadata import version

from eva.campaign import resuming
from eva.campaign.between import BetweenTrials
from eva.campaign.execution import Executor, Operator
from eva.campaign.executors import open_executor, spares_a_core
from eva.campaign.exported import exported_conditions
from eva.campaign.finding import (
    as_locked,
    find_newest,
    find_resumable,
    has_work,
    near_match,
)
from eva.campaign.night import check_night, notify
from eva.campaign.preflight import (
    Finding,
    check_candidates,
    check_judge_and_reset,
    check_ranges,
    check_rig,
    show_findings,
)
from eva.campaign.schedule import Schedule
from eva.campaign.slurm import check_slurm
from eva.campaign.trial import TrialRunner
from eva.campaign.weights import Examination, examine, may_resume, note_policies, twins
from eva.core.display import Display
from eva.core.errors import EvaError, InputError, StoreError
from eva.core.text import redact
from eva.design.job import Job
from eva.results import wording
from eva.scoring.reviews import Reviews
from eva.scoring.scores import waiting
from eva.store import events, locks
from eva.store.campaign import Campaign
from eva.store.disk import writing
from eva.store.ledger import Trial
from eva.store.store import Store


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

    `on_spare_core` is called before the first trial, if the trials leave a core free.
    """

    def conduct(job: Job, campaign: Campaign) -> RunEnd:
        if spares_a_core(job, runner):
            on_spare_core(campaign)
        news = "has stopped on an error."
        try:
            end = _run_trials(job, runner, campaign, weights, display, operator)
            news = _news(job, end)
            return end
        finally:
            notify(job.options.notify, f"eva: {campaign.name} {news}", display)

    if job.options.executor == "slurm":
        check_slurm(job)
    known = {campaign.id for campaign in job.store.campaigns()}
    campaign = _resumable(job, operator)
    locked, kept = as_locked(job, campaign) if campaign else (job, [])
    runner = TrialRunner(
        locked.design, real_time=job.real_time, judged=job.judged, objects=job.objects
    )
    if operator is None:
        check_night(locked, runner, display)
    job.store.check_room()
    with campaign.claim() if campaign else nullcontext(), runner:
        weights = _preflight(job, runner, campaign, display, operator)
        if campaign is None:
            if job.options.resume == "auto" and (words := near_match(job)):
                display.say(words)
        elif may_resume(job, campaign, weights, display, operator):
            done = wording.counted(len(campaign.ledger.trials), "trial")
            display.say(f"Resuming {campaign.name} ({campaign.id}) after {done}.")
            if kept:
                display.say(f"It keeps the defaults that it began with: {', '.join(kept):.300}.")
            return conduct(locked, campaign)
        if not kept:
            with _claim_new(job, known) as campaign:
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
    job: Job,
    runner: TrialRunner,
    campaign: Campaign | None,
    display: Display,
    operator: Operator | None,
) -> Examination:
    findings = check_rig(runner) + check_judge_and_reset(runner)
    if campaign:
        campaign.refresh()
    with _blinded(job.store, operator):
        findings += _masked(check_candidates(runner), job.store, operator)
        weights = examine(runner, campaign)
        findings += check_ranges(runner) + twins(runner, weights, named=operator is None)
    show_findings(findings, display)
    return weights


def _news(job: Job, end: RunEnd) -> str:
    news = f"is paused. {end.paused}" if end.paused else "has run all its trials."
    if job.options.notify.url and (count := len(waiting(end.campaign))):
        news += f" Trials that wait for a score: {count}."
    return news


def _run_trials(
    job: Job,
    runner: TrialRunner,
    campaign: Campaign,
    weights: Examination,
    display: Display,
    operator: Operator | None,
) -> RunEnd:
    try:
        schedule = _open(job, runner, campaign, weights, display, operator)
        reviews = Reviews(runner.judge, campaign, runner.clock, display)
        with (
            reviews.running(),
            open_executor(job, runner, campaign, schedule, display, operator) as executor,
            display.progress(shown=operator is None) as advance,
        ):
            between = BetweenTrials(job, campaign, display if operator is None else None)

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
    weights: Examination,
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
    note_policies(campaign, runner, weights)
    audited = not operator and runner.judge.audited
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
    if campaign and operator and job.options.resume == "auto" and not campaign.running:
        trials = wording.counted(len(campaign.ledger.trials), "trial")
        question = f"Resume {campaign.name} after {trials}? No starts a new campaign."
        return campaign if operator.confirm(question) else None
    return campaign


@contextmanager
def _claim_new(job: Job, known: set[str]) -> Iterator[Campaign]:
    """Refused if the same command has started one since `known` was listed, and still runs it."""
    with ExitStack() as stack:
        with writing(job.store.root), locks.locked(job.store.root / "start.lock", create=True):
            newer = any(campaign.id not in known for campaign in job.store.campaigns())
            twin = find_newest(job) if newer and job.options.resume == "auto" else None
            if twin and twin.id not in known:
                with twin.claim():
                    pass
            campaign = resuming.create(job.store, job.design, job.name, job.command, "campaign")
            stack.enter_context(campaign.claim())
        yield campaign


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

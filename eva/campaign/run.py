"""Runs a campaign from pre-flight until it is over or pauses."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

from eva.campaign import locking
from eva.campaign.between import BetweenTrials
from eva.campaign.executors import Executor, Operator, open_unattended, spares_a_core
from eva.campaign.night import Night, notify
from eva.campaign.resuming import (
    as_locked,
    find_newest,
    find_resumable,
    is_unfinished,
    near_match,
)
from eva.campaign.reuse import Reuse
from eva.campaign.schedule import Schedule
from eva.core.clock import MonotonicClock
from eva.core.display import Display
from eva.core.errors import EvaError, InputError, Paused, StoreError
from eva.core.text import redact
from eva.design.exported_starts import exported_conditions
from eva.design.job import Job
from eva.results import wording
from eva.results.rates import announce
from eva.rollout.log import log_opening, recover
from eva.rollout.preflight import Check, CheckResult, Preflight, show_checks
from eva.rollout.rollout import Rollout
from eva.rollout.weights import Examination, may_resume, note_policies
from eva.scoring.reviews import Reviews
from eva.scoring.scores import waiting
from eva.store import events, locks
from eva.store.campaign import Campaign
from eva.store.disk import writing
from eva.store.ledger import Trial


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
        if spares_a_core(job, rollout):
            on_spare_core(campaign)
        news = "has stopped on an error."
        try:
            end = _run_trials(job, rollout, campaign, weights, display, operator, reuse)
            news = _news(job, end)
            return end
        finally:
            notify(job.options.notify, f"eva: {campaign.name} {news}", display)

    known = {campaign.id for campaign in job.store.campaigns()}
    campaign = _resumable(job, operator)
    locked, kept = as_locked(job, campaign) if campaign else (job, [])
    preflight = Preflight(locked, campaign, masked=operator is not None)
    with campaign.claim() if campaign else nullcontext(), preflight.opened() as rollout:
        show_checks(preflight.results, display)
        weights, reuse = preflight.weights, Reuse.of(locked, rollout, preflight.weights)
        if campaign is None:
            if job.options.resume == "auto" and (words := near_match(job)):
                display.say(words)
        elif may_resume(job, campaign, weights, display, operator.confirm if operator else None):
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


def drive(
    campaign: Campaign,
    schedule: Schedule,
    executor: Executor,
    after_trial: Callable[[Trial], None],
) -> None:
    """Run trials until the schedule has none left."""
    while plan := schedule.next():
        after_trial(executor.run(plan))
    if schedule.analysis.held:
        raise Paused("The screen needs its scores to go on. Give them with eva score.")
    campaign.log(events.Finished())


def examine_campaign(
    job: Job, display: Display, further: Iterable[Check] = ()
) -> list[CheckResult]:
    """All that `run_campaign` does before its first trial, going on past a fault."""
    campaign = _resumable(job, None)
    locked = as_locked(job, campaign)[0] if campaign else job
    preflight = Preflight(locked, campaign, doctor=True)

    def resuming() -> Iterator[CheckResult]:
        if campaign and campaign.running:
            raise EvaError(f"Campaign {campaign.id} is being run by another process.")
        confirm = (lambda question: True) if job.attended else None  # its operator will be asked
        weights = preflight.weights
        if campaign and weights.evidence and may_resume(job, campaign, weights, display, confirm):
            yield CheckResult("resume", f"{campaign.name} ({campaign.id}) is unfinished")

    def baseline() -> None:
        if preflight.weights.evidence:
            Reuse.of(locked, rollout, preflight.weights)

    with preflight.opened() as rollout:
        preflight.run([("baseline", baseline), ("resume", resuming), *further])
    return preflight.results


@contextmanager
def _open_executor(
    job: Job,
    rollout: Rollout,
    campaign: Campaign,
    schedule: Schedule,
    display: Display,
    operator: Operator | None,
) -> Iterator[Executor]:
    if operator:
        with operator.attend(rollout, campaign, schedule) as attended:
            yield attended
        return
    with open_unattended(job, rollout, campaign, schedule, display) as executor:
        night = Night(executor, rollout, campaign, job.options.night, display, MonotonicClock())
        yield night
        night.finish()


def _news(job: Job, end: RunEnd) -> str:
    news = f"is paused. {end.paused}" if end.paused else "has run all its trials."
    if job.options.notify.url and (count := len(waiting(end.campaign))):
        news += f" Trials that wait for a score: {count}."
    return news


def _run_trials(
    job: Job,
    rollout: Rollout,
    campaign: Campaign,
    weights: Examination,
    display: Display,
    operator: Operator | None,
    reuse: Reuse | None,
) -> RunEnd:
    try:
        schedule = _open(job, rollout, campaign, weights, display, operator)
        ahead = reuse.begin(campaign, schedule, display) if reuse else schedule
        reviews = Reviews(rollout.judge, campaign, rollout.clock, display)
        with (
            reviews.running(),
            _open_executor(job, rollout, campaign, ahead, display, operator) as executor,
            display.progress(shown=operator is None) as advance,
        ):
            between = BetweenTrials(job, campaign, display if operator is None else None)

            def after_trial(trial: Trial) -> None:
                if operator is None:
                    reviews.add(trial)
                    if schedule.analysis.held:
                        reviews.collect(wait=True)
                schedule.analysis.update()
                advance(trial.number, schedule.analysis.remaining())
                between.check(trial, more=schedule.analysis.remaining() > 0)

            advance(len(campaign.ledger.trials), schedule.analysis.remaining())
            drive(campaign, schedule, reuse.around(executor) if reuse else executor, after_trial)
        return RunEnd(campaign, None)
    except InputError:
        raise
    except (EvaError, KeyboardInterrupt) as error:
        reason = redact(str(error)) or "Interrupted."
        with suppress(StoreError):  # on a full disk, the next start does this
            recover(campaign)
            campaign.log(events.PausedRun(reason=reason))
        return RunEnd(campaign, reason, isinstance(error, KeyboardInterrupt))


def _open(
    job: Job,
    rollout: Rollout,
    campaign: Campaign,
    weights: Examination,
    display: Display,
    operator: Operator | None,
) -> Schedule:
    campaign.refresh()
    if number := recover(campaign):
        display.warn(f"Trial {number} was cut short. It is kept as a void, and will run again.")
    scorable = any(task.milestones for task in job.design.protocol.tasks().values())
    by_person = bool(operator) or (scorable and not rollout.judge.final)
    log_opening(campaign, job.operator, blind=by_person, rehearsal=rollout.rehearsal)
    for news in locking.amend(campaign, job.design):
        display.say(f"Amended: {news}")
    note_policies(campaign, rollout, weights)
    # A precision is that of a person's scores, so there every trial gets one.
    audited = not operator and rollout.judge.audited and not job.design.protocol.precision
    schedule = Schedule(campaign, audited=audited)
    design = schedule.analysis.design
    if not campaign.ledger.trials and (known := exported_conditions(job.store, design)):
        display.warn(
            f"An exported dataset holds trials from these same starts ({', '.join(known):.200}). "
            "If a policy was trained on it, that policy may do better here than on new ones."
        )
    comparison, budget = schedule.analysis.comparison, design.protocol.blocks
    if design.rounds or design.protocol.precision:
        if not campaign.ledger.trials:
            display.say(announce(schedule.analysis.plan))
    elif comparison.pairs and budget < (needed := comparison.smallest_budget()):
        display.warn(f"blocks={budget} can never give a verdict: that takes at least {needed}.")
    elif not campaign.ledger.trials:
        display.say(wording.reach(schedule.analysis.plan))
        if audited:
            display.say("A person will audit this judge. That takes about a fifth more blocks.")
    return schedule


def _resumable(job: Job, operator: Operator | None) -> Campaign | None:
    campaign = find_resumable(job, lambda found: is_unfinished(job, found))
    if campaign and operator and job.options.resume == "auto" and not campaign.running:
        trials = wording.counted(len(campaign.ledger.trials), "trial")
        question = f"Resume {campaign.name} after {trials}? No starts a new campaign."
        return campaign if operator.confirm(question) else None
    return campaign


@contextmanager
def _claim_new(job: Job, known: set[str]) -> Iterator[Campaign]:
    """Refused if the same command has started one since `known` was listed, and still runs it."""
    with ExitStack() as stack:
        with writing(job.store.root):
            job.store.root.mkdir(parents=True, exist_ok=True)
        with writing(job.store.root), locks.locked(job.store.root / "start.lock", create=True):
            newer = any(campaign.id not in known for campaign in job.store.campaigns())
            twin = find_newest(job) if newer and job.options.resume == "auto" else None
            if twin and twin.id not in known:
                with twin.claim():
                    pass
            campaign = locking.create(job.store, job.design, job.name, job.command, job.kind)
            stack.enter_context(campaign.claim())
        yield campaign

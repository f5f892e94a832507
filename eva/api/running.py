"""The calls that open a rig: campaigns, their pre-flight, and a person's sessions."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eva.api.jobs import SESSION_DEFAULTS, make_jobs
from eva.campaign.resuming import aim_resume, already_over
from eva.campaign.run import RunEnd, examine_campaign, run_campaign
from eva.core.display import Display
from eva.core.errors import EvaError, InputError, Paused, RigFault, TrialError
from eva.design.job import Job
from eva.publish.preflight import check_destinations, destination_checks
from eva.results.results import Results
from eva.rollout.preflight import CheckResult, Preflight
from eva.rollout.rollout import Rollout
from eva.store.campaign import Campaign
from eva.store.kinds import Kind

REST_HZ = 30

type Summarise = Callable[[Results], None]


def evaluate(
    candidates: Mapping[str, Any] | None = None, *, overrides: Sequence[str] = (), **keys: Any
) -> Results:
    """Run or resume one campaign, as `eva-campaign` does, and return what it found.

    A candidate is a function, a `Policy` object, or a dict of overrides, whose `policy` may be
    either. `overrides` are as on the command line, and so are the top-level `keys`.

    Raises InputError on bad input. Ctrl-C pauses the campaign and raises KeyboardInterrupt, and
    any other pause raises EvaError. The same call then resumes it.
    """
    job, *others = make_jobs(candidates, overrides, keys)
    if others:
        raise InputError("eva.evaluate runs one campaign. For several, use eva.sweep.")
    if job.design.rig.recorded:
        raise InputError("A recording gives no verdict. Check it with eva.sweep or eva-campaign.")
    return Results(run_job(job, Display.on_stderr()), look="Python")


def sweep(
    candidates: Mapping[str, Any] | None = None, *, overrides: Sequence[str] = (), **keys: Any
) -> list[Results | Path]:
    """As `evaluate`, for several campaigns. An open-loop check gives its folder."""
    done = run_jobs(make_jobs(candidates, overrides, keys), Display.on_stderr())
    return [each if isinstance(each, Path) else Results(each, look="Python") for each in done]


def doctor(
    candidates: Mapping[str, Any] | None = None, *, overrides: Sequence[str] = (), **keys: Any
) -> list[CheckResult]:
    """Run the pre-flight of `evaluate`, going on past a fault. Nothing moves or is stored."""
    jobs = make_jobs(candidates, overrides, keys)
    return [result for job in jobs for result in examine_job(job, Display.on_stderr())]


def debug(
    candidates: Mapping[str, Any] | None = None,
    *,
    overrides: Sequence[str] = (),
    preview: bool = False,
    rerun: bool = False,
    **keys: Any,
) -> Results:
    """Try a policy by hand at a console, as `eva-debug` does."""
    jobs = make_jobs(candidates, overrides, keys, SESSION_DEFAULTS[Kind.DEBUG])
    return Results(run_debugging(jobs, Display(), preview=preview, rerun=rerun))


def collect(*, overrides: Sequence[str] = (), **keys: Any) -> Results:
    """Record demonstrations at a console, as `eva-collect` does."""
    jobs = make_jobs(None, overrides, keys, SESSION_DEFAULTS[Kind.COLLECT])
    return Results(run_collecting(jobs, Display()))


def rest(
    *, overrides: Sequence[str] = (), confirm: Callable[[], bool] = lambda: True, **keys: Any
) -> bool:
    """Move one of LeRobot's robots slowly to `transport.rest`, and then cut its torque.

    `confirm` is asked before the arm is powered. Returns its answer.
    """
    from eva.transports.lerobot import LeRobotTransport

    job, *_ = make_jobs(None, overrides, keys, multirun=False)
    rollout = Rollout(job.design, real_time=True, manual=True)
    if not isinstance(transport := rollout.transport, LeRobotTransport):
        raise InputError("eva rest needs transport=lerobot, and the robot that it drives.")
    if transport.rest is None or len(transport.rest) != job.design.robot.width:
        raise InputError(
            f"transport.rest needs {job.design.robot.width} values. eva init --robot reads them "
            "from an arm that lies unpowered. Until then, hold the arm as you switch it off."
        )
    if not confirm():
        return False
    transport.prepare_to_rest()
    state = "The arm is not at rest, and eva has cut no torque."
    try:
        with rollout:
            outcome = rollout.deployment.home(np.array(transport.rest), REST_HZ, lambda: None)
            if outcome.ending != "finished":
                raise RigFault(outcome.error)
            state = "The arm is at rest, but may still be powered."
            transport.power_off()
    except TrialError as error:
        raise EvaError(f"{state} {error} Support it by hand, and switch its power off.") from None
    return True


def run_jobs(
    jobs: Sequence[Job], display: Display, summarise: Summarise | None = None
) -> list[Campaign | Path]:
    """A sweep's campaigns in turn. A pause ends them all: after a fault, nothing else may move."""
    done: list[Campaign | Path] = []
    if len(jobs) > 1:
        for job in jobs:
            Preflight(job).check_settings()
        jobs = aim_resume(jobs)
        for job, campaign in zip(jobs, already_over(jobs), strict=False):
            display.say(f"{job.name} is over already. resume=never runs the whole sweep again.")
            done.append(campaign)
    for job in jobs[len(done) :]:
        if job.design.rig.recorded:
            from eva.diagnosis.open_loop import check_open_loop

            done.append(check_open_loop(job, display))
        else:
            done.append(run_job(job, display, summarise))
    return done


def run_job(job: Job, display: Display, summarise: Summarise | None = None) -> Campaign:
    """Run a campaign until it is over, and publish it. A pause is published too, and then raised.

    `summarise` is called before the views are made.
    """
    _check_before_the_console(job)
    end = _conduct(job, display)

    from eva.publish.sync import publish  # only now: it would weigh on a running trial

    if summarise:
        summarise(Results(end.campaign))
    publish(end.campaign, job.options, display)
    if end.paused:
        how = f" with resume={end.campaign.id}" if job.options.resume == "never" else ""
        message = f"Paused. {end.paused} Run the same command again{how} to resume."
        raise KeyboardInterrupt(message) if end.interrupted else Paused(message)
    return end.campaign


def examine_job(job: Job, display: Display) -> list[CheckResult]:
    from eva.operator.opened import check_console

    further = [("console", lambda: check_console(job)), *destination_checks(job)]
    return examine_campaign(job, display, further)


def run_debugging(jobs: Sequence[Job], display: Display, *, preview: bool, rerun: bool) -> Campaign:
    from eva.operator import debug

    job = debug.with_every_strategy(_session(jobs, Kind.DEBUG))
    return _at_console(job, display, partial(debug.debug, preview=preview, rerun=rerun))


def run_collecting(jobs: Sequence[Job], display: Display) -> Campaign:
    from eva.operator import collect

    return _at_console(_session(jobs, Kind.COLLECT), display, collect.collect)


def _check_before_the_console(job: Job) -> None:
    """So that nobody opens a page only to read of a wrong setting."""
    Preflight(job).check_settings()
    check_destinations(job)


def _conduct(job: Job, display: Display) -> RunEnd:
    def use_spare_core(campaign: Campaign) -> None:
        from eva.publish.following import following

        beside.enter_context(following(campaign, job.options, display))

    if not job.attended:
        with ExitStack() as beside:
            return run_campaign(job, display, on_spare_core=use_spare_core)

    from eva.operator.opened import open_operator

    with open_operator(job, display) as operator:
        return run_campaign(job, display, operator)


def _session(jobs: Sequence[Job], kind: Kind) -> Job:
    job, *others = jobs
    if others:
        raise InputError(
            f"eva-{kind} has one rig and task. Sweep only policy, strategy or control."
        )
    if not job.attended:
        raise InputError(f"eva-{kind} needs a person. Use operator=terminal or web.")
    return replace(job, kind=kind)


def _at_console(job: Job, display: Display, flow: Callable[..., Campaign]) -> Campaign:
    """Run a flow at the job's console, then publish what it recorded."""
    from eva.operator.opened import open_channel

    _check_before_the_console(job)
    with open_channel(job, display) as channel:
        campaign = flow(job, channel, display)
    if campaign.ledger.trials:
        from eva.publish.sync import publish

        publish(campaign, job.options, display)
    return campaign

"""Which stored campaign a command continues, if any."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from eva.campaign.schedule import Schedule
from eva.core.errors import InputError, StoreError
from eva.design.job import Job
from eva.design.locked import Design
from eva.design.matching import match, named_for
from eva.scoring.reviews import is_unsettled
from eva.store.campaign import Campaign

MOST_KEYS = 4  # that a message names
_NEARLY = 3  # keys that differ
_RECENT = 20  # campaigns that are looked at for a near match


def find_resumable(job: Job, unfinished: Callable[[Campaign], bool]) -> Campaign | None:
    """What `resume=` asks for: by default the newest of this design, if it is unfinished."""
    if job.options.resume == "never":
        return None
    if job.options.resume != "auto":
        return _named(job)
    campaign = find_newest(job)
    return campaign if campaign and unfinished(campaign) else None


def find_newest(job: Job) -> Campaign | None:
    """The newest campaign of this design, or of the same with a smaller budget."""
    any_budget = not job.kind.scheduled or "blocks" in job.unnamed
    for campaign, first in _of_this_task(job):
        with suppress(StoreError):
            if (
                (any_budget or first.protocol.blocks <= job.design.protocol.blocks)
                and not match(job, campaign, first).changed  # this much needs no log
                and (stored := Design.of(campaign)).candidates.keys()
                == named_for(job, campaign).design.candidates.keys()
                and not match(job, campaign, stored).changed
            ):
                return campaign
    return None


def has_work(campaign: Campaign, design: Design) -> bool:
    budget, schedule = design.protocol.blocks, Schedule(campaign)
    upcoming = schedule.upcoming(max(budget, schedule.analysis.plan.budget))
    return is_unsettled(campaign) or any(upcoming) or schedule.analysis.held


def is_unfinished(job: Job, campaign: Campaign) -> bool:
    """A budget that eva chose never extends a campaign."""
    return has_work(campaign, Design.of(campaign) if "blocks" in job.unnamed else job.design)


def as_locked(job: Job, campaign: Campaign) -> tuple[Job, list[str]]:
    """The job under the campaign's own settings, and the keys whose defaults have since changed."""
    found = match(job, campaign, Design.of(campaign))
    keys = [".".join(place[1:]) for place in found.kept]
    if (named := named_for(job, campaign)) is not job:
        keys.append("the candidates' names")
    return replace(named, design=found.locked(named.design)), keys


def near_match(job: Job) -> str | None:
    """A sentence on the newest unfinished campaign that this command misses by a few keys."""
    for _, (campaign, first) in zip(range(_RECENT), _of_this_task(job), strict=False):
        with suppress(StoreError):
            keys = match(job, campaign, first).changed
            if 0 < len(keys) <= _NEARLY and has_work(campaign, first):
                command = campaign.header["command"]
                # The same command differs only through a file, a version or a calibration.
                way = "restore what has changed." if command == job.command else f"run: {command}"
                named = job.options.model_copy(update={"resume": campaign.id})
                if not match(replace(job, options=named), campaign, first).changed:
                    way = f"add resume={campaign.id}, if its code is unchanged."
                return (
                    f"{campaign.name} ({campaign.id}) is unfinished, but differs in "
                    f"{', '.join(keys)}. To resume it, {way}"
                )
    return None


def aim_resume(jobs: Sequence[Job]) -> list[Job]:
    """In a sweep, `resume=ID` is for the job that it fits. The others resume by themselves."""
    if (resume := jobs[0].options.resume) in ("auto", "never"):
        return list(jobs)
    campaign = jobs[0].store.find(resume)
    fits = [not match(job, campaign, Design.of(campaign)).changed for job in jobs]
    return [
        job
        if fit or not any(fits)
        else replace(job, options=job.options.model_copy(update={"resume": "auto"}))
        for job, fit in zip(jobs, fits, strict=True)
    ]


def already_over(jobs: Sequence[Job]) -> list[Campaign]:
    """A sweep's campaigns that ended before it was stopped. A whole sweep starts anew."""
    over: list[Campaign] = []
    for job in jobs:
        found = find_newest(job)
        if job.options.resume != "auto" or not found or is_unfinished(job, found):
            return over
        over.append(found)
    return []


def _named(job: Job) -> Campaign:
    """The design may add blocks and candidates, and no more."""
    campaign = job.store.find(job.options.resume)
    if campaign.kind != job.kind:
        raise InputError(f"{campaign.id} was made by eva-{campaign.kind}. Use resume=never.")
    if keys := match(job, campaign, Design.of(campaign)).changed:
        remedy = f"campaign={campaign.path / 'protocol.yaml'}, or " if job.kind.scheduled else ""
        raise InputError(
            f"Campaign {campaign.id} is locked, and this command changes "
            f"{', '.join(keys[:MOST_KEYS])}. Use {remedy}resume=never for a new campaign."
        )
    return campaign


def _of_this_task(job: Job) -> Iterator[tuple[Campaign, Design]]:
    """Newest first, each with its design before any amendment."""
    for campaign in job.store.campaigns():
        try:
            if (
                campaign.kind == job.kind
                and job.given_name in (None, campaign.name)
                and (first := Design.first_of(campaign)).protocol.instruction
                == job.design.protocol.instruction
            ):
                yield campaign, first
        except (StoreError, InputError):
            continue  # another campaign's damage is no reason not to start this one

"""A campaign as one Python call. The commands are callers of this module."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from eva.campaign.run import RunEnd, run_campaign
from eva.core.display import Display
from eva.core.errors import InputError, Paused
from eva.core.settings import choices
from eva.design.job import Job
from eva.design.overrides import CANDIDATE_KEYS, as_overrides
from eva.design.sweep import plan_jobs
from eva.publish.preflight import check_destinations
from eva.results.imported import compare as compare
from eva.results.results import Results
from eva.store.campaign import Campaign
from eva.store.store import Store

_POLICY_METHODS = ("connect", "reset", "infer", "close")


def evaluate(
    candidates: Mapping[str, Any] | None = None, *, overrides: Sequence[str] = (), **keys: Any
) -> Results:
    """Run or resume one campaign, as `eva-campaign` does, and return what it found.

    A candidate is a function, a `Policy` object, or a dict of overrides, whose `policy` may be
    either. `overrides` are as on the command line, and so are the top-level `keys`.

    Raises InputError on bad input. Ctrl-C pauses the campaign and raises KeyboardInterrupt, and
    any other pause raises EvaError. The same call then resumes it.
    """
    if isinstance(overrides, str) or not all(isinstance(text, str) for text in overrides):
        raise InputError('overrides is a list of texts, such as ["policy.rate_hz=30"].')
    if candidates is not None and not (isinstance(candidates, Mapping) and candidates):
        raise InputError('Name each candidate, as in eva.evaluate({"old": act, "new": act2}).')
    given: dict[str, object] = {}
    arguments = [*overrides, *as_overrides(keys)]
    for name, candidate in (candidates or {}).items():
        settings, given[name] = _split(name, candidate)
        arguments += as_overrides(settings, f"candidates.{name}.")
    job, *others = plan_jobs(arguments, multirun=True, given=given)
    if others:
        raise InputError("eva.evaluate runs one campaign. Sweep only policy, strategy or control.")
    if job.design.rig.recorded:
        raise InputError("A recording gives no verdict. Check it with the command eva-campaign.")
    display = Display(Console(file=sys.stderr, markup=False, highlight=False, emoji=False))
    return Results(run_job(job, display))


def load(campaign: str | None = None, store: str | Path | None = None) -> Results:
    """What a stored campaign has found, by its id or name. By default, the newest."""
    return Results(Store(store).find(campaign, lambda text: print(text, file=sys.stderr)))


def run_job(
    job: Job, display: Display, summarise: Callable[[Campaign], None] | None = None
) -> Campaign:
    """Run a campaign until it is over, and publish it. A pause is published too, and then raised.

    `summarise` is called before the views are made, unless an operator has to stay blind.
    """
    job.design.check()
    job.check_named()
    check_destinations(job)
    end = _conduct(job, display)

    from eva.publish.sync import publish  # only now: it would weigh on a running trial

    blind = bool(end.paused) and job.attended  # the operator will come back
    if summarise and not blind:
        summarise(end.campaign)
    publish(end.campaign, job.options, display, blind)
    if end.paused:
        how = f" with resume={end.campaign.id}" if job.options.resume == "never" else ""
        message = f"Paused. {end.paused} Run the same command again{how} to resume."
        raise KeyboardInterrupt(message) if end.interrupted else Paused(message)
    return end.campaign


def _conduct(job: Job, display: Display) -> RunEnd:
    def use_spare_core(campaign: Campaign) -> None:
        from eva.publish.sync import prepare_views

        prepare_views(campaign, job.options)

    if not job.attended:
        return run_campaign(job, display, on_spare_core=use_spare_core)

    from eva.operator.opened import open_operator

    with open_operator(job, display) as operator:
        return run_campaign(job, display, operator)


def _split(name: Any, candidate: Any) -> tuple[dict[str, Any], object]:
    """A candidate's settings, and its policy if that is an object."""
    if not isinstance(name, str) or not name.strip() or "=" in name:
        raise InputError(f"{name!r} cannot name a candidate. Use some text with no = in it.")
    settings = dict(candidate) if isinstance(candidate, Mapping) else {"policy": candidate}
    for key in settings:
        if (top := str(key).split(".")[0]) not in CANDIDATE_KEYS:
            raise InputError(
                f"{name}: {key} is no candidate's key. {choices(top, [*CANDIDATE_KEYS])}"
            )
    if isinstance(candidate, Mapping) and isinstance(settings.get("policy", ""), str | Mapping):
        return settings, None
    policy = settings.pop("policy")
    return dict(_settings_of(name, policy)) | settings, policy


def _settings_of(name: str, policy: object) -> Iterator[tuple[str, Any]]:
    if all(callable(getattr(policy, method, None)) for method in _POLICY_METHODS):
        yield "policy", "object"
    elif callable(policy):
        yield "policy", "function"
    else:
        raise InputError(
            f"{name} is a {type(policy).__name__}. Give a function, a Policy or a dict."
        )

"""The jobs that a call's candidates, overrides and keywords describe."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.design.compose import Composer
from eva.design.job import Job
from eva.design.overrides import CANDIDATE_KEYS, as_overrides
from eva.design.sweep import plan_jobs
from eva.policies.models import IN_MEMORY, Predictor, is_lerobots, predicts
from eva.store.campaign import Campaign
from eva.store.kinds import Kind

SESSION_DEFAULTS = {
    Kind.DEBUG: ("operator=terminal",),
    # A protocol's time limit is meant for a policy. A person ends a demonstration by hand.
    Kind.COLLECT: ("operator=terminal", "campaign=pick_place", "time_limit_s=300"),
}
_POLICY_METHODS = ("connect", "reset", "infer", "close")


def make_jobs(
    candidates: Mapping[str, Any] | None,
    overrides: Sequence[str],
    keys: Mapping[str, Any],
    defaults: Sequence[str] = (),
    *,
    multirun: bool = True,
) -> list[Job]:
    """`keys` are the top-level keys, with `config_dir` and `config_name` for those flags."""
    if isinstance(overrides, str) or not all(isinstance(text, str) for text in overrides):
        raise InputError('overrides is a list of texts, such as ["policy.rate_hz=30"].')
    if candidates is not None and not (isinstance(candidates, Mapping) and candidates):
        raise InputError('Name each candidate, as in eva.evaluate({"old": act, "new": act2}).')
    keys, given = dict(keys), dict[str, object]()
    folder, name = keys.pop("config_dir", None), keys.pop("config_name", "eva")
    composer = Composer(Path(folder) if folder else None, name)
    arguments = [*defaults, *overrides, *as_overrides(keys)]
    predictors: dict[int, Predictor] = {}  # one for each model, however many candidates share it
    for name, candidate in (candidates or {}).items():
        settings, policy = _split(name, candidate)
        if settings.get("policy") == "function" and predicts(policy):
            policy = predictors.setdefault(id(policy), Predictor(name, policy))
        given[name] = policy
        arguments += as_overrides(settings, f"candidates.{name}.")
    return plan_jobs(arguments, multirun=multirun, given=given, composer=composer, rank=best_first)


def best_first(campaign: Campaign) -> list[str]:
    """The candidates of a campaign that is over, for a shortlist."""
    from eva.results.results import Results

    if not (results := Results(campaign)).over or not results.kind.compared:
        raise InputError(f"shortlist needs a campaign that is over, and {campaign.id} is not one.")
    return results.ranking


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
    elif is_lerobots(name, policy):
        yield from {"policy": "lerobot", "policy.path": IN_MEMORY}.items()
    elif callable(policy) or predicts(policy):
        yield "policy", "function"
    else:
        raise InputError(
            f"{name} is a {type(policy).__name__}. Give a function, a model, a Policy or a dict."
        )

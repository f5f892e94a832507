"""The calls that turn trials into datasets, and bring the views up to date."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from eva.api.arguments import Folder, Several, check_flags, locate, texts
from eva.core.display import Display
from eva.core.errors import EvaError, InputError, StoreError
from eva.core.settings import choices, parse
from eva.core.text import tell
from eva.design.job import HubSettings
from eva.publish import destinations
from eva.publish.dataset.cuts import Recipe
from eva.publish.dataset.earlier import StoredTrials
from eva.publish.dataset.export import Exported, write_dataset
from eva.publish.dataset.matching import TargetDataset
from eva.publish.dataset.selection import (
    Choices,
    Filter,
    choose,
    find_campaigns,
    waiting_note,
    with_videos,
)
from eva.publish.rerun_file import write_rerun_file
from eva.publish.sync import Views, sync_campaign


class TrialSelection(TypedDict, total=False):
    """Which trials go into a dataset, and what of each."""

    where: str | None
    successes: bool
    unscored: bool
    unassisted: bool
    candidate: str | Sequence[str] | None
    task: str | Sequence[str] | None
    corrections: bool
    trim: bool
    cameras: bool
    environment_state: bool


def export(
    out: str | Path,
    campaigns: Several | None = None,
    *,
    all: bool = False,
    format: Literal["v3.0", "v2.1"] | None = None,
    like: Folder = None,
    with_: Folder = None,
    match: Mapping[str, str] | None = None,
    same_order: bool = False,
    same_units: bool = False,
    rerun: bool = False,
    store: Folder = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **selection: Unpack[TrialSelection],
) -> Exported:
    """Write scored trials as a LeRobot dataset. `match` pairs their names with ours.

    With `rerun`, `out` is a file for Rerun's viewer instead.
    """
    check_flags(all=all, same_order=same_order, same_units=same_units)
    if format not in (None, "v3.0", "v2.1"):
        raise InputError(f"LeRobot has no format {format}. Choose from: v3.0, v2.1.")
    if rerun and any((format, like, with_, selection.get("trim"), selection.get("corrections"))):
        raise InputError(
            "--rerun writes whole trials. Omit --format, --like, --with, --trim and --corrections."
        )
    target, wanted = _target(like, with_, match or {}, same_order, same_units), _choices(selection)
    source, keys = locate(campaigns, store)
    found = find_campaigns(source, keys, tell, every=all)
    chosen = with_videos(choose(source, found, wanted), wanted.recipe)
    if rerun:
        exported = write_rerun_file(chosen, Path(out), progress, cameras=wanted.recipe.cameras)
    else:
        exported = write_dataset(
            chosen,
            Path(out),
            wanted.recipe,
            tell,
            version=format,
            target=target,
            stored=StoredTrials(source),
            progress=progress,
        )
    waiting = waiting_note(found, wanted.filter)
    return replace(exported, notes=[*exported.notes, waiting]) if waiting else exported


def push(
    campaigns: Several | None = None,
    *,
    all: bool = False,
    repo_id: str | None = None,
    public: bool = False,
    reset_choices: bool = False,
    store: Folder = None,
    display: Display | None = None,
    **selection: Unpack[TrialSelection],
) -> None:
    """Add campaigns' trials to a LeRobot dataset on the Hugging Face Hub. Safe to repeat."""
    from eva.publish.hub import upload  # loads huggingface_hub

    check_flags(all=all, public=public, reset_choices=reset_choices)
    display, plans = display or Display.on_stderr(), []
    source, keys = locate(campaigns, store)
    found, wanted = find_campaigns(source, keys, tell, every=all), _choices(selection)
    wanted.check(found)
    given = wanted if str(wanted) or reset_choices else None
    for campaign in found:
        known = destinations.hub_settings(campaign)
        if repo_id not in (None, known.repo_id):
            known = HubSettings(repo_id=repo_id)
        if known.repo_id is None:
            raise InputError(
                f"You have named no repository for {campaign.id}. Pass --repo-id USER/NAME."
            )
        plans.append((campaign, known.model_copy(update={"private": False} if public else {})))
    for campaign, settings in plans:
        together = [each.id for each, its in plans if its.repo_id == settings.repo_id]
        try:
            upload.push(campaign, settings, display, given, together)
        except InputError:
            raise
        except EvaError as error:
            raise EvaError(f"{error} No trial is lost. Run this command again.") from error
        Views(campaign, display).refresh_mlflow()


def sync(
    campaigns: Several | None = None,
    *,
    mlflow_uri: str | None = None,
    push: bool = True,
    store: Folder = None,
    display: Display | None = None,
) -> None:
    """Rebuild every view from the store: the SQL index, datasets, MLflow and the Hub."""
    check_flags(push=push)
    destinations.check_mlflow_uri(mlflow_uri)
    source, keys = locate(campaigns, store)
    display, behind = display or Display.on_stderr(), 0
    if not source.discarded():
        source.find()  # an empty store is more likely a wrong one
    chosen = [source.find(key, tell) for key in keys]
    chosen = chosen or source.discarded() + source.campaigns()[::-1]
    for campaign in chosen:
        try:
            for damage in campaign.damage():
                display.warn(damage)
        except StoreError as error:
            display.warn(str(error))
            behind += 1
            continue
        views = Views(campaign, display)
        if campaign.discarded:
            views.refresh_mlflow()
        elif campaign.kind.exploratory and not keys:
            views.refresh_index()
        elif not sync_campaign(campaign, display, mlflow_uri, push=push):
            behind += 1
            continue
        if views.failed:
            behind += 1
        elif not campaign.discarded:
            display.say(f"{campaign.name} ({campaign.id}) is up to date.")
    if behind:
        raise EvaError(f"{behind} of {len(chosen)} campaigns are not up to date.")


def _choices(given: TrialSelection) -> Choices:
    for key in given.keys() - TrialSelection.__annotations__.keys():
        raise InputError(
            f"There is no keyword {key}. {choices(key, [*TrialSelection.__annotations__])}"
        )
    wanted = {key: given.get(key, False) for key in ("successes", "unscored", "unassisted")} | {
        "where": given.get("where"),
        "candidates": sorted(texts(given.get("candidate"))),
        "tasks": sorted(texts(given.get("task"))),
    }
    recipe = {key: given.get(key, False) for key in ("corrections", "trim")} | {
        "cameras": given.get("cameras", True),
        "environment": given.get("environment_state", True),
    }
    return Choices(filter=parse(Filter, wanted, ""), recipe=parse(Recipe, recipe, ""))


def _target(
    like: Folder, with_: Folder, match: Mapping[str, str], same_order: bool, same_units: bool
) -> TargetDataset | None:
    if like is not None and with_ is not None:
        raise InputError("--with takes that dataset's form too. Pass --with or --like, not both.")
    if path := like or with_:
        return TargetDataset(str(path), with_ is not None, dict(match), same_order, same_units)
    if match or same_order or same_units or "" in (like, with_):
        raise InputError("Name a dataset with --like or --with: a folder, or USER/NAME.")
    return None

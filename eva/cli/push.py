"""`eva push`."""

from typing import Annotated

import typer

from eva.cli.export import (
    AllOption,
    Cameras,
    CampaignsArgument,
    Candidates,
    Corrections,
    Environment,
    Successes,
    Tasks,
    Trim,
    Unassisted,
    Unscored,
    Where,
    choices_of,
)
from eva.cli.options import StoreOption, tell
from eva.core.errors import EvaError, InputError


def push(
    campaigns: CampaignsArgument = None,
    every: AllOption = False,
    repo_id: Annotated[
        str | None,
        typer.Option(metavar="USER/NAME", help="Default: the last one named for the campaign."),
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Create a public repository, or accept one.")
    ] = False,
    where: Where = None,
    successes: Successes = False,
    unscored: Unscored = False,
    unassisted: Unassisted = False,
    candidate: Candidates = None,
    task: Tasks = None,
    corrections: Corrections = False,
    trim: Trim = False,
    cameras: Cameras = True,
    environment_state: Environment = True,
    reset_choices: Annotated[
        bool, typer.Option("--reset-choices", help="Forget the repository's earlier choices.")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Add a campaign's trials to a LeRobot dataset on the Hugging Face Hub. Safe to repeat.

    The repository remembers which trials and frames were chosen, for every later push.
    """
    from eva.core.display import Display
    from eva.design.job import HubSettings
    from eva.publish import destinations
    from eva.publish.dataset.selection import find_campaigns
    from eva.publish.hub import upload
    from eva.publish.sync import Views
    from eva.store.store import Store

    display, plans = Display(), []
    found = find_campaigns(Store(store), campaigns or (), tell, every=every)
    choices = choices_of(
        where,
        successes,
        unscored,
        unassisted,
        candidate,
        task,
        corrections,
        trim,
        cameras,
        environment_state,
    )
    choices.check(found)
    given = choices if str(choices) or reset_choices else None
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

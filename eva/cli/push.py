"""`eva push`."""

from typing import Annotated

import typer

import eva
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
)
from eva.cli.options import StoreOption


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

    eva.push(
        campaigns or None,
        all=every,
        repo_id=repo_id,
        public=public,
        reset_choices=reset_choices,
        store=store,
        display=Display(),
        where=where,
        successes=successes,
        unscored=unscored,
        unassisted=unassisted,
        candidate=candidate,
        task=task,
        corrections=corrections,
        trim=trim,
        cameras=cameras,
        environment_state=environment_state,
    )

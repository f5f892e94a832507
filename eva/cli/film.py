"""`eva film`."""

from typing import Annotated

import typer

import eva
from eva.cli.options import StoreOption


def film(
    campaign: Annotated[
        str | None, typer.Argument(help="A campaign's id or name. Default: the newest.")
    ] = None,
    trial: Annotated[list[int] | None, typer.Option(help="Only this one. Repeat it.")] = None,
    store: StoreOption = None,
) -> None:
    """Draw the videos that were left for later. This runs the campaign's environment."""
    from eva.core.display import Display

    eva.film(campaign, trial=trial or None, store=store, display=Display())

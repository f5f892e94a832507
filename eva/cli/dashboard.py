"""`eva dashboard`."""

from typing import Annotated

import typer

import eva
from eva.cli.options import StoreOption


def dashboard(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8501,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 shows every result to the network, with no password.")
    ] = "127.0.0.1",
    store: StoreOption = None,
) -> None:
    """Browse results and videos in a browser. It only reads, and works during a campaign."""
    eva.dashboard(port=port, host=host, store=store)

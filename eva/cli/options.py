"""The arguments that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eva.core.text import printable

UnblindOption = Annotated[
    bool, typer.Option("--unblind", help="Show a blind campaign's names. This is logged.")
]
StoreOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Default: $EVA_STORE, else ./eva-runs.")
]
CampaignArgument = Annotated[
    str | None, typer.Argument(help="A campaign's id or name. Default: the newest.")
]


def tell(text: str) -> None:
    """A remark for the person, which stays out of what a program reads."""
    print(printable(text), file=sys.stderr)

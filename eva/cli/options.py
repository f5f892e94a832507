"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

UnblindOption = Annotated[
    bool, typer.Option("--unblind", help="Show a blind campaign's names. This is logged.")
]
StoreOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Default: $EVA_STORE, else ./eva-runs.")
]
CampaignArgument = Annotated[
    str | None, typer.Argument(help="A campaign's id or name. Default: the newest.")
]

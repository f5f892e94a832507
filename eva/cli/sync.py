"""`eva sync`."""

from typing import Annotated

import typer

import eva
from eva.cli.options import StoreOption


def sync(
    campaigns: Annotated[
        list[str] | None, typer.Argument(help="Campaigns' ids or names. Default: all.")
    ] = None,
    mlflow_uri: Annotated[
        str | None,
        typer.Option(metavar="URI", help="An address, local or none. Default: the last one named."),
    ] = None,
    push: Annotated[bool, typer.Option(help="Push to the Hub repositories that you named.")] = True,
    store: StoreOption = None,
) -> None:
    """Rebuild every view from the store: the SQL index, datasets, MLflow and the Hub."""
    from eva.core.display import Display

    eva.sync(campaigns or None, mlflow_uri=mlflow_uri, push=push, store=store, display=Display())

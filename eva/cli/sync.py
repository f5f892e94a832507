"""`eva sync`."""

from typing import Annotated

import typer

from eva.cli.options import StoreOption, tell
from eva.core.errors import EvaError, StoreError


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
    from eva.publish.destinations import check_mlflow_uri
    from eva.publish.sync import Views, sync_campaign
    from eva.store.store import Store

    check_mlflow_uri(mlflow_uri)
    source, display, behind = Store(store), Display(), 0
    if not source.discarded():
        source.find()  # an empty store is more likely a wrong one
    chosen = [source.find(key, tell) for key in campaigns or ()]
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
        elif campaign.kind == "debug" and not campaigns:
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

"""`eva sync`."""

from typing import Annotated

import typer

from eva.cli.options import StoreOption
from eva.core.errors import EvaError, StoreError


def sync(
    campaigns: Annotated[
        list[str] | None, typer.Argument(help="Campaigns' ids or names. Default: all.")
    ] = None,
    mlflow_uri: Annotated[
        str | None,
        typer.Option(metavar="URI", help="An address, local or none. Default: the last one named."),
    ] = None,
    push: Annotated[bool, typer.Option(help="Push campaigns that name a Hub repository.")] = True,
    store: StoreOption = None,
) -> None:
    """Rebuild every view from the store: the SQL index, datasets, MLflow and the Hub."""
    from eva.campaign.display import Display
    from eva.design.job import HubSettings, MlflowSettings, Options
    from eva.publish.destinations import check_mlflow_uri, hub_settings
    from eva.publish.sync import Views
    from eva.store.store import Store

    check_mlflow_uri(mlflow_uri)
    source, display, behind = Store(store), Display(), 0
    source.find()  # an empty store is more likely a wrong one
    chosen = [source.find(key) for key in campaigns] if campaigns else source.campaigns()[::-1]
    for campaign in chosen:
        views = Views(campaign, display)
        try:
            hub = hub_settings(campaign)
        except StoreError as error:
            display.warn(str(error))
            behind += 1
            continue
        if campaign.kind == "debug" and not campaigns:
            views.refresh_index()
        else:
            mlflow = MlflowSettings(uri=mlflow_uri)
            views.refresh(Options(hub=hub if push else HubSettings(), mlflow=mlflow))
        behind += bool(views.failed)
        if not views.failed:
            display.say(f"{campaign.name} ({campaign.id}) is up to date.")
    if behind:
        raise EvaError(f"{behind} of {len(chosen)} campaigns are not up to date.")

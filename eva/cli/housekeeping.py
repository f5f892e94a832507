"""`eva list`, `rename`, `discard`, `rm` and `prune`."""

import json
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from eva.cli.options import StoreOption, tell
from eva.core.errors import EvaError, InputError
from eva.core.text import printable

if TYPE_CHECKING:
    from eva.publish.housekeeping import Listing
    from eva.store.campaign import Campaign

Named = Annotated[str, typer.Argument(help="A campaign's id or name.")]
SeveralNamed = Annotated[list[str], typer.Argument(help="Campaigns' ids or names.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def list_campaigns(
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of objects.")] = False,
    store: StoreOption = None,
) -> None:
    """List the campaigns, newest first, with their state, progress and size."""
    from eva.publish import housekeeping
    from eva.store.store import Store

    source = Store(store)
    listed = housekeeping.list_campaigns(source)
    if as_json:
        print(json.dumps([asdict(listing) for listing in listed]))
    elif listed:
        _show(listed)
    else:
        print(f"{source.root} holds no campaign. Run eva-campaign, or pass --store.")


def rename(
    campaign: Named,
    name: Annotated[str, typer.Argument(help="Its new name.")],
    store: StoreOption = None,
) -> None:
    """Give a campaign another name. Its id stays."""
    from eva.core.display import Display
    from eva.publish import housekeeping
    from eva.store.store import Store

    found = Store(store).find(campaign, tell)
    renamed = housekeeping.rename(found, name, Display())
    print(f"{_title(found)} is now named {renamed.name}.")


def discard(
    campaigns: SeveralNamed,
    undo: Annotated[bool, typer.Option("--undo", help="Bring them back.")] = False,
    store: StoreOption = None,
) -> None:
    """Take campaigns out of SQL, MLflow, the dashboard and exports. Nothing is deleted."""
    from eva.core.display import Display
    from eva.publish import housekeeping
    from eva.publish.sync import Views
    from eva.store.store import Store

    source, display = Store(store), Display()
    if undo:
        for key in campaigns:
            print(f"{_title(housekeeping.restore(source, key, display))} is back.")
        return
    for found in _distinct([source.find(key, tell) for key in campaigns]):
        gone = housekeeping.discard(found, display)
        undoing = Views(gone, display).command("discard", "--undo", gone.id)
        print(f"{_title(gone)} is discarded. To undo that: {undoing}")


def rm(campaigns: SeveralNamed, yes: YesOption = False, store: StoreOption = None) -> None:
    """Delete campaigns for good, with their trials, scores and MLflow runs."""
    from eva.core.display import Display
    from eva.publish import housekeeping
    from eva.store.store import Store

    chosen = _distinct([housekeeping.find_exactly(Store(store), key) for key in campaigns])
    if not yes:
        _confirm("every trial and score", chosen)
    for campaign in chosen:
        title = _title(campaign)
        print(f"{title} is deleted, which freed {_size(housekeeping.remove(campaign, Display()))}.")


def prune(
    campaigns: SeveralNamed,
    judged: Annotated[
        bool, typer.Option("--judged", help="Also of trials that have only a judge's answer.")
    ] = False,
    yes: YesOption = False,
    store: StoreOption = None,
) -> None:
    """Free the space of campaigns' videos and datasets. Scores and tables stay."""
    from eva.publish import housekeeping
    from eva.scoring.scores import waiting
    from eva.store.store import Store

    chosen = _distinct([housekeeping.find_exactly(Store(store), key) for key in campaigns])
    if not yes:
        _confirm("the videos", chosen)
    for campaign in chosen:
        freed = housekeeping.prune(campaign, judged=judged)
        print(f"{_title(campaign)} is pruned, which freed {_size(freed)}.")
        left = [trial.status for trial in waiting(campaign, everything=True)]
        if count := left.count("unscored"):
            print(f"Trials that wait for a score keep their videos: {count}.")
        if not judged and (count := left.count("judged")):
            print(f"Trials with only a judge's answer keep theirs, until --judged: {count}.")


def _confirm(what: str, campaigns: list["Campaign"]) -> None:
    titles = ", ".join(map(_title, campaigns))
    if not sys.stdin.isatty():
        raise InputError(f"This would delete {what} of {titles} for good. Pass --yes to do so.")
    if not typer.confirm(f"Delete {what} of {titles} for good?"):
        raise EvaError("Nothing was deleted.")


def _distinct(campaigns: list["Campaign"]) -> list["Campaign"]:
    return list({campaign.path: campaign for campaign in campaigns}.values())


def _title(campaign: "Campaign") -> str:
    try:
        return printable(f"{campaign.name} ({campaign.id})")
    except EvaError:
        return printable(campaign.id)


def _show(listed: list["Listing"]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = ("Id", "Name", "State", "Progress", Column("Size", justify="right"))
    table = Table(*columns, box=None, pad_edge=False)
    for each in listed:
        cells = (each.id, each.name, each.state, each.progress, _size(each.size_bytes))
        table.add_row(*(Text(printable(cell or "-")) for cell in cells))
    Console(width=10_000).print(table)  # an id that is cut or folded cannot be copied
    for each in listed:
        if each.note:
            tell(f"{each.id}: {each.note}")


def _size(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)

"""`eva list`, `rename`, `discard`, `rm` and `prune`."""

import json
import sys
from functools import partial
from typing import Annotated, Any

import typer

import eva
from eva.cli.options import StoreOption
from eva.core.display import Display
from eva.core.errors import EvaError, InputError
from eva.core.text import printable, tell

Named = Annotated[str, typer.Argument(help="A campaign's id or name.")]
SeveralNamed = Annotated[
    list[str] | None, typer.Argument(help="Campaigns' ids or names, or patterns such as 'night-*'.")
]
TagOption = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME[=VALUE]", help="Those in which a candidate has this tag."),
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def list_campaigns(
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of objects.")] = False,
    store: StoreOption = None,
) -> None:
    """List the campaigns, newest first, with their state, progress and size."""
    from eva.store.store import Store

    listed = eva.list_campaigns(store=store)
    if as_json:
        print(json.dumps(listed))
    elif listed:
        _show(listed)
    else:
        print(f"{Store(store).root} holds no campaign. Run eva-campaign, or pass --store.")


def rename(
    campaign: Named,
    name: Annotated[str, typer.Argument(help="Its new name.")],
    store: StoreOption = None,
) -> None:
    """Give a campaign another name. Its id stays."""
    eva.rename(campaign, name, store=store, display=Display())


def discard(
    campaigns: SeveralNamed = None,
    tag: TagOption = None,
    undo: Annotated[bool, typer.Option("--undo", help="Bring them back.")] = False,
    store: StoreOption = None,
) -> None:
    """Take campaigns out of SQL, MLflow, the dashboard and exports. Nothing is deleted."""
    (eva.restore if undo else eva.discard)(
        campaigns or None, tag=tag, store=store, display=Display()
    )


def rm(
    campaigns: SeveralNamed = None,
    tag: TagOption = None,
    yes: YesOption = False,
    store: StoreOption = None,
) -> None:
    """Delete campaigns for good, with their trials, scores and MLflow runs."""
    confirm = None if yes else partial(_confirm, "every trial and score")
    eva.remove(campaigns or None, tag=tag, store=store, display=Display(), confirm=confirm)


def prune(
    campaigns: SeveralNamed = None,
    tag: TagOption = None,
    judged: Annotated[
        bool, typer.Option("--judged", help="Also of trials that have only a judge's answer.")
    ] = False,
    yes: YesOption = False,
    store: StoreOption = None,
) -> None:
    """Free the space of campaigns' videos and datasets. Scores and tables stay."""
    confirm = None if yes else partial(_confirm, "the videos")
    eva.prune(
        campaigns or None, tag=tag, judged=judged, store=store, display=Display(), confirm=confirm
    )


def _confirm(what: str, titles: str) -> bool:
    if not sys.stdin.isatty():
        raise InputError(f"This would delete {what} of {titles} for good. Pass --yes to do so.")
    if not typer.confirm(f"Delete {what} of {titles} for good?"):
        raise EvaError("Nothing was deleted.")
    return True


def _show(listed: list[dict[str, Any]]) -> None:
    from rich.console import Console
    from rich.filesize import decimal
    from rich.table import Column, Table
    from rich.text import Text

    columns = ("Id", "Name", "State", "Progress", Column("Size", justify="right"))
    table = Table(*columns, box=None, pad_edge=False)
    for each in listed:
        cells = (
            *(each[key] for key in ("id", "name", "state", "progress")),
            decimal(each["size_bytes"]),
        )
        table.add_row(*(Text(printable(cell or "-")) for cell in cells))
    Console(width=10_000).print(table)  # an id that is cut or folded cannot be copied
    for each in listed:
        if each["note"]:
            tell(f"{each['id']}: {each['note']}")

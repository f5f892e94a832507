"""`eva judge`: trains a classifier, and measures any judge's errors."""

import json
from pathlib import Path
from typing import Annotated

import typer

import eva
from eva.cli.options import StoreOption
from eva.core.errors import InputError
from eva.core.text import tell

judge = typer.Typer(
    help="Train and check an automatic judge.", no_args_is_help=True, rich_markup_mode=None
)

NearMissOption = Annotated[
    float, typer.Option(min=0.01, help="A near miss is this many seconds before a success.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


@judge.command()
def train(
    campaigns: Annotated[
        list[str] | None, typer.Argument(help="Their ids or names. Default: the newest.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE")] = Path("judge.json"),
    encoder: Annotated[
        str, typer.Option(help="USER/NAME on the Hub, or a folder.")
    ] = "facebook/dinov2-small",
    camera: Annotated[str | None, typer.Option(help="Default: the rig's first.")] = None,
    hold_out: Annotated[
        float, typer.Option(min=0, max=0.9, help="The share of blocks that is kept for a check.")
    ] = 0.25,
    near_miss_s: NearMissOption = 0.5,
    python: Annotated[str | None, typer.Option(help="One that has torch and transformers.")] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Train judge=classifier from trials that have been scored."""
    rows = eva.train_judge(
        campaigns or None,
        out=out,
        encoder=encoder,
        camera=camera,
        hold_out=hold_out,
        near_miss_s=near_miss_s,
        python=python,
        store=store,
    )
    tell("On the blocks that were held out:" if rows else "No block was held out for a check.")
    _print(rows, as_json)


@judge.command()
def check(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[CAMPAIGN] [judge=... judge.KEY=...]",
            help="With no judge, the campaign's own is compared with its audits.",
        ),
    ] = None,
    near_miss_s: NearMissOption = 0.5,
    as_json: JsonOption = False,
    store: StoreOption = None,
) -> None:
    """Give a judge's errors for each class and candidate, on blocks that it has not learned."""
    overrides = [word for word in arguments or () if word.lstrip("+~").startswith("judge")]
    overrides = [word for word in overrides if "=" in word]
    names = [word for word in arguments or () if word not in overrides]
    if len(names) > 1:
        raise InputError(f"{names[1]} is no judge's key. Give one campaign, and judge.KEY=VALUE.")
    campaign = names[0] if names else None
    _print(
        eva.check_judge(campaign, overrides=overrides, near_miss_s=near_miss_s, store=store),
        as_json,
    )


def _print(rows: list[dict[str, str | int]], as_json: bool) -> None:
    from rich.console import Console
    from rich.table import Table

    from eva.core.display import plain

    if as_json:
        print(json.dumps(rows))
    elif rows:
        table = Table(*(key.capitalize() for key in rows[0]), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(plain(str(cell)) for cell in row.values()))
        Console().print(table)

"""`eva explain`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import eva
from eva.cli.options import StoreOption, UnblindOption

BAR_WIDTH = 20


def explain(
    campaign: Annotated[
        str | None, typer.Argument(help="A campaign's id or name. Default: the newest.")
    ] = None,
    protocol: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a protocol for collecting where it is weak."),
    ] = None,
    candidate: Annotated[
        str | None, typer.Option(help="Whose weak spots --protocol aims at.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")] = False,
    unblind: UnblindOption = False,
    store: StoreOption = None,
) -> None:
    """Say where each candidate fails, how, and what to collect next."""
    from rich.console import Console

    from eva.core.display import plain
    from eva.publish.report import weak_spots
    from eva.publish.report.tables import TextTable
    from eva.publish.report.terminal import print_table

    found = eva.explain(
        campaign, protocol=protocol, candidate=candidate, unblind=unblind, store=store
    )
    if as_json:
        print(json.dumps(found.to_dict(), indent=2, allow_nan=False))
        return
    console = Console()
    console.print(plain(weak_spots.WHERE, "bold"))
    for spot in found.where:
        rows = [
            {
                "Starts": part.label,
                "Success rate": "█" * round(BAR_WIDTH * part.count.successes / part.count.trials),
                "Successes": str(part.count),
            }
            for part in spot.profile
        ]
        console.print(plain(str(spot)), end="\n\n")
        print_table(TextTable("", rows, words=2), console)
        console.print()
    console.print(plain(weak_spots.where(found).note))
    for table in (weak_spots.how(found), weak_spots.depends(found)):
        if table.rows:
            console.print()
            console.print(plain(table.title, "bold"))
            print_table(table, console)

"""`eva export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from eva.cli.options import StoreOption

CampaignsArgument = Annotated[
    list[str] | None, typer.Argument(help="Campaigns' ids or names. Default: the newest.")
]
AllOption = Annotated[bool, typer.Option("--all", help="Every campaign but debugging runs.")]


def export(
    out: Annotated[Path, typer.Argument(help="A new folder, or an earlier export to replace.")],
    campaigns: CampaignsArgument = None,
    every: AllOption = False,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="A condition on the trials view.")
    ] = None,
    successes: Annotated[bool, typer.Option("--successes", help="Only successes.")] = False,
    scored: Annotated[bool, typer.Option("--scored", help="Only trials with a score.")] = False,
    unassisted: Annotated[
        bool, typer.Option("--unassisted", help="Only trials in which nobody took over.")
    ] = False,
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this candidate. Repeatable.")
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Only this instruction or condition. Repeatable."),
    ] = None,
    version: Annotated[
        Literal["v3.0", "v2.1"], typer.Option("--format", help="openpi and GR00T read v2.1.")
    ] = "v3.0",
    cameras: Annotated[bool, typer.Option(help="Include the videos.")] = True,
    environment_state: Annotated[
        bool, typer.Option(help="Include the simulator's true state, where trials have it.")
    ] = True,
    copy: Annotated[
        bool, typer.Option("--copy", help="Copy the videos. By default they are the store's own.")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Write trials as a LeRobot dataset. Voids and practice trials stay out."""
    from eva.campaign.exported import mark_exported
    from eva.publish.dataset.export import Recipe, check_replaceable, write_dataset
    from eva.publish.dataset.selection import Filter, choose, find_campaigns
    from eva.store.store import Store

    check_replaceable(out)
    source = Store(store)
    wanted = Filter(where, successes, scored, unassisted, candidate or (), task or ())
    chosen = choose(source, find_campaigns(source, campaigns or (), every=every), wanted)
    recipe = Recipe(version, cameras, environment_state, copy)
    exported = write_dataset(chosen, out, recipe, lambda text: print(text, file=sys.stderr))
    mark_exported(source, chosen)
    print(f"Wrote {out} (LeRobot {version}): {exported}.")

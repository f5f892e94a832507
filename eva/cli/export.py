"""`eva export`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from eva.cli.options import StoreOption, tell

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
    unscored: Annotated[
        bool, typer.Option("--unscored/--scored", help="Also trials that wait for a score.")
    ] = False,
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
    copy: Annotated[bool, typer.Option("--copy", help="Videos are always copied.")] = False,
    store: StoreOption = None,
) -> None:
    """Write trials as a LeRobot dataset. Voids and practice trials stay out."""
    from eva.publish.dataset.export import Recipe, write_dataset
    from eva.publish.dataset.selection import Filter, choose, find_campaigns, waiting_note
    from eva.store.store import Store

    source = Store(store)
    wanted = Filter(where, successes, unscored, unassisted, candidate or (), task or ())
    found = find_campaigns(source, campaigns or (), tell, every=every)
    chosen = choose(source, found, wanted)
    recipe = Recipe(version, cameras, environment_state)
    exported = write_dataset(chosen, out, recipe, lambda text: print(text, file=sys.stderr))
    print(f"Wrote {out} (LeRobot {version}): {exported}.")
    if note := waiting_note(found, wanted):
        print(note)

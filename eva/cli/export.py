"""`eva export`, and the choices that `eva push` shares with it."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import eva
from eva.cli.options import StoreOption
from eva.core.errors import InputError
from eva.core.text import printable

CampaignsArgument = Annotated[
    list[str] | None, typer.Argument(help="Campaigns' ids or names. Default: the newest.")
]
AllOption = Annotated[bool, typer.Option("--all", help="Every campaign but debugging runs.")]
Where = Annotated[str | None, typer.Option(metavar="SQL", help="A condition on the trials view.")]
Successes = Annotated[bool, typer.Option("--successes", help="Only successes.")]
Unscored = Annotated[
    bool, typer.Option("--unscored/--scored", help="Also trials that wait for a score.")
]
Unassisted = Annotated[
    bool, typer.Option("--unassisted", help="Only trials in which nobody took over.")
]
Candidates = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Only this candidate. Repeatable.")
]
Tasks = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="Only this instruction or condition. Repeatable."),
]
Corrections = Annotated[
    bool, typer.Option("--corrections", help="Only the stretches in which a person drove.")
]
Trim = Annotated[
    bool, typer.Option("--trim", help="Drop idle ends, and frames spent waiting for a chunk.")
]
Cameras = Annotated[bool, typer.Option(help="Include the videos.")]
Environment = Annotated[
    bool, typer.Option(help="Include the simulator's true state, where trials have it.")
]


def export(
    out: Annotated[Path, typer.Argument(help="A new folder, or an earlier export to replace.")],
    campaigns: CampaignsArgument = None,
    every: AllOption = False,
    where: Where = None,
    successes: Successes = False,
    unscored: Unscored = False,
    unassisted: Unassisted = False,
    candidate: Candidates = None,
    task: Tasks = None,
    corrections: Corrections = False,
    trim: Trim = False,
    cameras: Cameras = True,
    environment_state: Environment = True,
    version: Annotated[
        Literal["v3.0", "v2.1"] | None,
        typer.Option("--format", help="openpi and GR00T read v2.1. Default: v3.0, or as --like."),
    ] = None,
    like: Annotated[
        str | None,
        typer.Option(metavar="DATASET", help="Write the trials in this dataset's exact form."),
    ] = None,
    with_: Annotated[
        str | None,
        typer.Option("--with", metavar="DATASET", help="Write this dataset's episodes too."),
    ] = None,
    match: Annotated[
        list[str] | None,
        typer.Option(
            metavar="THEIRS=OURS", help="Pair two columns, cameras or joints. Repeatable."
        ),
    ] = None,
    same_order: Annotated[
        bool, typer.Option("--same-order", help="The dataset's joints are in the trials' order.")
    ] = False,
    same_units: Annotated[
        bool, typer.Option("--same-units", help="Its units agree, whatever its ranges suggest.")
    ] = False,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Write OUT as an .rrd file for Rerun's viewer instead.")
    ] = False,
    store: StoreOption = None,
) -> None:
    """Write scored trials as a LeRobot dataset. Voids and practice trials stay out."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task("Exporting", total=None)
        exported = eva.export(
            out,
            campaigns or None,
            all=every,
            format=version,
            like=like,
            with_=with_,
            match=_pairs(match or []),
            same_order=same_order,
            same_units=same_units,
            rerun=rerun,
            store=store,
            progress=lambda done, total: bar.update(line, completed=done, total=total),
            where=where,
            successes=successes,
            unscored=unscored,
            unassisted=unassisted,
            candidate=candidate,
            task=task,
            corrections=corrections,
            trim=trim,
            cameras=cameras,
            environment_state=environment_state,
        )
    print(f"Wrote {out} ({'' if rerun else 'LeRobot '}{exported.version}): {exported}.")
    for note in exported.notes:
        print(printable(note))


def _pairs(matches: list[str]) -> dict[str, str]:
    pairs = [text.partition("=") for given in matches for text in given.split(",")]
    for left, _, right in pairs:
        if not (left and right):
            raise InputError(
                f"--match needs THEIRS=OURS, as in top=cam_high, not {left or right!r}."
            )
    return {left.strip(): right.strip() for left, _, right in pairs}

"""`eva export`, and the choices that `eva push` shares with it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from eva.cli.options import StoreOption, tell
from eva.core.errors import InputError
from eva.core.text import printable

if TYPE_CHECKING:
    from eva.publish.dataset.matching import Target
    from eva.publish.dataset.selection import Choices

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
    copy: Annotated[bool, typer.Option("--copy", help="Videos are always copied.")] = False,
    store: StoreOption = None,
) -> None:
    """Write scored trials as a LeRobot dataset. Voids and practice trials stay out."""
    from rich.console import Console
    from rich.progress import Progress

    from eva.publish.dataset.earlier import StoredTrials
    from eva.publish.dataset.export import write_dataset
    from eva.publish.dataset.selection import choose, find_campaigns, waiting_note
    from eva.store.store import Store

    target = _target(like, with_, match or [], same_order, same_units)
    choices = choices_of(
        where,
        successes,
        unscored,
        unassisted,
        candidate,
        task,
        corrections,
        trim,
        cameras,
        environment_state,
    )
    source, console = Store(store), Console(stderr=True)
    found = find_campaigns(source, campaigns or (), tell, every=every)
    chosen = choose(source, found, choices)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        line = bar.add_task("Exporting", total=None)
        exported = write_dataset(
            chosen,
            out,
            choices.recipe,
            tell,
            version=version,
            target=target,
            stored=StoredTrials(source),
            progress=lambda done, total: bar.update(line, completed=done, total=total),
        )
    print(f"Wrote {out} (LeRobot {exported.version}): {exported}.")
    for note in filter(None, [*exported.notes, waiting_note(found, choices.filter)]):
        print(printable(note))


def choices_of(
    where: str | None,
    successes: bool,
    unscored: bool,
    unassisted: bool,
    candidates: list[str] | None,
    tasks: list[str] | None,
    corrections: bool,
    trim: bool,
    cameras: bool,
    environment: bool,
) -> "Choices":
    from eva.publish.dataset.cuts import Recipe
    from eva.publish.dataset.selection import Choices, Filter

    wanted = Filter(
        where=where,
        successes=successes,
        unscored=unscored,
        unassisted=unassisted,
        candidates=tuple(sorted(candidates or ())),
        tasks=tuple(sorted(tasks or ())),
    )
    recipe = Recipe(cameras=cameras, environment=environment, corrections=corrections, trim=trim)
    return Choices(filter=wanted, recipe=recipe)


def _target(
    like: str | None, with_: str | None, matches: list[str], same_order: bool, same_units: bool
) -> "Target | None":
    from eva.publish.dataset.matching import Target

    if like is not None and with_ is not None:
        raise InputError("--with takes that dataset's form too. Pass --with or --like, not both.")
    if not (path := like or with_):
        if matches or same_order or same_units or path == "" or like == "":
            raise InputError("Name a dataset with --like or --with: a folder, or USER/NAME.")
        return None
    pairs = [text.partition("=") for given in matches for text in given.split(",")]
    for left, _, right in pairs:
        if not (left and right):
            raise InputError(
                f"--match needs THEIRS=OURS, as in top=cam_high, not {left or right!r}."
            )
    named = {left.strip(): right.strip() for left, _, right in pairs}
    return Target(path, with_ is not None, named, same_order, same_units)

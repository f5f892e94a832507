"""`eva import`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from eva.cli.options import StoreOption

Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="If its name is unusual.")]


def import_files(
    files: Annotated[list[Path], typer.Argument(help="CSV, .xlsx or eval_info.json files.")],
    name: Annotated[str | None, typer.Option(help="Default: the first file's name.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="The candidate of a file that names none; one each.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(help="Test only this candidate's pairs.")] = None,
    margin: Annotated[float | None, typer.Option(help="Make a gate for `eva gate`.")] = None,
    alpha: Annotated[float, typer.Option(help="Allowed chance of a false verdict.")] = 0.05,
    unpaired: Annotated[bool, typer.Option("--unpaired", help="Ignore blocks and seeds.")] = False,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    candidate: Column = None,
    success: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Repeat it if each candidate has its own."),
    ] = None,
    successes: Column = None,
    trials: Column = None,
    block: Column = None,
    task: Column = None,
    condition: Column = None,
    store: StoreOption = None,
) -> None:
    """Compare results from elsewhere, and keep them as a campaign."""
    from eva.campaign.importing import keep_imported
    from eva.core.display import Display
    from eva.core.settings import parse
    from eva.core.text import redact_command
    from eva.publish.report.terminal import print_results
    from eva.publish.sync import follow
    from eva.results.imported import Question, arrange, read_files
    from eva.store.store import Store

    columns = {
        "candidate": candidate,
        "success": success or None,
        "successes": successes,
        "trials": trials,
    }
    columns |= {"block": "" if unpaired else block, "task": task, "condition": condition}
    question = parse(Question, {"baseline": baseline, "margin": margin, "alpha": alpha}, "--")
    given = {role: column for role, column in columns.items() if column is not None}
    display = Display()
    outcomes, plan = arrange(read_files(files, label or (), given, sheet, display.say), question)
    command = redact_command(shlex.join(["eva", *sys.argv[1:]]))
    campaign, new = keep_imported(Store(store), outcomes, plan, name or files[0].stem, command)
    if new:
        display.say(f"Imported {len(outcomes):,} trials as {campaign.name} ({campaign.id}).")
    else:
        display.say(f"These trials were imported already, as {campaign.name} ({campaign.id}).")
    print_results(campaign, display.console)
    if new:
        follow(campaign, display)

"""`eva import`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

import eva
from eva.cli.options import StoreOption

Column = Annotated[str | None, typer.Option(metavar="COLUMN", help="If its name is unusual.")]


def import_files(
    files: Annotated[list[Path], typer.Argument(help="CSV, .xlsx or JSON results.")],
    name: Annotated[str | None, typer.Option(help="Default: the first file's name.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="The candidate of a file that names none; one each.")
    ] = None,
    baseline: Annotated[str | None, typer.Option(help="Test only this candidate's pairs.")] = None,
    margin: Annotated[float | None, typer.Option(help="Make a gate for `eva gate`.")] = None,
    alpha: Annotated[float, typer.Option(help="Allowed chance of a false verdict.")] = 0.05,
    endpoint: Annotated[str, typer.Option(help="success, progress or mean_score.")] = "success",
    out_of: Annotated[float | None, typer.Option(help="The score of a whole success.")] = None,
    unpaired: Annotated[bool, typer.Option("--unpaired", help="Ignore blocks and seeds.")] = False,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    candidate: Column = None,
    success: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Repeat it if each candidate has its own."),
    ] = None,
    score: Annotated[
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
    from eva.core.display import Display
    from eva.publish.report.terminal import print_results
    from eva.store.arrow import without_pandas

    without_pandas()
    results = eva.import_files(
        files,
        name=name,
        label=label,
        baseline=baseline,
        margin=margin,
        alpha=alpha,
        endpoint=endpoint,
        out_of=out_of,
        unpaired=unpaired,
        sheet=sheet,
        store=store,
        display=(display := Display()),
        command=shlex.join(["eva", *sys.argv[1:]]),
        candidate=candidate,
        success=success or None,
        score=score or None,
        successes=successes,
        trials=trials,
        block=block,
        task=task,
        condition=condition,
    )
    print_results(results, display.console)

"""`eva report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import eva
from eva.cli.options import CampaignArgument, StoreOption, UnblindOption
from eva.core.errors import InputError


def report(
    campaign: CampaignArgument = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, with a methods paragraph.")
    ] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")
    ] = None,
    latex: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the methods and tables as LaTeX.")
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each chart as PDF and PNG.")
    ] = None,
    unblind: UnblindOption = False,
    store: StoreOption = None,
) -> None:
    """Say what a campaign found, how sure that is, and how to repeat it."""
    if as_json and markdown:
        raise InputError("--json and --markdown both print. Choose one.")
    if as_json or markdown or html or latex or figures:
        files = {"html": html, "latex": latex, "figures": figures, "store": store}
        text: Literal["json", "markdown"] | None = (
            "json" if as_json else "markdown" if markdown else None
        )
        if printed := eva.report(campaign, format=text, unblind=unblind, **files):
            print(printed)
        return

    from rich.console import Console

    from eva.publish.report.terminal import print_report

    results = eva.load(campaign, store)
    print_report(results.unblind("eva report") if unblind else results, Console())

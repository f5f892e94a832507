"""`eva report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import eva
from eva.cli.options import CampaignArgument, StoreOption, UnblindOption
from eva.core.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Markdown = Annotated[
    bool, typer.Option("--markdown", help="Print Markdown, with a methods paragraph.")
]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")]
Latex = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write the methods and tables as LaTeX.")
]
Figures = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write each chart as PDF and PNG.")
]


def printed_format(*, as_json: bool, markdown: bool) -> Literal["json", "markdown"] | None:
    if as_json and markdown:
        raise InputError("--json and --markdown both print. Choose one.")
    return "json" if as_json else "markdown" if markdown else None


def report(
    campaign: CampaignArgument = None,
    as_json: Json = False,
    markdown: Markdown = False,
    html: Html = None,
    latex: Latex = None,
    figures: Figures = None,
    unblind: UnblindOption = False,
    store: StoreOption = None,
) -> None:
    """Say what a campaign found, how sure that is, and how to repeat it."""
    text = printed_format(as_json=as_json, markdown=markdown)
    if text or html or latex or figures:
        files = {"html": html, "latex": latex, "figures": figures, "store": store}
        if printed := eva.report(campaign, format=text, unblind=unblind, **files):
            print(printed)
        return

    from rich.console import Console

    from eva.publish.report.terminal import print_report

    results = eva.load(campaign, store)
    print_report(results.unblind("eva report") if unblind else results, Console())

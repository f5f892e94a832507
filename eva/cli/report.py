"""`eva report`."""

from pathlib import Path
from typing import Annotated

import typer

from eva.cli.options import CampaignArgument, StoreOption, UnblindOption, tell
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
    from rich.console import Console

    from eva.publish.report import paper
    from eva.publish.report.colours import Palette
    from eva.publish.report.outline import to_html, to_json
    from eva.publish.report.terminal import BLIND, print_blind, print_report
    from eva.results.results import Results
    from eva.store.store import Store

    if as_json and markdown:
        raise InputError("--json and --markdown both print. Choose one.")
    results = Results(Store(store).find(campaign, tell))
    documents = html or latex or figures or markdown
    if results.blind and not unblind:
        if documents:
            raise InputError(f"{results.campaign.name} is not over. {BLIND}")
        if not as_json:
            print_blind(results, Console())
            return
    if results.blind:
        results.unblind("eva report")
        results = Results(Store(store).find(results.campaign.id))
    colours = Palette(Store(store).campaigns() if html or figures else []).of(results.names)
    if html:
        _write(html, to_html(results, colours).encode(), "--html")
    if latex:
        _write(latex, paper.to_latex(results).encode(), "--latex")
    if figures:
        for name, data in paper.figures(results, colours):
            _write(figures / name, data, "--figures", parents=True)
    if as_json or markdown:
        print(to_json(results) if as_json else paper.to_markdown(results))
    elif not documents:
        print_report(results, Console())


def _write(path: Path, data: bytes, flag: str, *, parents: bool = False) -> None:
    try:
        if parents:
            path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Change {flag}.") from None
    tell(f"Wrote {path}.")

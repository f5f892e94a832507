"""`eva report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from eva.cli.options import CampaignArgument, StoreOption, tell
from eva.core.errors import InputError


def report(
    campaign: CampaignArgument = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")] = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one self-contained page.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Say what a campaign found, how sure that is, and how to repeat it."""
    from rich.console import Console

    from eva.publish.report.colours import Palette
    from eva.publish.report.outline import to_html, to_json
    from eva.publish.report.terminal import print_report
    from eva.results.results import Results
    from eva.store.store import Store

    results = Results(Store(store).find(campaign, tell))
    if html:
        page = to_html(results, Palette(Store(store).campaigns()).of(results.names))
        try:
            html.write_text(page, encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {html}: {error.strerror}. Change --html.") from None
        print(f"Wrote {html}.", file=sys.stderr)
    if as_json:
        print(to_json(results))
    elif not html:
        print_report(results, Console())

"""`eva gate`: a campaign's answer as an exit code, for CI."""

import typer

import eva
from eva.cli.options import CampaignArgument, StoreOption
from eva.core.errors import InputError

EXIT_CODES = {"pass": 0, "fail": 3, "undecided": 4}


def gate(campaign: CampaignArgument = None, store: StoreOption = None) -> None:
    """Exit with 0 if every candidate is within the margin, 3 if one is not, and 4 if undecided."""
    from rich.console import Console

    from eva.publish.report.terminal import print_results

    results = eva.load(campaign, store)
    if results.gate is None:
        raise InputError(
            f"{results.campaign.name} ({results.campaign.id}) has no gate. "
            "Run a campaign with baseline=NAME margin=0.05."
        )
    print_results(results, Console())
    raise typer.Exit(EXIT_CODES[results.gate])

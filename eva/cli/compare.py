"""`eva compare`."""

from eva.cli.housekeeping import SeveralNamed, TagOption
from eva.cli.options import StoreOption, UnblindOption
from eva.cli.report import Figures, Html, Json, Latex, Markdown, printed_format


def compare(
    campaigns: SeveralNamed = None,
    tag: TagOption = None,
    as_json: Json = False,
    markdown: Markdown = False,
    html: Html = None,
    latex: Latex = None,
    figures: Figures = None,
    unblind: UnblindOption = False,
    store: StoreOption = None,
) -> None:
    """Compare several campaigns: paired where they can be, and as a leaderboard."""
    from rich.console import Console

    from eva.api.comparing import compare_campaigns
    from eva.publish.report.across import print_across

    text = printed_format(as_json=as_json, markdown=markdown)
    found = compare_campaigns(campaigns or None, tag=tag, store=store, unblind=unblind)
    if not (text or html or latex or figures):
        print_across(found, Console())
    elif printed := found.report(format=text, html=html, latex=latex, figures=figures):
        print(printed)

"""Results in the terminal. Users' text is never taken for markup or an escape sequence."""

from rich import box
from rich.console import Console
from rich.table import Table

from eva.core.display import plain
from eva.publish.report import tables
from eva.publish.report.outline import details
from eva.publish.report.tables import TextTable
from eva.results.results import Results
from eva.results.wording import counted
from eva.store.campaign import Campaign

BLIND = (
    "It is blind: names and standings could sway whoever runs or scores its trials. "
    "eva report --unblind shows them, and the final report will say so."
)
WORD_WIDTH = 12  # the least room that a column of words is left


def print_results(campaign: Campaign, console: Console) -> None:
    """A campaign's closing words: the verdict, a row for each candidate, and the caveats."""
    results = Results(campaign)
    if results.blind:
        print_blind(results, console)
    else:
        _print_summary(results, console)


def print_blind(results: Results, console: Console) -> None:
    """What can be said without a name or a standing."""
    _print_progress(results, console)
    if unscored := sum(figures.unscored for figures in results.candidates):
        console.print(plain(f"Waiting for a score (eva score): {counted(unscored, 'trial')}."))
    # Final totals do not tell an auditor whose trial is on the screen. Growing ones would.
    if results.awaits_audits and not results.trials_left:
        console.print(plain(results.headline, "bold"))
        console.print(plain(results.explanation))
    else:
        console.print(plain(BLIND))


def print_report(results: Results, console: Console) -> None:
    """The same, and then every other table."""
    _print_summary(results, console)
    found = [tables.pairs(results), tables.curves(results.tables["Curves"])]
    if not results.imported:
        found += [tables.funnel(results), tables.times(results), tables.smoothness(results)]
    for table in (*found, *details(results)):
        if table.rows or table.note:
            console.print()
            console.print(plain(table.title, "bold"))
            print_table(table, console)


def _print_progress(results: Results, console: Console) -> None:
    console.print()
    console.print(plain(f"{results.campaign.name}: {results.state}, {results.progress}", "dim"))


def _print_summary(results: Results, console: Console) -> None:
    _print_progress(results, console)
    console.print(plain(results.headline, "bold"))
    for paragraph in results.paragraphs:
        console.print(plain(paragraph))
    if results.ended:
        console.print()
        print_table(tables.standings(results), console)
    for caveat in results.caveats:
        console.print(plain(caveat, "yellow"))


def print_table(table: TextTable, console: Console) -> None:
    """On a narrow screen words wrap, and figures stay whole by going on in a further table."""
    words = table.columns[: table.words]
    for figures in _parts(table, console.width - WORD_WIDTH * len(words)):
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
        for column in words:
            grid.add_column(plain(column), overflow="fold")
        for column, width in figures.items():
            grid.add_column(plain(column), justify="right", overflow="fold", width=width)
        for row in table.rows:
            grid.add_row(*(plain(row[column]) for column in (*words, *figures)))
        console.print(grid)
    if table.note:
        console.print(plain(table.note, "dim"))
    if table.command:
        console.print(plain(table.command), soft_wrap=True)


def _parts(table: TextTable, room: int) -> list[dict[str, int]]:
    """The widths of the columns of figures, in groups that each fit the room."""
    parts: list[dict[str, int]] = [{}] if table.rows else []
    for column in table.numeric:
        heading = min(max(map(len, column.split()), default=0), WORD_WIDTH)
        width = max(heading, *(len(row[column]) for row in table.rows))
        if parts[-1] and sum(each + 2 for each in (*parts[-1].values(), width)) > room:
            parts.append({})
        parts[-1][column] = width
    return parts

"""Results in the terminal. Users' text is never taken for markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eva.publish.results import Results
from eva.publish.sheets import Sheet, standings
from eva.store.campaign import Campaign


def print_results(campaign: Campaign, console: Console) -> None:
    """A campaign's closing words: the verdict, a row for each candidate, and the caveats."""
    print_summary(Results(campaign), console)


def print_summary(results: Results, console: Console) -> None:
    console.print()
    console.print(Text(f"{results.campaign.name}: {results.state}, {results.progress}", "dim"))
    console.print(Text(results.headline, "bold"))
    if results.explanation:
        console.print(Text(results.explanation))
    if results.trials:
        print_sheet(standings(results), console, titled=False)
    for caveat in results.caveats:
        console.print(Text(caveat, "yellow"))


def print_sheet(sheet: Sheet, console: Console, *, titled: bool = True) -> None:
    """Where the screen is narrow, words wrap and figures stay whole."""
    console.print()
    if titled:
        console.print(Text(sheet.title, "bold"))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 1, 0, 0))
    for column in sheet.columns:
        if column in sheet.numeric:
            cells = [*column.split(), *(row[column] for row in sheet.rows)]
            table.add_column(Text(column), justify="right", width=max(map(len, cells)))
        else:
            table.add_column(Text(column), overflow="fold")
    for row in sheet.rows:
        table.add_row(*map(Text, row.values()))
    if sheet.rows:
        console.print(table)
    if sheet.note:
        console.print(Text(sheet.note, "dim"))

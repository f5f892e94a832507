"""Results in the terminal. Users' text is never taken for markup or an escape sequence."""

from rich import box
from rich.console import Console
from rich.table import Table

from eva.core.display import plain
from eva.publish.report import tables
from eva.publish.report.outline import all_tables
from eva.publish.report.tables import TextTable
from eva.results.results import Results

WORD_WIDTH = 12  # the least room that a column of words is left


def print_results(results: Results, console: Console) -> None:
    """A campaign's closing words: the verdict, a row for each candidate, and the caveats."""
    console.print()
    console.print(plain(f"{results.campaign.name}: {results.state}, {results.progress}", "dim"))
    if results.hidden:
        for sentence in results.while_blind:
            console.print(plain(sentence))
    else:
        _print_summary(results, console)


def print_report(results: Results, console: Console) -> None:
    """The same, and then every other table."""
    print_results(results, console)
    if results.hidden:
        return
    for table in all_tables(results):
        if table.title != "Candidates":  # the summary has it
            console.print()
            console.print(plain(table.title, "bold"))
            print_table(table, console)


def _print_summary(results: Results, console: Console) -> None:
    console.print(plain(results.headline, "bold"))
    for paragraph in results.paragraphs:
        console.print(plain(paragraph))
    if results.ended and results.candidates:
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

"""Results in the terminal. Users' text is never taken for markup or an escape sequence."""

from collections.abc import Iterable

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

from eva.core.display import plain
from eva.publish.report.outline import all_tables
from eva.publish.report.tables import TextTable
from eva.results.glance import Glance, RangeBar
from eva.results.results import Results

WORD_WIDTH = 12  # the least room that a column of words is left
TRACK = 21  # characters, so that each is 5 points
MARKS = {False: "·━●", True: ".=O"}  # outside the range, within it, the value; or the same in ASCII


def print_results(results: Results, console: Console, *, unfolded: bool = False) -> None:
    """A campaign's closing words."""
    console.print()
    console.print(plain(results.about, "dim"))
    if results.hidden:
        for sentence in results.while_blind:
            console.print(plain(sentence))
    else:
        print_glance(results.glance, console, unfolded=unfolded)


def print_report(results: Results, console: Console) -> None:
    """The same with its method, and then every table."""
    print_results(results, console, unfolded=True)
    if not results.hidden:
        print_tables(all_tables(results), console)


def print_glance(glance: Glance, console: Console, *, unfolded: bool) -> None:
    """A terminal cannot fold, so caveats are dim, and the method waits for a whole report."""
    console.print(plain(glance.decision, "bold"))
    for doubt in glance.doubts:
        console.print(plain(doubt, "yellow"))
    first, last = glance.axis
    axis, marks = first + last.rjust(TRACK - len(first)), MARKS[console.options.ascii_only]
    bars = [{"Candidate": bar.name, axis: _drawn(bar, marks)} | bar.figures for bar in glance.bars]
    for table in (TextTable("", bars), TextTable("", list(glance.comparisons), glance.key)):
        if table.rows:
            console.print()
            print_table(table, console)
    if unfolded and glance.method:
        console.print()
        console.print(plain("Method and caveats", "bold"))
        for paragraph in glance.method:
            console.print(plain(paragraph))
    if glance.caveats:
        console.print(plain(" ".join(glance.caveats), "" if unfolded else "dim"))


def _drawn(bar: RangeBar, marks: str) -> str:
    low, value, high = (round(place * (TRACK - 1)) for place in (bar.low, bar.value, bar.high))
    return "".join(marks[2 if at == value else low <= at <= high] for at in range(TRACK))


def print_tables(found: Iterable[TextTable], console: Console) -> None:
    for table in found:
        console.print()
        console.print(plain(table.title, "bold"))
        print_table(table, console)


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
    whole = {c: max(map(cell_len, [c, *(row[c] for row in table.rows)])) for c in table.numeric}
    names = [max(cell_len(row[c]) for row in table.rows) for c in table.columns[: table.words]]
    spare = room - sum(max(width - WORD_WIDTH, 0) for width in names)
    if table.rows and sum(width + 2 for width in whole.values()) <= spare:
        return [whole]
    parts: list[dict[str, int]] = [{}] if table.rows else []
    for column in table.numeric:
        heading = min(max(map(cell_len, column.split()), default=0), WORD_WIDTH)
        width = max(heading, *(cell_len(row[column]) for row in table.rows))
        if parts[-1] and sum(each + 2 for each in (*parts[-1].values(), width)) > room:
            parts.append({})
        parts[-1][column] = width
    return parts

"""`eva sql`."""

import json
import math
import sys
from decimal import Decimal
from typing import Annotated, Any, Literal

import typer

from eva.cli.options import StoreOption

SHOWN_ROWS = 200


def sql(
    query: Annotated[str, typer.Argument(help="For example: select * from trials")],
    output: Annotated[Literal["table", "json", "csv"], typer.Option("--format")] = "table",
    store: StoreOption = None,
) -> None:
    """Query every campaign. The views are trials, ticks, chunks, commands and frames."""
    from eva.api.reading import sql_table
    from eva.store import index

    table = sql_table(query, store)
    if output == "json":
        print(json.dumps(_plain(table.to_pylist()), default=str))
    elif output == "csv":
        sys.stdout.write(index.to_csv(table.column_names, table.to_pylist()))
    else:
        _show(table)


def _show(table: Any) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in table.column_names:
        shown.add_column(Text(name))
    columns = (column.to_pylist() for column in table.slice(0, SHOWN_ROWS).columns)
    for row in zip(*columns, strict=True):
        shown.add_row(*(Text(_cell(value)) for value in row))
    console = Console(width=10_000)  # a wide result scrolls; squeezed columns could not be read
    console.print(shown)
    if len(table) > SHOWN_ROWS:
        print(f"The first {SHOWN_ROWS} of {len(table)} rows. --format json or csv gives all.")


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def _plain(value: Any) -> Any:
    """JSON has no NaN, and DuckDB's sums and decimal literals are not Python numbers."""
    match value:
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list():
            return [_plain(item) for item in value]
        case Decimal():
            return int(value) if value == int(value) else float(value)
        case float() if not math.isfinite(value):
            return None
    return value

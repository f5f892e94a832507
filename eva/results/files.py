"""Reads other tools' results: sheets of trials or of counts, lerobot-eval's and vla-eval's."""

import csv
import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from eva.core.errors import InputError
from eva.results.headings import HEADER_WITHIN, Cells, Columns, header_row, matches
from eva.results.sheets import MAX_TRIALS, Record, Tell, as_text, read_cells
from eva.results.vla_eval_results import is_aggregate, read_aggregate

MAX_BYTES = 64 * 2**20
MAX_COLUMNS = 1000
_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


def read_file(
    path: Path, label: str | None, columns: Columns, sheet: str | None, tell: Tell
) -> list[Record]:
    """`label` is the candidate of a file that names none. `columns` overrides the usual names."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB. Keep only the columns you need.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return read_cells(_worksheet(path, data, columns, sheet), str(path), label, columns, tell)
    try:
        text = data.decode("utf-8-sig")
        if path.suffix.lower() == ".json":
            return _json(path, text, label or path.stem, tell)
        return read_cells(_delimited(text, columns), str(path), label, columns, tell)
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or .xlsx.') from None
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}.") from None


def _delimited(text: str, columns: Columns) -> Cells:
    """With the delimiter under which a header is found."""

    def rows(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    def named(delimiter: str) -> int:
        top = as_text(islice(rows(delimiter), HEADER_WITHIN))
        return max((len(matches(row, columns)) for row in top), default=0)

    return as_text(rows(max(",;\t|", key=named)))


def _worksheet(path: Path, data: bytes, columns: Columns, name: str | None) -> Cells:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            rows = islice(sheet.values, MAX_TRIALS + HEADER_WITHIN + 1)
            sheets[sheet.title] = as_text(row[:MAX_COLUMNS] for row in rows)
    except Exception as error:  # a damaged workbook fails in its zip, XML or cell parser
        raise InputError(f"{path} is not an Excel workbook: {error}. Save it again.") from None
    titles = [title for title, cells in sheets.items() if header_row(cells, columns) is not None]
    if (name and name not in sheets) or (name is None and len(titles) > 1):
        raise InputError(f"{path} has the sheets {', '.join(sheets)}. Choose one with --sheet.")
    cells = sheets[name or next(iter(titles or sheets))]
    if len(cells) > MAX_TRIALS + HEADER_WITHIN and any(cells[-1]):
        raise InputError(f"{path} has over {MAX_TRIALS:,} rows. Import a part of it.")
    width = max(map(len, cells), default=0)
    return [[*row, *[""] * (width - len(row))] for row in cells]


def _json(path: Path, text: str, label: str, tell: Tell) -> list[Record]:
    try:
        info = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error!s:.120}.") from None
    if is_aggregate(info):
        return read_aggregate(path, info, label, tell)
    return _eval_info(path, info, label)


def _eval_info(path: Path, info: Any, label: str) -> list[Record]:
    """Early versions of lerobot-eval list episodes with no tasks, and some later ones no seeds."""
    try:
        records = []
        for task in info.get("per_task") or [{"metrics": info}]:
            metrics = task["metrics"]
            name = f"{task['task_group']} {task['task_id']}" if "task_id" in task else ""
            episodes = metrics.get("per_episode") or [{"success": s} for s in metrics["successes"]]
            for number, episode in enumerate(episodes):
                if episode["success"] not in (True, False):
                    raise ValueError(f"success is {episode['success']!r:.40}")
                seed, reward = episode.get("seed"), episode.get("sum_reward")
                if not re.fullmatch(r"-?\d*", block := as_text([[seed]])[0][0]):
                    raise ValueError(f"seed is {seed!r:.40}")
                record = Record(
                    f"{path}, episode {number}",
                    label,
                    bool(episode["success"]),
                    block=block,
                    task=name,
                    total_reward=None if reward is None else float(reward),
                )
                records.append(record)
    except _MISSHAPEN as error:
        raise InputError(f"{path} is not lerobot-eval's eval_info.json: {error!r:.120}") from None
    if not 0 < len(records) <= MAX_TRIALS:
        raise InputError(f"{path} has {len(records):,} episodes, not 1 to {MAX_TRIALS:,}.")
    return records

"""Reads other tools' results: sheets of trials or of counts, and lerobot-eval's eval_info.json."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from eva.core.errors import InputError
from eva.core.text import printable

type Cells = Sequence[Sequence[str]]

MAX_BYTES = 64 * 2**20
MAX_TRIALS = 200_000
MAX_COLUMNS = 1000
HEADER_WITHIN = 50  # rows
# The usual names of each column, in lower case and with underscores for spaces and punctuation.
USUAL = {
    "candidate": "candidate policy policy_name model arm checkpoint method variant strategy",
    "success": "success succeeded is_success successful passed outcome result",
    "successes": "successes n_success n_successes num_successes success_count",
    "trials": "trials n_trials num_trials episodes n_episodes rollouts attempts total n",
    "block": "block seed scene_seed",
    "task": "task instruction task_name",
    "condition": "condition",
}
YES = {"1", "yes", "y", "true", "t", "success", "succeeded", "pass", "passed", "ok", "✓", "✔"}
NO = {"0", "no", "n", "false", "f", "failure", "fail", "failed", "✗", "✘"}
TOTALS = {"total", "totals", "grand_total", "sum"}


@dataclass(frozen=True)
class Record:
    """One trial, as a file has it."""

    where: str  # for a message
    candidate: str
    success: bool
    block: str = ""
    task: str = ""
    condition: str = ""
    total_reward: float | None = None


def read_file(
    path: Path, label: str | None, columns: Mapping[str, str], sheet: str | None = None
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
        return read_cells(_worksheet(path, data, columns, sheet), str(path), label, columns)
    try:
        text = data.decode("utf-8-sig")
        if path.suffix.lower() == ".json":
            return _eval_info(path, text, label or path.stem)
        return read_cells(_delimited(text, columns), str(path), label, columns)
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or .xlsx.') from None
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}.") from None


def read_cells(
    cells: Cells, source: str, label: str | None, columns: Mapping[str, str]
) -> list[Record]:
    """Rows above the header, empty rows, repeats of the header and totals are passed over."""
    if (start := _header_row(cells, columns)) is None:
        first = next((", ".join(filter(None, row)) for row in cells if any(row)), "nothing")
        raise InputError(
            f"{source} has no column `{columns.get('success', 'success')}`, nor "
            f"`{columns.get('successes', 'successes')}` and `{columns.get('trials', 'trials')}`. "
            f"It begins with {first:.120}. Name them with --success, or --successes and --trials."
        )
    header = cells[start]
    places = _places(header, columns, source)
    if "candidate" not in places and label is None:
        raise InputError(f"{source} has no column `candidate` or `policy`. Name it: --candidate.")
    records: list[Record] = []
    for number, row in enumerate(cells[start + 1 :], start + 2):
        where = f"{source}, row {number}"
        found = {role: row[place] if place < len(row) else "" for role, place in places.items()}
        if not any(row) or row == header or _plain(next(filter(None, row))) in TOTALS:
            continue
        if any(row[len(header) :]):
            raise InputError(f"{where} has more cells than the header. Quote cells with commas.")
        if not found.setdefault("candidate", label or ""):
            raise InputError(f"{where} names no candidate. Fill it in, or remove the row.")
        records += _trials(found, where)
        if len(records) > MAX_TRIALS:
            raise InputError(f"{source} has over {MAX_TRIALS:,} trials. Import a part of it.")
    if not records:
        raise InputError(f"{source} has a header, but no trials.")
    numbered = sum(record.block.isdigit() for record in records)
    odd = next((record for record in records if not record.block.lstrip("-").isdigit()), None)
    if odd and 2 * numbered > len(records):
        raise InputError(f"{odd.where}: the block or seed {odd.block!r:.40} is no whole number.")
    return records


def as_text(rows: Iterable[Iterable[Any]]) -> list[list[str]]:
    """Cells as a person would read them."""

    def text(cell: Any) -> str:
        whole = isinstance(cell, float) and cell.is_integer()
        typed = "" if cell is None else str(int(cell) if whole else cell)
        return " ".join(printable(unicodedata.normalize("NFKC", typed)).split())

    return [[text(cell) for cell in row] for row in rows]


def _trials(found: Mapping[str, str], where: str) -> list[Record]:
    name, task, condition = (found.get(role, "") for role in ("candidate", "task", "condition"))
    if "success" in found:
        answer = re.sub(r"(?<=\d)[.,]0+$", "", found["success"].casefold())
        if answer not in YES | NO:
            raise InputError(f"{where}: success is {answer!r:.40}. Write yes or no, or 1 or 0.")
        if found.get("block") == "":
            raise InputError(f"{where} has no block or seed. Fill it in, or pass --unpaired.")
        block = re.sub(r"(?<=\d)[.,]0+$|^0+(?=\d)", "", found.get("block", ""))
        return [Record(where, name, answer in YES, block, task, condition)]
    successes, trials = (_count(found[role], role, where) for role in ("successes", "trials"))
    if not successes <= trials <= MAX_TRIALS:
        limit = f"Trials must be from successes to {MAX_TRIALS:,}."
        raise InputError(f"{where} has {successes} successes in {trials} trials. {limit}")
    return [Record(where, name, place < successes, "", task, condition) for place in range(trials)]


def _count(text: str, role: str, where: str) -> int:
    """1,200 and 1.200 are refused, since either could be a decimal."""
    if match := re.fullmatch(r"([0-9]{1,9})([.,]00?)?", text):
        return int(match[1])
    raise InputError(f"{where}: {role} is {text!r:.40}. Write a whole number, in digits alone.")


def _plain(heading: str) -> str:
    """Without a remark in brackets, as in `Success (y/n)`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"\(.*\)", "", heading.casefold())).strip("_")


def _matches(header: Sequence[str], columns: Mapping[str, str]) -> dict[str, list[int]]:
    """For each role, the columns that could have it."""
    names = [_plain(heading) for heading in header]
    found = {}
    for role, usual in USUAL.items():
        if role in columns:
            wanted = columns[role].strip().casefold()
            places = [i for i, heading in enumerate(header) if wanted == heading.casefold() != ""]
        else:
            choices = [role] if role in names else usual.split()
            places = [place for place, name in enumerate(names) if name in choices]
        if places:
            found[role] = places
    if "success" in found and "trials" in names and "success" not in columns:
        found.setdefault("successes", found["success"])
    counts = {"successes", "trials"} <= found.keys() and "success" not in columns
    unused = ("success", "block") if counts else ("successes", "trials")
    return {role: places for role, places in found.items() if role not in unused}


def _header_row(cells: Cells, columns: Mapping[str, str]) -> int | None:
    """A title may hold a word like `Result`, so the row that names most columns is taken."""
    found = [_matches(row, columns) for row in cells[:HEADER_WITHIN]]
    rows = [place for place, roles in enumerate(found) if {"success", "successes"} & roles.keys()]
    return max(rows, key=lambda place: len(found[place]), default=None)


def _places(header: Sequence[str], columns: Mapping[str, str], source: str) -> dict[str, int]:
    found = _matches(header, columns)
    for role, name in columns.items():
        if name and role not in found:
            raise InputError(f"{source} has no {role} column {name!r}: {', '.join(header):.200}.")
    for role, places in found.items():
        if len(places) > 1:
            names = " or ".join(repr(header[place]) for place in places)
            raise InputError(f"{source}: {names} could be the {role}. Choose one with --{role}.")
    return {role: place for role, (place,) in found.items()}


def _delimited(text: str, columns: Mapping[str, str]) -> Cells:
    """With the delimiter under which a header is found."""

    def rows(delimiter: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    def named(delimiter: str) -> int:
        top = as_text(islice(rows(delimiter), HEADER_WITHIN))
        return max((len(_matches(row, columns)) for row in top), default=0)

    return as_text(rows(max(",;\t|", key=named)))


def _worksheet(path: Path, data: bytes, columns: Mapping[str, str], name: str | None) -> Cells:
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
    titles = [title for title, cells in sheets.items() if _header_row(cells, columns) is not None]
    if (name and name not in sheets) or (name is None and len(titles) > 1):
        raise InputError(f"{path} has the sheets {', '.join(sheets)}. Choose one with --sheet.")
    cells = sheets[name or next(iter(titles or sheets))]
    if len(cells) > MAX_TRIALS + HEADER_WITHIN and any(cells[-1]):
        raise InputError(f"{path} has over {MAX_TRIALS:,} rows. Import a part of it.")
    width = max(map(len, cells), default=0)
    return [[*row, *[""] * (width - len(row))] for row in cells]


def _eval_info(path: Path, text: str, label: str) -> list[Record]:
    """Early versions of lerobot-eval list episodes with no tasks, and some later ones no seeds."""
    try:
        info, records = json.loads(text), []
        for task in info.get("per_task") or [{"metrics": info}]:
            metrics = task["metrics"]
            name = f"{task['task_group']} {task['task_id']}" if "task_id" in task else ""
            episodes = metrics.get("per_episode") or [{"success": s} for s in metrics["successes"]]
            for number, episode in enumerate(episodes):
                if episode["success"] not in (True, False):
                    raise ValueError(f"success is {episode['success']!r:.40}")
                seed, reward = episode.get("seed"), episode.get("sum_reward")
                record = Record(
                    f"{path}, episode {number}",
                    label,
                    bool(episode["success"]),
                    block="" if seed is None else str(seed),
                    task=name,
                    total_reward=None if reward is None else float(reward),
                )
                records.append(record)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not lerobot-eval's eval_info.json: {error!r:.120}") from None
    if not 0 < len(records) <= MAX_TRIALS:
        raise InputError(f"{path} has {len(records):,} episodes, not 1 to {MAX_TRIALS:,}.")
    return records

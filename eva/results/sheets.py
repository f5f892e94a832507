"""Reads a sheet's cells as trials. A row is passed over only if it is provably none."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from eva.core.draws import draw
from eva.core.errors import InputError
from eva.core.text import printable
from eva.results import graded, headings
from eva.results.headings import Cells, Columns, plain
from eva.results.totals import Row, Sums, totals
from eva.results.wording import MOST_NAMES, listed

type Tell = Callable[[str], None]

MAX_TRIALS = 200_000
YES = {"1", "yes", "y", "true", "t", "success", "succeeded", "pass", "passed", "ok", "✓", "✔"}
NO = {"0", "no", "n", "false", "f", "failure", "fail", "failed", "✗", "✘"}
# Columns of eva's own table of trials, which say what a block's number does not.
_ASIDES = ("campaign", "scene_seed", "seed", "simulated", "practice", "status", "chunks")
_WHEN_AND_WHERE = ("started_at", "timestamp", "date", "rig", "robot")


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
    score: str = ""  # as it is written, on any scale
    whole_succeeds: bool = False  # there is no other word on its success
    rig: str = ""
    date: str = ""  # ISO 8601, in UTC
    from_count: bool = False
    void_chunks: int = 0  # of one of eva's own voids, whose policy had begun to drive


def as_text(rows: Iterable[Iterable[Any]]) -> list[list[str]]:
    """Cells as a person would read them."""

    def text(cell: Any) -> str:
        whole = isinstance(cell, float) and cell.is_integer()
        typed = "" if cell is None else str(int(cell) if whole else cell)
        return " ".join(printable(unicodedata.normalize("NFKC", typed)).split())

    return [[text(cell) for cell in row] for row in rows]


def read_cells(
    cells: Cells, source: str, label: str | None, columns: Columns, tell: Tell
) -> list[Record]:
    """`label` is the candidate of a sheet that names none. `tell` hears what was passed over."""
    if (start := headings.header_row(cells, columns)) is None:
        first = next((", ".join(filter(None, row)) for row in cells if any(row)), "nothing")
        if "score" in columns:
            raise InputError(
                f"{source} has no column of scores. It begins with {first:.120}. Name it with "
                "--score, and repeat that if each candidate has its own."
            )
        roles = ("success", "successes", "trials")
        success, successes, trials = (", ".join(headings.named(columns, r) or [r]) for r in roles)
        raise InputError(
            f"{source} has no column `{success}`, nor `{successes}` and `{trials}`. "
            f"It begins with {first:.120}. Name them with --success, or --successes and --trials. "
            "If each candidate has a column, repeat --success."
        )
    header = cells[start]
    layouts = headings.places(header, columns, source, label)
    every = list(_rows(cells, start, layouts, source, label))
    above, below = [r for r in every if r.number <= start], [r for r in every if r.number > start]
    _check_header(header, layouts[0], columns, above, below)
    names = list(map(plain, header))
    passed = {
        "above the header": above,
        "the header again": [row for row in below if _repeats(row, names)],
        "practice": [row for row in below if _answer(row.found.get("practice", ""))],
    }
    passed["void before any motion, or unscored"] = list(filter(_says_nothing, below))
    below = _without(below, passed)
    passed["totals"] = list(totals(below))
    below = _without(below, passed)
    rows = _by_row(below) if len(layouts) > 1 else [row for row in below if row.sums != (0, 0)]
    kept = {row.number for row in rows}
    passed["no trials"] = [row for row in below if row.number not in kept]
    for kind, found in passed.items():
        if found:
            tell(f"{source}: passed over {_numbered(found)} ({kind}).")
    if not rows:
        raise InputError(f"{source} has a header, but no trials.")
    if sum(row.sums[1] for row in rows if row.sums) > MAX_TRIALS:
        raise InputError(f"{source} has over {MAX_TRIALS:,} trials. Import a part of it.")
    _check_rows(rows, header, layouts[0], columns)
    graded.check_scores(
        [row for row in rows if "score" in row.found and not _void_chunks(row.found)]
    )
    if "block" in layouts[0] and "block" not in columns and names[layouts[0]["block"]] == "block":
        rows = _by_start(rows)
    return list(_placed(rows, tell))


def _placed(rows: Sequence[Row], tell: Tell) -> Iterator[Record]:
    """With their rig and date. One date that could mean two days leaves all of them out."""
    texts = [
        r.found.get("started_at") or r.found.get("timestamp") or r.found.get("date") for r in rows
    ]
    dates = {text: _date(text) for text in set(texts) if text}
    for row, text in zip(rows, texts, strict=True):
        if text and dates and not dates[text]:
            tell(f"{row.where} has the date {text!r:.40}, so no date is kept. Write 2026-03-31.")
            dates = {}
    for row, text in zip(rows, texts, strict=True):
        rig, date = row.found.get("rig") or row.found.get("robot", ""), dates.get(text or "", "")
        yield from (replace(record, rig=rig, date=date) for record in _trials(row))


def _date(text: str) -> str:
    """Empty unless the year comes first. A time with no zone is taken as UTC."""
    if not re.match(r"[12]\d{3}[-/]\d\d[-/]\d\d", text):
        return ""
    try:
        moment = datetime.fromisoformat(text.replace("/", "-"))
    except ValueError:
        return ""
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment.isoformat(timespec="milliseconds")


def _void_chunks(found: Mapping[str, str]) -> int:
    """A void after motion counts against its candidate, so it is kept."""
    void = found.get("status") == "void" and found.get("success") == ""
    return _count(found.get("chunks", "1")) or 0 if void else 0


def _says_nothing(row: Row) -> bool:
    """Whether it is a row of eva's own `trials` that has no result, and counts against nobody."""
    waits = row.found.get("status") in ("void", "unscored", "judged")
    return waits and row.found.get("success") == "" and not _void_chunks(row.found)


def _rows(
    cells: Cells, start: int, layouts: Sequence[Mapping[str, int]], source: str, label: str | None
) -> Iterator[Row]:
    header = cells[start]
    known = (*_ASIDES, *_WHEN_AND_WHERE)
    asides = {plain(name): place for place, name in enumerate(header) if plain(name) in known}
    for name in _WHEN_AND_WHERE:  # the robots may be what is compared
        if asides.get(name) == layouts[0].get("candidate", -1):
            del asides[name]
    for number, row in enumerate(cells, 1):
        for layout in layouts if any(row) and number != start + 1 else ():
            found = {k: row[at] if at < len(row) else "" for k, at in {**asides, **layout}.items()}
            if len(layouts) > 1:
                found["candidate"] = found["column"] = headings.owner(header[layout["success"]])
            found.setdefault("candidate", label or "")
            if "score" in layout:
                found |= graded.read(found["score"], header[layout["score"]], layout)
            yield Row(number, f"{source}, row {number}", row, found, _sums(found))


def _without(rows: Sequence[Row], passed: Mapping[str, Sequence[Row]]) -> list[Row]:
    gone = {row for found in passed.values() for row in found}
    return [row for row in rows if row not in gone]


def _numbered(rows: Sequence[Row]) -> str:
    numbers = [str(number) for number in sorted({row.number for row in rows})]
    return f"row{'s' * (len(numbers) > 1)} {listed(numbers, MOST_NAMES)}"


def _repeats(row: Row, names: Sequence[str]) -> bool:
    """Under a lone heading, `success` is an answer."""
    words = [name for name in names if name]
    if row.sums and len(words) == 1:
        return False
    return plain(row.cells[0]) == names[0] and [*filter(None, map(plain, row.cells))] == words


def _check_header(
    header: Sequence[str],
    layout: Mapping[str, int],
    columns: Columns,
    above: Sequence[Row],
    below: Sequence[Row],
) -> None:
    """A trial whose cells are words such as `success` and `model` looks like a header."""
    for row in above:
        if row.sums and row.found["candidate"]:
            raise InputError(
                f"{row.where} looks like a trial, but lies above the header "
                f"({', '.join(header):.80}). Move or remove it, or name the columns: --success."
            )
    if layout.keys() == {"success"} and "success" not in columns:
        word = header[layout["success"]]
        if alike := [row for row in below if row.sums and row.found["success"] == word]:
            raise InputError(
                f"{alike[0].where} has {word!r}, which is also the only known heading, so that "
                "may be a trial too. Name the column with --success."
            )


def _check_rows(
    rows: Sequence[Row], header: Sequence[str], layout: Mapping[str, int], columns: Columns
) -> None:
    tasks = any(row.found.get("task") for row in rows)
    for row in rows:
        if any(row.cells[len(header) :]):
            raise InputError(
                f"{row.where} has more cells than the header. Quote cells with commas."
            )
        for role in ("candidate", "task") if tasks else ("candidate",):
            if not row.found[role]:
                raise InputError(f"{row.where} names no {role}. Fill it in, or remove the row.")
    blocks = [(row, _whole(row.found["block"])) for row in rows if row.found.get("block")]
    odd = [(row, block) for row, block in blocks if not block.lstrip("-").isdigit()]
    if odd and 2 * len(odd) < len(blocks):
        row, block = odd[0]
        raise InputError(f"{row.where}: the block or seed {block!r:.40} is no whole number.")
    if "successes" in layout and "successes" not in columns:
        word, sums = header[layout["successes"]], [row.sums for row in rows if row.sums]
        singular = plain(word) in headings.USUAL["success"].split()
        if singular and all(won <= 1 for won, _ in sums) and any(size > 1 for _, size in sums):
            raise InputError(
                f"{rows[0].where}: {word!r} is never above 1, so a row may be one trial or a "
                f"count. Pass --success {word!r} for trials, or --successes {word!r} for counts."
            )


def _by_row(rows: Sequence[Row]) -> list[Row]:
    """Each row is a start. They are shuffled, since the sheet may be sorted by its results."""
    ran = {row.found["candidate"] for row in rows if row.found["success"]}
    for row in rows:
        if (name := row.found["candidate"]) not in ran:
            raise InputError(f"{row.where}: {name} has no trial here or below. Remove its column.")
    rows = [row for row in rows if row.found["success"]]
    answers = repr([(row.found["candidate"], row.sums) for row in rows])
    sheet = hashlib.sha256(answers.encode()).hexdigest()[:8]
    places = {number: place for place, number in enumerate(dict.fromkeys(r.number for r in rows))}
    starts = {number: f"{draw(0, 'row', at)} {at} {sheet}" for number, at in places.items()}
    return [replace(row, found={"block": starts[row.number], **row.found}) for row in rows]


def _by_start(rows: Sequence[Row]) -> list[Row]:
    """Blocks are numbered within a campaign, and pair only trials whose seeds agree."""
    if len({row.found.get("campaign") for row in rows}) > 1:
        return [replace(row, found={**row.found, "block": _start(row.found)}) for row in rows]
    seeds: dict[tuple[str, ...], str] = {}
    for row in rows:
        column = "scene_seed" if "scene_seed" in row.found else "seed"
        seed = _whole(row.found.get(column, ""))
        key = tuple(row.found.get(role, "") for role in ("task", "condition", "block"))
        if seed and seeds.setdefault(key, seed) != seed:
            raise InputError(
                f"{row.where} has the {column} {seed:.40}, and an earlier trial of its block "
                f"{seeds[key]:.40}. Say which column means the same start, with --block."
            )
    return list(rows)


def _start(found: Mapping[str, str]) -> str:
    """On a real robot, a seed does not set the scene."""
    if found.get("scene_seed") and _answer(found.get("simulated", "yes")):
        return found["scene_seed"]
    return found["block"] and f"{found['campaign']} {_whole(found['block'])}"


def _trials(row: Row) -> list[Record]:
    found, where = row.found, row.where
    name, task, condition = (found.get(role, "") for role in ("candidate", "task", "condition"))
    if "success" in found:
        if chunks := _void_chunks(found):
            block = _whole(found.get("block", ""))
            return [Record(where, name, False, block, task, condition, void_chunks=chunks)]
        if row.sums is None:
            answer = found["success"]
            raise InputError(f"{where}: success is {answer!r:.40}. Write yes or no, or 1 or 0.")
        if found.get("block") == "":
            raise InputError(f"{where} has no block or seed. Fill it in, or pass --unpaired.")
        block = _whole(found.get("block", ""))
        record = Record(where, name, bool(row.sums[0]), block, task, condition)
        return [replace(record, score=found.get("score", ""), whole_succeeds="whole" in found)]
    if row.sums is None:
        role = "successes" if _count(found["successes"]) is None else "trials"
        text = found[role]
        raise InputError(f"{where}: {role} is {text!r:.40}. Write a whole number, in digits alone.")
    successes, trials = row.sums
    if successes > trials:
        raise InputError(f"{where} has {successes} successes in {trials} trials. Correct it.")
    won = [place < successes for place in range(trials)]
    return [Record(where, name, each, "", task, condition, from_count=True) for each in won]


def _sums(found: Mapping[str, str]) -> Sums | None:
    if "whole" in found:  # its success is known once the scores' scale is
        return None if graded.as_figure(found["score"]) is None else (0, 1)
    if "success" in found:
        return None if (won := _answer(found["success"])) is None else (int(won), 1)
    successes, trials = _count(found["successes"]), _count(found["trials"])
    return None if successes is None or trials is None else (successes, trials)


def _answer(text: str) -> bool | None:
    word = re.sub(r"(?<=\d)[.,]0+$", "", text.casefold())
    return word in YES if word in YES or word in NO else None


def _count(text: str) -> int | None:
    """1,200 and 1.200 are none, since either could be a decimal."""
    match = re.fullmatch(r"([0-9]{1,9})([.,]00?)?", text)
    return int(match[1]) if match else None


def _whole(text: str) -> str:
    return re.sub(r"(?<=\d)[.,]0+$|^0+(?=\d)", "", text)

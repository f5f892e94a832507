"""Tells a sheet's totals from its trials. A word alone proves nothing: a policy may be `sum`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from eva.core.errors import InputError

type Sums = tuple[int, int]  # successes, trials

_SURE = r"(?:grand |sub-? ?)?totals?|average|avg"
_WORDS = re.compile(rf"\b(?:{_SURE}|sum|all|overall|combined|mean)\b", re.I)
_SURELY = re.compile(rf"\W*(?:{_SURE})\W*", re.I)
_FIGURE = re.compile(r"\d[\d.,/ ]*%?")
_GROUPS = ("candidate", "task", "condition")


@dataclass(frozen=True, eq=False)
class Row:
    """One candidate's part of a sheet's row."""

    number: int
    where: str  # for a message
    cells: Sequence[str]
    found: Mapping[str, str]  # by role
    sums: Sums | None  # if it can be read as trials


def totals(rows: Sequence[Row]) -> Iterator[Row]:
    """Those that are provably no trials. One that could be either is refused."""
    worded = {row for row in rows if _WORDS.search(" ".join(row.cells))}
    plain = [row for row in rows if row not in worded]

    @cache
    def group(key: tuple[str, ...]) -> tuple[Sums, int]:
        return _added([row for row in plain if _belongs(row, key)])

    above: dict[str, list[Row]] = defaultdict(list)  # since the last total, of each column
    for row in rows:
        since = above[row.found.get("column", "")]
        key = tuple(_bare(row.found.get(role, "")) for role in _GROUPS)
        if row in worded and _is_total(row, [group(key), _added(since)]):
            since.clear()
            yield row
        elif row not in worded:
            since.append(row)
    yield from _unworded([row for row in plain if "trials" in row.found])


def _is_total(row: Row, groups: Sequence[tuple[Sums, int]]) -> bool:
    sure = any(map(_SURELY.fullmatch, row.cells))
    sums = [added for added, size in groups if size > (0 if sure else 1)]
    if "trials" in row.found:
        if row.sums in sums:
            return True
        if row.sums is None:
            return sure and all(_FIGURE.fullmatch(row.found[k]) for k in ("successes", "trials"))
        doubtful = bool(sums) if sure else any(row.sums[1] == trials for _, trials in sums)
    else:
        cell = row.found["success"]
        adds_up = cell in (str(successes) for successes, _ in sums)
        if row.sums is None:
            return adds_up or (sure and bool(_FIGURE.fullmatch(cell)))
        if adds_up and not _bare(row.found.get("block", "unknown")):
            return True
        doubtful = sure and adds_up and "block" not in row.found
    if doubtful:
        raise InputError(
            f"{row.where} is named like a total, but its figures do not prove that it is one. "
            "Remove it if it is, and rename it if it is not."
        )
    return False


def _unworded(rows: Sequence[Row]) -> Iterator[Row]:
    """Rows of counts that equal all the others, or all the others of their candidate."""
    groups: dict[str | None, list[Row]] = defaultdict(list, {None: list(rows)})
    for row in rows:
        groups[row.found["candidate"]].append(row)
    for group in groups.values():
        (successes, trials), size = _added(group)
        for row in group if size > 2 and trials else ():
            if row.sums != (successes / 2, trials / 2):
                continue
            others = [each for each in group if each is not row]
            if not any(_left_blank(row, others, role) for role in _GROUPS):
                raise InputError(
                    f"{row.where} is the sum of {size - 1} other rows. Remove it if it is their "
                    "total, and split it into two rows if it is not."
                )
            yield row


def _left_blank(row: Row, others: Sequence[Row], role: str) -> bool:
    return row.found.get(role) == "" and all(each.found[role] for each in others)


def _belongs(row: Row, key: Sequence[str]) -> bool:
    pairs = zip(_GROUPS, key, strict=True)
    return all(not name or name == _bare(row.found.get(role, "")) for role, name in pairs)


def _bare(cell: str) -> str:
    """What a label such as `old Total` is the total of."""
    return _WORDS.sub("", cell).strip(" :()-")


def _added(rows: Sequence[Row]) -> tuple[Sums, int]:
    """The sums, and how many rows went into them."""
    sums = [row.sums for row in rows if row.sums]
    return (sum(won for won, _ in sums), sum(size for _, size in sums)), len(sums)

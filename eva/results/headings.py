"""Finds a sheet's header, and what each of its columns holds."""

import re
from collections.abc import Mapping, Sequence

from eva.core.errors import InputError

type Cells = Sequence[Sequence[str]]
type Columns = Mapping[str, str | Sequence[str]]  # headings that the user named, by role

HEADER_WITHIN = 50  # rows
# The usual names of each column, in lower case and with underscores for spaces and punctuation.
USUAL = {
    "candidate": "candidate policy policy_name model arm checkpoint method variant strategy",
    "success": "success succeeded is_success successful passed outcome result",
    "successes": "successes n_success n_successes num_successes success_count",
    "trials": "trials n_trials num_trials episodes n_episodes rollouts attempts total n",
    "score": "score progress task_progress partial_success",  # looked for only where it is asked
    "block": "block seed scene_seed",
    "task": "task instruction task_name",
    "condition": "condition",
}
_RATE = re.compile(r"%|(?<![a-z])(?:rate|percent|percentage|pct)(?![a-z])", re.I)
_SUCCESS_OF = re.compile(r"(.+?)[\W_]+\(?success\)?|success[\W_]+(.+?)\)?", re.I)


def plain(heading: str) -> str:
    """Without a remark in brackets, as in `Success (y/n)`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"\(.*\)", "", heading.casefold())).strip("_")


def owner(heading: str) -> str:
    """The candidate that a column such as `old_success` belongs to."""
    match = _SUCCESS_OF.fullmatch(heading)
    return match[1] or match[2] if match else heading


def matches(header: Sequence[str], columns: Columns) -> dict[str, list[int]]:
    """For each role, the columns that could have it. A rate is neither a success nor a count."""
    names = ["" if _RATE.search(heading) else plain(heading) for heading in header]
    found = {}
    for role, usual in USUAL.items():
        if role == "score" and role not in columns:
            continue
        if role in columns and (role != "score" or columns[role]):
            wanted = {name.strip().casefold() for name in named(columns, role)} - {""}
            places = [i for i, heading in enumerate(header) if heading.casefold() in wanted]
        else:
            plains = list(map(plain, header)) if role == "score" else names  # it may be in percent
            choices = [role] if role in plains else usual.split()
            places = [place for place, name in enumerate(plains) if name in choices]
        if places:
            found[role] = places
    if "score" in found and not {"success", "successes"} & {*found, *columns}:
        found["success"] = found["score"]  # which is then a whole score
    if not {"success", "successes", "candidate"} & {*found, *columns}:
        owned = [i for i, heading in enumerate(header) if names[i] and owner(heading) != heading]
        found |= {"success": owned} if len(owned) > 1 else {}
    if "success" in found and "trials" in names and "success" not in columns:
        found.setdefault("successes", found["success"])
    counts = {"successes", "trials"} <= found.keys() and "success" not in columns
    unused = ("success", "block") if counts else ("successes", "trials")
    return {role: places for role, places in found.items() if role not in unused}


def header_row(cells: Cells, columns: Columns) -> int | None:
    """A title may hold a word like `Result`, so the row that names most columns is taken."""
    found = [matches(row, columns) for row in cells[:HEADER_WITHIN]]
    rows = [place for place, roles in enumerate(found) if {"success", "successes"} & roles.keys()]
    return max(rows, key=lambda place: sum(map(len, found[place].values())), default=None)


def places(
    header: Sequence[str], columns: Columns, source: str, label: str | None
) -> list[dict[str, int]]:
    """Each role's column: once, or once for each candidate that has a success column of its own."""
    found = matches(header, columns)
    for role in columns:
        have = {header[place].casefold() for place in found.get(role, ())}
        for name in named(columns, role):
            if name and name.strip().casefold() not in have:
                listed = ", ".join(header)
                raise InputError(f"{source} has no {role} column {name!r}: {listed:.200}.")
    successes = found.get("success", [])
    if "score" in columns and not (successes and "score" in found):
        raise InputError(f"{source} needs a score for each trial. Name its column with --score.")
    by_score = successes == found.get("score")
    owners = {owner(header[place]).casefold() for place in successes}
    # In a file that is one candidate, `grasp_success` and `place_success` are its milestones.
    owned = label is None and all(owner(header[place]) != header[place] for place in successes)
    wide = (
        (owned or len(named(columns, "score" if by_score else "success")) > 1)
        and len(owners) == len(successes) > 1
        and "candidate" not in found
    )
    own = ("success", "score") if by_score else ("success",)
    for role, at in found.items():
        if len(at) > 1 and not (wide and role in own):
            role = own[-1] if role in own else role
            names = " or ".join(repr(header[place]) for place in at)
            raise InputError(f"{source}: {names} could be the {role}. Choose one with --{role}.")
    if not (wide or label or "candidate" in found):
        raise InputError(f"{source} has no column `candidate` or `policy`. Name it: --candidate.")
    single = {role: at[0] for role, at in found.items()}
    return [single | dict.fromkeys(own, place) for place in successes] if wide else [single]


def named(columns: Columns, role: str) -> Sequence[str]:
    names = columns.get(role, ())
    return [names] if isinstance(names, str) else names

"""Other tools' scores, brought to the scale from 0 to 1. A doubtful scale is refused."""

import math
import re
from collections.abc import Mapping, Sequence
from statistics import fmean

from eva.core.errors import InputError
from eva.results.totals import Row

_NUMBER = re.compile(r"(\d{1,9}(?:[.,]\d*)?(?:e-\d+)?|\.\d+) ?(%?)", re.I)
_SUMMARY = re.compile(r"(?:.*\W)?(?:totals?|average|avg|mean|overall)\W*", re.I)


def as_figure(text: str) -> float | None:
    match = _NUMBER.fullmatch(text)
    return float(match[1].replace(",", ".")) if match else None


def read(text: str, heading: str, layout: Mapping[str, int]) -> dict[str, str]:
    """A row's `score`, with its heading's % sign, and `whole` if that alone tells its success."""
    sign = "%" * bool(text and "%" in heading and "%" not in text)
    return {"score": text + sign} | ({"whole": ""} if layout["score"] == layout["success"] else {})


def check_scores(rows: Sequence[Row]) -> None:
    """A mean looks like any other score, so none can be passed over as a total is."""
    for row in rows:
        if as_figure(text := row.found["score"]) is None:
            raise InputError(f"{row.where}: the score is {text!r:.40}. Write a number from 0 up.")
        if any(map(_SUMMARY.fullmatch, (row.cells[0], row.found["candidate"]))):
            raise InputError(f"{row.where} is named like a mean of scores. Remove or rename it.")
    last = [row for row in rows if row.number == rows[-1].number]
    if len(last) > 1 and all(_is_mean(row, rows) for row in last):
        raise InputError(f"{last[0].where} is the mean of the rows above. Remove it.")


def scale_of(texts: Sequence[str], out_of: float | None) -> float:
    """The score of a whole success. A best score of 4 could be out of 4, 5 or 100."""
    best = max(as_figure(text) or 0 for text in texts)
    percent = {text.endswith("%") for text in texts if as_figure(text)}
    if len(percent) > 1:
        raise InputError("Some scores have a % sign, and some have none. Write them all alike.")
    if out_of is None:
        in_percent = True in percent
        if best > 1 and (in_percent or best == 100):
            out_of = 100
        elif best <= 1 and not in_percent:
            out_of = 1
        else:
            raise InputError(f"The best score is {best:g}. Say what a whole one is, with --out-of.")
    if best > out_of:
        raise InputError(f"A score of {best:g} is over {out_of:g}. Correct it, or set --out-of.")
    return out_of


def _is_mean(row: Row, rows: Sequence[Row]) -> bool:
    """To its two or more decimals, where no trial above has that score."""
    own = [each for each in rows if each.found["candidate"] == row.found["candidate"]]
    *others, score = (as_figure(each.found["score"]) or 0 for each in own)
    digits = len(f"{score:g}".partition(".")[2])
    finer = len(others) > 2 and all(other != score for other in others) and digits > 1
    return finer and math.isclose(score, fmean(others), abs_tol=0.51 * 10**-digits)

"""An exception from other people's code, as plain values that can cross a pipe."""

from __future__ import annotations

import sysconfig
import traceback
from pathlib import Path
from typing import NamedTuple

_EVA = f"{Path(__file__).parents[1]}/"
_PYTHON = (f"{sysconfig.get_path('stdlib')}/", "<frozen ")


class Raised(NamedTuple):
    kind: str
    text: str
    place: str = ""  # the innermost line of the user's own, or else of a library
    traceback: str = ""


def describe(error: BaseException) -> Raised:
    """It has no place if only eva's code and Python's were running."""
    libraries, own = [], []
    for frame in traceback.extract_tb(error.__traceback__):
        if frame.filename.startswith(_EVA):
            continue
        if "-packages/" in frame.filename:
            libraries.append(frame)
        elif not frame.filename.startswith(_PYTHON):
            own.append(frame)
    kind, text = type(error).__name__, _encodable(str(error))
    if not (frames := own or libraries):
        return Raised(kind, text)
    last = frames[-1]
    place = f"{Path(last.filename).name}:{last.lineno}, in {last.name}"
    lines = traceback.format_exception(type(error), error, error.__traceback__)
    return Raised(kind, text, _encodable(place), _encodable("".join(lines)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()

"""Long names, for places that have one short line. Checkpoints' names often differ at the end."""

import re
from collections.abc import Iterable
from itertools import groupby

from rich.cells import cell_len

from eva.store.campaign import Campaign

LONGEST = 24  # characters


def abridged(names: Iterable[str]) -> dict[str, str]:
    """A long name keeps its first word, and those that it does not share with every long name."""
    whole = {name: name for name in names}
    words = {name: re.split(r"(?=[\W_])", name) for name in whole if cell_len(name) > LONGEST}
    shared = set.intersection(*map(set, words.values())) if len(words) > 1 else set()
    short = dict(whole)
    for name, (first, *rest) in words.items():
        runs = groupby(rest, key=shared.__contains__)
        kept = "".join("…" if common else "".join(run) for common, run in runs)
        short[name] = _cut(first + re.sub("…[-_ ]", "…", kept))
    return short if len(set(short.values())) == len(short) else whole


def short_title(campaign: Campaign) -> str:
    """The end of its id tells it from a repeat of the same name."""
    return f"{_cut(campaign.name)} {campaign.id[-6:]}"


def _cut(name: str) -> str:
    """Without its middle, if it is long."""
    if cell_len(name) <= LONGEST:
        return name
    most = LONGEST * len(name) // cell_len(name)  # a Japanese letter is two wide
    return f"{name[: most // 3]}…{name[most // 3 + 1 - most :]}"

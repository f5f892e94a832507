"""The compact letter display: two candidates share a letter exactly when not separated."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from string import ascii_letters


def letters(
    best_first: Sequence[str], separated: Iterable[tuple[str, str]]
) -> dict[str, str] | None:
    """Each candidate's letters, best first; None if the alphabet is too short for the pattern."""
    ranks = range(len(best_first))
    alike = [set(ranks) - {rank} for rank in ranks]
    for pair in separated:
        a, b = map(best_first.index, pair)
        alike[a].discard(b)
        alike[b].discard(a)
    groups = list(islice(_cliques(alike, set(), set(ranks), set()), len(ascii_letters) + 1))
    if len(groups) > len(ascii_letters):
        return None
    groups.sort(key=lambda group: (group[:1], -len(group), group))
    return {
        name: "".join(ascii_letters[i] for i, group in enumerate(groups) if rank in group)
        for rank, name in enumerate(best_first)
    }


def _cliques(
    alike: list[set[int]], chosen: set[int], free: set[int], tried: set[int]
) -> Iterator[list[int]]:
    """Every maximal set of mutually alike members (Bron-Kerbosch, with a pivot)."""
    if not free and not tried:
        yield sorted(chosen)
        return
    pivot = max(free | tried, key=lambda member: len(alike[member] & free))
    for member in free - alike[pivot]:
        yield from _cliques(alike, chosen | {member}, free & alike[member], tried & alike[member])
        free, tried = free - {member}, tried | {member}

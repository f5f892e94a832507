"""One colour for each candidate's name, across a whole store."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from eva.core.errors import InputError, StoreError
from eva.design.locked import Design
from eva.store.campaign import Campaign

# Okabe and Ito's colours for colour-blind readers. Their black and yellow are replaced by a grey
# and an olive, and their blue is lightened, so that each shows on a light and on a dark page.
COLOURS = ("#1a7fc4", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c8c8c", "#a6a832")


class Palette:
    """Up to eight rivals differ in colour. Older names choose first, so they keep theirs."""

    def __init__(self, newest_first: Sequence[Campaign]) -> None:
        rivals: dict[str, set[str]] = defaultdict(set)
        for campaign in reversed(newest_first):
            with suppress(StoreError, InputError):
                names = Design.first_of(campaign).candidates
                for name in names:
                    rivals[name].update(names)
        self._colours: dict[str, str] = {}
        for name, others in rivals.items():
            _choose(self._colours, name, others)

    def of(self, names: Sequence[str]) -> dict[str, str]:
        """A name that no campaign began with, such as a late candidate's, gets a free colour."""
        colours = dict(self._colours)
        for name in names:
            if name not in colours:
                _choose(colours, name, names)
        return {name: colours[name] for name in names}


def apart(colours: Mapping[str, str]) -> dict[str, str]:
    """For names that were never rivals, and share a chart. The first to have a colour keeps it."""
    owners = {colour: name for name, colour in reversed(list(colours.items()))}
    chosen = {name: colour for colour, name in owners.items()}
    for name in colours:
        if name not in chosen:
            _choose(chosen, name, colours)
    return {name: chosen[name] for name in colours}


def _choose(colours: dict[str, str], name: str, rivals: Iterable[str]) -> None:
    near, anywhere = Counter(map(colours.get, rivals)), Counter(colours.values())
    colours[name] = min(COLOURS, key=lambda colour: (near[colour], anywhere[colour]))

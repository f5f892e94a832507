"""What a policy answers when it is asked one question several times, and what that shows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from eva.core.values import Floats

ROUNDING = 1e-5  # of the largest value: replies that are this close are one reply
OTHER_HARDWARE = 1e-2  # likewise: another device or precision may move a reply this far
FALSE_ALARM = 5e-4  # the chance that one policy's two sets of samples are called shifted
_SHUFFLES = 20_000

type Likeness = Literal["alike", "near", "unlike", "shifted", "unclear"]


@dataclass(frozen=True)
class Replies:
    """Each sample is some rows of one chunk, end to end. All have one length."""

    samples: tuple[tuple[float, ...], ...] = ()
    telling: bool = False  # other weights would hardly give these very numbers

    @property
    def repeat(self) -> bool:
        """Whether the policy gave one reply every time."""
        table = np.array(self.samples)
        return bool(self.samples) and _gap(table, table[:1]) <= ROUNDING

    def against(self, before: "Replies") -> Likeness:
        """`near` and `unlike` are for replies that repeat, and `shifted` for those that vary."""
        if not (self.samples and before.samples):
            return "unclear"
        new, old = np.array(self.samples), np.array(before.samples)
        repeat = self.repeat and before.repeat
        if new.shape[1] != old.shape[1]:
            return "unlike" if repeat else "shifted"
        count = min(len(new), len(old))
        if (gap := _gap(new[:count], old[:count])) <= ROUNDING:
            return "alike" if before.telling else "unclear"
        if repeat:
            return "near" if gap <= OTHER_HARDWARE else "unlike"
        if _gap(new.mean(axis=0), old.mean(axis=0)) <= ROUNDING:
            return "unclear"
        return "shifted" if _chance_of_one_source(new, old) < FALSE_ALARM else "unclear"


def _gap(ours: Floats, theirs: Floats) -> float:
    scale = max(np.abs(ours).max(), np.abs(theirs).max())
    return float(np.abs(ours - theirs).max() / scale) if scale else 0.0


def _chance_of_one_source(ours: Floats, theirs: Floats) -> float:
    """The p-value of a permutation test on the energy distance (Szekely and Rizzo, 2004)."""
    pooled = np.concatenate([ours, theirs])
    pooled = pooled / np.maximum(pooled.std(axis=0), ROUNDING * np.abs(pooled).max())
    distances = np.linalg.norm(pooled[:, None] - pooled[None], axis=2)
    sides = np.repeat([1 / len(ours), -1 / len(theirs)], [len(ours), len(theirs)])
    shuffled = np.random.default_rng(0).permuted(np.tile(sides, (_SHUFFLES, 1)), axis=1)
    energies = -((shuffled @ distances) * shuffled).sum(axis=1)
    return float(np.mean(energies >= -(sides @ distances @ sides) - 1e-9))

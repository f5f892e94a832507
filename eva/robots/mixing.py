"""Weighted means of targets that leave a lone or unanimous row exactly as it is."""

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats


def heaviest(targets: Floats, weights: Floats | NDArray[np.bool_]) -> Floats:
    """For each of the n rows of (k, n, width) targets, the one with the most weight."""
    return targets[weights.argmax(axis=0), np.arange(targets.shape[1])]


def mix_columns(targets: Floats, weights: Floats, newest: NDArray[np.bool_] | None) -> Floats:
    """The mean of each column. Those in `newest` take the last row that has any weight."""
    anchor = heaviest(targets, weights)
    mixed: Floats = anchor + (weights[..., None] * (targets - anchor)).sum(axis=0)
    if newest is not None:
        np.copyto(mixed, heaviest(targets[::-1], weights[::-1] > 0), where=newest)
    return mixed

"""A judge's contrasts, corrected by a person's audits of random blocks.

Let f be the judge's contrast and d the person's. A block is audited with a chance p that is fixed
once f is known. With g = w f, the test bets on g + (d - g) / p if it is audited, and on g if not.
Whatever the judge does, that has the mean of d and lies within -m and m. This is a
prediction-powered e-value (arXiv 2502.04294), taken over a block.
"""

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats

M = 2.0  # a larger one audits fewer blocks, and needs more of them
_TRUST = 2.0  # the judge starts as if it had been right about this many differences


def audit_chance(contrast: Floats | float, m: float = M) -> Floats:
    """The least chance that keeps the estimate within m, whatever weight the judge is given.

    The robot does not wait for audits, so that weight is not yet known at the draw.
    """
    chance: Floats = (1 + np.abs(contrast)) / (m + np.abs(contrast))
    return chance


class Estimator:
    """An array of estimators. Each learns from earlier audits how far to believe the judge."""

    def __init__(self, shape: tuple[int, ...] = ()) -> None:
        self._products = np.full(shape, _TRUST)
        self._squares = np.full(shape, _TRUST)

    def estimate(
        self, judged: Floats, seen: Floats, chance: Floats | float, drawn: NDArray[np.bool_] | bool
    ) -> Floats:
        """The next block's contrast. `seen` is the person's, and is read only where `drawn`."""
        predicted = (self._products / self._squares).clip(0, 1) * judged
        self._products += np.where(drawn, seen * judged, 0.0)
        self._squares += np.where(drawn, judged**2, 0.0)
        estimate: Floats = predicted + np.where(drawn, (seen - predicted) / chance, 0.0)
        return estimate

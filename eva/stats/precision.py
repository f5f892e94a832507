"""A success rate to a chosen precision, by a fixed-width sequential interval (Frey, 2010).

Trials stop once a padded normal interval is narrow enough, and the interval is then the observed
rate plus or minus the precision. `benchmarks/selection.py` works out its coverage exactly.
"""

import math
from collections.abc import Iterator

import numpy as np

from eva.core.values import Floats

FINEST, COARSEST = 0.01, 0.25  # between these, it covers every true rate 95 times in 100
_PADDING = 6  # successes, and as many failures, so that a lucky run does not stop it


def is_precise(successes: int, trials: int, precision: float) -> bool:
    return bool(trials >= _needed(successes, trials, precision))


def most_trials(precision: float) -> int:
    """By then every rate is known well enough."""
    return math.ceil(_spread(precision) / 4)


def stops(rate: float, precision: float) -> Iterator[tuple[int, Floats]]:
    """For each number of trials, the chance of stopping there with each count of successes."""
    running = np.ones(1)
    for trials in range(1, most_trials(precision) + 1):
        running = np.convolve(running, [1 - rate, rate])
        ending = running * (trials >= _needed(np.arange(trials + 1.0), trials, precision))
        running -= ending
        yield trials, ending


def expected_trials(rate: float, precision: float) -> float:
    return float(sum(trials * chances.sum() for trials, chances in stops(rate, precision)))


def _needed(successes: Floats | int, trials: int, precision: float) -> Floats | float:
    padded = (successes + _PADDING) / (trials + 2 * _PADDING)
    return _spread(precision) * padded * (1 - padded)


def _spread(precision: float) -> float:
    z = 1.96 + 2 * precision  # what is over 1.96 pays for looking after every trial
    return (z / precision) ** 2

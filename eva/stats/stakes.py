"""The constants of a bettor's stake. They change how soon a verdict comes, never its error rate."""

import math

from pydantic import Field

from eva.core.settings import Settings


class Stakes(Settings):
    """The defaults are those of every campaign that stores none."""

    kelly_share: float = Field(0.6, gt=0, le=2)  # of the stake that would grow wealth fastest
    taper: float = Field(0, ge=0, le=10)  # by the horizon, that share is divided by 1 + this
    # That stake is estimated as if contrasts with this sum and sum of squares had come first.
    prior_sum: float = Field(0, ge=0, le=100)
    prior_squares: float = Field(1, gt=0, le=100)
    # The variance is estimated as if this many blocks, with this sum of squares, had come first.
    variance_blocks: float = Field(4, gt=0, le=100)
    variance_squares: float = Field(1, gt=0, le=100)
    most_at_risk: float = Field(0.9, ge=0.5, lt=1)
    # Round the stake, so that a run of wins ends on the goal and not past it. That suits only
    # contrasts of -1, 0 and 1, tested against 0: smaller gains would never quite get there.
    exact: bool = False


RELEASED = Stakes()
EXACT = Stakes(exact=True)
# Two mean scores differ by little in a block, so it pays to stake more. Chosen on simulated scores.
GRADED = Stakes(
    kelly_share=0.75,
    prior_sum=0.9,
    prior_squares=1.8,
    variance_blocks=12,
    variance_squares=2,
    most_at_risk=0.97,
)


def _expecting(gap: tuple[float, float], kelly_share: float, blocks: float, taper: float) -> Stakes:
    return Stakes(
        kelly_share=kelly_share,
        taper=taper,
        prior_sum=gap[0],
        prior_squares=gap[1],
        variance_blocks=blocks,
        variance_squares=8,
        most_at_risk=0.95,
        exact=True,
    )


# By the largest budget that each suits, for one pair at alpha 0.05. A small budget can find only a
# large gap, so it pays to expect one. `benchmarks/verdicts.py` checks them on draws of its own.
_FOR_SUCCESS = {
    80: _expecting((6, 10), kelly_share=0.9, blocks=19, taper=0),
    120: _expecting((11, 20), kelly_share=0.9, blocks=17, taper=0),
    210: _expecting((10, 20), kelly_share=0.9, blocks=18, taper=2),
    500: _expecting((3, 6), kelly_share=0.7, blocks=16, taper=0),
}


def stakes_for_success(budget: int, level: float) -> Stakes:
    """For a test of who succeeds more often. A stricter level makes a budget smaller."""
    size = round(budget * math.log(0.025) / math.log(level))
    return next((stakes for most, stakes in _FOR_SUCCESS.items() if size <= most), EXACT)

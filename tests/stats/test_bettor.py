from itertools import product
from statistics import NormalDist

import numpy as np
import pytest

from eva.stats.bettor import DIRECTIONS, Bettor, band, smallest_budget


def test_stakes_and_wealth_match_the_oracle(oracle):
    for given, expected in oracle("bettor"):
        bettor = Bettor(given["a"], reference=given["m"])
        stakes, wealth = [], []
        for d, horizon in zip(
            given["d"], np.broadcast_to(given["N"], len(given["d"])), strict=True
        ):
            stakes.append(float(bettor.stake(horizon)))
            bettor.bet(d, horizon)
            wealth.append(float(np.exp(bettor.log_wealth)))
            if bettor.crossed:
                break
        assert stakes == pytest.approx(expected["stake"])
        assert wealth == pytest.approx(expected["wealth"])
        assert (bettor.seen if bettor.crossed else None) == expected["crossed_at"]


def test_band_matches_the_oracle(oracle):
    for given, expected in oracle("band"):
        rows = band(np.outer(given["d"], DIRECTIONS), [given["N"]] * len(given["d"]), given["a"])
        assert [[-1.0, 1.0], *rows.tolist()][-1] == expected


def test_futility_matches_the_oracle(oracle):
    for given, expected in oracle("futility"):
        bettor = Bettor(given["a"], (2,))
        for d in given["d"]:
            bettor.bet(DIRECTIONS * d, given["N"])
        assert NormalDist().cdf(bettor.outlook(given["N"]).max()) == pytest.approx(expected["hope"])
        assert bettor.futile(given["N"]).all() == expected["futile"]


def crossings(horizons, level):
    """How many of all possible runs of fair coin tosses cross."""
    runs = np.array(list(product([1.0, -1.0], repeat=len(horizons))))
    bettor = Bettor(level, (len(runs),))
    for tosses, horizon in zip(runs.T, horizons, strict=True):
        bettor.bet(tosses, horizon)
    return bettor.crossed.sum()


def test_crossings_of_a_fair_coin_match_the_oracle(oracle):
    for given, expected in oracle("exact_null_enumeration"):
        assert crossings([given["N"]] * given["N"], given["a"]) == expected["bettor_crossings"]


@pytest.mark.parametrize("horizons", [[15] * 15, [7] * 7 + [15] * 8, range(1, 16), [5] * 15])
def test_no_way_of_extending_the_budget_breaks_the_error_rate(horizons):
    assert 0 < crossings(horizons, 0.025) / 2**15 <= 0.025


def test_band_only_shrinks_and_holds_the_mean_over_a_long_campaign():
    contrasts = np.random.default_rng(0).choice([1, 0, -1], 3000, p=[0.4, 0.5, 0.1])
    with np.errstate(all="raise"):
        low, high = band(np.outer(contrasts, DIRECTIONS), [3000] * 3000, 0.025).T
    assert (np.diff(low) >= 0).all() and (np.diff(high) <= 0).all()
    assert 0.25 <= low[-1] <= 0.3 <= high[-1] <= 0.35


def test_a_sweep_needs_six_blocks_for_two_candidates_and_nine_for_four():
    assert [smallest_budget(0.05 / 2), smallest_budget(0.05 / 12)] == [6, 9]

import numpy as np
import pytest

from eva.stats.descriptive import (
    cohen_kappa,
    mean_interval,
    mean_score_interval,
    time_to_success,
    wilson_interval,
)


def test_wilson_intervals_match_the_oracle(oracle):
    for case, expected in oracle("wilson_95"):
        assert wilson_interval(case["successes"], case["n"]) == pytest.approx(expected)


def test_a_means_interval_is_students():
    assert mean_interval([1, 2, 3]) == pytest.approx((2 - 2.4841, 2 + 2.4841), abs=1e-4)
    assert mean_interval([4, 4]) == (4, 4) and mean_interval([4]) is None


def test_mean_score_intervals_match_the_oracle(oracle):
    for case, expected in oracle("arm_band"):
        assert list(mean_score_interval(case["y"], case["N"])) == expected
        assert list(mean_score_interval(case["y"], [case["N"]] * len(case["y"]))) == expected


def test_time_to_success_matches_the_oracle(oracle):
    for case, expected in oracle("time_to_success"):
        got = time_to_success(case["success_times"], case["limit"])
        curve = [got.share[got.times_s <= time].max(initial=0) for time in case["at"]]
        assert curve == pytest.approx(expected["cdf"])
        assert got.restricted_mean_s == pytest.approx(expected["restricted_mean"])
        assert got.median_s == expected["median"]
        assert got.successes_per_hour == pytest.approx(expected["successes_per_hour"])


def test_kappa_matches_the_oracle(oracle):
    for table, expected in oracle("cohen_kappa"):
        labels = [cell for cell, times in np.ndenumerate(table) for _ in range(times)]
        assert cohen_kappa(*zip(*labels, strict=True)) == pytest.approx(expected)


def test_a_failure_costs_the_whole_time_limit():
    got = time_to_success([10, None, None], 40)
    assert (got.restricted_mean_s, got.median_s, got.successes_per_hour) == (30, None, 40)


def test_no_trials_say_nothing():
    assert wilson_interval(0, 0) == mean_score_interval([], 50) == (0, 1)
    assert time_to_success([], 30) is None
    assert cohen_kappa([], []) is None


def test_kappa_needs_two_labels():
    assert cohen_kappa([True, True], [True, True]) is None
    assert cohen_kappa([True, False], [True, False]) == 1
    assert cohen_kappa([True, False], [False, True]) == -1

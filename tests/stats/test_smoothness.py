from dataclasses import astuple

import numpy as np
import pytest

from eva.stats.smoothness import Smoothness, log_dimensionless_jerk, path_smoothness, sparc


def reach(times, start=0.0, duration=2.0):
    """A straight minimum-jerk move."""
    u = np.clip((times - start) / duration, 0, 1)
    return np.outer(10 * u**3 - 15 * u**4 + 6 * u**5, [0.3, -0.1, 0.2])


TIMES = np.arange(301) / 30
CLEAN = astuple(path_smoothness(TIMES[:61], reach(TIMES[:61])))


def test_both_measures_match_the_oracle(oracle):
    for case, expected in oracle("smoothness"):
        speed = np.array(case["speed"])
        assert sparc(speed, case["fs"]) == pytest.approx(expected["sparc"])
        assert log_dimensionless_jerk(speed, case["fs"]) == pytest.approx(expected["ldlj"])


def test_a_minimum_jerk_move_has_its_known_arc_length():
    assert CLEAN[0] == pytest.approx(-1.40, abs=0.02)


def test_rest_before_and_after_is_left_out():
    assert astuple(path_smoothness(TIMES + 1e6, reach(TIMES, start=4))) == pytest.approx(
        CLEAN, abs=1e-3
    )


@pytest.mark.parametrize("rate_hz", [15, 25, 50, 200])
def test_the_recording_rate_and_its_jitter_hardly_matter(rate_hz):
    ticks = np.arange(3 * rate_hz) + np.random.default_rng(0).uniform(-0.1, 0.1, 3 * rate_hz)
    times = ticks / rate_hz
    got = path_smoothness(times, reach(times, start=0.5))
    assert got.sparc == pytest.approx(CLEAN[0], abs=0.01)
    assert got.log_dimensionless_jerk == pytest.approx(CLEAN[1], abs=0.5)


def test_repeated_readings_are_no_pause():
    times = np.repeat(TIMES[:61], 3)
    assert astuple(path_smoothness(times, reach(times))) == CLEAN


def test_a_pause_or_a_tremor_is_less_smooth():
    pause = reach(TIMES) + reach(TIMES, start=3)
    tremor = reach(TIMES) + 0.003 * np.sin(8 * np.pi * TIMES.clip(0, 2))[:, None]
    for path in (pause, tremor):
        assert (np.array(astuple(path_smoothness(TIMES, path))) < np.array(CLEAN) - 0.3).all()


@pytest.mark.parametrize("readings", [0, 1, 2, 3, 100])
def test_an_arm_that_stood_still_has_no_value(readings):
    times = np.arange(readings) / 47
    assert path_smoothness(times, np.full((readings, 3), 0.3)) == Smoothness(None, None)


@pytest.mark.parametrize("speed", [[], [1.0, 2.0], [0.0] * 9])
def test_a_short_or_zero_speed_has_no_value(speed):
    assert sparc(np.array(speed), 30) is None
    assert log_dimensionless_jerk(np.array(speed), 30) is None

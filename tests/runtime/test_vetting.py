"""A chunk that is wrong as a whole is refused on arrival, and a later row only when it is due."""

import numpy as np
import pytest

from tests.fakes import Bench, Scripted, make_strategy, piper, rows_of

VELOCITY = {"kind": "joint_velocity", "units": "radians", "gripper": {"closed": 0, "open": 1}}


def run(strategy, first_joint, seconds=1, **settings):
    """`first_joint` gives that joint's rows, from where it stands."""
    policy = Scripted(lambda request: rows_of(first_joint(request.frame.state[0])))
    return Bench(policy, latency_ms=100, **settings).run(make_strategy(strategy), seconds)


def wild_from(row):
    return lambda here: np.r_[here + 0.001 * np.arange(1, row + 1), [9.0] * (50 - row)]


@pytest.mark.parametrize("strategy", ["sync", "naive_async", "async_blend", "rtc"])
def test_a_row_that_never_comes_due_fails_no_trial(strategy):
    result = run(strategy, wild_from(20))
    assert (result.ending, result.path[-1] > 0.02) == ("timed_out", True)


@pytest.mark.parametrize(("strategy", "execute_ticks"), [("sync", 30), ("ensemble", None)])
def test_a_bad_row_ends_the_trial_on_its_tick_and_no_share_of_it_is_sent(strategy, execute_ticks):
    result = run(strategy, wild_from(20), execute_ticks=execute_ticks)
    assert (result.ending, result.path.max()) == ("unsafe_action", pytest.approx(0.02))


def test_resampling_passes_on_no_share_of_a_bad_row():
    replies = iter([np.zeros(50), np.r_[np.zeros(20), [3.0] * 30]])
    bench = Bench(Scripted(lambda _: rows_of(next(replies))), latency_ms=0, execute_ticks=30)
    bench.robot.age_s = 0.01
    result = bench.run(make_strategy("naive_async"), 2)
    assert (result.ending, result.path.max()) == ("unsafe_action", 0)


@pytest.mark.parametrize("degrees", [90, 10])
def test_degrees_are_refused_before_any_motion(degrees):
    result = run("sync", lambda _: np.linspace(0, degrees, 50))
    assert (result.ending, result.path.any()) == ("unsafe_action", False)


@pytest.mark.parametrize("relative_to", ["previous", "measured"])
def test_velocities_whose_sum_would_pass_a_limit_run(relative_to):
    speed = 0.8 * piper().speed[0]
    actions = VELOCITY | {"relative_to": relative_to}
    result = run("sync", lambda _: [speed] * 50, seconds=0.4, actions=actions)
    assert speed * 50 / 30 > piper().upper[0] + 0.2
    assert (result.ending, result.path[-1]) == ("timed_out", pytest.approx(9 * speed / 30))


def test_a_step_from_the_measured_pose_is_checked_on_its_tick():
    actions = VELOCITY | {"relative_to": "measured"}
    result = run("sync", lambda _: [0.3] * 5 + [30.0] * 45, actions=actions)
    assert (result.ending, result.path.max()) == ("unsafe_action", pytest.approx(0.05))

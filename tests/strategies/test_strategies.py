import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eva.core.values import Chunk, PolicyInfo
from tests.fakes import Bench, Scripted, joint_space, make_strategy, rows_of

ASYNCHRONOUS = ["naive_async", "async_blend", "ensemble", "rtc"]
ALL = ["sync", *ASYNCHRONOUS]
STEP = 0.001


@pytest.fixture(scope="module")
def oracle(shared):
    return json.loads((shared / "oracles" / "scheduling.json").read_text())


def started(name, **settings):
    strategy = make_strategy(name, **settings)
    strategy.start(joint_space(), np.zeros(14), 0)
    return strategy


def counting(horizon):
    """A policy whose row i is its observation's tick plus i, read off the robot's own motion."""

    def script(request):
        return rows_of(request.frame.state[0] + STEP * (1 + np.arange(horizon)))

    return Scripted(script)


def run(name, horizon, execute, delay):
    bench = Bench(counting(horizon), latency_ms=1000 * delay / 30)
    return bench.run(make_strategy(name, execute_ticks=execute), (3 * horizon + delay) / 30)


@st.composite
def feasible(draw):
    horizon = draw(st.integers(2, 40))
    delay = draw(st.integers(0, horizon // 2))
    return horizon, draw(st.integers(1, horizon - delay)), delay


@pytest.mark.parametrize("name", ASYNCHRONOUS)
@settings(max_examples=40)
@given(feasible())
def test_tick_t_gets_row_t(name, case):
    horizon, _, delay = case
    result = run(name, *case)
    assert result.path[delay:] == pytest.approx(STEP * (1 + np.arange(3 * horizon)))
    assert not any(tick.starved for tick in result.ticks)


@pytest.mark.parametrize("name", ASYNCHRONOUS)
@pytest.mark.parametrize("delay", range(9))
def test_every_feasible_delay_with_default_settings(name, delay):
    assert run(name, 16, None, delay).path[delay:] == pytest.approx(STEP * (1 + np.arange(48)))


@pytest.mark.parametrize("name", ASYNCHRONOUS)
def test_one_tick_past_feasible_starves_but_skips_no_row(name):
    result = run(name, 10, 7, 4)
    assert any(tick.starved for tick in result.ticks)
    assert set(np.diff(result.path).round(6)) == {0, STEP}


def test_sync_holds_through_the_latency_and_starts_at_row_0():
    result = run("sync", 10, 5, 3)
    moved = np.diff(result.path, prepend=0).round(6) / STEP
    assert list(moved[:16]) == [0, 0, 0, 1, 1, 1, 1, 1] * 2
    assert {chunk.first_row for chunk in result.chunks} == {0}


@pytest.mark.parametrize(
    ("name", "delay", "chosen", "period"),
    [
        ("sync", 9, None, 8 + 9),
        ("naive_async", 2, None, 8),
        ("naive_async", 2, 5, 5),
        ("async_blend", 5, None, 12 - 5),  # after 8 rows, a reply would come too late
    ],
)
def test_strategies_run_the_policys_own_number_of_rows(name, delay, chosen, period):
    bench = Bench(counting(12), latency_ms=1000 * delay / 30, execute_ticks=8)
    result = bench.run(make_strategy(name, execute_ticks=chosen), 3)
    assert np.diff([chunk.arrival_tick for chunk in result.chunks])[-1] == period


@pytest.mark.parametrize("name", ASYNCHRONOUS)
@pytest.mark.parametrize("delay", [0, 3, 10])
def test_a_policy_that_runs_whole_chunks_leaves_no_asynchronous_strategy_waiting(name, delay):
    policy = counting(20)
    policy.info = PolicyInfo(rtc=True, execute_ticks=20)
    bench = Bench(policy, latency_ms=1000 * delay / 30, execute_ticks="auto")
    result = bench.run(make_strategy(name), 3)
    assert not any(tick.starved for tick in result.ticks)
    assert set(np.diff([chunk.arrival_tick for chunk in result.chunks[1:]])) == {20 - delay}


def test_a_reply_that_outlasts_a_chunk_is_not_asked_for_early():
    bench = Bench(counting(12), latency_ms=1000, execute_ticks=12)
    assert {chunk.first_row for chunk in bench.run(make_strategy("async_blend"), 4).chunks} == {0}


def test_asynchronous_strategies_ask_at_the_same_ticks():
    asked = {tuple(c.requested_s for c in run(name, 30, 8, 4).chunks) for name in ASYNCHRONOUS}
    assert len(asked) == 1


@pytest.mark.parametrize("name", ALL)
def test_start_forgets_the_last_trial(name):
    strategy = started(name)
    strategy.merge(Chunk(1, 0, rows_of([1.0] * 20)), 0)
    strategy.start(joint_space(), np.zeros(14), 0)
    assert (strategy.target(0), strategy.prefix(0), strategy.wants_chunk(0)) == (None, None, True)


@pytest.mark.parametrize("name", ALL)
def test_a_chunk_with_no_usable_row_is_asked_for_again(name):
    strategy = started(name)
    strategy.merge(Chunk(1, 0, rows_of([1.0] * 3)), 5)
    assert strategy.target(5) is None
    assert strategy.wants_chunk(5)


@pytest.mark.parametrize("name", ["async_blend", "ensemble"])
@pytest.mark.parametrize("average", [False, True])
def test_grippers_are_averaged_only_on_request(name, average):
    long_fade = {"max_overlap_ticks": None} if name == "async_blend" else {}
    strategy = started(name, average_grippers=average, **long_fade)
    strategy.merge(Chunk(1, 0, np.ones((11, 14))), 0)
    strategy.merge(Chunk(2, 0, np.zeros((11, 14))), 0)
    target = strategy.target(5)
    assert target.row[[0, 6]] == pytest.approx([0.5, 0.5 * average], abs=0.01)
    assert target.chunks == (1, 2)


def test_a_capped_blend_finishes_early():
    strategy = started("async_blend", max_overlap_ticks=5)
    strategy.merge(Chunk(1, 0, rows_of([0.0] * 20)), 0)
    strategy.merge(Chunk(2, 0, rows_of([0.4] * 20)), 0)
    assert [strategy.target(t).row[0] for t in range(6)] == pytest.approx(
        [0, 0.1, 0.2, 0.3, 0.4, 0.4]
    )


def test_the_default_fade_starts_at_once_and_takes_three_ticks():
    strategy = started("async_blend")
    strategy.merge(Chunk(1, 0, rows_of([0.0] * 20)), 0)
    strategy.merge(Chunk(2, 0, rows_of([1.0] * 20)), 0)
    shares = [strategy.target(t).row[0] for t in range(5)]
    assert shares == pytest.approx([0.146, 0.5, 0.854, 1, 1], abs=1e-3)


def test_the_default_fade_acts_on_pictures_nearly_as_fresh_as_a_plain_switch():
    def age_s(name, **settings):
        """Every row of a chunk holds the time of its observation."""
        policy = Scripted(lambda request: rows_of([STEP * request.frame.environment[0]] * 50))
        result = Bench(policy, latency_ms=100).run(make_strategy(name, **settings), 6)
        return np.median([c.time_s - c.command[0] / STEP for c in result.commands[60:]])

    assert age_s("async_blend") - age_s("naive_async") < 0.07
    assert age_s("async_blend", max_overlap_ticks=None) > 0.7


def test_rtc_sends_the_queue_from_the_observations_tick():
    bench = Bench(counting(20), latency_ms=100)
    bench.run(make_strategy("rtc", execute_ticks=6), 1)
    first, second = bench.policy.requests[:2]
    assert first.prefix is None
    assert second.prefix[:, 0] == pytest.approx(STEP * np.arange(7, 21))
    assert second.delay_ticks == 3


def test_rtc_forgets_a_slow_reply_after_ten_more():
    strategy, forecasts = started("rtc"), []
    for number, delay in enumerate([21] + [9] * 10):
        strategy.merge(Chunk(number, 0, rows_of([0.0] * 50), delay), 0)
        forecasts.append(strategy.prefix(10).delay_ticks)
    assert forecasts == [21] * 10 + [9]


def test_blend_oracle(oracle):
    for case in oracle["linear_blend"]["cases"]:
        bounds = {"min_overlap_ticks": case["min_overlap"], "max_overlap_ticks": None}
        strategy = make_strategy("async_blend", **bounds)
        # A first chunk fades in from the held row, so eight rows go before the old queue.
        strategy.start(joint_space(), rows_of(case["old"][:1])[0], 0)
        lead = [case["old"][0]] * 8
        strategy.merge(Chunk(1, 0, rows_of(lead + case["old"])), 0)
        tick = 8 + case["consumed"]
        dropped = min(case["consumed"], case["latency_k"])
        strategy.merge(Chunk(2, tick - dropped, rows_of(case["new"])), tick)
        queue = [strategy.target(tick + j).row[0] for j in range(len(case["queue"]))]
        assert queue == pytest.approx(case["queue"], abs=oracle["linear_blend"]["atol"])
        assert strategy.target(tick + len(queue)) is None


def test_ensemble_oracle(oracle):
    section = oracle["act_ensemble"]
    for case in section["cases"]:
        strategy = started("ensemble", decay=case["m"])
        for tick, (rows, expected) in enumerate(
            zip(section["chunks"], case["actions"], strict=True)
        ):
            strategy.merge(Chunk(tick, tick, np.pad(rows, ((0, 0), (0, 12)))), tick)
            assert strategy.target(tick).row[:2] == pytest.approx(expected, abs=section["atol"])


def test_delayed_ensemble_oracle(oracle):
    section = oracle["act_ensemble_delayed"]
    strategy, emitted = started("ensemble", decay=section["m"]), []
    for tick in range(len(section["actions"])):
        for chunk in section["chunks"]:
            if chunk["arrival_tick"] == tick:
                strategy.merge(Chunk(tick, chunk["obs_tick"], rows_of(chunk["rows"])), tick)
        target = strategy.target(tick)
        emitted.append(target and target.row[0])
    assert emitted == pytest.approx(section["actions"], abs=section["atol"])


def test_a_blend_shrinks_the_sawtooth_of_an_arm_that_trails_its_commands():
    def pull_back(name, **settings):
        bench = Bench(counting(50), latency_ms=100)
        obey = bench.robot.send

        def trail(joints):
            obey(joints)
            bench.robot.joints = bench.robot.sent[max(0, len(bench.robot.sent) - 5)]

        bench.robot.send = trail
        return -np.diff(bench.run(make_strategy(name, **settings), 3).path).min()

    assert pull_back("naive_async") == pytest.approx(3 * STEP)
    assert pull_back("async_blend") < STEP / 2
    assert pull_back("async_blend", max_overlap_ticks=None) < STEP / 10

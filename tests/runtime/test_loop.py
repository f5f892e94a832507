import gc
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from eva.core.clock import MonotonicClock, VirtualClock
from eva.core.errors import PolicyLost
from eva.core.values import PolicyInfo
from eva.runtime.loop import Motion, favouring_the_loop
from eva.runtime.pilot import Move, Ramp
from eva.runtime.worker import Worker
from tests.fakes import Bench, Scripted, make_strategy, piper, rows_of

SLOPE = 0.1  # rad a second


def clock_policy():
    """Each row holds the time for which it is meant, counted from its observation's capture."""
    return Scripted(lambda ask: rows_of(SLOPE * (ask.frame.environment[0] + np.arange(50) / 30)))


def lateness(result, after_s=2):
    return [row.time_s - row.command[0] / SLOPE for row in result.commands if row.time_s > after_s]


@pytest.mark.parametrize("name", ["naive_async", "async_blend", "ensemble", "rtc"])
@pytest.mark.parametrize("age_s", [0.0, 0.012, 0.02, 0.09])
def test_chunks_are_placed_by_capture_time_finer_than_a_tick(name, age_s):
    bench = Bench(clock_policy(), latency_ms=100)
    bench.robot.age_s = age_s
    result = bench.run(make_strategy(name), 4)
    # A chunk's last row cannot be resampled later, which an ensemble feels a little.
    assert np.abs(lateness(result)).max() < (0.004 if name == "ensemble" else 0.0005)


def test_faster_commands_are_interpolated_and_on_time():
    result = Bench(clock_policy(), latency_ms=100).run(make_strategy("naive_async"), 10, rate_hz=90)
    assert (len(result.commands), len(result.ticks), len(result.frames)) == (900, 300, 300)
    assert np.abs(lateness(result)).max() < 0.0005


def test_rates_need_not_divide():
    result = Bench(clock_policy(), latency_ms=0).run(make_strategy("naive_async"), 4, rate_hz=100)
    assert (len(result.commands), len(result.ticks), len(result.frames)) == (400, 120, 120)
    assert np.abs(lateness(result)).max() < 0.01


@pytest.mark.parametrize("name", ["sync", "naive_async", "async_blend", "ensemble", "rtc"])
@pytest.mark.parametrize("at_tick", [28, 30, 31, 33])
def test_after_a_stall_the_arm_goes_on_at_the_policys_pace_and_no_frame_is_missing(name, at_tick):
    policy = Scripted(lambda ask: rows_of(ask.frame.state[0] + np.arange(1, 51) / 60))
    bench = Bench(policy, latency_ms=100)

    def stall(time_s, observation):
        if round(30 * time_s) == at_tick:
            bench.clock.sleep_until(time_s + 0.5)

    result = bench.run(make_strategy(name), 3, watch=stall)
    assert (result.ending, len(result.commands)) == ("timed_out", pytest.approx(76, abs=1))
    assert [frame.frame for frame in result.frames] == list(range(90))
    assert np.diff(result.path).min() + 1e-9 >= 0 and np.diff(result.path).max() <= 1 / 60 + 1e-9


def test_ticks_that_a_stall_took_do_not_count_towards_an_observations_age():
    bench = Bench(Scripted(lambda ask: rows_of([0.0] * 50)), latency_ms=0)

    def stall(time_s, observation):
        bench.robot.age_s = 0
        if round(30 * time_s) == 9:
            bench.clock.sleep_until(0.5)
            bench.robot.age_s = 0.2  # the next reading is from before the stall

    bench.run(make_strategy("naive_async"), 0.6, watch=stall)
    assert [request.tick for request in bench.policy.requests] == [0, pytest.approx(9)]


def test_seams_and_starvation_are_recorded():
    flips = iter([0.0, 0.05] * 20)
    bench = Bench(Scripted(lambda ask: rows_of([next(flips)] * 50)), latency_ms=86, rate_hz=50)
    ticks = bench.run(make_strategy("sync"), 1).ticks
    assert "".join("s" if tick.starved else "." for tick in ticks[:35]) == "." * 15 + "sssss" + (
        "." * 10 + "sssss"
    )
    assert {(tick.seam, round(tick.step_rad, 6)) for tick in ticks} == {(False, 0), (True, 0.05)}


@pytest.mark.parametrize("clock", [VirtualClock, MonotonicClock])
@pytest.mark.parametrize("name", ["sync", "naive_async", "async_blend", "ensemble", "rtc"])
def test_a_late_reply_never_reaches_the_next_trial(name, clock):
    value = 0.05
    bench = Bench(Scripted(lambda ask: rows_of([value] * 50)), clock(), latency_ms=100)
    strategy = make_strategy(name)

    def in_flight(time_s, observation):
        return "stopped" if len(bench.policy.requests) > 1 and bench.link.busy else None

    assert bench.run(strategy, 30, watch=in_flight).ending == "stopped"
    value, bench.robot.sent = -0.04, []
    result = bench.run(strategy, 30, watch=lambda time_s, seen: seen.joints[0] < 0 and "finished")
    assert {tick.target[0] for tick in result.ticks if tick.chunks} == {-0.04}


def test_the_loop_goes_on_and_stops_while_a_policy_hangs():
    release = threading.Event()
    bench = Bench(Scripted(lambda ask: release.wait()), MonotonicClock())
    result = bench.run(
        make_strategy("sync"), 30, watch=lambda *_: len(bench.robot.sent) > 5 and "stopped"
    )
    release.set()
    assert (result.ending, set(result.path)) == ("stopped", {0.0})


@pytest.mark.parametrize("clock", [VirtualClock, MonotonicClock])
def test_a_policy_that_never_answers_is_lost(clock, monkeypatch):
    monkeypatch.setattr("eva.runtime.policy_client.GRACE_S", 0)
    release = threading.Event()
    bench = Bench(Scripted(lambda ask: release.wait()), clock(), timeouts={"reply_s": 0.05})
    assert bench.run(make_strategy("sync"), 30).ending == "policy_lost"
    release.set()


@pytest.mark.parametrize(
    ("error", "ending"), [(PolicyLost("gone"), "policy_lost"), (KeyError("x"), "policy_error")]
)
def test_a_policys_exception_ends_the_trial(error, ending):
    def fail(request):
        raise error

    assert Bench(Scripted(fail)).run(make_strategy("sync"), 1).ending == ending


def test_an_unconfirmed_prefix_is_an_error():
    policy = Scripted(lambda ask: rows_of([0.0] * 10), PolicyInfo(rtc=False))
    result = Bench(policy, latency_ms=0).run(make_strategy("rtc"), 1)
    assert (result.ending, "RTC prefix" in result.error) == ("policy_error", True)


def test_history_repeats_the_first_frame_until_it_fills():
    policy = Scripted(lambda ask: rows_of([0.0] * 50), PolicyInfo(history=(-15, 0)))
    Bench(policy, latency_ms=0).run(make_strategy("naive_async"), 1)
    ticks = [[round(30 * frame.environment[0]) for frame in r.history] for r in policy.requests]
    assert ticks == [[0, 0], [0, 10], [5, 20]]


def test_homing_is_slow_and_arrives():
    bench = Bench(Scripted(None))
    bench.robot.joints = rows_of([1.5])[0]
    assert bench.deployment.home(piper().home, 30, lambda: None).ending == "finished"
    path = np.array([1.5] + [joints[0] for joints in bench.robot.sent])
    assert 0.55 < 30 * np.abs(np.diff(path)).max() <= 0.6
    assert (path[-1], bench.deployment.state) == (0, "ready")


def test_homing_that_does_not_arrive_is_a_fault():
    bench = Bench(Scripted(None))
    bench.robot.joints, bench.robot.stuck = rows_of([0.3])[0], True
    outcome = bench.deployment.home(piper().home, 30, lambda: None)
    assert (outcome.ending, bench.deployment.state) == ("rig_fault", "idle")
    assert "left_arm.joint1 0.30 rad short" in outcome.error


def test_nothing_runs_from_idle():
    bench = Bench(Scripted(lambda ask: rows_of([np.nan])))
    bench.run(make_strategy("sync"), 1)
    ramp = Ramp(piper(), piper().home, piper().home, 1, 30)
    with pytest.raises(RuntimeError, match="idle"):
        bench.deployment.run(Motion(ramp, lambda *_: None, 1, 30))


def test_a_run_holds_the_last_grip_but_follows_an_arm_that_was_moved():
    bench = Bench(Scripted(lambda ask: rows_of([0.0] * 9)), latency_ms=500)
    bench.run(make_strategy("sync"), 1)
    bench.robot.joints = np.array([0.4, 0.01, *[0] * 4, 0.5, *[0] * 7])
    first = bench.run(make_strategy("sync"), 0.1).commands[0].command
    assert list(first[[0, 1, 6]]) == [0.4, 0, 0]


@pytest.mark.parametrize("leader", [None, rows_of([90.0])[0]])
def test_after_a_node_has_obeyed_its_leader_the_robot_holds_where_it_stands(leader):
    bench = Bench(Scripted(None))

    def step(tick):
        bench.robot.joints = rows_of([0.1])[0]
        return Move(leader, applied=True) if tick.number < 3 else Move(None)

    pilot = SimpleNamespace(rate_hz=30, instruction="", step=step)
    bench.deployment.stay()
    bench.deployment.run(Motion(pilot, lambda *_: None, 0.2, 30))
    assert [joints[0] for joints in bench.robot.sent] == [0.1] * 3


def test_closing_a_worker_does_not_wait_for_its_call(monkeypatch):
    release, waits, worker = threading.Event(), [], Worker("slow")
    monkeypatch.setattr(threading.Thread, "join", lambda thread, timeout: waits.append(timeout))
    call = worker.submit(release.wait)
    worker.close()
    release.set()
    assert call.result() and not any(waits)


@pytest.mark.parametrize(
    "kind", [{"kind": "joint_velocity"}, {"kind": "joint_delta", "relative_to": "previous"}]
)
def test_a_starved_velocity_or_delta_policy_holds_still(kind):
    actions = kind | {"units": "radians", "gripper": {"closed": 0, "open": 1}}
    bench = Bench(Scripted(lambda ask: rows_of([0.01] * 6)), latency_ms=300, actions=actions)
    result = bench.run(make_strategy("naive_async"), 2)
    steps, starved = np.diff(result.path), np.array([tick.starved for tick in result.ticks[1:]])
    assert starved.any() and not steps[starved].any() and steps.min() == 0 < steps.max()


def test_no_collection_goes_through_what_was_loaded_before_the_motion():
    gc.collect()  # after which Python 3.12 has frozen some objects itself
    loaded = []
    with favouring_the_loop():
        assert not any(each is loaded for each in gc.get_objects())
    assert any(each is loaded for each in gc.get_objects())

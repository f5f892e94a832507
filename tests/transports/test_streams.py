import numpy as np
import pytest

from eva.transports.streams import NodeClock, Streams


def lateness(sent_of, delay_of, seconds=20):
    """How much later than the truth each of a 30 Hz node's messages is placed."""
    clock, times = NodeClock(), np.arange(0, seconds, 1 / 30)
    return np.array([clock.to_ours(sent_of(t), t + delay_of(t)) - t for t in times])


def test_network_jitter_does_not_move_capture_times():
    draw = np.random.default_rng(0)
    late = lateness(lambda t: t + 5000, lambda _: 0.002 + draw.exponential(0.005))
    assert late[30:].min() >= 0.002 and late[30:].max() < 0.004


@pytest.mark.parametrize("jump", [-1000, -0.5, 0.5, 1000])
def test_a_jump_disturbs_nothing(jump):
    late = lateness(lambda t: t + jump * (t > 5), lambda _: 0.002)
    np.testing.assert_allclose(late, 0.002, atol=1e-6)


@pytest.mark.parametrize("rate", [1 - 5e-4, 1 + 5e-4])
def test_drift_is_followed(rate):
    np.testing.assert_allclose(lateness(lambda t: t * rate, lambda _: 0, 600), 0, atol=1e-6)


def test_a_growing_backlog_shows_as_age():
    assert lateness(lambda t: t, lambda t: 0.1 * t)[-1] < 0.03  # of a delay of 2 s


def test_a_node_that_was_suspended_is_fresh_again():
    clock = NodeClock()
    clock.to_ours(10.0, 100.0)
    assert clock.to_ours(10.1, 160.0) == 160.0


def fed(camera_ends):
    """State every 10 ms up to 1 s, whose value is its time; a picture every 40 ms."""
    streams = Streams(["state", *camera_ends], max_skew_s=0.1)
    for step in range(101):
        streams.add("state", step / 100, step / 100)
    for name, end in camera_ends.items():
        for captured in end - np.arange(5)[::-1] * 0.04:
            streams.add(name, captured, None)
    return streams


def test_streams_are_aligned_to_the_slowest():
    time, readings = fed({"slow": 0.94, "quick": 0.99}).snapshot()
    assert time == readings["state"].value == pytest.approx(0.94)
    assert readings["quick"].captured == pytest.approx(0.95)


def test_a_stream_past_the_skew_is_not_waited_for():
    time, readings = fed({"stalled": 0.5, "quick": 0.99}).snapshot()
    assert time == readings["state"].value == pytest.approx(0.99)
    assert readings["stalled"].captured == pytest.approx(0.5)


def test_time_never_goes_back():
    streams = fed({"stalled": 0.5})
    before, _ = streams.snapshot()
    streams.add("stalled", 0.95, None)
    assert streams.snapshot()[0] == before

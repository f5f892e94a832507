from functools import partial
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from eva.core.errors import RigFault, UnsafeAction
from eva.core.limits import MAX_CHUNK_ROWS
from eva.robots.kinematics import outside_workspace
from eva.runtime.loop import Motion
from eva.runtime.pilot import Move
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settings import GuardSettings
from tests.configs import load_robot
from tests.fakes import Bench, LaggingRobot, Scripted, make_strategy, piper, rows_of

SHARES = arrays(np.float64, 14, elements=st.floats(0, 1))


@pytest.fixture(scope="module")
def guard():
    return RobotGuard(piper(), GuardSettings())


def drive(rows, seconds=1, **options):
    bench = Bench(Scripted(lambda request: rows), latency_ms=0, **options)
    return bench, bench.run(make_strategy("naive_async"), seconds)


@given(SHARES, SHARES)
def test_a_command_never_passes_a_limit(guard, start, wish):
    robot = guard.robot
    last = robot.lower + start * (robot.upper - robot.lower)
    target = robot.lower - 0.19 + wish * (robot.upper - robot.lower + 0.38)
    command, clipped = guard.limit(target, last, 0.01)
    assert (robot.lower - 1e-5 <= command).all() and (command <= robot.upper + 1e-5).all()
    assert (abs(command - last) <= 0.01 * robot.speed + 1e-5).all()
    assert bool(clipped) == (command != target).any()


BOXED = (
    "robot.floor_z=0.05",
    "robot.groups.left_arm.workspace={lower:[-0.3,0.3,0],upper:[0,0.5,0.1]}",
)
START = np.array([0, 1.85, -1.2, 0, 0.6, *[0] * 9])
EVENTS = st.tuples(
    arrays(np.float64, 3, elements=st.sampled_from([0, 0.005, -0.005, 0.03, -0.03, 0.2, -0.2])),
    st.integers(1, 12),  # for how many ticks the target moves so
    st.booleans(),  # the arm is blocked
    st.sampled_from([0, 0, 0.05, 0.4, 2]),  # a stall comes first
)


@given(st.lists(EVENTS, min_size=1, max_size=6), st.sampled_from([0, 0.1, 0.3]), st.integers(0, 2))
def test_no_command_is_bad_however_the_arm_lags_and_eva_stalls(events, lag_s, bounds):
    robot = piper("piper", *BOXED[:bounds])
    bench = Bench(Scripted(None), body=robot, arm=partial(LaggingRobot, lag_s=lag_s))
    arm, target, script = bench.robot, START.copy(), []
    arm.joints = START
    for step, ticks, stuck, stall_s in events:
        script += [(step, stuck, stall_s if tick == 0 else 0) for tick in range(ticks)]

    def follow(tick):
        step, arm.stuck, stall_s = script.pop(0)
        bench.clock.sleep_until(bench.clock.now() + stall_s)
        target[:3] += step
        return Move(target.copy())

    pilot = SimpleNamespace(rate_hz=30, instruction="", step=follow)
    bench.deployment.stay()
    bench.deployment.run(Motion(pilot, lambda *_: None if script else "finished", 60, 30))
    sent = np.array([START, *arm.sent])
    assert (robot.lower - 1e-5 <= sent).all() and (sent <= robot.upper + 1e-5).all()
    assert (abs(np.diff(sent, axis=0)) <= robot.speed / 30 + 1e-5).all()
    assert outside_workspace(robot, sent) is None
    assert max(arm.leads, default=0) <= 0.5 + (0.2 if lag_s else 1e-5)  # a late arm may turn away


def test_a_real_episode_passes_bit_for_bit_to_an_arm_that_lags(shared):
    table = pq.read_table(shared / "datasets/agilex_v21/data/chunk-000/episode_000000.parquet")
    rows = np.array(table["action"].to_pylist(), np.float32)
    rows = np.vstack([rows, rows[-1:].repeat(50, axis=0)])
    bench = Bench(
        Scripted(lambda ask: rows[round(ask.tick) :][:50]), arm=LaggingRobot, latency_ms=100
    )
    robot = bench.guard.robot
    bench.robot.joints = robot.from_native(rows[0]).clip(robot.lower, robot.upper)
    result = bench.run(make_strategy("naive_async"), (len(table) + 3) / 30)
    assert (result.ending, result.error) == ("timed_out", None)
    sent = np.array([row.command for row in result.commands[3:]], np.float32)
    recorded = robot.from_native(rows[: len(table)])
    valid = (robot.lower <= recorded) & (recorded <= robot.upper)
    assert valid.mean() > 0.8 and (sent == rows[: len(table)])[valid].all()
    assert not {"speed", "lead"} & {name for row in result.commands for name in row.clipped}


def test_valid_rows_reach_the_robot_bit_for_bit():
    robot = piper()
    inside = np.random.default_rng(0).uniform(0, 0.04, (4, 14)) * np.sign(robot.upper - 0.5)
    rows = inside.astype(np.float32)
    bench, result = drive(rows, 1 / 30)
    assert robot.to_native(bench.robot.sent[0]).astype(np.float32).tobytes() == rows[0].tobytes()
    assert result.commands[0].clipped == ()


@pytest.mark.parametrize(
    ("column", "value", "limit", "sent"),
    [(0, 0.4, "speed", 0.1), (1, -0.1, "position", 0.0), (6, 0.1, "gripper", 0.07)],
)
def test_small_excess_is_clipped_and_counted(column, value, limit, sent):
    rows = np.zeros((10, 14))
    rows[:, column] = value
    first = drive(rows)[1].commands[0]
    assert (first.clipped, first.command[column]) == ((limit,), pytest.approx(sent))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (rows_of([0, 0, np.nan]), "nan for left_arm.joint1 in row 2"),
        (rows_of([0, np.inf]), "inf for left_arm.joint1"),
        (rows_of([0, 90]), "left_arm.joint1 is 90.00 rad.*degrees"),
        (rows_of([0, 2.85]), "guard.max_excess_rad=0.2"),
        (rows_of([0.6, 0.6]), "left_arm.joint1 is 0.60 rad from the measured pose"),
        (rows_of([0] + [2.6] * 49), "Row 1 puts left_arm.joint1 2.50 rad beyond"),
        (rows_of(np.arange(7) * -0.4), "Row 2 puts left_arm.joint1 0.60 rad beyond"),
        (rows_of([0.45, 0.9]), "Row 1 puts left_arm.joint1 0.80 rad beyond"),
        (np.zeros((5, 7)), r"\(5, 7\).*14 numbers"),
        (np.zeros((1, 5, 14)), r"\(1, 5, 14\)"),
        (np.zeros((0, 14)), "got 0"),
        (np.zeros((MAX_CHUNK_ROWS + 1, 14)), f"1 to {MAX_CHUNK_ROWS} rows"),
        (np.full((2, 14), "0"), "14 numbers"),
    ],
)
def test_a_bad_chunk_ends_the_trial_before_any_of_it_is_sent(rows, words):
    bench, result = drive(rows)
    assert (result.ending, bench.robot.sent) == ("unsafe_action", [])
    with pytest.raises(UnsafeAction, match=words):
        raise UnsafeAction(result.error)


def test_limits_are_settings():
    assert drive(rows_of([0.6] * 9), guard={"max_jump_rad": 1})[1].ending == "timed_out"


def test_a_later_chunk_may_start_from_the_command_that_the_arm_trails(guard):
    measured, commanded = np.zeros(14), rows_of([0.7])[0]
    guard.check_jump(commanded, measured, commanded)
    with pytest.raises(UnsafeAction):
        guard.check_jump(-commanded, measured, commanded)


@pytest.mark.parametrize(
    ("fault", "stream", "by", "words"),
    [
        ("lost_at", "cam_left_wrist", 1.3, "Camera cam_left_wrist is 0.33 s old (guard.max_age_s"),
        ("lost_at", "state", 1.3, "The joint state is 0.33 s old (guard.max_age_s"),
        ("frozen_at", "cam_high", 1.5, "cam_high has been frozen for 0.53 s (guard.max_frozen_s"),
    ],
)
def test_a_stale_stream_stops_the_robot(fault, stream, by, words):
    bench = Bench(Scripted(lambda request: rows_of([0.0] * 30)), latency_ms=0)
    getattr(bench.robot, fault)[stream] = 1.0 + 1e-9
    result = bench.run(make_strategy("async_blend"), 5)
    assert (result.ending, result.duration_s) == ("rig_fault", pytest.approx(by + 1 / 30))
    assert words in result.error


def test_a_camera_may_have_its_own_limit():
    guard = RobotGuard(load_robot("piper", "robot.cameras.cam_high.max_age_s=2"), GuardSettings())
    robot = Bench(Scripted(None)).robot
    robot.lost_at["cam_high"] = -1.9
    guard.check_fresh(robot.observe(), 0)
    with pytest.raises(RigFault, match=r"robot.cameras.cam_high.max_age_s=2"):
        guard.check_fresh(robot.observe(), 0.2)


def test_the_floor_is_guarded():
    guard = RobotGuard(load_robot("piper", "++robot.floor_z=0.5"), GuardSettings())
    with pytest.raises(UnsafeAction, match="floor_z"):
        guard.check_path(np.zeros((1, 14)))


def test_an_impossible_measured_pose_is_never_commanded():
    bench = Bench(Scripted(None))
    bench.robot.joints = rows_of([45.0])[0]
    with pytest.raises(RigFault, match="degrees"):
        bench.deployment.home(piper().home, 30, lambda: None)
    assert bench.robot.sent == []

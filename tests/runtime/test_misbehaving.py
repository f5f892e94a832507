"""The guard when the arm, the policy, the computer or the person does not behave."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from eva.core.errors import RigFault, UnsafeAction
from eva.robots.kinematics import outside_workspace
from eva.rollout.metrics import summarise
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Motion
from eva.runtime.pilot import Move
from eva.runtime.teleop import Keyboard, Leader
from eva.store.recorder import TrialRecorder
from tests.configs import load_robot
from tests.fakes import Bench, LaggingRobot, PerfectRobot, Scripted, make_strategy, piper, rows_of

FIRST = np.eye(14)[0]
ARM = ~piper().grippers


def steady(speed):
    """Absolute targets for the first joint, whatever the arm does."""
    return Scripted(lambda ask: rows_of(speed * (ask.tick + np.arange(50)) / 30))


def steer(bench, target_at, seconds, watch=lambda *_: None, rate_hz=30):
    """Send targets that no check of a chunk has seen."""
    pilot = SimpleNamespace(rate_hz=30, instruction="", step=lambda t: Move(target_at(t)))
    bench.deployment.stay()
    return bench.deployment.run(Motion(pilot, watch, seconds, rate_hz))


def fastest(bench, rate_hz=30):
    return rate_hz * abs(np.diff(bench.robot.sent, axis=0))[:, ARM].max()


@pytest.mark.parametrize("lead", [0.5, 0.2])
@pytest.mark.parametrize("rate_hz", [30, 100])
def test_a_blocked_joint_ends_the_trial_and_gets_its_command_back(lead, rate_hz):
    body = piper() if lead == 0.5 else load_robot("piper", f"++robot.max_lead_rad={lead}")
    bench = Bench(steady(0.6), body=body, arm=LaggingRobot, latency_ms=100)

    def block(time_s, observation):
        bench.robot.stuck = time_s >= 1

    result = bench.run(make_strategy("async_blend"), 5, rate_hz, block)
    arm = bench.robot
    assert result.ending == "unsafe_action" and "left_arm.joint1" in result.error
    assert max(arm.leads) == pytest.approx(lead)
    assert arm.times[-1] - arm.times[np.argmax(np.array(arm.leads) > lead - 1e-6)] < 1
    assert arm.leads[-1] < 1e-9 and fastest(bench, rate_hz) <= 3 + 1e-6


@pytest.mark.parametrize(("stuck", "lead"), [(True, 0), (False, 0.2)])
def test_any_ending_brings_the_command_back_to_a_blocked_arm_but_not_to_a_late_one(stuck, lead):
    bench = Bench(Scripted(None), arm=LaggingRobot)
    bench.robot.stuck = stuck
    assert steer(bench, lambda tick: tick.number / 15 * FIRST, 0.2).ending == "timed_out"
    assert bench.robot.leads[-1] == pytest.approx(lead)


@pytest.mark.parametrize("reading", [-1.5, 45])
def test_no_command_goes_after_a_reading_that_leaps(reading):
    bench = Bench(Scripted(None))

    def glitch(time_s, observation):
        if time_s >= 0.5:
            bench.robot.joints, bench.robot.stuck = reading * FIRST, True

    assert steer(bench, lambda tick: 0.05 * FIRST, 2, glitch).ending == "rig_fault"
    assert {joints[0] for joints in bench.robot.sent} == {0.05}


def test_a_preview_does_not_expect_the_robot_to_follow():
    bench = Bench(steady(0.6), latency_ms=0)
    bench.robot.stuck = bench.deployment.muted = True
    assert bench.run(make_strategy("naive_async"), 2).ending == "timed_out"


@pytest.mark.parametrize(
    ("shake", "rate_hz"), [((0.24, -0.24), 30), ((0.24, -0.24), 90), ((0.2, 0), 30)]
)
def test_shaking_ends_the_trial_within_a_second(shake, rate_hz):
    bench = Bench(Scripted(lambda ask: rows_of(shake * 25)), latency_ms=0)
    result = bench.run(make_strategy("naive_async"), 5, rate_hz)
    assert (result.ending, result.duration_s < 1) == ("unsafe_action", True)
    assert "left_arm.joint1 keep passing its speed limit" in result.error


def test_a_slow_joint_has_time_for_the_jump_that_a_chunk_may_start_with():
    slow = load_robot("piper", "robot.groups.left_arm.limits.speed=[0.7,3,3,3,3,3]")
    bench = Bench(Scripted(lambda ask: rows_of([0.49] * 50)), body=slow, latency_ms=0)
    assert bench.run(make_strategy("naive_async"), 2).ending == "timed_out"


@pytest.mark.parametrize("lag_s", [0.1, np.inf])
def test_keys_lead_by_a_tenth_of_a_radian_and_tell_of_a_blocked_arm(lag_s):
    bench = Bench(Scripted(None), arm=partial(LaggingRobot, lag_s=lag_s))
    keyboard, told = Keyboard(bench.guard, 30), []

    def press(time_s, observation):
        try:
            keyboard.turn(0, 0.03 if time_s < 2 else -0.03 if time_s < 2.1 else 0)
        except UnsafeAction as error:
            told.append((time_s, str(error)))

    bench.deployment.stay()
    assert bench.deployment.run(Motion(keyboard, press, 3, 30)).ending == "timed_out"
    assert max(bench.robot.leads) <= 0.1 + 1e-6
    if lag_s < 1:
        assert not told and bench.robot.joints[0] > 1
    else:
        assert told[0][0] < 0.7 and "left_arm.joint1 does not follow" in told[0][1]
        assert told[-1][0] > 1.95 and bench.robot.leads[-1] == pytest.approx(0.01)


def test_keys_that_take_over_a_blocked_arm_bring_the_command_back():
    bench = Bench(Scripted(None), arm=partial(LaggingRobot, lag_s=np.inf))
    keyboard = Keyboard(bench.guard, 30)
    steer(bench, lambda t: 0.45 * FIRST if t.number < 10 else keyboard.step(t).action, 2)
    assert bench.robot.leads[59] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("hang_s", "speed", "limit_s", "ending"),
    [
        (np.inf, 0.8, 5, "rig_fault"),
        (2, 0.8, 5, "rig_fault"),  # it comes back, but only after the guard has ended the run
        (np.inf, 0.01, 2, "rig_fault"),  # the time is up first
        (0.5, 0.01, 1.4, "timed_out"),
    ],
)
def test_a_node_that_hangs_is_no_failure_of_the_candidate(hang_s, speed, limit_s, ending):
    bench = Bench(Scripted(None), guard={"max_age_s": 3, "max_frozen_s": 9})
    observe = bench.robot.observe

    def hanging():
        bench.robot.stuck = 1 < bench.clock.now() < 1 + hang_s
        bench.robot.age_s = bench.clock.now() - 1 if bench.robot.stuck else 0
        return observe()

    bench.robot.observe = hanging
    assert steer(bench, lambda tick: speed * tick.time_s * FIRST, limit_s).ending == ending


@pytest.mark.parametrize(("stall_s", "ending"), [(0.5, "timed_out"), (1, "interrupted")])
def test_a_stall_is_not_blamed_on_the_readings_that_it_made_old(stall_s, ending):
    bench = Bench(Scripted(None))
    observe = bench.robot.observe

    def stall(time_s, observation):
        if time_s == 1:
            bench.clock.sleep_until(1 + stall_s)

    def backlog():
        behind = 1 < bench.clock.now() < 1.1 + stall_s
        bench.robot.age_s = bench.clock.now() - 1 if behind else 0
        return observe()

    bench.robot.observe = backlog
    assert steer(bench, lambda tick: 0 * FIRST, 3, stall).ending == ending
    assert len(bench.robot.sent) == (73 if stall_s < 1 else 31)


def test_a_stall_excuses_a_lost_camera_only_briefly():
    bench = Bench(Scripted(None))
    bench.robot.lost_at["cam_high"] = 1

    def stall(time_s, observation):
        bench.clock.sleep_until(1.5 if time_s == 1 else 0)

    outcome = steer(bench, lambda tick: 0 * FIRST, 3, stall)
    assert (outcome.ending, len(bench.robot.sent)) == ("rig_fault", 31)
    assert outcome.duration_s < 1.9


@pytest.mark.parametrize("trouble", ["past a limit", "stall", "blocked"])
def test_homing_keeps_to_its_speed(trouble):
    bench = Bench(Scripted(None), arm=LaggingRobot)
    start = bench.robot.joints = -0.19 * np.eye(14)[1] if trouble == "past a limit" else 2 * FIRST

    def meddle():
        now = round(bench.clock.now(), 6)
        bench.clock.sleep_until(2.5 if trouble == "stall" and now == 2 else 0)
        bench.robot.stuck = trouble == "blocked" and 1.5 < now < 2.5

    assert bench.deployment.home(piper().home, 30, meddle).ending == "finished"
    bench.robot.sent.insert(0, start)
    assert fastest(bench) <= 0.6 + 1e-6
    assert (trouble == "blocked") == (max(bench.robot.leads) > 0.49)


def test_an_arm_that_does_not_follow_homing_is_the_rigs_fault():
    bench = Bench(Scripted(None), arm=partial(LaggingRobot, lag_s=np.inf))
    bench.robot.joints = 2 * FIRST
    outcome = bench.deployment.home(piper().home, 30, lambda: None)
    assert outcome.ending == "rig_fault" and "left_arm.joint1 does not follow" in outcome.error
    assert bench.robot.leads[-1] == 0


@pytest.mark.parametrize(
    ("reading", "unit"), [(35, "likely in millimetres"), (0.8, "share"), (35000, "micrometres")]
)
def test_a_gripper_in_other_units_is_refused_before_anything_moves(reading, unit):
    bench = Bench(Scripted(None))
    bench.robot.joints = piper().from_native(reading * np.eye(14)[6])
    with pytest.raises(RigFault, match=f"left_arm.gripper is .*opens at 0.07.*{unit}"):
        bench.deployment.home(piper().home, 30, lambda: None)
    assert bench.robot.sent == []


def floored():
    return load_robot("piper", "robot.floor_z=0.05")


def pose(shoulder, elbow, wrist):
    return np.array([0, shoulder, elbow, 0, wrist, *[0] * 9], float)


def test_a_clipped_command_is_checked_as_it_is_sent():
    guard = Bench(Scripted(None), body=floored()).guard
    last, target = pose(1.9, -1.2, 0.6), pose(2.05, -1.6, 0.6)
    guard.check_path(np.array([last, target]))
    assert guard.limit(target, last, 1)[0] is target
    with pytest.raises(UnsafeAction, match="floor_z"):  # the shoulder gets there before the elbow
        guard.limit(target, last, 0.05)


def test_an_arm_under_the_floor_may_come_out_and_go_no_deeper():
    bench = Bench(Scripted(None), body=floored())
    low = bench.robot.joints = pose(1.96, -1.2, 0.6)
    assert "floor_z" in outside_workspace(floored(), low[None])
    assert steer(bench, lambda tick: low + pose(0.01, 0, 0), 1).ending == "unsafe_action"
    assert bench.robot.sent == []
    assert bench.deployment.home(piper().home, 30, lambda: None).ending == "finished"


class SelfLed(PerfectRobot):
    """A node that applies its own leader's commands."""

    leader_drives, engaged, course = True, False, None

    def engage(self, mode):
        self.engaged = True

    def release(self):
        self.engaged = False

    def observe(self):
        if self.engaged:
            self.joints = self.course(self.clock.now())
        return replace(super().observe(), leader=self.joints if self.engaged else None)

    def send(self, joints):
        assert not self.engaged
        super().send(joints)


@pytest.mark.parametrize(
    ("course", "words", "by_s"),
    [
        (lambda t: 2.9 * min(t, 0.8) * FIRST, None, 2),
        (lambda t: pose(-0.15 + 0.01 * np.sin(9 * t), 0, 0), None, 2),
        (lambda t: 5 * t * FIRST, "left_arm.joint1 moved", 0.1),
        (lambda t: (2.5 + 0.5 * t) * FIRST, "left_arm.joint1 is 0.07 rad past its limit", 0.4),
        (lambda t: pose(1.3 + 0.5 * t, -1.2, 0.6), "floor_z", 1.25),
    ],
)
def test_the_robot_is_taken_back_from_a_leader_that_breaks_a_limit(course, words, by_s):
    bench = Bench(Scripted(None), body=floored(), arm=SelfLed)
    node = bench.robot
    node.course, deployment = course, Deployment(node, bench.guard, bench.clock, node)
    (leader := Leader(node, bench.guard, "absolute", 30)).engage()
    deployment.stay()
    outcome = deployment.run(Motion(leader, lambda *_: None, 2, 30))
    assert not node.engaged and outcome.duration_s <= by_s
    if words:
        assert outcome.ending == "unsafe_action" and words in outcome.error
        assert node.sent == [pytest.approx(course(outcome.duration_s), abs=0.05)]
    else:
        assert (outcome.ending, node.sent) == ("timed_out", [])


@pytest.mark.parametrize(
    ("trouble", "flags", "copies"),
    [
        ("none", [], 0),
        ("stall", ["stalled"], 5),
        ("last stall", ["stalled"], 2),
        ("jumps", ["clipped"], 0),
    ],
)
def test_stalls_and_much_clipping_are_flagged_and_copies_counted(tmp_path, trouble, flags, copies):
    bench, folder = Bench(Scripted(None)), tmp_path / "trial"
    conventions = {"fps": 30, "command_hz": 30, "cameras": []}
    recorder = TrialRecorder(folder, conventions, "ultrafast", real_time=False)

    def step(tick):
        if tick.number == {"stall": 30, "last stall": 146}.get(trouble):
            bench.clock.sleep_until(tick.time_s + 0.2)
        return Move(0.4 * FIRST * (tick.number // 15 % 2 if trouble == "jumps" else 0))

    bench.deployment.stay()
    pilot = SimpleNamespace(rate_hz=30, instruction="", step=step)
    outcome = bench.deployment.run(Motion(pilot, lambda *_: None, 5, 30, recorder))
    facts = summarise(outcome, recorder.close(), 30, piper()).model_dump()
    assert (outcome.ending, facts["flags"]) == ("timed_out", flags)
    assert (facts["metrics"]["frames"], facts["metrics"]["repeated_frames"]) == (150, copies)

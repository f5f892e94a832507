"""Teleoperation and takeover, on a virtual clock."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from eva.core.errors import UnsafeAction
from eva.core.rows import CommandRow, FrameRow
from eva.operator.controls import Assist, Pause, Selection
from eva.publish.dataset.cuts import Recipe, stretches
from eva.robots.kinematics import tool_poses
from eva.runtime.autopilot import Autopilot
from eva.runtime.loop import Motion
from eva.runtime.pilot import Tick
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settings import GuardSettings
from eva.runtime.takeover import Takeover
from eva.runtime.teleop import Keyboard, Leader
from eva.sim.workcell import set_up
from eva.store.tables import TABLES, table_of, write_tables
from tests.configs import load_robot
from tests.fakes import Bench, PerfectRobot, Scripted, make_strategy, piper
from tests.rollouts import Rows

FIRST = np.eye(14)[0]


class Led(PerfectRobot):
    engaged = False

    def engage(self, mode):
        self.engaged = True

    def release(self):
        self.engaged = False

    def observe(self):
        return replace(super().observe(), leader=self.leader if self.engaged else None)


def take_over(leader, *, drives=False, mode="absolute", back_s=3):
    """The policy creeps forward. The leader has the robot from 1 s until `back_s`."""
    bench = Bench(Scripted(lambda r: r.frame.state + np.outer(np.arange(1, 31), 0.002 * FIRST)))
    bench.deployment.transport = bench.deployment.leader = robot = Led(piper(), bench.clock)
    robot.leader, robot.leader_drives, rows = leader, drives, Rows()
    pilot = Takeover(Autopilot(bench.link, make_strategy("async_blend"), bench.guard, rows, ""))

    def watch(time_s, observation):
        if time_s == 1:
            pilot.take(Leader(robot, bench.guard, mode, 90))
        if time_s == back_s:
            pilot.resume()

    bench.deployment.stay()
    outcome = bench.deployment.run(Motion(pilot, watch, 4, 90, rows))
    return outcome, robot, rows.rows[CommandRow]


def test_neither_hand_over_jumps_however_far_the_leader_is():
    leader = np.where(piper().grippers, 1 - piper().home, piper().home - 0.8 * FIRST)
    outcome, robot, commands = take_over(leader)
    steps = abs(np.diff(robot.sent, axis=0))
    assert outcome.ending == "timed_out"
    assert steps[:, ~piper().grippers].max() <= 0.6 / 90 + 1e-9
    assert steps[90:270, piper().grippers].max() <= 2 / 90 + 1e-9
    assert robot.sent[269] == pytest.approx(leader)
    assert [row.intervention for row in commands] == [False] * 90 + [True] * 180 + [False] * 90
    assert -0.8 < robot.sent[-1][0] < -0.7  # the policy went on from there


def test_nothing_is_sent_while_the_node_obeys_the_leader_and_the_end_releases_it():
    _, robot, commands = take_over(piper().home + 0.1 * FIRST, drives=True, back_s=9)
    assert (len(robot.sent), len(commands), robot.engaged) == (90, 360, False)
    assert commands[-1].command[0] == pytest.approx(0.1)


def test_a_leader_in_degrees_is_refused():
    outcome, robot, _ = take_over(piper().home + 45 * FIRST)
    assert outcome.ending == "unsafe_action" and "degrees" in outcome.error
    assert abs(np.array(robot.sent)[:, 0]).max() < 0.1


def follow(keyboard, command, ticks):
    for number in range(ticks):
        command = keyboard.step(Tick(number, 0, 0, None, command)).action
    return command


@pytest.mark.parametrize("name", ["piper", "franka", "ur5e"])
@pytest.mark.parametrize("axis", range(3))
def test_a_key_shifts_the_tool_in_the_world_and_does_not_turn_it(name, axis):
    robot = load_robot(name)
    cell, keyboard = set_up(robot), Keyboard(RobotGuard(robot, GuardSettings()), 30)
    arm, start = cell.arm, robot.home.copy()
    start[robot.spans[arm]] = *cell.ready, 1
    follow(keyboard, start, 1)
    keyboard.shift(arm, shift := 0.01 * np.eye(3)[axis])
    before, after = (tool_poses(robot, q)[arm] for q in (start, follow(keyboard, start, 30)))
    assert after.xyz - before.xyz == pytest.approx(shift, abs=0.002)
    assert abs(after.wxyz @ before.wxyz) > np.cos(0.02 / 2)


@pytest.mark.parametrize("shift", [*0.01 * np.eye(3), *-0.01 * np.eye(3)])
def test_a_tap_near_a_singular_pose_is_over_as_soon_as_any(shift):
    robot = load_robot("piper", "++robot.floor_z=-1")
    keyboard = Keyboard(RobotGuard(robot, GuardSettings()), 30)
    follow(keyboard, robot.home, 1)
    keyboard.shift("left_arm", shift)
    assert follow(keyboard, robot.home, 4) == pytest.approx(keyboard.goal)


def test_a_held_key_does_not_run_on_after_it_is_let_go():
    keyboard = Keyboard(RobotGuard(piper(), GuardSettings()), 30)
    follow(keyboard, piper().home, 1)
    for _ in range(100):
        keyboard.turn(0, 0.03)
    assert 0.1 < follow(keyboard, piper().home, 300)[0] < 0.2


def test_a_nudge_into_the_floor_is_refused_and_changes_nothing():
    height = min(pose.xyz[2] for pose in tool_poses(piper(), piper().home).values())
    robot = load_robot("piper", f"+robot.floor_z={height - 0.06}")
    keyboard = Keyboard(RobotGuard(robot, GuardSettings()), 30)
    command = follow(keyboard, robot.home, 1)
    with pytest.raises(UnsafeAction, match="floor_z"):
        for _ in range(50):
            command = follow(keyboard, command, 30)
            keyboard.turn(4, 0.03)
    assert follow(keyboard, command, 30) == pytest.approx(command)


def assisted(events):
    """The policy creeps forward and opens its grippers. `events` has a key's label by its time."""
    grippers = piper().grippers

    def rows(request):
        creep = request.frame.state + np.outer(np.arange(1, 31), 0.002 * FIRST)
        return np.where(grippers, piper().to_native(np.ones(14)), creep)

    bench = Bench(Scripted(rows))
    bench.deployment.transport = bench.deployment.leader = robot = Led(piper(), bench.clock)
    robot.leader = np.where(grippers, 0.25, piper().home - 0.4 * FIRST)
    robot.leader_drives, recorded = False, Rows()
    pilot = Takeover(Autopilot(bench.link, make_strategy("async_blend"), bench.guard, recorded, ""))
    leader = Leader(robot, bench.guard, "absolute", 30)
    assist = Assist(pilot, leader, Selection(piper()), bench.guard)

    def watch(time_s, observation):
        if label := events.get(time_s):
            next(
                a
                for a in (*assist.actions(), *Pause(pilot, None).actions())
                if a.label.startswith(label)
            ).effect()

    bench.deployment.stay()
    assert bench.deployment.run(Motion(pilot, watch, 6, 30, recorded)).ending == "timed_out"
    return np.array(robot.sent), recorded


def test_an_abandoned_takeover_drives_back_slowly_and_the_policy_goes_on_from_there():
    sent, recorded = assisted({1: "Take over", 3: "Abandon"})
    interventions = [row.intervention for row in recorded.rows[CommandRow]]
    assert sent[89, 0] == pytest.approx(-0.4)
    assert abs(np.diff(sent[89:, 0])).max() <= 0.6 / 30 + 1e-9
    assert np.isclose(sent[90:], sent[29]).all(axis=1).any()
    assert sent[-1, 0] > sent[29, 0] + 0.02
    assert interventions == [False] * 30 + [True] * 60 + [False] * 90


def test_a_locked_gripper_holds_against_the_policy_and_counts_as_help():
    sent, recorded = assisted({1: "Take over", 2: "Lock", 3: "Hand back", 5: "Unlock"})
    interventions = [row.intervention for row in recorded.rows[CommandRow]]
    assert sent[60:150, piper().grippers] == pytest.approx(0.25)
    assert sent[149, 0] > sent[90, 0] + 0.02
    assert sent[-1, piper().grippers] == pytest.approx(1)
    assert all(interventions[120:150]) and not any(interventions[150:])


def test_a_pause_in_the_drive_back_does_not_give_the_policy_the_rejected_pose():
    sent, _ = assisted({1: "Take over", 2: "Abandon", 2.5: "Pause", 3: "Continue"})
    assert np.ptp(sent[75:90], axis=0).max() == 0
    assert np.isclose(sent[90:], sent[29]).all(axis=1).any()


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize(
    ("events", "corrections"),
    [
        ({2: "Take over", 3: "Lock", 4: "Hand back", 5: "Unlock"}, [[(30, 120)]]),
        ({2: "Pause", 4: "Take over", 5: "Hand back"}, [[(30, 60), (120, 150)]]),
        ({2: "Take over", 3: "Pause", 4: "Continue", 5: "Hand back"}, [[(30, 90), (120, 150)]]),
        ({1: "Take over", 2: "Abandon", 5: "Take over"}, [[(120, 180)]]),
        ({1: "Take over", 2: "Abandon", 2.5: "Take over"}, []),
        ({0: "Take over", 1: "Hand back"}, []),
        ({2: "Take over", 2.5: "Lock", 3: "Hand back", 5: "Take over"}, [[(30, 90)], [(150, 180)]]),
    ],
)
def test_a_correction_is_a_kept_takeover_from_the_policy(tmp_path, events, corrections, older):
    rows = assisted(events)[1].rows
    write_tables(tmp_path, {"commands": table_of(TABLES[CommandRow], rows[CommandRow])})
    frames = table_of("frames", rows[FrameRow]).drop_columns(["driven_by"] * older)
    found = stretches(tmp_path, frames, SimpleNamespace(fps=30), Recipe(corrections=True))
    expected = [[frame for span in spans for frame in range(*span)] for spans in corrections]
    assert [kept.tolist() for kept in found] == expected

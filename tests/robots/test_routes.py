"""eva's own motion, against the benchmark's separate check of it."""

import struct

import numpy as np
import pytest

from benchmarks.routes import ROBOTS, collides, commands, gaps, measure, random_poses
from eva.core.errors import InputError, UnsafeAction
from eva.robots.body import start_pose
from eva.robots.clearance import clearances
from eva.robots.routes import find_route
from eva.rollout.metrics import summarise
from eva.runtime.loop import Motion, MotionEnd
from eva.runtime.pilot import Move, Ramp, Tick
from eva.runtime.takeover import Takeover
from eva.store.recorder import TrialRecorder
from tests.fakes import Bench, LaggingRobot, Scripted, make_strategy, piper
from tests.robots.examples import CRANE_URDF, crane, shipped

# Two Pipers whose arms would cross on the straight line home.
CROSSING = np.array(
    [-1.17, 2.66, -2.3, -1.68, -1.19, 0.43, 0.01, 0.41, 1.59, -1.31, -0.33, 0.98, 0.58, 0.02]
)
BALL = {"start": [0.5, 0, 0], "end": [0.5, 0, 0], "radius": 0.05}


def home_from(start, robot=None, arm=LaggingRobot, goal=None):
    bench = Bench(Scripted(None), body=robot, arm=arm)
    bench.robot.joints, passed = start, []
    goal = bench.guard.robot.home if goal is None else goal
    outcome = bench.deployment.home(goal, 30, lambda: passed.append(bench.robot.joints))
    return outcome, bench.robot.sent, np.array([*passed, bench.robot.joints])


def cranes(folder, changes=None):
    """Two, 0.8 m apart along y. Each has a boom of 0.5 m along x, whose rod is 0.03 m thick."""
    arm = crane(folder).groups["arm"].model_dump() | {"home": [0.2, 0, 1]}
    groups = {"left": arm | {"mount": {"xyz": [0, 0.8, 0]}}, "right": arm}
    return crane(folder, {"groups": groups} | (changes or {}))


def booms(left, right, left_lift=0.2):
    return np.array([left_lift, left, 1, 0.2, right, 1])


@pytest.mark.parametrize("name", [name for name in ROBOTS if name not in ("fr3", "panda")])
def test_no_route_home_collides(name):
    robot = shipped(name)
    counts, _ = measure(robot, [(pose, robot.home) for pose in random_poses(robot, 4, seed=3)])
    assert (counts["refused"], counts["collide"]) == (0, 0)


@pytest.mark.parametrize("chain", [{}, {"chain.capsules": ...}], ids=["capsules", "rods"])
def test_arms_that_would_cross_go_round(chain):
    assert collides(piper(), np.linspace(CROSSING, piper().home, 100))
    outcome, sent, passed = home_from(CROSSING, shipped("piper", chain))
    assert outcome.ending == "finished"
    assert not collides(piper(), passed)
    assert 30 * abs(np.diff(sent, axis=0))[:, piper().posed].max() <= 0.6 + 1e-6


def test_a_hand_goes_over_the_table_with_no_floor_set():
    robot = shipped("piper_single")
    start, goal = np.array([[0, 1.9, -0.5, 0, -0.9, 0, 1], [0, 1.3, -0.5, 0, 1.2, 0, 1]])
    assert gaps(robot, np.array([start, goal])).min() > 0
    assert collides(robot, np.linspace(start, goal, 100))
    outcome, _, passed = home_from(start, robot, goal=goal)
    assert outcome.ending == "finished" and not collides(robot, passed)
    assert len(find_route(shipped("piper_single", {"floor_z": -0.7}), start, goal)) == 2


@pytest.mark.parametrize("name", [*ROBOTS, "piper_single", "franka_single", "ur5e", "so101"])
def test_from_work_the_way_home_is_the_plain_ramp(name):
    robot = shipped(name)
    start, area = robot.home.copy(), robot.sim["work_area"]
    start[robot.spans[area["arm"]]][:-1] = area["ready"]
    _, sent, _ = home_from(start, robot)
    ramp, command = Ramp(robot, start, robot.home, 0.6, 30), start
    for each in sent:
        command = ramp.step(Tick(0, 0, 0, None, command)).action
        assert each == pytest.approx(command, abs=1e-4)  # a home is rounded, and may pass a limit


def test_a_wrist_may_turn_where_only_its_capsules_bar_the_way():
    fat = {"start": [-0.39, 0, 0], "end": [0, 0, 0], "radius": 0.075}
    robot = shipped("ur5e", {"chain.capsules.forearm_link": [fat]})
    route = find_route(robot, np.array([-1.4, -2.2, -0.1, 2.9, 3.8, -1, 0.3]), robot.home)
    assert -0.05 < gaps(robot, commands(robot, route)).min() < 0


def test_a_urdfs_links_get_rods_unless_the_file_gives_capsules(tmp_path):
    facing = booms(-np.pi / 2, np.pi / 2, left_lift=0.3)
    assert clearances(cranes(tmp_path)).least(facing[None]) == pytest.approx(0.1 - 2 * 0.03)
    balls = cranes(tmp_path, {"chain.capsules": {"boom": [BALL], "floor": []}})
    assert clearances(balls).least(facing[None]) == pytest.approx(
        np.hypot(0.2, 0.1) - 0.1, abs=1e-3
    )


def shaped(geometry, origin='<origin xyz="0.25 0 0" rpy="0 1.5707963 0"/>'):
    collision = f"<collision>{origin}<geometry>{geometry}</geometry></collision>"
    return CRANE_URDF.replace("</inertial>", f"</inertial>{collision}")


@pytest.mark.parametrize(
    ("geometry", "length", "radius"),
    [
        ('<cylinder radius="0.04" length="0.5"/>', 0.5, 0.04),
        ('<sphere radius="0.04"/>', 0, 0.04),
        ('<box size="0.06 0.08 0.5"/>', 0.5, 0.05),
        ('<mesh filename="meshes/box.obj" scale="0.001 0.001 0.001"/>', 0.5, 0.05),
        ('<mesh filename="package://crane/meshes/box.STL" scale="0.001 0.001 0.001"/>', 0.5, 0.05),
        ('<mesh filename="meshes/box.obj"/>', None, None),  # in millimetres
        ('<mesh filename="meshes/absent.stl"/>', None, None),
        ('<box size="1 1 0.02"/>', None, None),
    ],
)
def test_a_urdfs_collision_shapes_become_capsules(tmp_path, geometry, length, radius):
    corners = [(x, y, z) for x in (-30, 30) for y in (-40, 40) for z in (-250, 250)]
    (meshes := tmp_path / "meshes").mkdir()
    (meshes / "box.obj").write_text("".join(f"v {x} {y} {z}\nvn 0 0 900\n" for x, y, z in corners))
    faces = b"".join(struct.pack("<12fH", 0, 0, 0, *corner * 3, 0) for corner in corners)
    (meshes / "box.STL").write_bytes(b"solid".ljust(80) + struct.pack("<I", 8) + faces)
    capsules = crane(tmp_path, urdf=shaped(geometry)).chain.capsules
    if radius is None:
        assert capsules == {}
        return
    (capsule,) = capsules["boom"]
    ends = np.array(sorted([capsule.start, capsule.end]))
    assert ends == pytest.approx(np.outer([0.25 - length / 2, 0.25 + length / 2], [1, 0, 0]))
    assert capsule.radius == radius


def test_the_files_capsules_replace_the_urdfs_and_a_broken_shape_is_named(tmp_path):
    robot = crane(tmp_path, {"chain.capsules": {"boom": []}}, shaped('<sphere radius="0.04"/>'))
    assert robot.chain.capsules == {"boom": ()}
    with pytest.raises(InputError, match=r"shape of boom .*<box> needs 3 numbers as size"):
        crane(tmp_path, urdf=shaped('<box size="1 2"/>'))


def test_a_disabled_arm_is_still_in_the_way(tmp_path):
    changes = {"groups.left.enabled": False, "groups.left.home": [0.2, -np.pi / 2, 1]}
    start, goal = np.array([[0.2, 2.8, 1], [0.2, 0, 1]])
    _, *corners, _ = find_route(cranes(tmp_path, changes), start, goal)
    assert max(abs(corner[0] - 0.2) for corner in corners) > 0.08  # it lifts, or ducks


def test_with_no_way_round_nothing_moves(tmp_path, monkeypatch):
    monkeypatch.setattr(find_route, "__defaults__", (2000,))
    stiff = {"lower": [0.2, -3], "upper": [0.2, 3], "speed": [1, 1]}
    changes = {"groups.left.enabled": False, "groups.left.home": [0.2, -np.pi / 2, 1]}
    robot = cranes(tmp_path, changes | {"groups.right.limits": stiff})
    outcome, sent, _ = home_from(np.array([0.2, 2.8, 1]), robot)
    assert (outcome.ending, sent) == ("unsafe_action", [])
    assert "no clear route" in outcome.error and "right's boom within" in outcome.error


def test_a_start_pose_that_crosses_the_arms_is_refused(tmp_path):
    outcome, sent, _ = home_from(booms(0, 0), cranes(tmp_path), goal=booms(-1.2, 1.2))
    assert (outcome.ending, sent) == ("unsafe_action", [])
    assert "boom against" in outcome.error
    with pytest.raises(InputError, match="start pose puts left's boom against right's boom"):
        start_pose(cranes(tmp_path), {"left": (0.2, -1.2, 1), "right": (0.2, 1.2, 1)})


def test_arms_that_touch_part_without_passing_through_each_other(tmp_path):
    robot = cranes(tmp_path)
    gauge = clearances(robot)
    touching = booms(-(turn := np.pi - np.arcsin(0.75)), turn)  # the tips overlap by 0.01 m
    outcome, _, passed = home_from(touching, robot)
    assert outcome.ending == "finished"
    assert gauge.least(passed) == pytest.approx(-0.01, abs=0.003)


def test_an_arm_that_is_held_up_is_not_run_into(tmp_path):
    class LeftStuck(LaggingRobot):
        def send(self, joints):
            super().send(np.r_[self.joints[:3], joints[3:]])

    robot = cranes(tmp_path, {"groups.left.home": [0.45, -np.pi / 2, 1]})
    start = booms(-np.pi / 2, 2.8)
    assert home_from(start, robot)[0].ending == "finished"
    outcome, _, passed = home_from(start, robot, LeftStuck)
    assert outcome.ending == "rig_fault" and "left its route" in outcome.error
    assert clearances(robot).least(passed) > -0.04  # the booms' axes are 0.06 inside


def test_like_arms_with_no_mounts_home_as_if_alone(tmp_path, caplog):
    robot = cranes(tmp_path, {"groups.left.mount": {}, "name": "unplaced"})
    assert len(find_route(robot, booms(-1, 1), robot.home)) == 2
    assert "Measure robot.groups.right.mount" in caplog.text
    assert clearances(robot).least(robot.home[None]) is None


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"chain.capsules": {"bom": [BALL]}}, "Did you mean boom"),
        ({"chain.capsules": {"boom": [BALL | {"radius": 40}]}}, "radius"),
        ({"chain.capsules": {"boom": [BALL | {"end": [500, 0, 0]}]}}, "in metres"),
        ({"route_margin_m": 20}, "route_margin_m"),
        ({"min_clearance_m": 0.01, "groups.left.mount": {}}, "two arms that stand apart"),
        ({"min_clearance_m": 0.01, "groups.left": ...}, "two arms that stand apart"),
    ],
)
def test_wrong_shapes_are_refused(tmp_path, changes, words):
    with pytest.raises(InputError, match=words):
        cranes(tmp_path, changes)


def close_in(robot):
    """A policy that swings both booms inward, until their tips have met."""

    def script(request):
        turn = request.frame.state[4] + 0.02 * np.arange(1, 11)
        return [booms(-each, each) for each in turn.clip(max=0.92)]

    bench = Bench(Scripted(script), body=robot, latency_ms=0)
    result = bench.run(make_strategy("sync"), 3)
    return bench, result


def test_a_policy_may_touch_and_its_least_clearance_is_recorded(tmp_path):
    bench, result = close_in(robot := cranes(tmp_path))
    assert result.ending == "timed_out"
    recorder = TrialRecorder(
        tmp_path / "trial", {"cameras": (), "fps": 30}, "ultrafast", real_time=False
    )
    for row in result.frames:
        recorder.add_frame(row, bench.robot.observe())
    found = summarise(MotionEnd("finished", 0), recorder.close(), 30, robot).metrics[
        "least_clearance_m"
    ]
    assert found == pytest.approx(0.8 - np.sin(0.92) - 0.06, abs=0.001)


def test_a_robots_own_least_clearance_stops_a_policy_and_lets_it_home(tmp_path):
    bench, result = close_in(cranes(tmp_path, {"min_clearance_m": 0.05}))
    assert result.ending == "unsafe_action" and "robot.min_clearance_m=0.05" in result.error
    assert 0.05 <= 0.8 - np.sin(bench.robot.joints[4]) - 0.06 < 0.25
    bench.robot.joints = inside = booms(-0.8, 0.8)
    with pytest.raises(UnsafeAction):
        bench.guard.limit(booms(-0.81, 0.8), inside, 0.1)
    assert bench.deployment.home(booms(0, 0), 30, lambda: None).ending == "finished"


def test_driving_back_goes_round_too():
    class Person:
        """Takes the left arm to the crossing pose, and then the right."""

        rate_hz, instruction = 30, ""
        engage = release = restart = staticmethod(lambda: None)

        def step(self, tick):
            return Move(tick.command + (CROSSING - tick.command).clip(-0.05, 0.05))

    bench, takeover, passed = Bench(Scripted(None), arm=LaggingRobot), Takeover(Person()), []

    def watch(time_s, observation):
        if time_s == 3:
            takeover.abandon(bench.guard)
        if time_s >= 3:
            passed.append(observation.joints)
            return None if takeover.way_back else "finished"
        return None

    takeover.take(Person())
    bench.deployment.stay()
    assert bench.deployment.run(Motion(takeover, watch, 60, 30)).ending == "finished"
    assert passed[0] == pytest.approx(CROSSING) and passed[-1] == pytest.approx(piper().home)
    assert not collides(piper(), np.array(passed))

import subprocess
import sys

import numpy as np
import pytest

from eva.core.errors import InputError, UnsafeAction
from eva.core.limits import MAX_CHUNK_ROWS
from eva.robots.kinematics import Pose, tool_poses
from tests.configs import ROOT
from tests.robots import oracles
from tests.robots.examples import MODELS, POSE, READY, crane, shipped, space_for

pytest.importorskip("pyroki", reason="needs the ik extra")

import jax

from eva.robots import ik


@pytest.mark.parametrize("name", MODELS)
def test_the_solver_agrees_with_pinocchio(shared, name):
    """At the oracle's joints it finds the oracle's pose met, and from nearby it gets there."""
    robot, facts = shipped(name), oracles.table(shared, name)
    cases = robot.from_native(oracles.actions(facts))
    for arm in robot.arms:
        solver, poses = ik.Solver(robot, arm), oracles.poses(facts, arm, "in_world")
        span = robot.spans[arm]  # the oracle's postures may pass the limits
        inside = (cases.clip(robot.lower, robot.upper) == cases)[:, span].all(axis=1)
        assert inside.sum() >= 4
        for joints, xyz, wxyz in zip(*(each[inside] for each in (cases, *poses)), strict=True):
            goal = Pose(xyz[None], wxyz[None])
            there = solver.solve(goal, joints[None])
            assert max(*there.error_m, *there.error_rad) < 2e-6
            np.testing.assert_allclose(there.joints[0], joints, atol=1e-6)
            nearby = joints.copy()
            nearby[robot.spans[arm]] += 0.02
            reached = tool_poses(robot, solver.solve(goal, nearby[None]).joints)[arm]
            oracles.assert_same_poses(reached, goal, 1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_out_of_reach_it_keeps_the_limits_and_reports_the_miss(name):
    robot = shipped(name)
    arm, start = robot.arms[-1], np.tile(robot.home, (20, 1))
    home = tool_poses(robot, start)[arm]
    goals = Pose(home.xyz + np.linspace(0, -3, 20)[:, None], home.wxyz)
    joints, metres, _ = ik.Solver(robot, arm).solve(goals, start)
    assert ((robot.lower <= joints) & (joints <= robot.upper)).all()
    missed = np.linalg.norm(tool_poses(robot, joints)[arm].xyz - goals.xyz, axis=1)
    np.testing.assert_allclose(metres, missed, atol=1e-5)
    assert metres[-1] > 1


def test_a_piper_leaves_its_singular_home():
    robot = shipped("piper_single")
    space, path = space_for(robot, POSE), np.linspace(robot.home, READY, 30)
    np.testing.assert_allclose(
        space.to_joints(space.from_joints(path), robot.home), path, atol=5e-3
    )
    leap = space.to_joints(space.from_joints(READY[None]), robot.home)
    np.testing.assert_allclose(leap[0], READY, atol=1e-3)


def test_a_still_target_keeps_a_redundant_arm_still():
    robot = shipped("franka_single")
    space, start = space_for(robot, POSE), robot.home + np.eye(8)[2]
    joints = space.to_joints(space.from_joints(np.tile(start, (100, 1))), start)
    assert np.abs(joints - start).max() < 1e-6


@pytest.mark.parametrize(("column", "shift"), [(0, 1.0), (0, 1e6), (4, 1.0)])
def test_an_unreachable_row_is_unsafe(column, shift):
    robot = shipped("piper_single", {"groups.arm.limits.upper": [0.1, 1.6, 0, 0.1, 1.2, 0.1]})
    space = space_for(robot, POSE)
    rows = space.encode(space.from_joints(np.tile(READY, (3, 1))), READY)
    rows[2, column] -= shift
    rows[2, 1] += 0.2
    with pytest.raises(UnsafeAction, match=r"arm cannot reach row 2: it stays \d+ mm"):
        space.to_joints(space.decode(rows, READY), READY)


def test_a_new_chunk_length_compiles_nothing(caplog):
    robot = shipped("piper_single")
    space = space_for(robot, POSE)
    targets = space.from_joints(np.tile(READY, (MAX_CHUNK_ROWS, 1)))
    space.to_joints(targets[:50], READY)
    with jax.log_compiles():
        for length in (1, 7, MAX_CHUNK_ROWS):
            assert len(space.to_joints(targets[:length], READY)) == length
        assert not caplog.records
        jax.jit(lambda value: value + 1)(1)
        assert caplog.records  # so a compilation would have shown


def test_a_users_robot_with_a_slide(tmp_path):
    space = space_for(crane(tmp_path), POSE)
    joints = space.to_joints(np.array([[0, 0.5, 0.4, 0.5**0.5, 0, 0, 0.5**0.5, 1]]), np.zeros(3))
    np.testing.assert_allclose(joints, [[0.3, np.pi / 2, 1]], atol=1e-3)


def test_a_new_process_starts_from_the_cache():
    ik.Solver(shipped("piper_single"), "arm")
    script = """
import sys
from tests.robots.examples import POSE, READY, shipped, space_for
space = space_for(shipped("piper_single"), POSE)
assert abs(space.to_joints(space.from_joints(READY[None]), READY - 0.1) - READY).max() < 1e-3
assert "pyroki" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_a_damaged_cache_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    ik._program.__wrapped__(1, 1)
    [file] = tmp_path.rglob("*.trace")
    file.write_bytes(file.read_bytes()[:100])
    ik._program.__wrapped__(1, 1)
    assert file.stat().st_size > 100


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.delitem(sys.modules, "eva.robots.ik")
    space = space_for(shipped("piper_single"), POSE)
    with pytest.raises(InputError, match=r'pip install "\.\[ik\]"'):
        space.to_joints(space.from_joints(READY[None]), READY)

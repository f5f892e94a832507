import numpy as np
import pytest

from eva.robots.kinematics import outside_workspace, tool_poses
from tests.robots import oracles
from tests.robots.examples import HALF, MODELS, READY, crane, shipped


@pytest.mark.parametrize("name", MODELS)
def test_tools_stand_where_pinocchio_puts_them(shared, name):
    robot, facts = shipped(name), oracles.table(shared, name)
    joints = robot.from_native(oracles.actions(facts))
    own = facts["eef_frames"][0].replace("workcell", "world")
    for frame, key in [("world", "in_world"), ("root", "in_root"), (own, "in_eef_frame")]:
        found = tool_poses(robot, joints, frame)
        assert list(found) == [arm["name"] for arm in facts["arms"]]
        for arm, pose in found.items():
            oracles.assert_same_poses(pose, oracles.poses(facts, arm, key))
    np.testing.assert_allclose(robot.to_native(robot.home), facts["home"], atol=1e-8)


def test_a_pose_worked_out_on_paper(tmp_path):
    robot = crane(tmp_path, {"groups.arm.mount": {"xyz": [1, 0, 0], "wxyz": [HALF, 0, 0, HALF]}})
    joints = np.array([0.3, np.pi / 2, 1])
    for frame, pose in {
        "root": ([0, 0.5, 0.4], [HALF, 0, 0, HALF]),
        "world": ([0.5, 0, 0.4], [0, 0, 0, 1]),
        "mast": ([0, 0.5, 0], [HALF, 0, 0, HALF]),
    }.items():
        oracles.assert_same_poses(tool_poses(robot, joints, frame)["arm"], pose)


def test_leading_axes_are_kept():
    robot = shipped("piper_single")
    joints = np.random.default_rng(0).uniform(robot.lower, robot.upper, (2, 3, 7))
    poses = tool_poses(robot, joints)["arm"]
    assert (poses.xyz.shape, poses.wxyz.shape) == ((2, 3, 3), (2, 3, 4))
    one = tool_poses(robot, joints[1, 2])["arm"]
    oracles.assert_same_poses(one, (poses.xyz[1, 2], poses.wxyz[1, 2]))


def test_a_body_carries_the_arms_and_stands_at_home_when_disabled():
    whole, fixed = shipped("agibot_g2"), shipped("agibot_g2", {"groups.body.enabled": False})
    at_home = tool_poses(whole, whole.home)["left_arm"]
    oracles.assert_same_poses(tool_poses(fixed, fixed.home)["left_arm"], at_home)
    turned = whole.home + np.eye(24)[-1]
    assert np.linalg.norm(tool_poses(whole, turned)["left_arm"].xyz - at_home.xyz) > 0.1


def test_a_robot_without_a_chain_has_no_poses():
    robot = shipped("piper", {"chain": None})
    assert tool_poses(robot, robot.home) == {}
    assert outside_workspace(robot, robot.home[None]) is None


def test_a_workspace_names_the_axis_that_is_passed(tmp_path):
    robot = crane(tmp_path, {"groups.arm.workspace": {"lower": [0, -0.2, 0], "upper": [1, 0.2, 1]}})
    assert outside_workspace(robot, np.array([[0.2, 0.3, 1]])) is None
    reason = outside_workspace(robot, np.array([[0.2, 0, 1], [0.2, np.pi / 6, 1]]))
    assert "y = 0.250 m" in reason
    assert "robot.groups.arm.workspace" in reason


def test_the_floor_applies_to_the_fingertips():
    wrist_z = tool_poses(shipped("piper_single"), READY)["arm"].xyz[2]
    low, high = (shipped("piper_single", {"floor_z": wrist_z - gap}) for gap in (0.13, 0.11))
    assert outside_workspace(low, READY[None]) is None
    assert "robot.floor_z" in outside_workspace(high, READY[None])

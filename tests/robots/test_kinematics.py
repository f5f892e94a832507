import numpy as np
import pytest

from eva.robots.kinematics import tool_poses
from tests.configs import load_robot
from tests.robots import oracles


@pytest.mark.parametrize("name", oracles.MODELS)
def test_tools_stand_where_pinocchio_puts_them(shared, name):
    robot, facts = load_robot(name), oracles.table(shared, name)
    joints = robot.from_native(oracles.actions(facts))
    own = facts["eef_frames"][0].replace("workcell", "world")
    for frame, key in [("world", "in_world"), ("root", "in_root"), (own, "in_eef_frame")]:
        found = tool_poses(robot, joints, frame)
        assert list(found) == [arm["name"] for arm in facts["arms"]]
        for arm, pose in found.items():
            oracles.assert_same_poses(pose, oracles.poses(facts, arm, key))
    np.testing.assert_allclose(robot.to_native(robot.home), facts["home"], atol=1e-8)

"""Where a robot's links and tools are, or would go, in the world. In metres."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from eva.core.values import Floats
from eva.robots.capsules import PlacedCapsule
from eva.robots.chain import SerialPath
from eva.robots.conventions import ACTIONS, PoseAction, parse_convention
from eva.robots.description import Robot
from eva.robots.kinematics import WORLD, in_frame, tool_poses
from eva.robots.poses import Tools
from eva.robots.rotations import from_wxyz
from eva.robots.spaces import make_space


def driven_paths(robot: Robot, joints: Floats) -> dict[str, Floats]:
    """Each arm's tool as (n, 3), for (n, width) joints."""
    return {arm: pose.xyz for arm, pose in tool_poses(robot, joints).items()}


def carrier_poses(capsule: PlacedCapsule, joints: Floats) -> Floats:
    """(n, 4, 4): the frame that a capsule's ends are given in."""
    return capsule.mount.matrix @ SerialPath(capsule.steps, np.eye(4)).matrices(joints)


class PredictedPaths:
    """Where a policy's chunks lead each tool. A chunk of poses needs no IK for that."""

    def __init__(self, robot: Robot, actions: Mapping[str, Any], rate_hz: float) -> None:
        self._robot = robot
        self._space = make_space(robot, actions, {"kind": "robot"}, rate_hz)
        self._convention = parse_convention(ACTIONS, actions, "policy.actions")

    def of(self, rows: Floats, measured: Floats) -> dict[str, Floats]:
        """(rows, 3) by arm. Raises UnsafeAction on rows that mean nothing."""
        robot, convention = self._robot, self._convention
        targets = self._space.decode(rows, measured)
        if not isinstance(convention, PoseAction):
            return driven_paths(robot, self._space.to_joints(targets, measured))
        tools, paths = Tools(robot, convention), {}
        for arm in robot.arms:
            frame = in_frame(robot, arm, convention.frame, measured)
            world = in_frame(robot, arm, WORLD, measured) @ np.linalg.inv(frame)
            theirs, ours = (robot.path(arm, t).matrices(measured) for t in (convention.tool, None))
            offset = np.linalg.solve(theirs, ours)[:3, 3]  # the policy may mean another link
            xyz = targets[:, tools.xyz[arm]] + from_wxyz(targets[:, tools.wxyz[arm]]).apply(offset)
            paths[arm] = xyz @ world[:3, :3].T + world[:3, 3]
        return paths

"""Forward kinematics in plain numpy, cheap enough for every command."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eva.core.values import Floats
from eva.robots.description import Robot

WORLD = "world"  # the frame that the mounts are given in
ROOT = "root"  # the chain's root, which for separately mounted arms is each one's own base
_ROUNDING_M = 1e-7  # a pose that a policy repeats as float32 moves the tool by about this


class Pose(NamedTuple):
    xyz: Floats  # (..., 3)
    wxyz: Floats  # (..., 4), with w not negative

    @classmethod
    def of(cls, matrices: Floats) -> "Pose":
        """From (..., 4, 4) transforms."""
        return cls(matrices[..., :3, 3], _quaternions(matrices))


def tool_poses(robot: Robot, joints: Floats, frame: str = WORLD) -> dict[str, Pose]:
    """Each arm's tool, for (..., width) joints. `frame` is `world`, `root` or a link's name."""
    return {
        arm: Pose.of(in_frame(robot, arm, frame, joints) @ robot.path(arm).matrices(joints))
        for arm in robot.arms
    }


def in_frame(robot: Robot, arm: str, frame: str, joints: Floats) -> Floats:
    """The transform, (4, 4) or (..., 4, 4), that takes poses from an arm's root into `frame`."""
    if frame == WORLD:
        return robot.groups[arm].mount.matrix
    if frame == ROOT:
        return np.eye(4)
    return np.linalg.inv(robot.path(arm, frame).matrices(joints))


def outside_workspace(
    robot: Robot, joints: Floats, starts: Sequence[Floats] = (), slack_m: float = 0.0
) -> str | None:
    """Why (n, width) joints take a tool out of its box or under the floor, if they do.

    A tool that is out at one of the `starts` may be as far out as it is there.
    """
    for arm in robot.arms:
        box, floor_z = robot.groups[arm].workspace, robot.floor_z
        if box is None and floor_z is None:
            continue
        points = _guarded_points(robot, arm, np.vstack([joints, *starts]))
        xyz, excused = np.split(points, [len(points) - len(starts)])
        below = xyz < excused.min(axis=0, initial=np.inf) - _ROUNDING_M - slack_m
        above = xyz > excused.max(axis=0, initial=-np.inf) + _ROUNDING_M + slack_m
        if floor_z is not None and (below[:, 2] & (xyz[:, 2] < floor_z - slack_m)).any():
            lowest = xyz[:, 2].min()
            return (
                f"{arm}'s tool would go to z = {lowest:.3f} m, under robot.floor_z ({floor_z:g})."
            )
        if box:
            outside = below & (xyz + slack_m < box.lower) | above & (xyz - slack_m > box.upper)
            for row, axis in np.argwhere(outside):
                return (
                    f"{arm}'s tool would go to {'xyz'[axis]} = {xyz[row, axis]:.3f} m, outside "
                    f"robot.groups.{arm}.workspace ({box.lower[axis]:g} to {box.upper[axis]:g})."
                )
    return None


def _guarded_points(robot: Robot, arm: str, joints: Floats) -> Floats:
    """(n, 3) in the world: the grasp point, or else the tool's origin."""
    group = robot.groups[arm]
    point = (*(group.grasp.point if group.grasp else (0, 0, 0)), 1)
    return (group.mount.matrix @ robot.path(arm).matrices(joints) @ point)[:, :3]


def _quaternions(matrices: Floats) -> Floats:
    """Each row of `outer` is a multiple of the quaternion, and the largest is the most exact."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrices.reshape(-1, 4, 4)[:, :3, :3].transpose(
        1, 2, 0
    )
    outer = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    rows = outer[outer.diagonal().argmax(axis=1), :, np.arange(len(xx))]
    wxyz: Floats = rows / np.copysign(np.linalg.norm(rows, axis=1), rows[:, 0])[:, None]
    return wxyz.reshape(*matrices.shape[:-2], 4)

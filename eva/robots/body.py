"""Whatever actions move: a robot with its file, or a rig that only declares its signals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.errors import InputError
from eva.core.interfaces import ActionSpace
from eva.core.rig import Signals
from eva.core.settings import choices
from eva.core.values import Floats
from eva.robots.description import Robot
from eva.robots.mixing import mix_columns
from eva.robots.routes import self_collision
from eva.robots.spaces import make_space

type Body = Robot | Signals

_OWN = {"kind": "robot"}


def space_of(
    body: Body, actions: Mapping[str, Any], state: Mapping[str, Any], rate_hz: float
) -> ActionSpace:
    """The space that a policy's `actions` and `state` describe."""
    if isinstance(body, Robot):
        return make_space(body, actions, state, rate_hz)
    if actions != _OWN or state != _OWN:
        raise InputError(
            f"policy.actions and policy.state need a robot, and {body.name} has none. "
            "Choose a policy that speaks in the rig's own actions."
        )
    return PlainSpace(body)


def recorded_as(body: Body) -> dict[str, Any]:
    """What recordings call it and its columns: LeRobot's names, for a robot that has them."""
    if not isinstance(body, Robot):
        return {"robot": body.name, "names": body.names}
    features = tuple(name for key in body.spans for name in body.groups[key].features)
    names = features if len(features) == body.width else body.names
    return {"robot": body.robot_type or body.name, "names": names}


def start_pose(robot: Robot, groups: Mapping[str, tuple[float, ...]]) -> Floats:
    """The robot's home, with a protocol's `start_pose` in the groups that it names."""
    native = robot.to_native(robot.home)
    for name, values in groups.items():
        if name not in robot.spans:
            raise InputError(f"start_pose.{name} is no group. {choices(name, [*robot.spans])}")
        if robot.groups[name].velocity:
            raise InputError(f"start_pose.{name} would be a velocity. Remove it.")
        if len(values) != robot.groups[name].width:
            raise InputError(f"start_pose.{name} needs {robot.groups[name].width} values.")
        native[robot.spans[name]] = values
    pose = robot.from_native(native)
    if (outside := ~np.isclose(pose, pose.clip(robot.lower, robot.upper), atol=1e-4)).any():
        joint, nearest = outside.argmax(), robot.to_native(pose.clip(robot.lower, robot.upper))
        raise InputError(
            f"The start pose puts {robot.names[joint]} past its limit: {native[joint]:g} against "
            f"{nearest[joint]:g}. Start it at {nearest[joint]:g}."
        )
    if groups and (problem := self_collision(robot, pose)):
        raise InputError(f"The start pose {problem}")
    return pose


class PlainSpace:
    """A policy's rows are the rig's actions as they are."""

    from_measured = False

    def __init__(self, signals: Signals) -> None:
        self.names = self.columns = signals.names
        self.state_columns = signals.state_names
        self._discrete = ~signals.smooth

    def state(self, joints: Floats) -> Floats:
        return joints

    def decode(self, rows: NDArray[Any], joints: Floats) -> Floats:
        return np.asarray(rows, np.float64)

    def encode(self, targets: Floats, joints: Floats) -> Floats:
        return targets

    def mix(self, targets: Floats, weights: Floats, *, grippers: bool = False) -> Floats:
        return mix_columns(targets, weights, self._discrete)

    def from_joints(self, joints: Floats) -> Floats:
        return joints

    def to_joints(self, targets: Floats, start: Floats) -> Floats:
        return targets

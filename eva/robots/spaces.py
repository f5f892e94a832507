"""Action and observation spaces, made from a policy's `actions` and `state`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.interfaces import ActionSpace
from eva.core.values import Floats
from eva.robots.columns import ColumnMap, joint_columns, pose_columns
from eva.robots.conventions import (
    ACTIONS,
    STATES,
    Convention,
    JointDelta,
    JointVelocity,
    PoseAction,
    ToolPose,
    parse_convention,
)
from eva.robots.description import Robot
from eva.robots.mixing import mix_columns


def make_space(
    robot: Robot, actions: Mapping[str, Any], state: Mapping[str, Any], rate_hz: float
) -> ActionSpace:
    """Raises InputError, naming the key, on a convention that is missing or does not fit."""
    convention = parse_convention(ACTIONS, actions, key := "policy.actions")
    if isinstance(convention, PoseAction):
        columns = pose_columns(robot, convention, key)
    else:
        columns = joint_columns(robot, convention, key, _step(convention, rate_hz))
    layout = ColumnMap(columns, convention, key)
    layout.require_each_once()
    observe = _observer(robot, state)
    if isinstance(convention, PoseAction):
        from eva.robots.poses import PoseSpace  # loads scipy

        return PoseSpace(robot, convention, layout, observe)
    return JointSpace(robot, convention, layout, observe)


class JointSpace:
    """Joint positions, deltas or velocities. A target is eva's own vector."""

    def __init__(
        self,
        robot: Robot,
        convention: Convention,
        layout: ColumnMap,
        observe: Callable[[Floats], Floats],
    ) -> None:
        self.names, self.columns = robot.names, layout.columns
        self._layout, self._observe = layout, observe
        self._relative_to = None
        if isinstance(convention, JointDelta):
            self._relative_to = convention.relative_to
        elif isinstance(convention, JointVelocity):
            self._relative_to = "previous"

    def state(self, joints: Floats) -> Floats:
        return self._observe(joints)

    def decode(self, rows: NDArray[Any], joints: Floats) -> Floats:
        values = self._layout.read(rows)
        if self._relative_to is None:
            return values
        offsets = values.cumsum(axis=0) if self._relative_to == "previous" else values
        return np.where(self._layout.grippers, values, joints + offsets)

    def encode(self, targets: Floats, joints: Floats) -> Floats:
        if self._relative_to is None:
            return self._layout.write(targets)
        before = np.vstack([joints, targets])[:-1] if self._relative_to == "previous" else joints
        return self._layout.write(np.where(self._layout.grippers, targets, targets - before))

    def mix(self, targets: Floats, weights: Floats, *, grippers: bool = False) -> Floats:
        return mix_columns(targets, weights, None if grippers else self._layout.grippers)

    def from_joints(self, joints: Floats) -> Floats:
        return joints

    def to_joints(self, targets: Floats, start: Floats) -> Floats:
        return targets


def _step(convention: Convention, rate_hz: float) -> float:
    """How far, in the policy's angular unit, a value of 1 moves a joint in one row."""
    if isinstance(convention, JointVelocity):
        return convention.scale / rate_hz
    return convention.scale if isinstance(convention, JointDelta) else 1


def _observer(robot: Robot, state: Mapping[str, Any]) -> Callable[[Floats], Floats]:
    """The function from measured joints to the policy's state."""
    convention = parse_convention(STATES, state, key := "policy.state")
    joints = joint_columns(robot, convention, key)
    if not isinstance(convention, ToolPose):
        return ColumnMap(joints, convention, key).write
    of_arms = [i for i, c in enumerate(joints) if c.part == "joints" and c.group in robot.arms]
    extras = [joints[index] for index in of_arms]
    layout = ColumnMap(pose_columns(robot, convention, key), convention, key, extras)
    from eva.robots.poses import Tools  # loads scipy

    tools = Tools(robot, convention)
    return lambda measured: layout.write(
        np.concatenate([tools.spell(tools.at(measured)), measured[..., of_arms]], axis=-1)
    )

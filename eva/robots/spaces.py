"""Action and observation spaces, made from a policy's `actions` and `state`."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from eva.core.errors import UnsafeAction
from eva.core.interfaces import ActionSpace
from eva.core.values import Floats
from eva.robots.columns import ColumnMap, StateLayout, joint_columns, pose_columns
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
from eva.robots.description import PER_RADIAN, Robot
from eva.robots.mixing import heaviest, mix_columns

_MAX_CLIPPED_RAD = 2.0  # in one row; a policy in the right units never overshoots by as much
_SAME_POSE_RAD = 0.3


@runtime_checkable
class RobotSpace(Protocol):
    """A robot's space, which can be checked against what a server declares."""

    conventions: Mapping[str, Convention]  # of `actions` and of `state`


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
    seen = _state_layout(robot, state)
    if isinstance(convention, PoseAction):
        from eva.robots.poses import PoseSpace  # loads scipy

        return PoseSpace(robot, convention, layout, seen)
    return JointSpace(robot, convention, layout, seen, _step(convention, rate_hz))


class JointSpace:
    """Joint positions, deltas or velocities. A target is eva's own vector, or else a step."""

    def __init__(
        self,
        robot: Robot,
        convention: Convention,
        layout: ColumnMap,
        state: StateLayout,
        step: float,
    ) -> None:
        self.names, self.columns, self.state_columns = robot.names, layout.columns, state.columns
        self.conventions = {"actions": convention, "state": state.convention}
        self._robot, self._layout, self._state, self._step = robot, layout, state, step
        self._steps = convention if isinstance(convention, JointDelta | JointVelocity) else None
        relative_to = self._steps.relative_to if self._steps else None
        self.from_measured = relative_to == "measured"
        self._relative_to = None if self.from_measured else relative_to

    def state(self, joints: Floats) -> Floats:
        return self._state.of(joints)

    def decode(self, rows: NDArray[Any], joints: Floats) -> Floats:
        if self._steps and self._steps.clip and len(rows):
            self._check_units(rows[0], joints, self._steps.clip, PER_RADIAN[self._steps.units])
        values = self._layout.read(rows)
        if self._relative_to is None:
            return values
        offsets = values.cumsum(axis=0) if self._relative_to == "previous" else values
        return np.where(self._layout.grippers, values, joints + offsets)

    def encode(self, targets: Floats, joints: Floats) -> Floats:
        if self._relative_to is None:
            return self._layout.write(targets)
        before = np.vstack([joints, targets])[:-1] if self._relative_to == "previous" else joints
        steps = self._robot.nearest(targets, before) - before
        return self._layout.write(np.where(self._layout.grippers, targets, steps))

    def mix(self, targets: Floats, weights: Floats, *, grippers: bool = False) -> Floats:
        if self._robot.continuous.any():
            targets = self._robot.nearest(targets, heaviest(targets, weights))
        return mix_columns(targets, weights, None if grippers else self._layout.grippers)

    def from_joints(self, joints: Floats) -> Floats:
        return np.where(self._layout.grippers, joints, 0.0) if self.from_measured else joints

    def to_joints(self, targets: Floats, start: Floats) -> Floats:
        if not self.from_measured:
            return self._robot.unwound(targets, start)
        return np.where(self._layout.grippers, targets, start + targets.cumsum(axis=0))

    def _check_units(self, row: NDArray[Any], joints: Floats, clip: float, unit: float) -> None:
        """Clipping would turn positions, or other units, into valid steps at full speed."""
        arm = ~self._layout.grippers
        values = self._layout.unclipped(row)[arm]
        if (largest := abs(values).max()) <= clip:
            return
        pose_is_no_step = abs(joints[arm]).max() > clip / unit + 2 * _SAME_POSE_RAD
        if pose_is_no_step and abs(values / unit - joints[arm]).max() < _SAME_POSE_RAD:
            raise UnsafeAction(
                "The policy's first row is the arm's pose, where a step is expected. "
                "Choose a preset or policy.actions for joint positions."
            )
        if largest * self._step / unit > _MAX_CLIPPED_RAD:
            raise UnsafeAction(
                f"The policy's first row holds {largest:.3g}, where at most {clip:g} is expected. "
                "Check policy.actions and the checkpoint's normalisation statistics."
            )


def _step(convention: Convention, rate_hz: float) -> float:
    """How far, in the policy's angular unit, a value of 1 moves a joint in one row."""
    if isinstance(convention, JointVelocity):
        return convention.scale / rate_hz
    return convention.scale if isinstance(convention, JointDelta) else 1


def _state_layout(robot: Robot, state: Mapping[str, Any]) -> StateLayout:
    convention = parse_convention(STATES, state, key := "policy.state")
    joints = joint_columns(robot, convention, key)
    if not isinstance(convention, ToolPose):
        layout = ColumnMap(joints, convention, key)
        return StateLayout(layout.columns, layout.write, convention)
    of_arms = [i for i, c in enumerate(joints) if c.part == "joints" and c.group in robot.arms]
    extras = [joints[index] for index in of_arms]
    layout = ColumnMap(pose_columns(robot, convention, key), convention, key, extras)
    from eva.robots.poses import Tools  # loads scipy

    tools = Tools(robot, convention)

    def state_of(measured: Floats) -> Floats:
        poses = tools.spell(tools.at(measured))
        return layout.write(np.concatenate([poses, measured[..., of_arms]], axis=-1))

    return StateLayout(layout.columns, state_of, convention)

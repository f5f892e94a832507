"""The spaces of tool poses. A target holds xyz and wxyz for each arm, in the policy's frame."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from eva.core.errors import MissingExtra, UnsafeAction
from eva.core.values import Floats
from eva.robots.columns import ColumnMap, StateLayout
from eva.robots.conventions import ROTATION_COLUMNS, PoseAction, PoseDelta, ToolPose
from eva.robots.description import Robot
from eva.robots.kinematics import Pose, in_frame
from eva.robots.mixing import mix_columns
from eva.robots.rotations import (
    continuing,
    from_wxyz,
    mix_rotations,
    read_rotations,
    to_wxyz,
    write_rotations,
)

if TYPE_CHECKING:
    from eva.robots.ik import Solver

_LARGEST = 1e6  # in metres or radians; far larger values would overflow on the way to IK


class Tools:
    """Where poses lie in a target, and how a policy writes their rotations."""

    def __init__(self, robot: Robot, convention: ToolPose) -> None:
        self._robot, self._convention = robot, convention
        names: list[str] = []
        self.xyz: dict[str, slice] = {}
        self.wxyz: dict[str, slice] = {}
        for group, span in robot.spans.items():
            skipped = 0
            if group in robot.arms:
                self.xyz[group] = slice(len(names), len(names) + 3)
                self.wxyz[group] = slice(len(names) + 3, len(names) + 7)
                names += [f"{group}.{label}" for label in ("x", "y", "z", "qw", "qx", "qy", "qz")]
                skipped = len(robot.groups[group].joints)
            names += robot.names[span][skipped:]
        self.names = tuple(names)
        # Grippers, and groups without a tool, are the same in a target as in eva's vector.
        self.plain = [index for index, name in enumerate(names) if name in robot.names]
        self.plain_joints = [robot.names.index(names[index]) for index in self.plain]

    def at(self, joints: Floats) -> Floats:
        """The (..., names) targets at which (..., width) joints stand."""
        robot, convention = self._robot, self._convention
        targets = np.empty((*joints.shape[:-1], len(self.names)))
        targets[..., self.plain] = joints[..., self.plain_joints]
        for arm in robot.arms:
            in_root = robot.path(arm, convention.tool).matrices(joints)
            pose = Pose.of(in_frame(robot, arm, convention.frame, joints) @ in_root)
            targets[..., self.xyz[arm]], targets[..., self.wxyz[arm]] = pose
        return targets

    def spell(self, targets: Floats) -> Floats:
        """Targets with each rotation in the policy's form."""
        return self._rewrite(targets, 4, write_rotations)

    def parse(self, values: Floats) -> Floats:
        """The inverse of `spell`."""
        width = len(ROTATION_COLUMNS[self._convention.rotation])
        return self._rewrite(values, width, read_rotations)

    def _rewrite(
        self, rows: Floats, width: int, convert: Callable[[Floats, ToolPose], Floats]
    ) -> Floats:
        """Convert each arm's rotation, which is `width` columns wide in `rows`."""
        starts = [span.start + arm * (width - 4) for arm, span in enumerate(self.wxyz.values())]
        pieces = np.split(rows, [cut for start in starts for cut in (start, start + width)], -1)
        pieces[1::2] = [convert(piece, self._convention) for piece in pieces[1::2]]
        return np.concatenate(pieces, axis=-1)


class PoseSpace:
    """Absolute or delta tool poses, which IK turns into joints."""

    from_measured = False

    def __init__(
        self,
        robot: Robot,
        convention: PoseAction,
        layout: ColumnMap,
        state: StateLayout,
    ) -> None:
        self._robot, self._convention, self._layout = robot, convention, layout
        self._state, self._tools = state, Tools(robot, convention)
        self.state_columns = state.columns
        self.conventions = {"actions": convention, "state": state.convention}
        self.names, self.columns = self._tools.names, layout.columns
        self._grippers = np.zeros(len(self.names), bool)
        self._grippers[self._tools.plain] = robot.grippers[self._tools.plain_joints]

    def state(self, joints: Floats) -> Floats:
        return self._state.of(joints)

    def decode(self, rows: NDArray[Any], joints: Floats) -> Floats:
        values = self._layout.read(rows)
        if (largest := np.abs(values).max(initial=0)) > _LARGEST:
            raise UnsafeAction(f"A pose holds the value {largest:.3g}. Check the policy's output.")
        targets = self._tools.parse(values)
        if isinstance(self._convention, PoseDelta):
            return self._apply(targets, self._tools.at(joints), self._convention)
        return targets

    def encode(self, targets: Floats, joints: Floats) -> Floats:
        measured = self._tools.at(joints)
        if isinstance(self._convention, PoseDelta):
            values = self._subtract(targets, measured, self._convention)
        else:
            values = targets.copy()
            for wxyz in self._tools.wxyz.values():
                values[:, wxyz] = continuing(targets[:, wxyz], measured[wxyz])
        return self._layout.write(self._tools.spell(values))

    def mix(self, targets: Floats, weights: Floats, *, grippers: bool = False) -> Floats:
        mixed = mix_columns(targets, weights, None if grippers else self._grippers)
        for wxyz in self._tools.wxyz.values():
            mixed[:, wxyz] = mix_rotations(targets[..., wxyz], weights)
        return mixed

    def from_joints(self, joints: Floats) -> Floats:
        return self._tools.at(joints)

    def to_joints(self, targets: Floats, start: Floats) -> Floats:
        tools, convention = self._tools, self._convention
        joints = np.tile(start, (len(targets), 1))
        joints[:, tools.plain_joints] = targets[:, tools.plain]
        for arm, solver in self._solvers.items():
            poses = Pose(targets[:, tools.xyz[arm]], targets[:, tools.wxyz[arm]])
            joints, metres, radians = solver.solve(poses, joints)
            reached = (metres <= convention.tolerance_m) & (radians <= convention.tolerance_rad)
            for row in np.flatnonzero(~reached)[:1]:
                raise UnsafeAction(
                    f"{arm} cannot reach row {row}: it stays {metres[row] * 1000:.0f} mm and "
                    f"{radians[row]:.2f} rad away. Check policy.actions.frame and rotation."
                )
        return joints

    @cached_property
    def _solvers(self) -> "dict[str, Solver]":
        try:
            from eva.robots.ik import Solver  # loads JAX

            frame, tool = self._convention.frame, self._convention.tool
            return {arm: Solver(self._robot, arm, frame, tool) for arm in self._robot.arms}
        except ImportError as error:
            raise MissingExtra(f"A pose policy ({error})", "ik") from None

    def _apply(self, deltas: Floats, measured: Floats, convention: PoseDelta) -> Floats:
        """The targets that these deltas lead to."""
        running, own_axes = convention.relative_to == "previous", convention.axes == "tool"
        offsets = deltas.cumsum(axis=0) if running else deltas
        targets = np.where(self._grippers, deltas, measured + offsets)
        for xyz, wxyz in zip(self._tools.xyz.values(), self._tools.wxyz.values(), strict=True):
            start, turns = from_wxyz(measured[wxyz]), from_wxyz(deltas[:, wxyz])
            if running:
                turns = _running_product(turns, own_axes)
            targets[:, wxyz] = to_wxyz(start * turns if own_axes else turns * start)
            if own_axes:
                before = _before(targets, measured, convention)
                steps = from_wxyz(before[:, wxyz]).apply(deltas[:, xyz])
                targets[:, xyz] = measured[xyz] + (steps.cumsum(axis=0) if running else steps)
        return targets

    def _subtract(self, targets: Floats, measured: Floats, convention: PoseDelta) -> Floats:
        """The deltas that lead to these targets."""
        before = _before(targets, measured, convention)
        deltas = np.where(self._grippers, targets, targets - before)
        for xyz, wxyz in zip(self._tools.xyz.values(), self._tools.wxyz.values(), strict=True):
            back, end = from_wxyz(before[:, wxyz]).inv(), from_wxyz(targets[:, wxyz])
            if convention.axes == "tool":
                deltas[:, xyz] = back.apply(deltas[:, xyz])
            turns = back * end if convention.axes == "tool" else end * back
            deltas[:, wxyz] = turns.as_quat(canonical=True, scalar_first=True)
        return deltas


def _before(targets: Floats, measured: Floats, convention: PoseDelta) -> Floats:
    """The row that each target's delta starts from."""
    if convention.relative_to == "previous":
        return np.vstack([measured, targets])[:-1]
    return np.tile(measured, (len(targets), 1))


def _running_product(turns: Rotation, own_axes: bool) -> Rotation:
    """Each turn composed with all those before it, in a logarithmic number of products."""
    reach = 1
    while reach < len(turns):
        early, late = turns[:-reach], turns[reach:]
        turns = Rotation.concatenate([turns[:reach], early * late if own_axes else late * early])
        reach *= 2
    return turns

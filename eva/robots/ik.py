"""Inverse kinematics: Levenberg-Marquardt over PyRoki's forward kinematics, a chunk in one call.

Rows travel in a buffer of fixed size, so that one compilation serves every chunk length.
"""

import dataclasses
import io
import os
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pyroki
import yourdfpy
from jaxlie import SE3
from scipy.spatial.transform import Rotation

from eva.core.errors import InputError
from eva.core.limits import MAX_CHUNK_ROWS
from eva.core.values import Floats
from eva.robots.chain import SerialPath, Step
from eva.robots.description import Robot
from eva.robots.kinematics import WORLD, Pose, in_frame

# Cost weights, for a metre or a radian. Velocity and rest are weak enough only to choose among
# the postures that reach the pose: a strong pull to rest would cost millimetres.
_POSITION, _ROTATION, _VELOCITY, _REST = 50.0, 10.0, 0.1, 0.003
_REACHED_M, _REACHED_RAD = 1e-5, 1e-4
_MAX_ITERATIONS = 60
_STALLED = 1e-4  # a relative change in cost that is not worth another iteration


class Solution(NamedTuple):
    joints: Floats  # (n, robot.width), never outside the limits
    error_m: Floats  # (n,) from each target
    error_rad: Floats


class Solver:
    """Follows poses of one arm's tool, given in `frame`. The first `solve` compiles."""

    def __init__(self, robot: Robot, arm: str, frame: str = WORLD, tool: str | None = None) -> None:
        self._robot, self._arm, self._frame = robot, arm, frame
        path, count = robot.path(arm, tool), len(robot.groups[arm].joints)
        steps = path.steps[-count:]
        if {step.joint.name for step in steps} != set(robot.groups[arm].joints):
            raise InputError(
                f"Another group's joint lies within {arm}, so IK cannot drive it. "
                f"List that joint in robot.groups.{arm}.joints."
            )
        self._base = SerialPath(path.steps[:-count], np.eye(4))
        self._columns = [step.column for step in steps]
        self._lower, self._upper = robot.lower[self._columns], robot.upper[self._columns]
        _cache_on_disk()
        model = _Arm(
            _kinematics(steps, path.tip), self._lower, self._upper, robot.home[self._columns]
        )
        self._model = jax.device_put(model, jax.devices("cpu")[0])

    def solve(self, poses: Pose, joints: Floats) -> Solution:
        """Replace the arm's columns of (n, width) `joints`, starting from those of row 0."""
        count, robot = len(joints), self._robot
        bases = in_frame(robot, self._arm, self._frame, joints) @ self._base.matrices(joints)
        base = Pose.of(bases)
        rows = np.zeros((max(count, MAX_CHUNK_ROWS), 14), np.float32)
        rows[:count] = np.hstack([base.wxyz, base.xyz, poses.wxyz, poses.xyz])
        start = joints[0, self._columns].astype(np.float32)
        solved = np.asarray(_follow(self._model, rows, count, start))[:count].astype(np.float64)
        result = joints.copy()
        # Single precision may have rounded a limit outward.
        result[:, self._columns] = solved[:, :-2].clip(self._lower, self._upper)
        return Solution(result, solved[:, -2], solved[:, -1])


class _Arm(NamedTuple):
    kinematics: Any  # a pyroki.Robot whose links are the base, one for each joint, and the tool
    lower: Any
    upper: Any
    rest: Any


class _Fit(NamedTuple):
    """How well some joints meet a goal."""

    joints: Any
    errors: Any  # metres, radians
    cost: Any
    gradient: Any
    hessian: Any  # Gauss-Newton's


def _fit(arm: _Arm, goal: SE3, previous: Any, joints: Any) -> _Fit:
    links = arm.kinematics.forward_kinematics(joints)
    frames, tool = SE3(links[1:-1]), SE3(links[-1])
    twists = arm.kinematics.joints.twists[:-1]
    slide, spin = frames.rotation() @ twists[:, :3], frames.rotation() @ twists[:, 3:]
    sweep = slide + jnp.cross(spin, tool.translation() - frames.translation())
    jacobian = jnp.hstack([_POSITION * sweep, _ROTATION * spin])  # a row for each joint
    shift = tool.translation() - goal.translation()
    turn = (tool.rotation() @ goal.rotation().inverse()).log()
    pose = jnp.concatenate([_POSITION * shift, _ROTATION * turn])
    velocity, rest = _VELOCITY * (joints - previous), _REST * (joints - arm.rest)
    return _Fit(
        joints,
        errors=jnp.linalg.norm(jnp.stack([shift, turn]), axis=1),
        cost=pose @ pose + velocity @ velocity + rest @ rest,
        gradient=jacobian @ pose + _VELOCITY * velocity + _REST * rest,
        hessian=jacobian @ jacobian.T + (_VELOCITY**2 + _REST**2) * jnp.eye(len(joints)),
    )


def _reach(arm: _Arm, goal: SE3, previous: Any) -> _Fit:
    """A goal that is already met takes no step, so a still target gives still joints."""

    def unfinished(state: tuple[_Fit, Any, Any, Any]) -> Any:
        fit, _, iteration, stalled = state
        missed = (fit.errors > jnp.array([_REACHED_M, _REACHED_RAD])).any()
        return missed & ~stalled & (iteration < _MAX_ITERATIONS)

    def improve(state: tuple[_Fit, Any, Any, Any]) -> tuple[_Fit, Any, Any, Any]:
        fit, damping, iteration, _ = state
        # A joint that presses on its limit is left out, so that the others make up for it.
        free = jnp.where(fit.gradient > 0, fit.joints > arm.lower, fit.joints < arm.upper)
        hessian = fit.hessian * jnp.outer(free, free) + damping * jnp.eye(len(free))
        step = jax.scipy.linalg.solve(hessian, fit.gradient * free, assume_a="pos")
        tried = _fit(arm, goal, previous, jnp.clip(fit.joints - step, arm.lower, arm.upper))
        better = tried.cost < fit.cost
        return (
            jax.tree.map(lambda new, old: jnp.where(better, new, old), tried, fit),
            damping * jnp.where(better, 0.3, 10),
            iteration + 1,
            jnp.abs(tried.cost - fit.cost) <= _STALLED * fit.cost,
        )

    first = _fit(arm, goal, previous, previous)
    # Far from the goal, heavy damping keeps the arm from leaping to another posture.
    best: _Fit = jax.lax.while_loop(unfinished, improve, (first, 0.01 + first.cost, 0, False))[0]
    return best


def _follow_rows(arm: _Arm, rows: Any, count: Any, start: Any) -> Any:
    """For each row of base and goal poses: the joints, then their two errors."""

    def solve_row(index: Any, state: tuple[Any, Any]) -> tuple[Any, Any]:
        previous, solved = state
        base, goal = SE3(rows[index, :7]), SE3(rows[index, 7:])
        fit = _reach(arm, base.inverse() @ goal, previous)
        return fit.joints, solved.at[index].set(jnp.concatenate([fit.joints, fit.errors]))

    empty = jnp.zeros((len(rows), len(start) + 2), rows.dtype)
    return jax.lax.fori_loop(0, count, solve_row, (start.clip(arm.lower, arm.upper), empty))[1]


_follow = jax.jit(_follow_rows)


def _kinematics(steps: tuple[Step, ...], tip: Floats) -> Any:
    """Numbered links make all arms with as many joints share one compiled solver."""
    joints = [(step.joint.type, step.origin, step.joint.twist) for step in steps]
    text = "".join(f'<link name="link{index}"/>' for index in range(len(steps) + 2))
    for index, (kind, origin, twist) in enumerate([*joints, ("fixed", tip, np.eye(4))]):
        rpy = Rotation.from_matrix(origin[:3, :3]).as_euler("xyz", suppress_warnings=True)
        axis = twist[:3, 3] + twist[(2, 0, 1), (1, 2, 0)]
        xyz, rpy, axis = (" ".join(map(str, vector)) for vector in (origin[:3, 3], rpy, axis))
        text += (
            f'<joint name="joint{index}" type="{kind}">'
            f'<parent link="link{index}"/><child link="link{index + 1}"/>'
            f'<origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
            '<limit lower="0" upper="0" velocity="0" effort="0"/></joint>'
        )
    file = io.StringIO(f'<robot name="arm">{text}</robot>')
    kinematics = pyroki.Robot.from_urdf(yourdfpy.URDF.load(file, load_meshes=False))
    # Each load makes a new variable class, which JAX would take for a new program.
    return dataclasses.replace(kinematics, joint_var_cls=None)


def _cache_on_disk() -> None:
    if jax.config.jax_compilation_cache_dir is None:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "eva", "jax")
        jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

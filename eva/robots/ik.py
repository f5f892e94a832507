"""Inverse kinematics for a whole chunk in one compiled call.

Rows travel in a buffer of fixed size, so that one compilation serves every chunk length.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from eva.core.errors import InputError
from eva.core.limits import MAX_CHUNK_ROWS
from eva.core.values import Floats
from eva.robots.chain import PathJoint, SerialPath
from eva.robots.description import Robot
from eva.robots.kinematics import WORLD, Pose, in_frame


class Solution(NamedTuple):
    joints: Floats  # (n, robot.width), with the arm never outside its limits
    error_m: Floats  # (n,) from each target
    error_rad: Floats


class Solver:
    """Follows poses of one arm's tool, given in `frame`. The first `solve` compiles."""

    def __init__(self, robot: Robot, arm: str, frame: str = WORLD, tool: str | None = None) -> None:
        self._robot, self._arm, self._frame = robot, arm, frame
        path, start = robot.path(arm, tool), robot.spans[arm].start
        own = range(start, start + len(robot.groups[arm].joints))
        first = sum(step.column not in own for step in path.steps)
        steps = path.steps[first:]
        self._columns = list(dict.fromkeys(step.column for step in steps))
        if set(self._columns) != set(own):
            raise InputError(
                f"Another group's joint lies within {arm}, so IK cannot drive it. "
                f"List that joint in robot.groups.{arm}.joints."
            )
        self._base = SerialPath(path.steps[:first], np.eye(4))
        coupling = [[step.gain if step.column == c else 0 for c in self._columns] for step in steps]
        self._coupling = np.array(coupling, np.float32)
        self._posture = np.array([robot.lower, robot.upper, robot.home])[:, self._columns]
        # An argument on the CPU keeps the call there, and off a policy's GPU.
        self._links = jax.device_put(_links(steps, path.tip), jax.devices("cpu")[0])
        self._follow = _program(len(steps), len(own))

    def solve(self, poses: Pose, joints: Floats) -> Solution:
        """Replace the arm's columns of (n, width) `joints`, starting from those of row 0."""
        into_frame = in_frame(self._robot, self._arm, self._frame, joints)
        base, count = Pose.of(into_frame @ self._base.matrices(joints)), len(joints)
        rows = np.zeros((MAX_CHUNK_ROWS, 14), np.float32)
        rows[:count] = np.hstack([base.wxyz, base.xyz, poses.wxyz, poses.xyz])
        posture = np.vstack([self._posture, joints[0, self._columns]], dtype=np.float32)
        answer = self._follow(self._links, self._coupling, posture, rows, np.int32(count))
        solved, result = np.asarray(answer)[:count].astype(np.float64), joints.copy()
        # Single precision may have rounded a limit outward.
        result[:, self._columns] = solved[:, :-2].clip(*self._posture[:2])
        return Solution(result, solved[:, -2], solved[:, -1])


def _links(steps: tuple[PathJoint, ...], tip: Floats) -> Any:
    """For each joint and then the tool: wxyz, xyz and a twist, linear part first."""
    origins = Pose.of(np.array([*(step.origin for step in steps), tip]))
    twists = np.array([*(step.joint.twist for step in steps), np.zeros((4, 4))])
    linear, angular = twists[:, :3, 3], twists[:, (2, 0, 1), (1, 2, 0)]
    return np.hstack([origins.wxyz, origins.xyz, linear, angular], dtype=np.float32)


@cache
def _program(step_count: int, joint_count: int) -> Callable[..., Any]:
    """JAX caches the machine code. eva caches the trace too, which spares importing PyRoki."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "eva", "ik")
    if jax.config.jax_compilation_cache_dir is None:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    source = Path(__file__).with_name("ik_program.py").read_bytes()
    recipe = repr((source, jax.__version__, step_count, joint_count, MAX_CHUNK_ROWS)).encode()
    file = folder / f"{_digest(recipe).hex()}.trace"
    if (traced := _read(file)) is None:
        from eva.robots.ik_program import export

        with jax.enable_x64(False):
            traced = export(step_count, joint_count, MAX_CHUNK_ROWS)
        with suppress(OSError):  # a read-only home only costs time
            folder.mkdir(parents=True, exist_ok=True)
            file.write_bytes(_digest(traced) + traced)
    program: Callable[..., Any] = jax.jit(jax.export.deserialize(bytearray(traced)).call)
    return program


def _read(file: Path) -> bytes | None:
    """A cached trace, unless it is absent, damaged, or still being written by another process."""
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    return stored[32:] if stored[:32] == _digest(stored[32:]) else None


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()

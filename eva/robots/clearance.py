"""How far a robot's parts are from each other and from the ground, by MuJoCo's distances."""

import logging
import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from eva.core.values import Floats
from eva.robots.capsules import PlacedCapsule, place_capsules
from eva.robots.chain import Mount
from eva.robots.description import TURN, Robot

RESOLUTION_M = 0.001  # of the least clearance along a path
_FAR_M = 100.0
_ROUNDING_M = 1e-6
_SAMPLES = 200  # poses, from which to tell the links that only pass each other
_NO_ROOM_M = 0.003
_SWEEP = 25  # poses through one joint's range

type Pair = tuple[PlacedCapsule, PlacedCapsule | None]  # None is the ground, z = 0

log = logging.getLogger(__name__)


def clearances(robot: Robot) -> "Clearances | None":
    """None if the file gives no shape that moves. The first call takes a moment."""
    return _built(robot.model_dump_json()) if robot.arms else None


@lru_cache(8)
def _built(description: str) -> "Clearances | None":
    robot = Robot.model_validate_json(description)
    for one, other in robot.unplaced:
        log.warning(
            f"{one} and {other} have the same mount, so eva cannot keep them apart as it homes. "
            f"Measure robot.groups.{other}.mount."
        )
    capsules = place_capsules(robot)
    return Clearances(robot, capsules) if any(each.steps for each in capsules) else None


class Clearances:
    """The gaps between all the pairs of capsules that can meet. An overlap is negative."""

    def __init__(self, robot: Robot, capsules: Sequence[PlacedCapsule]) -> None:
        self.robot = robot
        pairs: list[Pair] = [pair for pair in combinations(capsules, 2) if _can_meet(robot, *pair)]
        pairs += [(capsule, None) for capsule in capsules if capsule.steps]
        sampled = np.array(list(map(_GapModel(capsules, pairs).gaps, _poses(robot, _SAMPLES))))
        self.pairs = [
            pair for pair, gaps in zip(pairs, sampled.T, strict=True) if not _only_pass(*pair, gaps)
        ]
        self.gaps = _GapModel(capsules, self.pairs).gaps
        self.ground = np.array([other is None for _, other in self.pairs])
        # Of two arms, or of an arm and the body: where they stand is less sure than an arm's shape.
        self.apart = np.array([bool(b and a.arms != b.arms) for a, b in self.pairs])
        self.radii = np.array([a.radius + (b.radius if b else 0) for a, b in self.pairs])
        # (pairs, width): the most that a gap changes for one unit of each column.
        self.levers = np.array([_levers(robot, *pair) for pair in self.pairs])
        reaching = [_reaches_out(robot, a) or _reaches_out(robot, b) for a, b in self.pairs]
        self.reported = self.apart & reaching

    @cached_property
    def narrows(self) -> Floats:
        """(pairs,): for near links that bar a joint's way in every pose, the gap in a roomy one.

        A wrist is built to turn through its range, so it is only the capsules that leave no room.
        """
        robot, found = self.robot, np.full(len(self.pairs), np.inf)
        low, high = _ranges(robot)
        near = [bool(b and a.arms == b.arms and _joints_between(a, b) <= 3) for a, b in self.pairs]
        for column in np.flatnonzero(self.levers[near].any(axis=0)):
            poses = np.repeat(np.vstack([robot.home, _poses(robot, 5)])[:, None], _SWEEP, axis=1)
            poses[..., column] = np.linspace(low[column], high[column], _SWEEP)
            gaps = np.array([list(map(self.gaps, sweep)) for sweep in poses])
            before = np.maximum.accumulate(gaps, axis=1)
            after = np.maximum.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]
            dips = np.where(gaps < np.minimum(before, after) - RESOLUTION_M, gaps, np.inf)
            deepest = dips.min(axis=1)
            barred = (deepest < _NO_ROOM_M).all(axis=0)
            found = np.minimum(found, np.where(barred, np.sort(deepest, axis=0)[-2], np.inf))
        return np.where(near, np.maximum(found, -self.radii / 3), np.inf)

    def describe(self, pair: int | np.intp, gap_m: float) -> str:
        """Words that may follow `would bring`."""
        one, other = self.pairs[pair]
        if other and len(other.steps) > len(one.steps):
            one, other = other, one
        relation = f"within {1000 * gap_m:.0f} mm of" if gap_m >= 0.0005 else "against"
        return f"{one.name} {relation} {other.name if other else 'the floor'}"

    def least(self, path: Floats) -> float | None:
        """The least clearance in (n, width) poses: between two arms, or an arm and the body."""
        path = path[np.isfinite(path).all(axis=1)]
        if not (self.reported.any() and len(path)):
            return None
        levers = self.levers[self.reported].max(axis=0)
        travel = np.r_[0, (abs(np.diff(path, axis=0)) @ levers).cumsum()]
        least, row = np.inf, 0
        while row < len(path):  # it skips the rows that cannot have come nearer
            gap = self.gaps(path[row])[self.reported].min()
            least = min(least, gap)
            row = int(travel.searchsorted(travel[row] + gap - least + RESOLUTION_M))
        return float(least)

    def too_close(self, path: Floats, starts: Sequence[Floats]) -> str | None:
        """Why (n, width) poses break the robot's `min_clearance_m`, if they do.

        Parts that are closer at one of the `starts` may be as close as the closest are there.
        """
        if (limit := self.robot.min_clearance_m) is None or not self.reported.any():
            return None
        gaps = np.where(self.reported, [self.gaps(pose) for pose in (*path, *starts)], np.inf)
        if gaps[: len(path)].min() >= gaps[len(path) :].min(initial=limit) - _ROUNDING_M:
            return None
        row, pair = divmod(int(gaps.argmin()), gaps.shape[1])
        return (
            f"The target would bring {self.describe(pair, gaps[row, pair])} "
            f"(robot.min_clearance_m={limit:g})."
        )


def _ranges(robot: Robot) -> tuple[Floats, Floats]:
    return robot.lower.clip(min=-TURN), robot.upper.clip(max=TURN)


def _poses(robot: Robot, count: int) -> Floats:
    low, high = _ranges(robot)
    return low + (high - low) * np.random.default_rng(0).random((count, robot.width))


def _shared_steps(one: PlacedCapsule, other: PlacedCapsule) -> int:
    return len({*one.carriers} & {*other.carriers})


def _joints_between(one: PlacedCapsule, other: PlacedCapsule) -> int:
    return len(one.steps) + len(other.steps) - 2 * _shared_steps(one, other)


def _can_meet(robot: Robot, one: PlacedCapsule, other: PlacedCapsule) -> bool:
    """The two links of one joint are kept apart by its limits."""
    if (*one.arms, *other.arms) in robot.unplaced:
        return False
    return _joints_between(one, other) > (1 if {*one.arms} & {*other.arms} else 0)


def _only_pass(one: PlacedCapsule, other: PlacedCapsule | None, gaps: Floats) -> bool:
    """Capsules are fatter than links: they overlap at a wrist or a shoulder, where links do not."""
    if other is None or not {*one.arms} & {*other.arms}:
        return False
    shallow = gaps.min() > -(one.radius + other.radius) / 3
    return bool(np.median(gaps) < 0 or (shallow and _joints_between(one, other) == 2))


def _levers(robot: Robot, one: PlacedCapsule, other: PlacedCapsule | None) -> Floats:
    if other is None:
        return one.levers(robot, 0)
    shared = _shared_steps(one, other)
    return one.levers(robot, shared) + other.levers(robot, shared)


def _reaches_out(robot: Robot, capsule: PlacedCapsule | None) -> bool:
    """Whether it is past the first third of an arm's joints. A shoulder is always near the body."""
    if capsule is None or len(capsule.arms) > 1:
        return False
    joints = robot.groups[capsule.arms[0]].joints
    return sum(step.joint.name in joints for step in capsule.steps) > len(joints) // 3


class _GapModel:
    """A MuJoCo model that is never stepped, with a distance sensor for each pair."""

    def __init__(self, capsules: Sequence[PlacedCapsule], pairs: Sequence[Pair]) -> None:
        import mujoco

        self._mujoco, spec = mujoco, mujoco.MjSpec()
        spec.memory = 2**20
        spec.worldbody.add_geom(name="ground", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
        self._bodies: dict[str | Mount, Any] = {}
        names: dict[PlacedCapsule | None, str] = {None: "ground"}
        for index, capsule in enumerate(capsules):
            names[capsule] = str(index)
            start, end = capsule.ends
            end = end if np.linalg.norm(end - start) > 1e-4 else start + 1e-4  # a sphere
            self._body(spec, capsule).add_geom(
                name=names[capsule],
                type=mujoco.mjtGeom.mjGEOM_CAPSULE,
                size=(capsule.radius, 0, 0),
                fromto=(*start, *end),
            )
        for one, other in pairs:
            spec.add_sensor(
                type=mujoco.mjtSensor.mjSENS_GEOMDIST,
                objtype=mujoco.mjtObj.mjOBJ_GEOM,
                objname=names[one],
                reftype=mujoco.mjtObj.mjOBJ_GEOM,
                refname=names[other],
                cutoff=_FAR_M,
            )
        self._model = spec.compile()
        self._data, self._lock = mujoco.MjData(self._model), threading.Lock()
        steps = {key: step for c in capsules for key, step in zip(c.carriers, c.steps, strict=True)}
        order = sorted(steps, key=lambda key: self._bodies[key].id)
        self._columns = np.array([steps[key].column for key in order])
        self._gains = np.array([steps[key].gain for key in order])

    def gaps(self, pose: Floats) -> Floats:
        """(pairs,) in metres."""
        with self._lock:
            self._data.qpos[:] = pose[self._columns] * self._gains
            self._mujoco.mj_kinematics(self._model, self._data)
            self._mujoco.mj_sensorPos(self._model, self._data)
            return np.array(self._data.sensordata)

    def _body(self, spec: Any, capsule: PlacedCapsule) -> Any:
        """Add what is missing of the way to a capsule, and return the body that holds it."""
        if (mount := capsule.mount) not in self._bodies:
            self._bodies[mount] = self._add_body(spec.worldbody, mount.matrix)
        body, kinds = self._bodies[mount], self._mujoco.mjtJoint
        for name, step in zip(capsule.carriers, capsule.steps, strict=True):
            if name not in self._bodies:
                self._bodies[name] = self._add_body(body, step.origin)
                kind = kinds.mjJNT_SLIDE if step.joint.type == "prismatic" else kinds.mjJNT_HINGE
                self._bodies[name].add_joint(type=kind, axis=step.joint.axis)
            body = self._bodies[name]
        return body

    def _add_body(self, parent: Any, pose: Floats) -> Any:
        quat = np.empty(4)
        self._mujoco.mju_mat2Quat(quat, pose[:3, :3].ravel())
        return parent.add_body(
            pos=pose[:3, 3],
            quat=quat,
            explicitinertial=True,
            mass=1,
            inertia=(1, 1, 1),
            ipos=(0, 0, 0),
        )

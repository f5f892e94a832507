"""Where a robot's table stands, and how its working arm reaches over it. Needs no MuJoCo."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from eva.core.errors import InputError
from eva.core.values import Floats
from eva.robots.chain import Mount
from eva.robots.description import Grasp, Robot
from eva.sim.scenes import REACH, READY, Point
from eva.sim.settings import WorkArea, sim_settings

_CLOSE = 5e-4  # metres; a turn counts at the end of `_LEVER`
_LEVER = 0.1
_NUDGE = 1e-6  # for the Jacobian's finite differences
_DAMPING = 1e-4
_MAX_STEP = 0.4  # radians an iteration
_GUESSES = 16
# How far below and in front of an arm's base a table may lie, as shares of the arm's length.
_LIKELY_PLACES = list(product([0, 0.2, 0.4], [0.45, 0.38, 0.55]))
# A short arm, or one with five joints, has only a centimetre or two to spare.
_FINER_PLACES = list(product([0.15, 0.1, 0.25, 0.3, 0.05], [0.42, 0.45, 0.48, 0.39, 0.36, 0.51]))


def hand_frame(grasp: Grasp) -> Floats:
    """(4, 4) in the tool's frame: between the fingertips, z along them, y from one to the other."""
    z = np.divide(grasp.approach, np.linalg.norm(grasp.approach))
    x = np.cross(grasp.closing, z)
    x /= np.linalg.norm(x)
    frame = np.eye(4)
    frame[:3] = np.column_stack([x, np.cross(z, x), z, grasp.point])
    return frame


def hands(robot: Robot) -> dict[str, Grasp]:
    """The enabled arms that can hold things."""
    groups = {arm: robot.groups[arm] for arm in robot.arms}
    return {arm: group.grasp for arm, group in groups.items() if group.grasp and group.gripper}


@dataclass(frozen=True)
class Workcell:
    """One arm at a table. Poses are in the work frame; joints are that arm's, less its gripper."""

    robot: Robot
    arm: str
    from_world: Floats  # (4, 4)
    ready: Floats  # the joints at which the hand waits over the work area
    wait: Point = READY  # where it then is
    reach: tuple[Point, Point] = REACH  # two corners of the box in which it works

    @cached_property
    def columns(self) -> slice:
        return slice(self.robot.spans[self.arm].start, self.gripper_column)

    @property
    def gripper_column(self) -> int:
        return int(self.robot.spans[self.arm].stop) - 1

    def hand(self, joints: Floats) -> Floats:
        """(..., 4, 4) poses of the hand frame. Other groups, such as a torso, stand at home."""
        full = np.tile(self.robot.home, (*joints.shape[:-1], 1))
        full[..., self.columns] = joints
        root, tip = self._ends
        return root @ self.robot.path(self.arm).matrices(full) @ tip

    def solve(
        self, points: Floats, turns: Floats, guess: Floats, iterations: int
    ) -> tuple[Floats, Floats]:
        """Joints that put the hand at (n, 3) points, and how far each row is from doing so.

        This is damped least squares on every row at once. The scripted expert needs no more, so the
        demo runs without the `ik` extra.
        """
        lower, upper = self.robot.lower[self.columns], self.robot.upper[self.columns]
        joints = np.broadcast_to(guess, (len(points), len(lower))).copy()
        nudges = _NUDGE * np.eye(len(lower))[:, None]
        errors = _errors(self.hand(joints), points, turns)
        for _ in range(iterations):
            rows = np.flatnonzero(np.linalg.norm(errors, axis=1) > _CLOSE)
            if not len(rows):
                break
            goal = points[rows], turns[rows] if turns.ndim == 3 else turns
            nudged = _errors(self.hand(joints[rows] + nudges), *goal)
            slopes = (nudged - errors[rows]).transpose(1, 0, 2) / _NUDGE
            normal = slopes @ slopes.mT + _DAMPING * np.eye(len(lower))
            step = np.linalg.solve(normal, slopes @ errors[rows, :, None])[..., 0]
            step /= np.abs(step / _MAX_STEP).max(axis=1, keepdims=True).clip(min=1)
            joints[rows] = (joints[rows] - step).clip(lower, upper)
            errors[rows] = _errors(self.hand(joints[rows]), *goal)
        return joints, np.linalg.norm(errors, axis=1)

    def find_ready(self) -> Floats | None:
        """A pose from which the hand reaches all the work area: near `ready`, or else near home."""
        if (ready := self._ready_from(self.ready[None])) is not None:
            return ready
        robot, columns = self.robot, self.columns
        low, high = (bound[columns].clip(-np.pi, np.pi) for bound in (robot.lower, robot.upper))
        guesses = np.random.default_rng(0).uniform(low, high, (_GUESSES, len(low)))
        return self._ready_from(guesses)

    def _ready_from(self, guesses: Floats) -> Floats | None:
        # Pointing down, with the fingers closing along x, either way round.
        downs = np.array([[[0, s, 0], [s, 0, 0], [0, 0, -1]] for s in (1, -1)], float)
        turns = np.repeat(downs, len(guesses), axis=0)
        points = np.tile(self.wait, (len(turns), 1))
        poses, errors = self.solve(points, turns, np.tile(guesses, (2, 1)), iterations=40)
        travel = np.linalg.norm(poses - self.robot.home[self.columns], axis=1)
        corners = np.array(list(product(*zip(*self.reach, strict=True))))
        for row in np.argsort(travel):
            if errors[row] <= _CLOSE:
                _, misses = self.solve(corners, turns[row], poses[row], iterations=8)
                if misses.max() < 10 * _CLOSE:
                    return np.asarray(poses[row])
        return None

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        root = self.from_world @ self.robot.groups[self.arm].mount.matrix
        return root, hand_frame(hands(self.robot)[self.arm])


def set_up(robot: Robot) -> Workcell:
    """The workcell that the robot's file gives, or else a likely one that its arm can reach."""
    if not (able := list(hands(robot))):
        raise InputError(
            f"The simulated tasks need an arm that can grasp, and {robot.name} has none. "
            "Give robot.chain, and enable a group that has a tool, a gripper and a grasp."
        )
    given = sim_settings(robot).work_area
    for area in [given] if given and given.arm in able else _likely_areas(robot, able[0]):
        half_yaw = np.radians(area.yaw_deg) / 2
        frame = Mount(xyz=area.xyz, wxyz=(np.cos(half_yaw), 0, 0, np.sin(half_yaw)))
        guess = area.ready or robot.home[robot.spans[area.arm]][:-1]
        cell = Workcell(robot, area.arm, np.linalg.inv(frame.matrix), np.array(guess))
        if (ready := cell.find_ready()) is not None:
            return replace(cell, ready=ready)
    remedy = "Move it with robot.sim.work_area, or remove that, and eva looks for a place."
    if area is not given:
        remedy = "No place in front of it suits. Check its grasp, or set robot.sim.work_area."
    raise InputError(
        f"{area.arm} cannot point down at all of the simulator's work area, 17 by 28 cm. {remedy}"
    )


def arm_length(robot: Robot, arm: str) -> float:
    """Metres from an arm's second joint to its tool, stretched out."""
    path, span = robot.path(arm), robot.spans[arm]
    own = [step.origin for step in path.steps if span.start <= step.column < span.stop]
    return float(sum(np.linalg.norm(origin[:3, 3]) for origin in [*own[2:], path.tip]))


def _likely_areas(robot: Robot, arm: str) -> list[WorkArea]:
    """In front of the arm: level with its base, then lower down for an arm on a torso."""
    assert robot.chain
    group, length = robot.groups[arm], arm_length(robot, arm)
    shoulder = next(joint for joint in robot.chain.joints if joint.name == group.joints[0])
    base = robot.path(arm, shoulder.parent).matrices(robot.home)
    x, y, z = (group.mount.matrix @ base)[:3, 3]
    yaw = np.arctan2(group.mount.matrix[1, 0], group.mount.matrix[0, 0])
    return [
        WorkArea(
            arm=arm,
            xyz=(x + out * np.cos(yaw), y + out * np.sin(yaw), z - down),
            yaw_deg=np.degrees(yaw),
        )
        for down, out in length * np.array([*_LIKELY_PLACES, *_FINER_PLACES])
    ]


def _errors(poses: Floats, points: Floats, turns: Floats) -> Floats:
    """(..., 9): of the position, and of the hand's y and z axes."""
    axes = _LEVER * (poses[..., :3, 1:3] - turns[..., 1:3])
    return np.concatenate([poses[..., :3, 3] - points, axes[..., 0], axes[..., 1]], axis=-1)

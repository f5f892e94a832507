"""A scripted expert: a feedback rule, rolled forward from the measured state.

It keeps nothing between calls and reads no clock. Each decision follows from where the fingers and
the cube are, so a new plan picks up wherever the last one was left.
"""

import math
from dataclasses import dataclass

import numpy as np

from eva.core.values import Floats
from eva.sim.scenes import (
    BELT_TOP,
    CUBE_SIDE,
    GRIPPER_SPAN,
    REACH,
    READY,
    TRAY_TOP,
    Environment,
)

type Point = tuple[float, float, float]

_SPEED = 0.2  # m/s, on top of the belt's
_SETTLE_S = 0.08  # the time constant of the last part of a move
_GRIP_PER_S = 3.0  # slower than the real fingers, so that the grip is firm before the lift
_AROUND_CUBE = CUBE_SIDE / GRIPPER_SPAN  # the opening at which the fingers meet it
_OPEN = 0.8  # an opening wide enough to come down on it
_BETWEEN = 0.018  # a cube this near on each axis is caught if the fingers close
_GRASP_Z = CUBE_SIDE / 2 + 0.004  # above whatever it stands on
_HOVER_Z = 0.055  # likewise: the fingertips clear the cube
_CARRY_Z = 0.06
_CHASE = 0.1, 0.17  # how far it goes after the cube, in x and y
_DETOUR = 0.075  # from the post's axis
_CLEAR = 0.045  # the detour runs straight from this far before the post to this far after it
_AMBIVALENCE = 0.015  # metres: a route that is longer by this is e times less likely


@dataclass(frozen=True)
class Route:
    """One way to do the job, tick by tick."""

    points: Floats  # (ticks, 3): where the fingers should be after each tick
    grips: Floats  # (ticks,): the gripper's command
    log_weight: float


def plans(
    scene: Environment,
    fingers: Point,
    opening: float,
    sides: tuple[int, ...],
    ticks: int,
    dt: float,
) -> list[Route]:
    """A plan for each way round the post that is still open. Side 1 is away from the robot."""
    if scene.conveyor or scene.cube_y > scene.post_y + _CLEAR:
        sides = sides[:1]
    return [_Rollout(scene, fingers, opening, side, dt).run(ticks) for side in sides]


class _Rollout:
    """The expert's own idea of what its commands will do."""

    def __init__(self, scene: Environment, fingers: Point, opening: float, side: int, dt: float):
        self._scene, self._dt = scene, dt
        self._fingers, self._opening = fingers, opening
        self._cube = scene.cube_x, scene.cube_y, scene.cube_z
        self._lane_x = scene.post_x + side * _DETOUR

    def run(self, ticks: int) -> Route:
        x, y, _ = self._cube
        length = math.hypot(self._lane_x - x, max(0, self._scene.post_y - y))
        rows = np.array([self._tick() for _ in range(ticks)])
        return Route(rows[:, :3], rows[:, 3], -length / _AMBIVALENCE)

    def _tick(self) -> tuple[float, ...]:
        scene, dt = self._scene, self._dt
        between = self._cube_is_between()
        held = between and self._opening < _AROUND_CUBE + 0.1
        goal, grip, drift = self._carry() if held else self._fetch(between)
        distance = math.dist(goal, self._fingers)
        share = min(1 - math.exp(-dt / _SETTLE_S), _SPEED * dt / max(distance, 1e-9))
        dx, dy, dz = (share * (to - at) for to, at in zip(goal, self._fingers, strict=True))
        self._fingers = _moved(self._fingers, dx, dy + drift * dt, dz)
        if held:
            self._cube = _moved(self._cube, dx, dy + drift * dt, dz)
        else:
            self._cube = _moved(self._cube, 0, scene.belt_speed * dt, 0)
        opening = self._opening + (2 * grip - 1) * _GRIP_PER_S * dt
        self._opening = min(1, max(opening, _AROUND_CUBE if between else 0))
        return *self._fingers, grip

    def _cube_is_between(self) -> bool:
        offset = max(abs(at - of) for at, of in zip(self._fingers, self._cube, strict=True))
        return offset < _BETWEEN and self._opening > _AROUND_CUBE - 0.15

    def _fetch(self, between: bool) -> tuple[Point, float, float]:
        """The point to make for, the gripper's command, and a speed to add along the belt."""
        scene, (x, y, z) = self._scene, self._fingers
        if self._delivered():
            return (x, y, READY[2] if self._opening > _OPEN else z), 1, 0
        aim_x, aim_y = (
            min(max(at, -most), most) for at, most in zip(self._cube[:2], _CHASE, strict=True)
        )
        if scene.conveyor:
            aim_y = max(aim_y, READY[1])  # wait there for the cube
        miss = math.hypot(self._cube[0] - x, self._cube[1] - y)
        floor = BELT_TOP if scene.conveyor else 0
        aim_z = floor + _funnel(miss, _GRASP_Z, _HOVER_Z if scene.conveyor else READY[2])
        if self._opening < _OPEN and not between:  # open the hand before it comes down
            aim_z = max(aim_z, floor + _HOVER_Z)
        in_place = miss < 0.01 and z < floor + _GRASP_Z + 0.005
        closing = between and (in_place or self._opening < _OPEN)
        drift = scene.belt_speed if aim_y == self._cube[1] else 0
        return (aim_x, aim_y, aim_z), float(not closing), drift

    def _carry(self) -> tuple[Point, float, float]:
        """The same, once the cube is held."""
        scene, (x, y, z) = self._scene, self._fingers
        if scene.conveyor:
            on_belt = self._cube[2] < BELT_TOP + CUBE_SIDE / 2 + 0.005
            return (x, y, REACH[1][2]), 0, scene.belt_speed * on_belt
        if y > scene.post_y + _CLEAR:
            miss = math.hypot(scene.tray_x - x, scene.tray_y - y)
            height = _funnel(miss, TRAY_TOP + _GRASP_Z, _CARRY_Z)
            return (scene.tray_x, scene.tray_y, height), float(self._delivered()), 0
        if z < _CARRY_Z - 0.02:
            return (x, y, _CARRY_Z + 0.02), 0, 0
        # Look further ahead the nearer the fingers are to the lane, so that they never slow down.
        ahead = max(0, _CLEAR - abs(self._lane_x - x))
        return (self._lane_x, max(y, scene.post_y - _CLEAR) + ahead, _CARRY_Z), 0, 0

    def _delivered(self) -> bool:
        scene, (x, y, z) = self._scene, self._cube
        over_tray = max(abs(x - scene.tray_x), abs(y - scene.tray_y)) < 0.025
        return bool(scene.pick_place) and over_tray and z < TRAY_TOP + CUBE_SIDE / 2 + 0.008


def _funnel(miss: float, low: float, high: float) -> float:
    """A height that falls as the fingers come over their mark."""
    return low + (high - low) * min(1, max(0, (miss - 0.012) / 0.025))


def _moved(point: Point, dx: float, dy: float, dz: float) -> Point:
    return point[0] + dx, point[1] + dy, point[2] + dz

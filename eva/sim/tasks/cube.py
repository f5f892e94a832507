"""What the tasks with a cube share: the cube, their true state, and an expert that picks it up."""

import math
from abc import ABC, abstractmethod

import numpy as np
from pydantic import Field

from eva.core.values import Floats
from eva.sim.scenario import Outlook, Physics, Scenario, Stage
from eva.sim.scenes import CUBE_SIDE, GRIPPER_SPAN, Environment, Point, Scene
from eva.sim.shapes import BOX, PROP, add_shape

type Move = tuple[Point, float, float]  # a goal, the gripper's command, and a speed to add along y

HALF = CUBE_SIDE / 2
OPEN = 0.8  # an opening wide enough to come down on the cube
GRASP_Z = HALF + 0.004  # above whatever it stands on
HOVER_Z = 0.055  # likewise: the fingertips clear the cube

_SPEED = 0.2  # m/s, on top of the belt's
_SETTLE_S = 0.08  # the time constant of the last part of a move
_GRIP_PER_S = 3.0  # slower than the real fingers, so that the grip is firm before the lift
_AROUND_CUBE = CUBE_SIDE / GRIPPER_SPAN  # the opening at which the fingers meet it
_BETWEEN = 0.018  # a cube this near on each axis is caught if the fingers close
_CHASE = 0.1, 0.17  # how far it goes after the cube, in x and y


class CubeScene(Scene):
    """One protocol may hold both tasks, so both take these keys."""

    belt_speed: float = Field(0.2, gt=0, le=0.5)  # m/s; each draw lies within 10% of it


class CubeTask(Scenario):
    columns = Environment._fields[2:]
    keys = CubeScene

    def add_cube(self, stage: Stage, foot: tuple[float, ...]) -> None:
        half_yaw = stage.rng.uniform(-0.1, 0.1)
        turn = (np.cos(half_yaw), 0, 0, np.sin(half_yaw))
        cube = stage.spec.worldbody.add_body(name="cube", pos=np.add(foot, (0, 0, HALF)), quat=turn)
        cube.add_freejoint(name="cube")
        add_shape(cube, BOX, HALF, (0.92, 0.22, 0.18), mass=0.03, **PROP)

    def begin(self, physics: Physics) -> None:
        self.cube: Floats = physics.data.body("cube").xpos
        self.cube_velocity: Floats = physics.data.joint("cube").qvel[:3]

    def fingers_on_cube(self, physics: Physics) -> int:
        return len(physics.touching("cube") & physics.fingers[0])


class CubeRollout(ABC):
    """A feedback rule, rolled forward: the expert's own idea of what its commands will do."""

    floor: float  # the height on which the cube stands
    approach_z: float  # of the fingers above that, while they are far from the cube
    wait_y = -math.inf  # the fingers wait here for a cube that is further upstream

    def __init__(self, outlook: Outlook) -> None:
        self.scene = scene = Environment(0, 0, *outlook.state)
        self.fingers, self.opening = outlook.hands[0], outlook.openings[0]
        self.cube = scene.cube_x, scene.cube_y, scene.cube_z
        self._dt, self._ticks = outlook.dt, outlook.ticks

    def rows(self) -> Floats:
        return np.array([self._tick() for _ in range(self._ticks)])[:, None]

    @abstractmethod
    def carry(self) -> Move:
        """What to do while the cube is held."""

    def fetch(self, between: bool) -> Move:
        x, y, z = self.fingers
        aim_x, aim_y = (
            min(max(at, -most), most) for at, most in zip(self.cube[:2], _CHASE, strict=True)
        )
        aim_y = max(aim_y, self.wait_y)
        miss = math.hypot(self.cube[0] - x, self.cube[1] - y)
        aim_z = self.floor + funnel(miss, GRASP_Z, self.approach_z)
        if self.opening < OPEN and not between:  # open the hand before it comes down
            aim_z = max(aim_z, self.floor + HOVER_Z)
        in_place = miss < 0.01 and z < self.floor + GRASP_Z + 0.005
        closing = between and (in_place or self.opening < OPEN)
        drift = self.scene.belt_speed if aim_y == self.cube[1] else 0
        return (aim_x, aim_y, aim_z), float(not closing), drift

    def _tick(self) -> tuple[float, ...]:
        dt, between = self._dt, self._cube_is_between()
        held = between and self.opening < _AROUND_CUBE + 0.1
        goal, grip, drift = self.carry() if held else self.fetch(between)
        distance = math.dist(goal, self.fingers)
        share = min(1 - math.exp(-dt / _SETTLE_S), _SPEED * dt / max(distance, 1e-9))
        dx, dy, dz = (share * (to - at) for to, at in zip(goal, self.fingers, strict=True))
        self.fingers = _moved(self.fingers, dx, dy + drift * dt, dz)
        if held:
            self.cube = _moved(self.cube, dx, dy + drift * dt, dz)
        else:
            self.cube = _moved(self.cube, 0, self.scene.belt_speed * dt, 0)
        opening = self.opening + (2 * grip - 1) * _GRIP_PER_S * dt
        self.opening = min(1, max(opening, _AROUND_CUBE if between else 0))
        return *self.fingers, grip

    def _cube_is_between(self) -> bool:
        offset = max(abs(at - of) for at, of in zip(self.fingers, self.cube, strict=True))
        return offset < _BETWEEN and self.opening > _AROUND_CUBE - 0.15


def funnel(miss: float, low: float, high: float) -> float:
    """A height that falls as the fingers come over their mark."""
    return low + (high - low) * min(1, max(0, (miss - 0.012) / 0.025))


def _moved(point: Point, dx: float, dy: float, dz: float) -> Point:
    return point[0] + dx, point[1] + dy, point[2] + dz

"""Pick a cube off a moving belt. The belt starts once the hand is near."""

import math
from typing import Any

import mujoco
import numpy as np

from eva.sim.scenario import HandPlan, Outlook, Physics, Stage
from eva.sim.scenes import REACH, READY
from eva.sim.shapes import BOX, FIXTURE, Layer, add_shape
from eva.sim.tasks.cube import HALF, HOVER_Z, CubeRollout, CubeScene, CubeTask, Move

BELT_TOP = 0.012

_HALF_LENGTH, _HALF_WIDTH = 0.62, 0.06
_PITCH = 0.08  # of the stripes
_LAST_CHANCE_Y = 0.2


class Conveyor(CubeTask):
    milestones = ("reach", "grasp", "lift")

    def __init__(self, stage: Stage, scene: CubeScene) -> None:
        rng = stage.rng
        self._speed = scene.belt_speed * rng.uniform(0.9, 1.1)
        self._running = False
        upstream = min(-READY[1] + self._speed * rng.uniform(1.2, 1.7), _HALF_LENGTH - 0.08)
        self.add_cube(stage, (rng.uniform(-0.025, 0.025), -upstream, BELT_TOP))
        _add_belt(stage.spec.worldbody)

    def drive(self, physics: Physics) -> None:
        belt = physics.data.joint("belt")
        if self._running:
            belt.qpos %= _PITCH
        elif math.dist(physics.hands[0], READY) < 0.1:
            self._running = True
            belt.qvel = self.cube_velocity[1] = self._speed

    def lost(self, physics: Physics) -> bool:
        x, y, _ = self.cube
        return bool(y > _LAST_CHANCE_Y or abs(x) > 0.08) and not self.fingers_on_cube(physics)

    def met(self, physics: Physics) -> tuple[bool, ...]:
        near = math.dist(physics.hands[0], self.cube) < 0.04
        held = self.fingers_on_cube(physics) == 2
        return near, held, held and self.cube[2] - HALF > BELT_TOP + 0.04

    def state(self, physics: Physics) -> tuple[float, ...]:
        speed = self._speed * self._running
        return *physics.hands[0].tolist(), *self.cube.tolist(), speed, 0, 0, 0, 0

    @classmethod
    def plans(cls, outlook: Outlook) -> list[HandPlan]:
        return [HandPlan(_BeltRollout(outlook).rows())]


class _BeltRollout(CubeRollout):
    floor, approach_z, wait_y = BELT_TOP, HOVER_Z, READY[1]

    def carry(self) -> Move:
        x, y, _ = self.fingers
        on_belt = self.cube[2] < BELT_TOP + HALF + 0.005
        return (x, y, REACH[1][2]), 0, self.scene.belt_speed * on_belt


def _add_belt(world: Any) -> None:
    length, width, height = _HALF_LENGTH, _HALF_WIDTH, BELT_TOP / 2
    size = (width, length, height)
    add_shape(world, BOX, size, (0.36, 0.38, 0.42), Layer.GROUND, pos=(0, 0, height))
    for side in (-1, 1):
        rail, place = (0.005, length, height + 0.001), (side * (width + 0.005), 0, height)
        add_shape(world, BOX, rail, (0.80, 0.82, 0.85), Layer.GROUND, pos=place)
        hood = (width + 0.015, 0.06, 0.03)
        add_shape(world, BOX, hood, (0.55, 0.60, 0.68), pos=(0, side * length, 0.03))
    # What carries the cube is an unseen slab too heavy to slow, which jumps back each stripe.
    belt = world.add_body(pos=(0, 0, BELT_TOP))
    belt.add_joint(name="belt", type=mujoco.mjtJoint.mjJNT_SLIDE, axis=(0, 1, 0), armature=1e5)
    slab = {"pos": (0, 0, -0.02), "mass": 1}
    add_shape(belt, BOX, (width, length, 0.02), (0, 0, 0), Layer.HIDDEN, **slab, **FIXTURE)
    for y in np.arange(-length + 0.02, length - _PITCH + 0.04, _PITCH):
        stripe = (width, 0.006, 0.0002)
        add_shape(belt, BOX, stripe, (0.17, 0.18, 0.20), Layer.PAINT, pos=(0, y, 0))

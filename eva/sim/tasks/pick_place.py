"""Carry a cube to a tray, on either side of a post that nothing may touch."""

import math

import numpy as np

from eva.sim.scenario import HandPlan, Outlook, Physics, Stage
from eva.sim.scenes import CUBE_SIDE, READY, Environment
from eva.sim.shapes import BOX, CYLINDER, FIXTURE, Layer, add_shape
from eva.sim.tasks.cube import GRASP_Z, HALF, OPEN, CubeRollout, CubeScene, CubeTask, Move, funnel

_TRAY_TOP = 0.004
_TRAY_HALF_WIDTH = 0.045
_POST_RADIUS = 0.02

_CARRY_Z = 0.06
_DETOUR = 0.075  # from the post's axis
_CLEAR = 0.045  # the detour runs straight from this far before the post to this far after it
_AMBIVALENCE = 0.015  # metres: a route that is longer by this is e times less likely


class PickPlace(CubeTask):
    milestones = ("grasp", "pass", "place")

    def __init__(self, stage: Stage, scene: CubeScene) -> None:
        world, rng = stage.spec.worldbody, stage.rng
        self.add_cube(stage, (*rng.uniform((-0.02, -0.135), (0.02, -0.105)), 0))
        self._post = rng.uniform((-0.008, -0.01), (0.008, 0.01))
        self._tray = rng.uniform((-0.02, 0.11), (0.02, 0.135))
        post = world.add_body(name="post", pos=(*self._post, 0.045))
        add_shape(post, CYLINDER, (_POST_RADIUS, 0.045), (0.98, 0.75, 0.15), **FIXTURE)
        size, place = (_TRAY_HALF_WIDTH, _TRAY_HALF_WIDTH, 0.02), (*self._tray, _TRAY_TOP - 0.02)
        add_shape(world, BOX, size, (0.25, 0.68, 0.45), Layer.GROUND, pos=place, **FIXTURE)

    def lost(self, physics: Physics) -> bool | str:
        return "hit the post" if physics.touching("post") else bool(self.cube[2] < -CUBE_SIDE)

    def met(self, physics: Physics) -> tuple[bool, ...]:
        fingers, height = self.fingers_on_cube(physics), self.cube[2] - HALF
        in_tray = np.abs(self.cube[:2] - self._tray).max() < _TRAY_HALF_WIDTH - HALF
        at_rest = height < 2 * _TRAY_TOP and math.hypot(*self.cube_velocity.tolist()) < 0.01
        return (
            fingers == 2 and height > 0.015,
            self.cube[1] > self._post[1] + _POST_RADIUS + CUBE_SIDE,
            in_tray and at_rest and not fingers,
        )

    def state(self, physics: Physics) -> tuple[float, ...]:
        return *physics.hands[0].tolist(), *self.cube.tolist(), 0, *self._post, *self._tray

    @classmethod
    def plans(cls, outlook: Outlook) -> list[HandPlan]:
        """One for each way round the post that is still open."""
        scene = Environment(0, 0, *outlook.state)
        sides = outlook.sides[:1] if scene.cube_y > scene.post_y + _CLEAR else outlook.sides
        return [_DetourRollout(outlook, side).route() for side in sides]


class _DetourRollout(CubeRollout):
    floor, approach_z = 0, READY[2]

    def __init__(self, outlook: Outlook, side: int) -> None:
        super().__init__(outlook)
        self._lane_x = self.scene.post_x + side * _DETOUR

    def route(self) -> HandPlan:
        x, y, _ = self.cube
        length = math.hypot(self._lane_x - x, max(0, self.scene.post_y - y))
        return HandPlan(self.rows(), -length / _AMBIVALENCE)

    def fetch(self, between: bool) -> Move:
        if not self._delivered():
            return super().fetch(between)
        x, y, z = self.fingers
        return (x, y, READY[2] if self.opening > OPEN else z), 1, 0

    def carry(self) -> Move:
        scene, (x, y, z) = self.scene, self.fingers
        if y > scene.post_y + _CLEAR:
            miss = math.hypot(scene.tray_x - x, scene.tray_y - y)
            height = funnel(miss, _TRAY_TOP + GRASP_Z, _CARRY_Z)
            return (scene.tray_x, scene.tray_y, height), float(self._delivered()), 0
        if z < _CARRY_Z - 0.02:
            return (x, y, _CARRY_Z + 0.02), 0, 0
        # Look further ahead the nearer the fingers are to the lane, so that they never slow down.
        ahead = max(0, _CLEAR - abs(self._lane_x - x))
        return (self._lane_x, max(y, scene.post_y - _CLEAR) + ahead, _CARRY_Z), 0, 0

    def _delivered(self) -> bool:
        scene, (x, y, z) = self.scene, self.cube
        over_tray = max(abs(x - scene.tray_x), abs(y - scene.tray_y)) < 0.025
        return over_tray and z < _TRAY_TOP + HALF + 0.008

"""The built-in tasks: the props that each draws from a seed, and how the physics is judged."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import mujoco
import numpy as np

from eva.core.values import Floats, Progress
from eva.sim.scenes import (
    BELT_TOP,
    CUBE_SIDE,
    POST_RADIUS,
    READY,
    TRAY_HALF_WIDTH,
    TRAY_TOP,
    Environment,
    Scene,
)
from eva.sim.shapes import BOX, CUBE, CYLINDER, FIXTURE, Layer, add_shape

_HALF = CUBE_SIDE / 2


@dataclass(frozen=True)
class Facts:
    """What the physics says at one instant."""

    fingers: Floats  # the point between the fingertips
    cube: Floats
    cube_speed: float
    fingers_on_cube: int
    post_touched: bool


class Scenario(ABC):
    """Making one adds its props to the model."""

    milestones: ClassVar[tuple[str, ...]]

    def drive(self, data: Any, facts: Facts) -> None:  # noqa: B027
        """Move whatever moves by itself."""

    @abstractmethod
    def met(self, facts: Facts) -> tuple[bool, ...]:
        """Whether each milestone's criterion holds now."""

    @abstractmethod
    def lost(self, facts: Facts) -> bool:
        """Whether the task can no longer be done."""

    @abstractmethod
    def props(self) -> Environment:
        """The columns that are the task's own."""


class Referee:
    """Follows one trial of a task by one arm."""

    def __init__(self, task: Scenario, model: Any, data: Any, arm: str) -> None:
        self.task = task
        self.progress = Progress(0, over=False)
        self._data, self._bodies = data, model.geom_bodyid
        self._hand, self._cube = data.body(f"{arm}.hand"), data.body("cube")
        self._cube_velocity = data.joint("cube").qvel[:3]
        self._fingers = {model.body(f"{arm}.finger{side}").id for side in (1, -1)}
        self._post = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, "post")  # or -1
        self.look()

    def look(self) -> None:
        task, cube = self.task, self._cube.id
        pairs = self._bodies[self._data.contact.geom].tolist()
        on_cube = {body for pair in pairs if cube in pair for body in pair}
        facts = Facts(
            fingers=self._hand.xpos,
            cube=self._cube.xpos,
            cube_speed=math.hypot(*self._cube_velocity.tolist()),
            fingers_on_cube=len(on_cube & self._fingers),
            post_touched=any(self._post in pair for pair in pairs),
        )
        task.drive(self._data, facts)
        if not self.progress.over:
            reached, lost = self.progress.milestones, task.lost(facts)
            reached += not lost and bool(task.met(facts)[reached])
            self.progress = Progress(reached, lost or reached == len(task.milestones))

    def environment(self) -> Environment:
        (x, y, z), (cube_x, cube_y, cube_z) = self._hand.xpos.tolist(), self._cube.xpos.tolist()
        return self.task.props()._replace(
            fingers_x=x, fingers_y=y, fingers_z=z, cube_x=cube_x, cube_y=cube_y, cube_z=cube_z
        )


class Conveyor(Scenario):
    """Pick a cube off a moving belt. The belt starts once the hand is near."""

    milestones = ("reach", "grasp", "lift")

    _HALF_LENGTH, _HALF_WIDTH = 0.62, 0.06
    _PITCH = 0.08  # of the stripes
    _LAST_CHANCE_Y = 0.2

    def __init__(self, world: Any, scene: Scene, rng: np.random.Generator) -> None:
        self._speed = scene.belt_speed * rng.uniform(0.9, 1.1)
        self._running = False
        upstream = min(-READY[1] + self._speed * rng.uniform(1.2, 1.7), self._HALF_LENGTH - 0.08)
        _add_cube(world, (rng.uniform(-0.025, 0.025), -upstream, BELT_TOP), rng)
        self._add_belt(world)

    def _add_belt(self, world: Any) -> None:
        length, width, height = self._HALF_LENGTH, self._HALF_WIDTH, BELT_TOP / 2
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
        for y in np.arange(-length + 0.02, length - self._PITCH + 0.04, self._PITCH):
            stripe = (width, 0.006, 0.0002)
            add_shape(belt, BOX, stripe, (0.17, 0.18, 0.20), Layer.PAINT, pos=(0, y, 0))

    def drive(self, data: Any, facts: Facts) -> None:
        belt = data.joint("belt")
        if self._running:
            belt.qpos %= self._PITCH
        elif math.dist(facts.fingers, READY) < 0.1:
            self._running = True
            belt.qvel = data.joint("cube").qvel[1] = self._speed

    def met(self, facts: Facts) -> tuple[bool, ...]:
        near = math.dist(facts.fingers, facts.cube) < 0.04
        held = facts.fingers_on_cube == 2
        return near, held, held and facts.cube[2] - _HALF > BELT_TOP + 0.04

    def lost(self, facts: Facts) -> bool:
        x, y, _ = facts.cube
        return not facts.fingers_on_cube and bool(y > self._LAST_CHANCE_Y or abs(x) > 0.08)

    def props(self) -> Environment:
        return Environment(conveyor=1, belt_speed=self._speed * self._running)


class PickPlace(Scenario):
    """Carry a cube to a tray, on either side of a post that nothing may touch."""

    milestones = ("grasp", "pass", "place")

    def __init__(self, world: Any, scene: Scene, rng: np.random.Generator) -> None:
        _add_cube(world, (*rng.uniform((-0.02, -0.135), (0.02, -0.105)), 0), rng)
        self._post = rng.uniform((-0.008, -0.01), (0.008, 0.01))
        self._tray = rng.uniform((-0.02, 0.11), (0.02, 0.135))
        post = world.add_body(name="post", pos=(*self._post, 0.045))
        add_shape(post, CYLINDER, (POST_RADIUS, 0.045), (0.98, 0.75, 0.15), **FIXTURE)
        size, place = (TRAY_HALF_WIDTH, TRAY_HALF_WIDTH, 0.02), (*self._tray, TRAY_TOP - 0.02)
        add_shape(world, BOX, size, (0.25, 0.68, 0.45), Layer.GROUND, pos=place, **FIXTURE)

    def met(self, facts: Facts) -> tuple[bool, ...]:
        height = facts.cube[2] - _HALF
        in_tray = np.abs(facts.cube[:2] - self._tray).max() < TRAY_HALF_WIDTH - _HALF
        at_rest = not facts.fingers_on_cube and height < 2 * TRAY_TOP and facts.cube_speed < 0.01
        return (
            facts.fingers_on_cube == 2 and height > 0.015,
            facts.cube[1] > self._post[1] + POST_RADIUS + CUBE_SIDE,
            in_tray and at_rest,
        )

    def lost(self, facts: Facts) -> bool:
        return facts.post_touched or bool(facts.cube[2] < -CUBE_SIDE)

    def props(self) -> Environment:
        (post_x, post_y), (tray_x, tray_y) = self._post, self._tray
        return Environment(pick_place=1, post_x=post_x, post_y=post_y, tray_x=tray_x, tray_y=tray_y)


TASKS: dict[str, type[Conveyor | PickPlace]] = {
    "conveyor": Conveyor,
    "pick_place": PickPlace,
}


def _add_cube(world: Any, foot: tuple[float, ...], rng: np.random.Generator) -> None:
    half_yaw = rng.uniform(-0.1, 0.1)
    turn = (np.cos(half_yaw), 0, 0, np.sin(half_yaw))
    cube = world.add_body(name="cube", pos=np.add(foot, (0, 0, _HALF)), quat=turn)
    cube.add_freejoint(name="cube")
    add_shape(cube, BOX, _HALF, (0.92, 0.22, 0.18), mass=0.03, **CUBE)

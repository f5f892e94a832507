"""One staged scene: its model, its physics and its score."""

from typing import Any

import mujoco
import numpy as np

from eva.core.values import Floats, Progress
from eva.robots.description import Robot
from eva.sim.body import FINGER_TRAVEL, RobotBody
from eva.sim.cameras import add_camera
from eva.sim.scenes import Environment, Scene
from eva.sim.settings import SimSettings
from eva.sim.shapes import BOX, SKY, THING, TO_LIGHT, Layer, add_shape
from eva.sim.tasks import TASKS, Facts, Task
from eva.sim.workcell import Workcell

STEPS_PER_S = 300
_STEPS_PER_JUDGEMENT = 10  # so that the score does not depend on how often anyone looks


class World:
    """`station` is a workcell and its ready pose. Only a bare table can do without one."""

    def __init__(
        self,
        robot: Robot,
        settings: SimSettings,
        station: tuple[Workcell, Floats] | None,
        scene: Scene,
        seed: int,
    ) -> None:
        spec = _empty_spec()
        from_world = station[0].from_world if station else np.eye(4)
        hands = RobotBody(spec, robot, settings, from_world).hands
        _add_table(spec.worldbody, [from_world @ robot.groups[a].mount.matrix for a in robot.arms])
        for name in robot.camera_names:
            add_camera(spec.worldbody, hands, name, settings.cameras.get(name))
        self.task: Task | None = None
        if scene.task:
            self.task = TASKS[scene.task](spec.worldbody, scene, np.random.default_rng(seed))
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self.steps = 0
        self.progress = Progress(0, over=False)
        self._addresses = np.array([self.model.joint(name).qposadr[0] for name in robot.names])
        self._scale = np.where(robot.grippers, FINGER_TRAVEL, 1.0)
        self._grippers = robot.grippers
        start = robot.home.copy()
        if station and self.task:
            cell, ready = station
            parts = ("hand", "finger1", "finger-1")
            self._hand, *self._fingers = (self.model.body(f"{cell.arm}.{p}").id for p in parts)
            self._cube = self.model.body("cube").id
            self._post = mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_BODY, "post")
            if scene.start == "ready":
                start[cell.columns], start[cell.gripper_column] = ready, 1
        self.data.qpos[self._addresses] = start * self._scale
        for arm in hands:
            self.data.joint(f"{arm}.follower").qpos = self.data.joint(f"{arm}.gripper").qpos
        self.command(start)
        mujoco.mj_forward(self.model, self.data)
        self._judge()

    def command(self, joints: Floats) -> None:
        self.data.ctrl = joints * self._scale

    def step_to(self, steps: int) -> None:
        while self.steps < steps:
            until_judged = _STEPS_PER_JUDGEMENT - self.steps % _STEPS_PER_JUDGEMENT
            count = min(steps - self.steps, until_judged)
            mujoco.mj_step(self.model, self.data, count)
            self.steps += count
            mujoco.mj_kinematics(self.model, self.data)  # stepping leaves the poses one step old
            if count == until_judged:
                self._judge()

    def joints(self) -> Floats:
        joints = self.data.qpos[self._addresses] / self._scale
        return np.where(self._grippers, joints.clip(0, 1), joints)

    def environment(self) -> Floats:
        if self.task is None:
            return np.array(Environment())
        values = np.array(self.task.props(), np.float64)
        first = Environment._fields.index("fingers_x")
        values[first : first + 6] = self.data.xpos[[self._hand, self._cube]].ravel()
        return values

    def _judge(self) -> None:
        if (task := self.task) is None:
            return
        pairs = self.model.geom_bodyid[self.data.contact.geom].tolist()
        on_cube = {body for pair in pairs if self._cube in pair for body in pair}
        facts = Facts(
            fingers=self.data.xpos[self._hand],
            cube=self.data.xpos[self._cube],
            cube_speed=float(np.linalg.norm(self.data.joint("cube").qvel[:3])),
            fingers_on_cube=len(on_cube.intersection(self._fingers)),
            post_touched=any(self._post in pair for pair in pairs),
        )
        task.drive(self.data, facts)
        if not self.progress.over:
            reached, lost = self.progress.milestones, task.lost(facts)
            reached += not lost and bool(task.met(facts)[reached])
            self.progress = Progress(reached, lost or reached == len(task.milestones))


def _empty_spec() -> Any:
    spec = mujoco.MjSpec()
    spec.memory = 2**21
    spec.compiler.degree = False
    spec.option.timestep = 1 / STEPS_PER_S
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # With the default cone, a held cube creeps out of the fingers.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    _light_for_gl(spec)
    return spec


def _light_for_gl(spec: Any) -> None:
    """Match the ray caster's look."""
    sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    spec.worldbody.add_light(type=sun, pos=2 * TO_LIGHT, dir=-TO_LIGHT, diffuse=[0.38] * 3)
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.42] * 3, [0.2] * 3
    spec.stat.center, spec.stat.extent = (0, 0, 0), 1
    spec.visual.map.znear, spec.visual.quality.shadowsize = 0.005, 2048
    spec.add_texture(
        name="sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_FLAT,
        rgb1=SKY,
        rgb2=SKY,
        width=4,
        height=24,
    )


def _add_table(world: Any, mounts: list[Floats]) -> None:
    """It runs on under arms that stand on it, and stops short of a robot on the floor."""
    back = min([-0.2, *(mount[0, 3] - 0.15 for mount in mounts if mount[2, 3] > -0.1)])
    size, place = ((0.45 - back) / 2, 0.8, 0.02), ((0.45 + back) / 2, 0, -0.02)
    add_shape(world, BOX, size, (0.86, 0.75, 0.60), Layer.GROUND, pos=place, **THING)

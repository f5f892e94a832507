"""One staged scene: its model, its physics and its referee."""

import math
from typing import Any

import mujoco
import numpy as np

from eva.core.errors import InputError
from eva.core.values import Floats, Progress
from eva.robots.description import Robot
from eva.sim.body import FINGER_TRAVEL, RobotBody
from eva.sim.cameras import add_camera
from eva.sim.scenario import Physics, Scenario, Stage
from eva.sim.scenes import Environment, Scene
from eva.sim.settings import SimSettings
from eva.sim.shapes import BOX, FIXTURE, SKY, TO_LIGHT, Layer, add_shape
from eva.sim.tasks import tag_of
from eva.sim.workcell import Workcell


class Referee:
    """Follows one trial of a task."""

    def __init__(self, task: Scenario, physics: Physics) -> None:
        self.task, self.physics = task, physics
        self.progress = Progress(0, over=False)
        self._tag = tag_of(type(task))
        for method, names in (("met", "milestones"), ("state", "columns")):
            given, wanted = np.shape(getattr(task, method)(physics)), len(getattr(task, names))
            if given != (wanted,):
                raise InputError(
                    f"{type(task).__name__}.{method} must give one value for each of its "
                    f"{wanted} {names}, and gave the shape {given}."
                )
        self.look()

    def look(self) -> None:
        task, physics = self.task, self.physics
        task.drive(physics)
        if not self.progress.over:
            reached, lost = self.progress.milestones, task.lost(physics)
            reached += not lost and bool(task.met(physics)[reached])
            over = bool(lost) or reached == len(task.milestones)
            self.progress = Progress(reached, over, lost if isinstance(lost, str) else None)

    def environment(self) -> tuple[float, ...]:
        return *self._tag, *self.task.state(self.physics)


class World:
    """Only a bare table, whose `kind` is None, can do without a workcell."""

    def __init__(
        self,
        robot: Robot,
        settings: SimSettings,
        cells: tuple[Workcell, ...],
        kind: type[Scenario] | None,
        scene: Scene,
        seed: int,
    ) -> None:
        self._kind = declared = kind or Scenario
        spec, start = _empty_spec(declared.steps_per_s), robot.home.copy()
        from_world = cells[0].from_world if cells else np.eye(4)
        body = RobotBody(spec, robot, settings, from_world)
        hands, self._mimics = body.hands, body.mimics
        if declared.has_table:
            mounts = [from_world @ robot.groups[arm].mount.matrix for arm in robot.arms]
            _add_table(spec.worldbody, mounts)
        for name in robot.camera_names:
            add_camera(spec.worldbody, hands, name, settings.cameras.get(name), declared.framing)
        working = tuple(hands[cell.arm] for cell in cells)
        stage = Stage(spec, cells, working, np.random.default_rng(seed))
        task = kind(stage, scene) if kind else None
        for cell in cells if task and scene.start == "ready" else ():
            start[robot.spans[cell.arm]] = *cell.ready, 1
        self.model = spec.compile()
        # GROUND is also MuJoCo's default group, which a user's moving shape may have kept.
        groups, moves = self.model.geom_group, self.model.body_weldid[self.model.geom_bodyid] > 0
        groups[moves & (groups == Layer.GROUND)] = Layer.SOLID
        self.data = mujoco.MjData(self.model)
        self._steps = 0
        self._addresses = np.array([self.model.joint(name).qposadr[0] for name in robot.names])
        self._grippers = robot.grippers
        self._scale = np.where(robot.grippers, FINGER_TRAVEL, 1.0)
        self._hands = tuple(hands)
        self.place(start)
        self.referee: Referee | None = None
        if task:
            task.begin(physics := Physics(self.model, self.data, cells))
            self.referee = Referee(task, physics)

    @property
    def time_s(self) -> float:
        return self._steps / self._kind.steps_per_s

    def place(self, joints: Floats) -> None:
        """Put the robot there, with no time passing."""
        self.data.qpos[self._addresses] = joints * self._scale
        for arm in self._hands:
            self.data.joint(f"{arm}.follower").qpos = self.data.joint(f"{arm}.gripper").qpos
        for name, column, multiplier in self._mimics:
            self.data.joint(name).qpos = multiplier * joints[column]
        self.command(joints)
        mujoco.mj_forward(self.model, self.data)

    def command(self, joints: Floats) -> None:
        self.data.ctrl = joints * self._scale

    def advance_to(self, time_s: float) -> None:
        steps = math.floor(time_s * self._kind.steps_per_s + 1e-3)
        per_look = self._kind.steps_per_look  # so that no score depends on how often anyone asks
        while self._steps < steps:
            until_judged = per_look - self._steps % per_look
            count = min(steps - self._steps, until_judged)
            mujoco.mj_step(self.model, self.data, count)
            self._steps += count
            mujoco.mj_kinematics(self.model, self.data)  # stepping leaves the poses one step old
            if self.model.nflex:
                mujoco.mj_flex(self.model, self.data)
            if self.referee and count == until_judged:
                self.referee.look()

    def joints(self) -> Floats:
        joints: Floats = self.data.qpos[self._addresses] / self._scale
        return np.where(self._grippers, joints.clip(0, 1), joints)

    def environment(self) -> Floats:
        return np.array(self.referee.environment() if self.referee else Environment(), np.float64)


def _empty_spec(steps_per_s: int) -> Any:
    spec = mujoco.MjSpec()
    spec.memory = 2**21
    spec.compiler.degree = False
    spec.option.timestep = 1 / steps_per_s
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # With the default cone, a held cube creeps out of the fingers.
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
    # Beside the belt's inertia the default is too loose, and a resting cube wanders.
    spec.option.tolerance = 1e-12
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
    add_shape(world, BOX, size, (0.86, 0.75, 0.60), Layer.GROUND, pos=place, **FIXTURE)

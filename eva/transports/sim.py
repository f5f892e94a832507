"""The simulator as a transport."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import Field

from eva.core.clock import Clock
from eva.core.errors import InputError, RigFault
from eva.core.rig import Declaration
from eva.core.values import STATE, Floats, Image, Observation, Progress
from eva.robots.description import Robot
from eva.sim.cameras import Pictures
from eva.sim.scenario import Scenario
from eva.sim.settings import sim_settings
from eva.sim.tasks import parse_scene
from eva.sim.workcell import Workcell

if TYPE_CHECKING:
    from eva.sim.world import World

_MAX_CATCH_UP_S = 0.5  # on a real clock; the rest of a longer silence never happened


class _Renderer(Protocol):
    def draw(self, positions: Floats, camera: str) -> Image: ...


class SimTransport:
    """The physics catches up with the clock whenever it is used, so it needs no thread."""

    def __init__(
        self,
        robot: Robot,
        clock: Clock,
        renderer: Literal["rays", "gl"] = "rays",
        noise: Annotated[int, Field(ge=0, le=127)] = 0,
    ) -> None:
        self._robot, self._clock, self._noise = robot, clock, noise
        self._settings = sim_settings(robot)
        self._gl = renderer == "gl"
        self._staged: World | None = None
        self._cells: dict[type[Scenario], tuple[Workcell, ...]] = {}

    @classmethod
    def declare(cls, settings: Mapping[str, Any]) -> Declaration:
        return Declaration(
            simulated=True, clock="virtual", copyable=True, brings_judge="sim", brings_reset="scene"
        )

    def open(self) -> None:
        self.stage({}, 0)
        if not self._clock.virtual:  # the first picture takes long, and no trial may wait for it
            dict(self.observe().images)

    def stage(self, scene: Mapping[str, Any], seed: int) -> None:
        from eva.sim.world import World

        task, wanted = parse_scene(scene)
        cells = self._workcells(task) if task else ()
        if not task:
            with suppress(InputError):  # a robot that can do no task can stand at a bare table
                cells = self._workcells(Scenario)  # type: ignore[type-abstract]
        self._staged = World(self._robot, self._settings, cells, task, wanted, seed)
        self._renderer = self._make_renderer(self._staged)
        self._seed, self._staged_at = seed, self._clock.now()
        self._started_at: float | None = None

    def place(self, joints: Floats) -> None:
        self.world.place(joints)
        self._renderer = self._make_renderer(self.world)

    def milestones(self, scene: Mapping[str, Any]) -> tuple[str, ...]:
        task, _ = parse_scene(scene)
        if task is None:
            return ()
        self._workcells(task)  # refuses a robot that cannot do it
        return tuple(task.milestones)

    def progress(self) -> Progress:
        return referee.progress if (referee := self.world.referee) else Progress(0, over=False)

    def true_state_names(self) -> tuple[str, ...]:
        referee = self.world.referee
        return ("task.0", "task.1", *referee.task.columns) if referee else ()

    def observe(self) -> Observation:
        world, now, cameras = self.world, self._catch_up(), self._robot.camera_names
        exposure = self._seed, round(1000 * (now - self._staged_at))
        draw = partial(self._draw, self._renderer, world.data.qpos.copy(), exposure)
        return Observation(
            time=now,
            joints=world.joints(),
            images=Pictures(cameras, draw),
            captured=dict.fromkeys((STATE, *cameras), now),
            environment=world.environment(),
        )

    def send(self, joints: Floats) -> None:
        now = self._catch_up()
        if self._started_at is None:
            self._started_at = now
        self.world.command(joints)

    def close(self) -> None:
        self._staged = None

    @property
    def world(self) -> "World":
        """The staged scene, with MuJoCo's model and data."""
        if self._staged is None:
            raise RigFault("The simulator is closed. Open it first.")
        return self._staged

    def _workcells(self, task: type[Scenario]) -> tuple[Workcell, ...]:
        if task not in self._cells:
            self._cells[task] = task.workcells(self._robot)
        return self._cells[task]

    def _catch_up(self) -> float:
        world, now = self.world, self._clock.now()
        if self._started_at is not None:
            if not self._clock.virtual:
                self._started_at = max(self._started_at, now - world.time_s - _MAX_CATCH_UP_S)
            world.advance_to(now - self._started_at)
        return now

    def _make_renderer(self, world: "World") -> _Renderer:
        if self._gl:
            from eva.sim.gl import GlRenderer

            return GlRenderer(world.model)
        from eva.sim.raycast import RayCaster

        return RayCaster(world.model, world.data.qpos.copy())

    def _draw(
        self, renderer: _Renderer, positions: Floats, exposure: tuple[int, int], camera: str
    ) -> Image:
        image = renderer.draw(positions, camera)
        if not self._noise:
            return image
        rng = np.random.default_rng([*exposure, self._robot.camera_names.index(camera)])
        grain = rng.integers(-self._noise, self._noise, image.shape, np.int16, endpoint=True)
        return np.asarray((image + grain).clip(0, 255), np.uint8)

"""A recorded episode in place of a robot. Nothing that is sent to it moves anything."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import NonNegativeInt

from eva.core import values
from eva.core.clock import Clock
from eva.core.errors import InputError
from eva.core.rig import Declaration
from eva.core.settings import choices
from eva.core.values import Floats, Image, Observation
from eva.episodes.names import ACTION, ENVIRONMENT, STATE, camera_of
from eva.robots.description import Robot
from eva.sim.cameras import Pictures

if TYPE_CHECKING:
    from eva.episodes.pictures import Reel


class DatasetTransport:
    """Shows the frame that `frame` is set to. The dataset is in the robot's own order and units."""

    def __init__(
        self,
        robot: Robot,
        clock: Clock,
        path: str,
        revision: str | None = None,
        episode: NonNegativeInt = 0,
        state_column: str = STATE,
        action_column: str = ACTION,
        cameras: dict[str, str] | None = None,
        instruction: str | None = None,
        state_parts: tuple[str | int, ...] = (),
        action_parts: tuple[str | int, ...] = (),
    ) -> None:
        self.frame = 0
        self._robot, self._clock = robot, clock
        self._wanted = path, revision, episode
        self._columns = {
            "state": (state_column, state_parts),
            "action": (action_column, action_parts),
        }
        self._instruction = instruction
        self._cameras = cameras or {}
        for name in self._cameras.keys() - robot.camera_names:
            remedy = choices(name, list(robot.camera_names))
            raise InputError(f"transport.cameras.{name} is no camera of {robot.name}. {remedy}")
        self._reels: dict[str, Reel] = {}

    @classmethod
    def declare(cls, settings: Mapping[str, Any]) -> Declaration:
        return Declaration(recorded=True, clock="virtual")

    @property
    def recorded_actions(self) -> Floats:
        """(frames, robot.width), in eva's units, as are `recorded_states`."""
        return self._actions

    def open(self) -> None:
        from eva.episodes.dataset import Episode

        self._episode = episode = Episode(*self._wanted, "transport")
        episode.check_units(self._robot.units)
        self.recorded_states, self._actions = (
            self._robot.from_native(episode.picked(column, role, parts, self._robot.width))
            for role, (column, parts) in self._columns.items()
        )
        simulated = ENVIRONMENT in episode.columns
        self._environments = episode.vectors(ENVIRONMENT, "path") if simulated else None
        given = self._instruction
        self.instructions = [given] * len(episode) if given else episode.instructions
        self.fps = episode.fps

    def observe(self) -> Observation:
        now, cameras, frame = self._clock.now(), self._robot.camera_names, self.frame
        return Observation(
            time=now,
            joints=self.recorded_states[frame],
            # Lazy, so that a camera which the policy does not use need not be in the dataset.
            images=Pictures(cameras, partial(self._picture, frame)),
            captured=dict.fromkeys((values.STATE, *cameras), now),
            environment=None if self._environments is None else self._environments[frame],
        )

    def send(self, joints: Floats) -> None:
        pass

    def close(self) -> None:
        while self._reels:
            self._reels.popitem()[1].close()

    def _picture(self, frame: int, camera: str) -> Image:
        if camera not in self._reels:
            keys = {camera_of(key): key for key in self._episode.cameras}
            if (name := camera_of(self._cameras.get(camera, camera))) not in keys:
                raise InputError(
                    f"The policy looks at {camera}, but the dataset's cameras are "
                    f"[{', '.join(keys)}]. Set transport.cameras.{camera} to one of them."
                )
            self._reels[camera] = self._episode.reel(keys[name])
        return self._reels[camera].picture(frame)

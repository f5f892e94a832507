"""A recorded demonstration as a reset."""

from functools import cached_property

import numpy as np
from pydantic import NonNegativeInt

from eva.core.errors import InputError
from eva.core.interfaces import Mover
from eva.core.rig import ResetEffect
from eva.core.task import Task
from eva.core.values import Floats
from eva.episodes.names import ACTION, STATE
from eva.robots.body import start_pose
from eva.robots.description import Robot

FURTHEST_RAD = 0.3  # from the joints to their commands, on average, and past a joint's limit


class ReplayReset:
    """Its actions are absolute joint positions in the robot's own units, as eva records them."""

    effect = ResetEffect(homes=True)

    def __init__(
        self,
        robot: Robot,
        path: str,
        revision: str | None = None,
        episode: NonNegativeInt = 0,
        action_column: str = ACTION,
    ) -> None:
        self._robot, self._episode, self._column = robot, (path, revision, episode), action_column

    def check(self, task: Task) -> None:
        start_pose(self._robot, task.start_pose)
        _ = self._demonstration

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        actions, rate_hz = self._demonstration
        rig.move_to(actions[0])
        rig.play(actions, rate_hz)
        rig.move_to(start_pose(self._robot, task.start_pose))

    @cached_property
    def _demonstration(self) -> tuple[Floats, float]:
        from eva.episodes.dataset import Episode

        robot, episode = self._robot, Episode(*self._episode, "reset")
        episode.check_units(robot.units)
        actions = robot.from_native(episode.vectors(self._column, "action_column", robot.width))
        states = robot.from_native(episode.vectors(STATE, "path's state", robot.width))
        excess = np.maximum(robot.lower - actions, actions - robot.upper).max(axis=0)
        # Deltas or velocities would pass for poses near zero, and send the arm there.
        errors = np.maximum(abs(actions - states).mean(axis=0), excess) * ~robot.grippers
        if errors.max() > FURTHEST_RAD:
            raise InputError(
                f"{episode.name}: the actions of {robot.names[errors.argmax()]} are no positions "
                f"of {robot.name} in {robot.units}. Record the reset with eva-collect."
            )
        return actions.clip(robot.lower, robot.upper), episode.fps

"""A Python function as a reset."""

import inspect

import numpy as np

from eva.core.errors import InputError, RigFault
from eva.core.hosting import HostedError
from eva.core.interfaces import Mover
from eva.core.rig import ResetEffect
from eva.core.task import Task
from eva.node.host import find
from eva.robots.body import start_pose
from eva.robots.description import Robot


class FunctionReset:
    """It runs in eva's process, since it steers the rig. A robot then goes to its start pose."""

    effect = ResetEffect(homes=True)

    def __init__(self, function: str, robot: Robot | None = None) -> None:
        self._name, self._robot = function, robot

    def check(self, task: Task) -> None:
        try:
            self._function = find(self._name)
        except Exception as error:
            raise InputError(
                f"The reset {self._name} cannot be loaded: {HostedError.of(error)}"
            ) from None
        if not callable(self._function):
            raise InputError(f"reset.function must name a function, and {self._name} is none.")
        try:
            inspect.signature(self._function).bind("rig", "task", "seed")
        except (TypeError, ValueError):
            raise InputError(f"The reset {self._name} must take (rig, task, seed).") from None
        if self._robot:
            start_pose(self._robot, task.start_pose)

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        done = self._function(rig, task, seed)
        if done is False or done is np.False_:
            raise RigFault(f"The reset {self._name} returned False.")
        if not (done is None or done is True or done is np.True_):  # such as a coroutine, or rows
            raise InputError(
                f"The reset {self._name} returned {done!r:.60}, which eva does not run. Move with "
                "rig.play or rig.move_to, and return nothing, or False if the reset failed."
            )
        if self._robot:
            rig.move_to(start_pose(self._robot, task.start_pose))

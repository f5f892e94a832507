"""A Python function as a reset."""

from eva.core.errors import InputError
from eva.core.interfaces import Mover
from eva.core.task import Task
from eva.node.host import find
from eva.robots.body import start_pose
from eva.robots.description import Robot


class FunctionReset:
    """It runs in eva's process, since it steers the rig. A robot then goes to its start pose."""

    def __init__(self, function: str, robot: Robot | None = None) -> None:
        self._name, self._robot = function, robot

    def check(self, task: Task) -> None:
        try:
            self._function = find(self._name)
        except Exception as error:
            raise InputError(f"The reset {self._name} cannot be loaded: {error!r:.300}") from None
        if not callable(self._function):
            raise InputError(f"reset.function must name a function, and {self._name} is none.")
        if self._robot:
            start_pose(self._robot, task.start_pose)

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        self._function(rig, task, seed)
        if self._robot:
            rig.move_to(start_pose(self._robot, task.start_pose))

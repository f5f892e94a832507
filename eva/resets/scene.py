"""Has a simulator draw the scene afresh."""

from typing import Protocol, runtime_checkable

from eva.core.errors import InputError
from eva.core.interfaces import Mover, Simulator
from eva.core.rig import ResetEffect
from eva.core.task import Task
from eva.core.values import Floats
from eva.robots.body import start_pose
from eva.robots.description import Robot


@runtime_checkable
class _Placing(Protocol):
    def place(self, joints: Floats) -> None:
        """Put the robot at a pose before the scene starts to move."""


class FreshScene:
    """A robot then goes to the start pose, if there is one: at once, if the simulator can."""

    effect = ResetEffect(only_homes=True, draws=True)

    def __init__(self, simulator: Simulator, robot: Robot | None = None) -> None:
        self._simulator = simulator
        self._robot = robot

    def check(self, task: Task) -> None:
        self._simulator.milestones(task.scene)
        if self._robot:
            start_pose(self._robot, task.start_pose)
        elif task.start_pose:
            raise InputError("start_pose needs a robot, and this rig has none. Remove it.")

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        self._simulator.stage(task.scene, seed)
        if self._robot and task.start_pose:
            go_to = self._simulator.place if isinstance(self._simulator, _Placing) else rig.move_to
            go_to(start_pose(self._robot, task.start_pose))

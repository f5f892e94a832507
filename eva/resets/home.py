"""Moves the robot slowly to its start pose, and leaves the scene to a person."""

from eva.core.interfaces import Mover
from eva.core.rig import ResetEffect
from eva.core.task import Task
from eva.robots.body import start_pose
from eva.robots.description import Robot


class Home:
    """The start pose is the robot's home, but for the groups that the protocol names."""

    effect = ResetEffect(homes=True, only_homes=True)

    def __init__(self, robot: Robot) -> None:
        self._robot = robot

    def check(self, task: Task) -> None:
        start_pose(self._robot, task.start_pose)

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        rig.move_to(start_pose(self._robot, task.start_pose))

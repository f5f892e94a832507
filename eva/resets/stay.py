"""Starts each trial from wherever the rig stands."""

from eva.core.interfaces import Mover
from eva.core.task import Task


class Stay:
    """For a rig that a person puts back by hand."""

    def check(self, task: Task) -> None:
        pass

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        pass

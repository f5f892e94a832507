"""Starts each trial from wherever the rig stands."""

from eva.core.interfaces import Mover
from eva.core.rig import ResetEffect
from eva.core.task import Task


class Stay:
    """For a rig that a person puts back by hand."""

    effect = ResetEffect(moves=False, only_homes=True)

    def check(self, task: Task) -> None:
        pass

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        pass

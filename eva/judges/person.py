"""Leaves the score to a person: at the console, or later with `eva score`."""

from eva.core.task import Task
from eva.core.values import Observation, Progress


class Person:
    """It sees no milestone and ends no trial, since the person's marks come from the console."""

    final = False

    def check(self, task: Task) -> None:
        pass

    def start(self, task: Task) -> None:
        pass

    def watch(self, time_s: float, observation: Observation) -> Progress:
        return Progress(0, over=False)

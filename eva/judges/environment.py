"""Scores a trial as its environment does."""

from eva.core.errors import InputError
from eva.core.interfaces import Simulator
from eva.core.task import Task
from eva.core.values import Observation, Progress


class EnvironmentJudge:
    """A protocol may give the milestones any names. With none, it only ends the trial."""

    final = True

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._most = 0

    def check(self, task: Task) -> None:
        known = self._simulator.milestones(task.scene)
        if task.milestones and len(task.milestones) != len(known):
            raise InputError(
                f"{task.condition} has {len(task.milestones)} milestones, and the environment "
                f"reports [{', '.join(known)}]. List all but the last in scene.milestones."
            )

    def start(self, task: Task) -> None:
        self._most = len(task.milestones)

    def watch(self, time_s: float, observation: Observation) -> Progress:
        progress = self._simulator.progress()
        return Progress(min(progress.milestones, self._most), progress.over)

"""Scores a trial from a simulator's true state."""

from eva.core.errors import InputError
from eva.core.interfaces import Simulator
from eva.core.task import Task
from eva.core.values import Observation, Progress


class SimJudge:
    """The protocol's milestones must be those that the simulator knows for its scene."""

    final = True

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator

    def check(self, task: Task) -> None:
        names = tuple(milestone.name for milestone in task.milestones)
        if names != (known := self._simulator.milestones(task.scene)):
            judged = ", ".join(known) or "nothing, as the protocol has no scene"
            raise InputError(
                f"The simulator cannot score {', '.join(names)}: it judges {judged}. "
                "Use operator=terminal, web or none."
            )

    def start(self, task: Task) -> None:
        pass

    def watch(self, time_s: float, observation: Observation) -> Progress:
        return self._simulator.progress()

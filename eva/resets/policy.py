"""A policy with an instruction of its own as a reset."""

from typing import Annotated, Any

from pydantic import Field

from eva.core.interfaces import Deploy, Mover
from eva.core.limits import MAX_TRIAL_S
from eva.core.rig import ResetEffect
from eva.core.task import Task, Text
from eva.robots.body import start_pose
from eva.robots.description import Robot


class PolicyReset:
    """It starts from the start pose, so that it treats every candidate's leavings alike."""

    effect = ResetEffect(homes=True)

    def __init__(
        self,
        deploy: Deploy,
        instruction: Text,
        policy: dict[str, Any],
        strategy: dict[str, Any],
        time_limit_s: Annotated[float, Field(gt=0, le=MAX_TRIAL_S)] = 20,
        robot: Robot | None = None,
    ) -> None:
        self._policy = deploy(policy, strategy, instruction)
        self._time_limit_s, self._robot = time_limit_s, robot

    def check(self, task: Task) -> None:
        if self._robot:
            start_pose(self._robot, task.start_pose)

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        self._go_to_start(rig, task)
        rig.follow(self._policy, self._time_limit_s, seed)
        self._go_to_start(rig, task)

    def _go_to_start(self, rig: Mover, task: Task) -> None:
        if self._robot:
            rig.move_to(start_pose(self._robot, task.start_pose))

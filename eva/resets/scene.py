"""Has a simulator draw the scene afresh."""

from typing import Protocol, runtime_checkable

from eva.core.draws import draw
from eva.core.errors import InputError
from eva.core.interfaces import Mover, NamesTrueState, Simulator
from eva.core.rig import ResetEffect
from eva.core.settings import choices
from eva.core.task import Task
from eva.core.values import Floats
from eva.robots.body import Body, start_pose
from eva.robots.description import Robot

MOST_DRAWS = 500


@runtime_checkable
class _Placing(Protocol):
    def place(self, joints: Floats) -> None:
        """Put the robot at a pose before the scene starts to move."""


class FreshScene:
    """A robot then goes to the start pose, if there is one: at once, if the simulator can."""

    effect = ResetEffect(only_homes=True, draws=True)

    def __init__(self, simulator: Simulator, body: Body, robot: Robot | None = None) -> None:
        self._simulator = simulator
        self._body = body
        self._robot = robot

    def check(self, task: Task) -> None:
        self._simulator.milestones(task.scene)
        if self._robot:
            start_pose(self._robot, task.start_pose)
        elif task.start_pose:
            raise InputError("start_pose needs a robot, and this rig has none. Remove it.")

    def run(self, rig: Mover, task: Task, seed: int) -> None:
        """The first start that is `within` the task's bounds, of a series that the seed fixes."""
        for attempt in range(MOST_DRAWS):
            self._draw(rig, task, draw(seed, "within", attempt) if attempt else seed)
            if not task.within or self._is_within(task):
                return
        raise InputError(
            f"None of {MOST_DRAWS} starts of {task.condition} was within its bounds. Widen them."
        )

    def _is_within(self, task: Task) -> bool:
        simulator, observation = self._simulator, self._simulator.observe()
        state = self._body.to_native(observation.joints)
        values = dict(zip(self._body.state_names, state, strict=True))
        if isinstance(simulator, NamesTrueState) and observation.environment is not None:
            values |= zip(simulator.true_state_names(), observation.environment, strict=False)
        for name in task.within.keys() - values.keys():
            raise InputError(f"within.{name} is no value of a start. {choices(name, [*values])}")
        return all(bounds.hold(values[name]) for name, bounds in task.within.items())

    def _draw(self, rig: Mover, task: Task, seed: int) -> None:
        self._simulator.stage(task.scene, seed)
        if self._robot and task.start_pose:
            go_to = self._simulator.place if isinstance(self._simulator, _Placing) else rig.move_to
            go_to(start_pose(self._robot, task.start_pose))

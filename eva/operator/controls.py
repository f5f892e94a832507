"""The groups of keys that work while the robot moves. A run offers those that it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from eva.operator.consoles.view import Action
from eva.robots.description import Robot
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.takeover import Takeover
from eva.runtime.teleop import Keyboard, Teleop

SHIFT_M = 0.01
TURN_RAD = 0.03
STROKE = 0.1
_SHIFTS = {
    "i": ("Forward", (1, 0, 0)),
    "k": ("Backward", (-1, 0, 0)),
    "j": ("Left", (0, 1, 0)),
    "l": ("Right", (0, -1, 0)),
    "u": ("Down", (0, 0, -1)),
    "o": ("Up", (0, 0, 1)),
}

type Facts = tuple[tuple[str, str], ...]


class Control(ABC):
    """An effect may return an ending for the run. A TrialError from it is only shown."""

    @abstractmethod
    def actions(self) -> tuple[Action, ...]: ...

    def places(self) -> tuple[str, ...]:
        """The key of each button that it can ever offer, apart from the pedals'."""
        return tuple(action.keys[0] for action in self.actions() if action.role != "main")

    def facts(self) -> Facts:
        return ()

    def notice(self) -> str:
        return ""


class Selection(Control):
    """One column of the robot, for jogging and plotting."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.column = 0

    @property
    def name(self) -> str:
        return self.robot.names[self.column]

    @property
    def group(self) -> str:
        return next(name for name, span in self.robot.spans.items() if self.column < span.stop)

    def actions(self) -> tuple[Action, ...]:
        joints = (
            Action("Previous joint", ("[",), partial(self._move, -1), "nudge"),
            Action("Next joint", ("]",), partial(self._move, 1), "nudge"),
        )
        if len(self.robot.spans) == 1:
            return joints
        return (*joints, Action("Next arm", ("w",), self._next_group))

    def facts(self) -> Facts:
        return (("Joint", self.name),)

    def _move(self, by: int) -> None:
        self.column = (self.column + by) % self.robot.width

    def _next_group(self) -> None:
        self.column = self.robot.spans[self.group].stop % self.robot.width


class Jog(Control):
    """Drives a keyboard: the selected joint, and the tool and gripper of its arm."""

    def __init__(self, keyboard: Keyboard, selection: Selection) -> None:
        self._keyboard = keyboard
        self._selection = selection

    def actions(self) -> tuple[Action, ...]:
        keyboard, robot, arm = self._keyboard, self._selection.robot, self._selection.group
        column = self._selection.column
        step = STROKE if robot.grippers[column] else TURN_RAD
        # A gripper that `g` has set off finishes its stroke.
        halt = partial(keyboard.halt, ~robot.grippers | (np.arange(robot.width) == column))
        nudge = partial(Action, role="nudge", let_go=halt)
        actions = [
            nudge(label, (key,), partial(keyboard.shift, arm, SHIFT_M * np.array(way)))
            for key, (label, way) in _SHIFTS.items()
            if arm in robot.arms
        ]
        if robot.groups[arm].gripper:
            actions.append(Action("Grip or let go", ("g",), partial(self._grip, arm)))
        return (
            *actions,
            nudge("Joint down", ("-",), partial(keyboard.turn, column, -step)),
            nudge("Joint up", ("=", "+"), partial(keyboard.turn, column, step)),
            *self._selection.actions(),
        )

    def places(self) -> tuple[str, ...]:
        return ("g", *_SHIFTS, "-", "=", *self._selection.places())

    def facts(self) -> Facts:
        selection, goal = self._selection, self._keyboard.goal
        if goal is None:
            return selection.facts()
        value = selection.robot.to_native(goal)[selection.column]
        return (("Joint", f"{selection.name} at {value:.3f}"),)

    def _grip(self, arm: str) -> None:
        column, goal = self._selection.robot.spans[arm].stop - 1, self._keyboard.goal
        self._keyboard.turn(column, -1 if goal is not None and goal[column] > 0.5 else 1)


class Assist(Control):
    """Takes over from the policy, and hands back or abandons. It also locks the grippers."""

    def __init__(
        self, takeover: Takeover, teleop: Teleop, selection: Selection, guard: RobotGuard
    ) -> None:
        self._takeover = takeover
        self._guard = guard
        self._teleop = teleop
        self._keys = keys_of(teleop, selection)

    def actions(self) -> tuple[Action, ...]:
        takeover = self._takeover
        if not takeover.teleop:
            return Action("Take over", ("t",), partial(takeover.take, self._teleop)), *self._lock()
        if takeover.paused:
            return ()
        return (
            Action("Hand back", ("t",), takeover.resume, "chosen"),
            Action("Abandon: drive back", ("x",), partial(takeover.abandon, self._guard)),
            *self._lock(),
            *(action for keys in self._keys for action in keys.actions()),
        )

    def places(self) -> tuple[str, ...]:
        return ("t", "m", "x", *(key for keys in self._keys for key in keys.places()))

    def facts(self) -> Facts:
        if not self._takeover.teleop:
            return ()
        return tuple(fact for keys in self._keys for fact in keys.facts())

    def _lock(self) -> tuple[Action, ...]:
        """A lock is set during a takeover, and outlasts it."""
        takeover, grippers = self._takeover, self._guard.robot.grippers
        if takeover.locked is not None:
            return (Action("Unlock the gripper", ("m",), partial(takeover.lock, None), "chosen"),)
        if takeover.teleop and takeover.guarded and grippers.any():
            return (Action("Lock the gripper", ("m",), partial(takeover.lock, grippers)),)
        return ()


class Pause(Control):
    """Holds the robot within a run. Only then is there typing, in which Space stops nothing.

    `reworded` is told of each new instruction. Without it, the instruction cannot be changed.
    """

    def __init__(self, takeover: Takeover, reworded: Callable[[str], None] | None) -> None:
        self._takeover = takeover
        self._reworded = reworded

    def actions(self) -> tuple[Action, ...]:
        takeover = self._takeover
        if not takeover.paused:
            return (Action("Pause", ("p",), takeover.pause),)
        resume = Action("Continue", ("p",), takeover.proceed, "chosen", moves=True)
        if not self._reworded:
            return (resume,)
        return resume, Action("Instruction", ("n",), self._reword, text=takeover.instruction)

    def places(self) -> tuple[str, ...]:
        return ("p", "n") if self._reworded else ("p",)

    def _reword(self, text: str) -> None:
        if text and self._reworded:
            self._takeover.instruction = text
            self._reworded(text)


class Prompter(Control):
    """Steps through a list of sub-goals."""

    def __init__(self, texts: tuple[str, ...]) -> None:
        self.index = 0
        self._texts = texts

    def actions(self) -> tuple[Action, ...]:
        return (Action("Next sub-goal", ("s",), self._advance),)

    def facts(self) -> Facts:
        return (("Next sub-goal", self._texts[(self.index + 1) % len(self._texts)]),)

    def _advance(self) -> None:
        self.index = (self.index + 1) % len(self._texts)


def keys_of(teleop: Teleop, selection: Selection) -> list[Control]:
    """The keys that a source needs. A leader arm needs none."""
    return [Jog(teleop, selection)] if isinstance(teleop, Keyboard) else []

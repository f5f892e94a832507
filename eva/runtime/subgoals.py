"""An instruction that changes during a run: with the milestones, by a key, or from a planner."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import Protocol

from eva.core.clock import Clock
from eva.core.errors import PolicyError, PolicyLost
from eva.core.hosting import HostedError
from eva.core.settings import build
from eva.core.values import Observation
from eva.robots.description import Robot
from eva.runtime.pilot import Move, Pilot, Tick
from eva.runtime.settings import SubgoalSettings
from eva.runtime.worker import Worker

MAX_SUBGOAL = 2000  # characters


@dataclass(frozen=True)
class Situation:
    """What a planner is told."""

    instruction: str  # the whole task's
    subgoal: str | None  # the planner's last answer
    time_s: float  # since the run began
    observation: Observation
    milestones: tuple[str, ...]
    reached: int


class Planner(Protocol):
    """A user's class, made anew for each run. It is called on a thread of its own."""

    def plan(self, situation: Situation) -> str:
        """The instruction that the policy is to follow now."""


def make_planner(settings: SubgoalSettings, robot: Robot | None) -> Planner:
    config = settings.planner or {}
    planner: Planner = build(config, "control.subgoals.planner", Planner, robot=robot)
    return planner


class Subgoals:
    """Gives a pilot the instruction that `source` names. A policy waits until there is one."""

    def __init__(self, pilot: Pilot, source: Callable[[Tick], str | None]) -> None:
        self.instruction = pilot.instruction
        self._pilot = pilot
        self._source = source

    @property
    def rate_hz(self) -> float:
        return self._pilot.rate_hz

    def step(self, tick: Tick) -> Move:
        if (subgoal := self._source(tick)) is None:
            return self._pilot.step(replace(tick, instructed=False))
        self.instruction = self._pilot.instruction = subgoal
        return self._pilot.step(tick)


class PlannerClient:
    """Asks each period, and as soon as a milestone is marked. Simulated time waits for it."""

    def __init__(
        self,
        settings: SubgoalSettings,
        robot: Robot | None,
        clock: Clock,
        instruction: str,
        milestones: Sequence[str],
    ) -> None:
        self._planner = make_planner(settings, robot)
        self._settings = settings
        self._patience_s = settings.timeout_s if clock.virtual else 0
        self._instruction, self._milestones = instruction, tuple(milestones)
        self._subgoal: str | None = None
        self._asked = (-settings.period_s, 0)  # when, and at how many milestones
        self._flight: Future[str] | None = None

    def poll(self, tick: Tick, reached: int) -> str | None:
        """The newest sub-goal. A planner that fails ends the run as a policy's failure does."""
        due = tick.time_s >= self._asked[0] + self._settings.period_s or reached != self._asked[1]
        if due and not self._flight:
            self._ask(tick, reached)
        if self._flight and wait([self._flight], self._patience_s).done:
            self._subgoal, self._flight = _checked(self._flight), None
        waited_s = self._patience_s + tick.time_s - self._asked[0]
        if self._flight and waited_s >= (timeout_s := self._settings.timeout_s):
            raise PolicyLost(
                f"The planner gave no answer in {timeout_s:g} s (control.subgoals.timeout_s)."
            )
        return self._subgoal

    def _ask(self, tick: Tick, reached: int) -> None:
        situation = Situation(
            self._instruction,
            self._subgoal,
            tick.time_s,
            tick.observation,
            self._milestones,
            reached,
        )
        worker = Worker("planner")  # one for each call, so that a run leaves none to close
        self._flight = worker.submit(lambda: self._planner.plan(situation))
        self._asked = tick.time_s, reached
        worker.close()


def _checked(answer: Future[str]) -> str:
    if error := answer.exception():
        raise PolicyError(f"The planner raised {HostedError.of(error)}") from error
    subgoal = answer.result()
    if not (isinstance(subgoal, str) and subgoal.strip() and len(subgoal) <= MAX_SUBGOAL):
        raise PolicyError(f"The planner returned {subgoal!r:.60}. Return a short instruction.")
    return subgoal

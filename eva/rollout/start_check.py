"""Brings the rig to a trial's start with nobody there, and checks that it is one."""

from collections.abc import Callable

import numpy as np

from eva.core.errors import InputError, Paused, TrialError
from eva.core.hosting import HostedError
from eva.core.task import Task
from eva.core.values import Observation
from eva.design.night import StartSettings
from eva.node.host import find
from eva.rollout.plan import PlannedTrial
from eva.rollout.rollout import Rollout
from eva.runtime.resetting import Unfinished
from eva.scoring.recordings import one_moment


class StartCheck:
    """`failed` is told why each attempt failed."""

    def __init__(
        self,
        rollout: Rollout,
        settings: StartSettings,
        failed: Callable[[str], None] = lambda reason: None,
    ) -> None:
        self._rollout, self._settings, self._failed = rollout, settings, failed
        self._is_ready = load_check(settings)
        self._drawn = rollout.starts.effect.draws
        self._asks_judge = settings.judge and rollout.judge.automatic and not self._drawn

    @property
    def checks(self) -> bool:
        return bool(self._is_ready or self._asks_judge)

    def prepare(self, plan: PlannedTrial) -> None:
        """Return once the trial can start, or raise Paused. A fault in motion is never retried."""
        attempts = 1 if self._drawn else self._settings.attempts
        for _ in range(attempts):
            outcome = self._rollout.prepare(plan, lambda: None)
            if isinstance(outcome, Unfinished):
                problem = outcome.error
            elif outcome.ending != "finished":
                raise Paused(outcome.error or "The reset was stopped.")
            else:
                problem = self._problem(plan.task) if self.checks else None
            if not problem:
                return
            self._failed(problem)
        raise Paused(problem if attempts == 1 else f"The reset failed {attempts} times. {problem}")

    def _problem(self, task: Task) -> str | None:
        rollout = self._rollout
        try:
            observation = rollout.deployment.observe()
        except TrialError as error:
            raise Paused(str(error)) from None
        try:
            if self._is_ready:
                scene = one_moment(
                    observation, 0.0, task, rollout.design.body, rollout.design.body.camera_names
                )
                if not isinstance(ready := self._is_ready(scene), bool | np.bool_):
                    return f"start.function returned {ready!r:.60}. It must return True or False."
                if not ready:
                    return "start.function says that the scene is not ready."
            return self._judged(task, observation) if self._asks_judge else None
        except Exception as error:
            return f"The start could not be checked: {HostedError.of(error)}"

    def _judged(self, task: Task, observation: Observation) -> str | None:
        if client := self._rollout.judge.client:
            answer = client.look(task, observation).result()
            if answer.reached is None:
                return f"The start could not be checked. {answer.error}"
            reached, over = answer.reached, False
        else:
            self._rollout.judge.watcher.start(task)
            progress = self._rollout.judge.watcher.watch(0.0, observation)
            reached, over = progress.milestones, progress.over
        if task.milestones and reached == len(task.milestones):
            return "The judge sees success in the scene before the trial has begun."
        return "The judge sees that the task cannot be done from this scene." if over else None


def load_check(settings: StartSettings) -> Callable[..., object] | None:
    """`start.function`, if there is one."""
    if settings.function is None:
        return None
    try:
        function: Callable[..., object] = find(settings.function)
    except Exception as error:
        raise InputError(f"start.function cannot be loaded: {HostedError.of(error)}") from None
    if not callable(function):
        raise InputError(f"start.function must name a function, and {settings.function} is none.")
    return function

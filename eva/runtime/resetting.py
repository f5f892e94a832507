"""Runs a reset, with the rig under the guard."""

from collections.abc import Callable

import numpy as np

from eva.core.errors import EvaError, TrialError
from eva.core.interfaces import Reset
from eva.core.task import Task
from eva.core.values import Ending, Floats, Observation
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Outcome

type StopCheck = Callable[[], Ending | None]


def run_reset(
    reset: Reset, deployment: Deployment, task: Task, seed: int, rate_hz: float, stop: StopCheck
) -> Outcome:
    """The outcome is `finished` if a trial can start. `rate_hz` is that of moves to a pose."""
    try:
        reset.run(_GuardedRig(deployment, rate_hz, stop), task, seed)
    except _Halted as halted:
        return halted.outcome
    except TrialError as error:
        return Outcome(error.ending, 0.0, str(error))
    except EvaError:
        raise
    except Exception as error:
        return Outcome("rig_fault", 0.0, f"The reset raised {error!r:.300}")
    deployment.stay()
    return Outcome("finished", 0.0)


class _Halted(BaseException):
    """No `except Exception` in a reset can carry on after a stop."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class _GuardedRig:
    """The `Mover` that a reset is given."""

    def __init__(self, deployment: Deployment, rate_hz: float, stop: StopCheck) -> None:
        self._deployment = deployment
        self._rate_hz = rate_hz
        self._stop = stop

    def observe(self) -> Observation:
        return self._deployment.observe()

    def move_to(self, joints: Floats) -> None:
        _require_finished(self._deployment.home(np.asarray(joints), self._rate_hz, self._stop))

    def play(self, actions: Floats, rate_hz: float) -> None:
        rows = np.asarray(actions, np.float64)
        _require_finished(self._deployment.play(rows, rate_hz, self._stop))


def _require_finished(outcome: Outcome) -> None:
    if outcome.ending != "finished":
        raise _Halted(outcome)

"""Runs a reset, with the rig under the guard."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eva.core.errors import EvaError, MotorFault, RigFault, TrialError, UnsafeAction
from eva.core.hosting import HostedError
from eva.core.interfaces import Reset, Strategy
from eva.core.limits import MAX_RATE_HZ
from eva.core.task import Task
from eva.core.values import Ending, Floats, Observation
from eva.robots.description import Robot
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Motion, MotionEnd, Unrecorded
from eva.runtime.policy_client import PolicyClient

type StopCheck = Callable[[], Ending | None]


class Unfinished(MotionEnd):
    """The reset itself gave up. No motion went wrong, so it is safe to try again."""


@dataclass(frozen=True)
class ResetPolicy:
    """What `Deploy` makes."""

    client: PolicyClient
    strategy: Strategy
    instruction: str


def run_reset(
    reset: Reset, deployment: Deployment, task: Task, seed: int, rate_hz: float, stop: StopCheck
) -> MotionEnd:
    """The outcome is `finished` if a trial can start. `rate_hz` is that of moves to a pose."""
    try:
        reset.run(_GuardedRig(deployment, rate_hz, stop), task, seed)
    except _Halted as halted:
        return halted.outcome
    except UnsafeAction as error:
        cause = str(error).replace(" in policy.actions", "")  # no policy has a part in it
        return MotionEnd(error.ending, 0.0, f"The guard refused the reset. {cause}")
    except TrialError as error:
        gave_up = isinstance(error, RigFault) and not isinstance(error, MotorFault)
        return (Unfinished if gave_up else MotionEnd)(error.ending, 0.0, str(error))
    except EvaError:
        raise
    except (Exception, SystemExit) as error:
        return MotionEnd("rig_fault", 0.0, f"The reset raised {HostedError.of(error)}")
    deployment.stay()
    return MotionEnd("finished", 0.0)


class _Halted(BaseException):
    """No `except Exception` in a reset can carry on after a stop."""

    def __init__(self, outcome: MotionEnd) -> None:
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
        pose, width = np.array(joints, np.float64), self._deployment.guard.body.width
        if pose.shape != (width,):
            raise ValueError(f"move_to takes {width} numbers, and got shape {pose.shape}")
        _require_finished(self._deployment.home(pose, self._rate_hz, self._stop))

    def play(self, actions: Floats, rate_hz: float) -> None:
        rows, width = np.array(actions, np.float64), self._deployment.guard.body.width
        if rows.shape[1:] != (width,) or not len(rows):
            raise ValueError(f"play takes rows of {width} numbers, and got shape {rows.shape}")
        if not 1 <= rate_hz <= MAX_RATE_HZ:
            raise ValueError(f"play takes a rate_hz from 1 to {MAX_RATE_HZ:g}, and got {rate_hz}")
        _require_finished(self._deployment.play(rows, rate_hz, self._stop))

    def follow(self, policy: ResetPolicy, time_limit_s: float, seed: int) -> None:
        client, guard = policy.client, self._deployment.guard
        rate_hz = client.settings.rate_hz
        if isinstance(guard.body, Robot):
            rate_hz = max(rate_hz, self._rate_hz)
        try:
            client.reset(seed)
            pilot = Autopilot(client, policy.strategy, guard, Unrecorded(), policy.instruction)
            self._deployment.stay()
            motion = Motion(pilot, lambda *_: self._stop(), time_limit_s, rate_hz)
            outcome = self._deployment.run(motion)
        except TrialError as error:
            outcome = MotionEnd(error.ending, 0.0, str(error))
        if outcome.ending != "timed_out":
            kind = Unfinished if outcome.ending in ("policy_error", "policy_lost") else MotionEnd
            error_text = outcome.error and f"While the reset's policy drove: {outcome.error}"
            raise _Halted(kind(outcome.ending, outcome.duration_s, error_text))


def _require_finished(outcome: MotionEnd) -> None:
    if outcome.ending != "finished":
        raise _Halted(outcome)

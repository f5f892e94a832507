"""Errors that eva raises on purpose. Each message is one line: the cause, then the remedy."""

from typing import ClassVar

from eva.core.values import Ending


class EvaError(Exception):
    """A failure that the user can act on. Commands print it and exit with code 1."""


class InputError(EvaError):
    """A wrong option, key, value or file. Commands print it and exit with code 2."""


class MissingExtra(InputError):
    """An optional dependency is not installed."""

    def __init__(self, subject: str, extra: str) -> None:
        super().__init__(subject, extra)  # so that it can come back from a worker process

    def __str__(self) -> str:
        return (
            "{0} needs the {1} extra. "
            'In eva\'s folder, run `pip install ".[{1}]"` or `uv sync --extra {1}`.'
        ).format(*self.args)


class TrialError(EvaError):
    """Ends the running trial, with the robot holding."""

    ending: ClassVar[Ending]


class UnsafeAction(TrialError):
    """The guard refused a chunk or a command."""

    ending = "unsafe_action"


class PolicyError(TrialError):
    """The policy answered, but with an error or with something that is no chunk."""

    ending = "policy_error"


class PolicyLost(TrialError):
    """The policy could not be reached, or did not answer in time."""

    ending = "policy_lost"


class RigFault(TrialError):
    """A sensor is stale or lost, or the link to the robot failed."""

    ending: ClassVar[Ending] = "rig_fault"


class Stalled(TrialError):
    """eva's own process stood still for too long."""

    ending = "interrupted"


class MotorFault(RigFault):
    """A motor has overheated or shut itself off. In a trial, that counts against the candidate."""

    ending = "motor_fault"


class Paused(EvaError):
    """The campaign stops here, with the robot holding, and can be resumed."""


class JudgeError(EvaError):
    """A judge gave no answer. The trial is kept, and a person scores it."""


class StoreError(EvaError):
    """The store cannot be written or read."""

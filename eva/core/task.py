"""What one trial asks for. Judges and resets are told this, and never which candidate runs."""

from typing import Annotated, Any

from pydantic import StringConstraints, model_validator

from eva.core.settings import Settings

type Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]


class Named(Settings):
    """May be written as its name alone."""

    name: Text

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Milestone(Named):
    """A step of the task. Milestones are reached in order."""

    criterion: str = ""


class Bounds(Settings):
    """Of one value of a start. An end that is left out is open."""

    above: float | None = None
    below: float | None = None

    def hold(self, value: float) -> bool:
        return (self.above is None or value > self.above) and (
            self.below is None or value < self.below
        )


class Task(Settings):
    """A condition, with everything filled in."""

    condition: str
    setup: str
    instruction: str
    milestones: tuple[Milestone, ...]
    time_limit_s: float
    start_pose: dict[str, tuple[float, ...]]
    scene: dict[str, Any]
    within: dict[str, Bounds] = {}

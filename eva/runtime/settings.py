"""The runtime's config keys."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from eva.core.errors import InputError
from eva.core.limits import MAX_RATE_HZ
from eva.core.settings import Settings

type Rate = Annotated[float, Field(ge=1, le=MAX_RATE_HZ)]
type Latencies = Annotated[tuple[NonNegativeFloat, ...], Field(min_length=1)]  # to draw from

POLICY_CONTEXT = ("robot", "body", "space", "rate_hz", "given")  # what a policy's class may name


class GuardSettings(Settings):
    """`guard.*`. Joint and speed limits are the robot's."""

    max_excess_rad: PositiveFloat = 0.2
    max_jump_rad: PositiveFloat = 0.5
    max_clipped_s: PositiveFloat = 0.4  # of any second
    max_stall_s: PositiveFloat = 0.75
    max_age_s: PositiveFloat = 0.3
    max_frozen_s: PositiveFloat = 0.5
    home_speed_rad_s: PositiveFloat = 0.6
    home_tolerance_rad: PositiveFloat = 0.05

    def check_units(self) -> None:
        """A figure in degrees or milliseconds would switch its limit off in silence."""
        for key, value in self:
            unit, most = ("radians", 10) if "_rad" in key else ("seconds", 100)
            if value > most and key != "max_frozen_s":  # a still scene may rightly look frozen
                raise InputError(f"guard.{key} is in {unit}, and at most {most}, not {value:g}.")


class SubgoalSettings(Settings):
    """`control.subgoals.*`."""

    source: Literal["milestones", "operator", "planner"]
    texts: tuple[str, ...] = ()  # in order; default: the milestones' names
    planner: dict[str, Any] | None = None  # a `_target_` and its arguments
    period_s: PositiveFloat = 1
    timeout_s: PositiveFloat = 5

    @model_validator(mode="after")
    def _planner_is_used(self) -> Self:
        if (self.source == "planner") != (self.planner is not None):
            raise ValueError("source=planner and planner._target_ go together. Set both, or none.")
        return self


class ControlSettings(Settings):
    """`control.*`."""

    rate_hz: Rate | None = None
    subgoals: SubgoalSettings | None = None


class Timeouts(Settings):
    """`policy.timeouts.*`."""

    connect_s: PositiveFloat = 10
    warmup_s: PositiveFloat = 300
    reply_s: PositiveFloat = 5


class PolicySettings(Settings):
    """The `policy.*` keys that eva reads itself. The rest go to the policy's class."""

    label: str | None = None
    rate_hz: Rate
    latency_ms: NonNegativeFloat | Latencies | None = None
    # `auto` is what the policy declares. None is a fifth of a chunk, and the robot's home.
    execute_ticks: PositiveInt | Literal["auto", "whole"] | None = None
    start_pose: Annotated[tuple[float, ...], Field(min_length=1)] | Literal["auto"] | None = None
    timeouts: Timeouts = Timeouts()
    keep_loaded: PositiveInt | None = None  # models in memory; default: 4 in a selection, or all
    perturb: str | None = None  # as `read_perturbation` takes it
    actions: dict[str, Any] = {"kind": "robot"}
    state: dict[str, Any] = {"kind": "robot"}

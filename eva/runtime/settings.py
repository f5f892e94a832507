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

    max_excess_rad: PositiveFloat = 0.2  # how far a row may lie past a joint limit
    max_jump_rad: PositiveFloat = 0.5  # how far a row may lie from where the arm can be
    max_clipped_s: PositiveFloat = 0.4  # how much of any second a joint may be clipped for
    max_stall_s: PositiveFloat = 0.75  # how long eva itself may stand still
    max_age_s: PositiveFloat = 0.3  # how old a reading may be
    max_frozen_s: PositiveFloat = 0.5  # how long a picture may stay the same
    home_speed_rad_s: PositiveFloat = 0.6  # how fast the robot homes
    home_tolerance_rad: PositiveFloat = 0.05  # how near home it must come

    def check_units(self) -> None:
        """A figure in degrees or milliseconds would switch its limit off in silence."""
        for key, value in self:
            unit, most = ("radians", 10) if "_rad" in key else ("seconds", 100)
            if value > most and key != "max_frozen_s":  # a still scene may rightly look frozen
                raise InputError(f"guard.{key} is in {unit}, and at most {most}, not {value:g}.")


class SubgoalSettings(Settings):
    """`control.subgoals.*`."""

    source: Literal["milestones", "operator", "planner"]  # what moves on to the next sub-goal
    texts: tuple[str, ...] = ()  # the sub-goals in order; default: the milestones' names
    planner: dict[str, Any] | None = None  # the planner's `_target_` and its arguments
    period_s: PositiveFloat = 1  # time between questions to the planner; a mark also prompts one
    timeout_s: PositiveFloat = 5  # time for its answer

    @model_validator(mode="after")
    def _planner_is_used(self) -> Self:
        if (self.source == "planner") != (self.planner is not None):
            raise ValueError("source=planner and planner._target_ go together. Set both, or none.")
        return self


class ControlSettings(Settings):
    """`control.*`."""

    rate_hz: Rate | None = None  # commands a second; default: the policy's rate
    subgoals: SubgoalSettings | None = None


class Timeouts(Settings):
    """`policy.timeouts.*`."""

    connect_s: PositiveFloat = 10  # time for the handshake, and the reset before each trial
    warmup_s: PositiveFloat = 300  # time for the first replies, which may compile the model
    reply_s: PositiveFloat = 5  # time for each reply during a trial


class PolicySettings(Settings):
    """The `policy.*` keys that eva reads itself. The rest go to the policy's class."""

    label: str | None = None  # the checkpoint's name, and your word for its weights on resuming
    rate_hz: Rate  # the rate that the policy was trained at; default: a preset's, or else required
    # the least time that a reply takes; default: the time that it does take
    latency_ms: NonNegativeFloat | Latencies | None = None
    # rows run from each chunk; auto is what the policy declares, and null a fifth
    execute_ticks: PositiveInt | Literal["auto", "whole"] | None = None
    # an arm's joints in radians; auto is what the policy declares, and null home
    start_pose: Annotated[tuple[float, ...], Field(min_length=1)] | Literal["auto"] | None = None
    timeouts: Timeouts = Timeouts()
    keep_loaded: PositiveInt | None = None  # models in memory; default: 4 in a selection, or all
    perturb: str | None = None  # a change to what the policy is sent, such as blank:CAMERA
    actions: dict[str, Any] = {"kind": "robot"}  # what the policy's rows mean
    state: dict[str, Any] = {"kind": "robot"}  # what state it expects

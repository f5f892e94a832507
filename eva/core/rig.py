"""What a rig declares about itself. Whatever it leaves unsaid is taken as for a real robot."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from eva.core.limits import MAX_RATE_HZ
from eva.core.settings import Settings
from eva.core.values import STATE, Floats


class Column(Settings):
    """One number of an action, in the rig's own units."""

    name: str
    # To hold is to repeat a position, and to send zero for a velocity, a delta or a torque.
    hold: Literal["repeat", "zero"]
    lower: float | None = None
    upper: float | None = None
    discrete: bool = False  # its values are choices, which are never averaged
    start: float = 0  # what `repeat` sends before any action, unless the state has this name

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        lower = -np.inf if self.lower is None else self.lower
        upper = np.inf if self.upper is None else self.upper
        if lower > upper or (self.hold == "zero" and not lower <= 0 <= upper):
            raise ValueError(f"{self.name} needs lower <= upper, and room for 0 if that holds it.")
        return self


class Signals(Settings):
    """What a rig with no robot file takes and gives. eva converts none of it."""

    name: str
    actions: tuple[Column, ...] = Field(min_length=1)
    state_names: tuple[str, ...] = ()  # the columns of `Observation.joints`
    camera_names: tuple[str, ...] = ()
    rate_hz: float | None = Field(None, ge=1, le=MAX_RATE_HZ)  # the default of `policy.rate_hz`

    @model_validator(mode="after")
    def _names_are_usable(self) -> Self:
        if len({column.name for column in self.actions}) < len(self.actions):
            raise ValueError("actions must name each column once.")
        if any(name == STATE or "/" in name for name in self.camera_names):
            raise ValueError(f"a camera needs another name: no /, and not {STATE}.")
        return self

    def __eq__(self, other: object) -> bool:
        """By fields alone: pydantic would also compare the cached arrays."""
        return isinstance(other, Signals) and self.model_dump() == other.model_dump()

    # The rest is what a `Robot` also has.

    @property
    def units(self) -> str:
        return "native"

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.actions)

    @property
    def width(self) -> int:
        return len(self.actions)

    @property
    def spans(self) -> dict[str, slice]:
        return {"action": slice(0, self.width)}

    @cached_property
    def lower(self) -> Floats:
        return np.array([-np.inf if c.lower is None else c.lower for c in self.actions])

    @cached_property
    def upper(self) -> Floats:
        return np.array([np.inf if c.upper is None else c.upper for c in self.actions])

    @cached_property
    def grippers(self) -> NDArray[np.bool_]:
        return np.zeros(self.width, np.bool_)

    @cached_property
    def smooth(self) -> NDArray[np.bool_]:
        return np.array([not column.discrete for column in self.actions])

    @cached_property
    def held_at_zero(self) -> NDArray[np.bool_]:
        return np.array([column.hold == "zero" for column in self.actions])

    def to_native(self, values: Floats) -> Floats:
        return values

    def from_native(self, values: ArrayLike) -> Floats:
        return np.asarray(values, np.float64)


class Terms(Settings):
    """What an `EnvironmentTransport` brings in place of a protocol."""

    instruction: str
    time_limit_s: float | None
    has_success: bool  # otherwise it has no milestones, and only its reward can be compared
    has_rate: bool  # otherwise its rate is nominal, and no latency can be charged
    rate_doubt: str | None = None  # why it has none, after its name
    hold_doubt: str | None = None  # what is not known of holding, with the setting that tells
    success_hint: str | None = None  # where it may report a success that eva does not read


class ResetEffect(Settings):
    """What a reset's attribute `effect` declares. One with none may move the rig in any way."""

    moves: bool = True
    homes: bool = False  # it leaves a robot at the start pose, so eva may park it there too
    only_homes: bool = False  # it moves nothing but the robot, and that only to the start pose
    draws: bool = False  # a simulator makes the scene anew, and the seed fixes it


class Declaration(Settings):
    """What a transport's class method `declare` returns. It is locked into the design."""

    simulated: bool = False  # nothing real can move, and results say that they are simulated
    clock: Literal["real", "virtual"] = "real"  # virtual time passes only as the loop says
    copyable: bool = False  # several copies can run at once, and give the same trials
    signals: Signals | None = None  # None: those of the robot's file
    brings_judge: str = "operator"  # an option of `judge=`
    brings_reset: str | None = None  # an option of `reset=`; None: home, where there is a robot
    environment: Terms | None = None  # the world then waits for a policy that sets no latency
    leader: bool = False  # it is `Teleoperable`
    recorded: bool = False  # it shows a recording, so that nothing moves and nothing is scored
    identity: dict[str, Any] = {}  # JSON: versions, a calibration's hash

    @model_validator(mode="after")
    def _real_rigs_keep_real_time(self) -> Self:
        if (self.clock == "virtual" or self.copyable) and not (self.simulated or self.recorded):
            raise ValueError("a virtual clock and copies need simulated=True.")
        return self

"""Immutable values that cross between layers.

Unless a field says otherwise it is in eva's units: radians, metres, seconds on eva's clock,
RGB pictures, and grippers from 0 (closed) to 1 (open).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Image = NDArray[np.uint8]  # (height, width, 3), RGB
# How many rows of a chunk are meant to be run. `whole` is all, if the rig stops for each chunk.
type ExecuteTicks = int | Literal["whole"] | None

Ending = Literal[
    "finished",
    "timed_out",
    "stopped",
    "unsafe_action",
    "policy_error",
    "motor_fault",
    "rig_fault",
    "policy_lost",
    "interrupted",
]
FAILURES: frozenset[Ending] = frozenset({"stopped", "unsafe_action", "policy_error", "motor_fault"})
VOIDS: frozenset[Ending] = frozenset({"rig_fault", "policy_lost", "interrupted"})

# What a trial's streams can show of how it failed. Each is also a failure's tag.
FailureKind = Literal["empty grasp", "drop", "retry", "contact", "freeze", "dithering", "too slow"]

# A trial's metric where no step time is known: its seconds are those of a video at this rate.
NOMINAL_RATE = "nominal_hz"

STATE = "state"  # the joints' key in `Observation.captured`


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Observation:
    """The newest reading of every stream."""

    time: float  # when the snapshot was captured; a chunk is placed by this
    joints: Floats  # the state: (robot.width,), or a rig's own `Signals.state_names`
    # May be lazy: a simulated picture is drawn when it is first looked up, on that thread.
    images: Mapping[str, Image]
    captured: Mapping[str, float]  # for STATE and each camera, when it was captured
    # When each camera's pixels last differed. A camera that is absent here cannot freeze.
    changed: Mapping[str, float] = field(default_factory=dict)
    environment: Floats | None = None  # a simulated scene's true state
    leader: Floats | None = None  # (robot.width,), a leader arm's command during teleoperation
    raw: Any = None  # the observation as an environment gave it
    # Call it before the next `observe` if lazy pictures may be looked up after that: an
    # environment can draw only its present state.
    keep_images: Callable[[], None] = field(default=_nothing, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        """A copy is plain data: it holds every picture, and no link to the rig."""
        return vars(self) | {"images": dict(self.images), "keep_images": _nothing}


@dataclass(frozen=True)
class Frame:
    """What a policy sees at one tick."""

    state: Floats  # in the policy's own state space and units
    images: Mapping[str, Image]  # by the robot's camera names, at the cameras' own size
    environment: Floats | None = None
    raw: Any = None  # as in `Observation`


@dataclass(frozen=True)
class Request:
    """One question to a policy."""

    instruction: str
    frame: Frame
    timeout_s: float  # past this, `infer` raises PolicyLost and drops its connection
    # One frame for each of `PolicyInfo.history`. A trial's first frame stands in for earlier ones.
    history: tuple[Frame, ...] = ()
    # RTC: the rows still queued, (n, columns) in the policy's own units. Row 0 is for `frame`.
    prefix: Floats | None = None
    delay_ticks: int = 0  # RTC: how many of those rows will have run when the reply arrives
    tick: float = 0.0  # ticks of motion before `frame`; the count stands while the robot holds


@dataclass(frozen=True)
class Reply:
    """A policy's answer."""

    rows: NDArray[Any]  # as returned: (horizon, columns) in the policy's units; not yet checked
    guided: bool = False  # the policy confirms that it sampled under the request's prefix


@dataclass(frozen=True)
class PolicyInfo:
    """What a policy declares when it connects."""

    rtc: bool = False  # it can sample under a prefix
    stateful: bool = False  # it keeps state outside this object, so parallel workers would clash
    heavy: bool = False  # each copy loads a model, so parallel workers must be asked for
    history: tuple[int, ...] = ()  # of the frames that it needs, in ticks of motion: 0 or negative
    identity: Mapping[str, Any] = field(default_factory=dict)  # JSON: handshake, hash. No secrets
    caveat: str | None = None  # shown wherever its results are
    execute_ticks: int | None = None  # the rows of each chunk that its makers run
    # The least and the greatest of each column of the state, in the data that it was trained on.
    state_range: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    start_pose: tuple[float, ...] | None = None  # the joints from which each arm is to start
    batches: bool = False  # it is a `BatchPolicy`


@dataclass(frozen=True)
class Chunk:
    """Absolute targets on the tick grid. Row i is for tick `first_tick + i`."""

    number: int  # from 1, within a trial
    first_tick: int
    targets: Floats  # (horizon, len(space.names))
    delay_ticks: int = 0  # from its observation to the first tick at which it could be used
    execute_ticks: ExecuteTicks = None

    @property
    def end_tick(self) -> int:
        """The first tick that it does not cover."""
        return self.first_tick + len(self.targets)


@dataclass(frozen=True)
class Target:
    """A strategy's output for one tick."""

    row: Floats  # (len(space.names),)
    chunks: tuple[int, ...]  # the numbers of the chunks behind it, oldest first


@dataclass(frozen=True)
class Prefix:
    """What a guided strategy wants the next chunk to agree with."""

    targets: Floats  # row 0 is for the tick of the request's observation
    delay_ticks: int  # the forecast


@dataclass(frozen=True)
class Progress:
    """A judge's view of the running trial."""

    milestones: int  # how many have been reached, in the task's order; it never falls
    over: bool  # the task is done, or can no longer be done
    failure: str | None = None  # why it can no longer be done, in a few words


@dataclass(frozen=True)
class EpisodeReport:
    """What only an environment knows of a trial."""

    total_reward: float
    succeeded: bool | None  # if it ended now. None if it has never said
    ended: bool
    truncated: bool  # its own step limit ended it
    rewards: Sequence[float] | None = None  # of each step so far
    info: Mapping[str, float] = field(default_factory=dict)  # the keys that are kept, as of now
    failure: str | None = None  # the last reason that it gave

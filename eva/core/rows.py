"""The rows of a trial's four tables. Times are seconds since the trial began."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from eva.core.values import Floats

# `eva` drives back after an abandoned takeover. With `nobody` the robot holds.
type DrivenBy = Literal["policy", "person", "eva", "nobody"]


class FrameRow(NamedTuple):
    """One video frame, at the recording rate. Vectors are in the robot's own units."""

    frame: int  # from 0; nominally at frame / fps
    time_s: float  # when it was really taken
    captured_s: float  # when its observation was captured
    skew_s: float  # between the oldest and the newest stream of that observation
    state: Floats
    action: Floats  # the command that followed
    environment_state: Floats | None
    intervention: bool
    instruction: str
    driven_by: DrivenBy | None = None  # older recordings lack it
    reward: float | None = None  # an environment's, for the steps from this frame to the next
    info: Mapping[str, float] | None = None  # the keys in `transport.info`, after those steps


class ChunkRow(NamedTuple):
    """One reply, as the policy returned it."""

    chunk: int  # from 1
    captured_s: float
    requested_s: float
    arrived_s: float
    arrival_tick: int
    first_row: int  # the first row that could still run; it was for `arrival_tick`
    delay_ticks: int
    forecast_ticks: int | None  # the delay that was sent with an RTC prefix
    latency_ms: float
    guided: bool
    rows: Floats  # (horizon, columns), in the policy's units


class TickRow(NamedTuple):
    """One policy period: the merged target, absolute, in eva's units and the policy's space."""

    tick: int  # from 0; it goes on counting while the robot holds
    time_s: float
    chunks: tuple[int, ...]
    target: Floats | None  # None while the robot holds
    starved: bool  # it held for want of a row, after the first chunk had come
    seam: bool  # `chunks` differs from the last target's
    step_rad: float  # the largest move that this tick asked of an arm's joint


class CommandRow(NamedTuple):
    """One command, as it left the guard, in the robot's own units."""

    time_s: float
    chunks: tuple[int, ...]
    command: Floats
    clipped: tuple[str, ...]  # which limits acted: position, speed, lead, gripper
    intervention: bool

"""How a trial went wrong, as far as its measured state and its commands show."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eva.core.values import FailureKind, Floats
from eva.robots.body import Body
from eva.robots.description import Robot

MEANINGS: dict[FailureKind, str] = {
    "empty grasp": "the gripper closed on nothing",
    "drop": "it held something, and then closed further",
    "retry": "it closed on nothing, opened, and closed again",
    "contact": "a joint stood at its limit, or could not follow its command",
    "freeze": "the rig stood still to the end, while the policy answered",
    "dithering": "it moved to and fro to the end, and got nowhere",
    "too slow": "time ran out while it was advancing",
}

# Of a gripper's travel.
_SHUT = 0.05
_SQUEEZE = 0.04  # by which its command is past where it stands
_REOPENED = 0.25
_GRIP_S = 0.15  # for which it must stand against its command
_GRIP_CREEP = 0.02
# Radians or, on a rig with no robot, shares of each value's range in the trial.
_STILL = 0.03
_BLOCKED = 0.08  # between a joint that stands and its command
_AT_LIMIT = 0.01
_CONTACT_S = 0.3
_LAST_S = 2.0  # the end of a trial, in which freezing, dithering and advancing are judged
_TO_AND_FRO = 3.0  # a path this many times as long as it is wide goes nowhere
_SAMPLE_HZ = 10  # at which a path is measured, so that a sensor's noise adds little to it


class Sign(NamedTuple):
    at_s: float
    kind: FailureKind


@dataclass(frozen=True)
class PolicyFrames:
    """A trial's frames while its policy was alone in charge. Vectors are in eva's units."""

    fps: float
    state: Floats
    action: Floats
    answered: NDArray[np.bool_]  # the robot did not hold for want of a chunk
    timed_out: bool

    def frames(self, seconds: float) -> int:
        return max(1, round(seconds * self.fps))


def signs_in(streams: PolicyFrames, body: Body) -> list[Sign]:
    """The first moment of each kind, in order of time."""
    if len(streams.state) < 2:
        return []
    found = [*_at_the_end(streams, _positions(streams, body))]
    if isinstance(body, Robot):
        found += _contact(streams, body)
        for column in np.flatnonzero(body.grippers):
            found += _grips(streams, streams.state[:, column], streams.action[:, column])
    first = {sign.kind: sign for sign in sorted(found, reverse=True)}
    return sorted(first.values())


def main_sign(signs: list[Sign]) -> Sign | None:
    """The earliest, as the rest may follow from it. A retry takes in its empty grasp."""
    if signs and signs[0].kind == "empty grasp":
        return next((sign for sign in signs if sign.kind == "retry"), signs[0])
    return next(iter(signs), None)


def _grips(streams: PolicyFrames, opening: Floats, command: Floats) -> Iterator[Sign]:
    if not (shut := opening < _SHUT).any() or _echoes(opening, command):
        return
    span = streams.frames(_GRIP_S)
    stands = np.r_[np.zeros(span, bool), abs(opening[span:] - opening[:-span]) < _GRIP_CREEP]
    squeezes = _throughout((opening - command > _SQUEEZE) & ~shut, span + 1)
    holds = stands[: len(opening)] & squeezes
    held: float | None = None  # the opening at which it last held something, until it lets go
    ready, missed = False, False  # it has been open since it was last shut; it was shut on nothing
    for frame, (now, holding) in enumerate(zip(opening.tolist(), holds.tolist(), strict=True)):
        if ready and missed and (holding or now < _SHUT):
            yield Sign(frame / streams.fps, "retry")
        if holding:
            held = now
        elif now < _SHUT:
            if held is not None or ready:
                yield Sign(frame / streams.fps, "empty grasp" if held is None else "drop")
                missed = held is None
            held, ready = None, False
        elif now > (held or 0) + _REOPENED:
            held, ready = None, True


def _echoes(opening: Floats, command: Floats) -> bool:
    """Some grippers report their command, now or a frame ago, and so shut around anything."""
    apart = np.minimum(abs(opening - command)[1:], abs(opening[1:] - command[:-1]))
    return bool(apart.max() < 1e-3)


def _contact(streams: PolicyFrames, robot: Robot) -> Iterator[Sign]:
    joints, span = robot.posed & ~robot.grippers, streams.frames(_CONTACT_S)
    if len(streams.state) <= span:
        return
    state, action = streams.state[:, joints], streams.action[:, joints]
    lag = abs(action - state)
    stands = np.zeros(state.shape, bool)
    stands[span:] = abs(state[span:] - state[:-span]) < _STILL
    room = np.minimum(state - robot.lower[joints], robot.upper[joints] - state)
    # A joint may sag, or rest at its limit, from the start.
    blocked = stands & _throughout(lag > _BLOCKED + lag[0], span + 1)
    limited = _throughout(room < _AT_LIMIT, span + 1) & (room[0] > _BLOCKED)
    if (touching := (blocked | limited).any(axis=1)).any():
        yield Sign((int(touching.argmax()) - span) / streams.fps, "contact")


def _positions(streams: PolicyFrames, body: Body) -> Floats:
    state = streams.state
    if not isinstance(body, Robot):
        state = np.nan_to_num(state)
        return np.asarray(state / np.maximum(np.ptp(state, axis=0), 1e-9))
    if body.continuous.any():
        state = np.where(body.continuous, np.unwrap(state, axis=0), state)
    driven = np.cumsum(state, axis=0) / streams.fps  # a base reports its velocity
    return np.where(body.held_at_zero, driven, state)[:, ~body.grippers]


def _at_the_end(streams: PolicyFrames, positions: Floats) -> Iterator[Sign]:
    span = streams.frames(_LAST_S)
    if len(positions) <= span or not positions.shape[1]:
        return
    last = positions[-span - 1 :]
    low, high = last.min(axis=0), last.max(axis=0)
    margin = np.maximum((high - low) / 4, _STILL / 2)
    away = np.flatnonzero(((positions < low - margin) | (positions > high + margin)).any(axis=1))
    since_s = (int(away[-1]) + 1 if len(away) else 0) / streams.fps
    steps = np.diff(last[:: -streams.frames(1 / _SAMPLE_HZ)], axis=0)
    length = np.linalg.norm(steps, axis=1).sum()
    if (high - low).max() < _STILL:
        if streams.answered[-span:].mean() > 0.25:
            yield Sign(since_s, "freeze")
    elif length > _TO_AND_FRO * np.linalg.norm(high - low):
        yield Sign(since_s, "dithering")
    elif streams.timed_out and np.ptp(last[span // 2 :], axis=0).max() > _STILL / 2:
        yield Sign((len(positions) - 1) / streams.fps, "too slow")


def _throughout(flags: NDArray[np.bool_], frames: int) -> NDArray[np.bool_]:
    """Whether a flag has been raised in each of the last so many frames."""
    totals = np.cumsum(flags, axis=0)
    totals[frames:] = totals[frames:] - totals[:-frames]
    return np.asarray(totals == frames)

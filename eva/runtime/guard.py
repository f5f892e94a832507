"""Checks every chunk, every command and every observation. It is not a safety-rated system."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.errors import RigFault, UnsafeAction
from eva.core.limits import MAX_CHUNK_ROWS
from eva.core.rig import Signals
from eva.core.values import STATE, Floats, Observation
from eva.robots.body import Body
from eva.runtime.settings import GuardSettings

ROUNDING = 1e-6  # a limit written as float32 may lie this far past itself
MAX_EXCESS = 0.25  # of a column's range


class Guard:
    """Refuses gross errors, clips small ones, and passes valid commands untouched.

    It knows a rig's columns and bounds. `RobotGuard` adds what takes a robot's file.
    """

    def __init__(self, body: Body, settings: GuardSettings) -> None:
        self.body = body
        self.settings = settings
        self._bounded = bool(np.isfinite([body.lower, body.upper]).any())

    def check_rows(self, rows: NDArray[Any], columns: tuple[str, ...]) -> Floats:
        """A policy's raw rows, once they are known to be a finite table of the right width."""
        if rows.ndim != 2 or rows.shape[1] != len(columns) or rows.dtype.kind not in "fiu":
            raise UnsafeAction(
                f"The policy returned {rows.dtype} of shape {rows.shape}, where rows of "
                f"{len(columns)} numbers are expected. Check robot and policy.actions."
            )
        if not 1 <= len(rows) <= MAX_CHUNK_ROWS:
            raise UnsafeAction(f"A chunk has 1 to {MAX_CHUNK_ROWS} rows, but got {len(rows)}.")
        if not (finite := np.isfinite(rows)).all():
            row, column = np.argwhere(~finite)[0]
            raise UnsafeAction(
                f"The policy returned {rows[row, column]} for {columns[column]} in row {row}. "
                "Check the checkpoint and its normalisation statistics."
            )
        return rows.astype(np.float64)

    def check_path(self, actions: Floats) -> None:
        """Refuse (n, width) actions that are not finite, or lie far outside the bounds."""
        self.check_path_from((), actions)

    def check_path_from(self, starts: Sequence[Floats], actions: Floats) -> None:
        """Likewise, but a tool that `starts` have outside its workspace may come back."""
        if not np.isfinite(actions).all():
            column = np.argwhere(~np.isfinite(actions))[0, 1]
            raise UnsafeAction(f"The target for {self.body.names[column]} is not a number.")
        self._check_bounds(actions, starts)

    def check_chunk(
        self, actions: Floats, measured: Floats, commanded: Floats, rate_hz: float
    ) -> None:
        """Refuse (n, width) actions that are to run one after the other, from now on."""
        self.check_path_from((measured, commanded), actions)

    def check_jump(self, first: Floats, measured: Floats, commanded: Floats) -> None:
        """Refuse a chunk that starts far from where the rig is. That takes a robot's pose."""

    def check_pose(self, measured: Floats) -> None:
        """Refuse to start from a state that the rig cannot have."""
        if measured.shape != (width := len(self.body.state_names),):
            raise RigFault(f"The state has shape {measured.shape}, but the rig declares {width}.")

    def limit(
        self, target: Floats, last: Floats, dt: float, measured: Floats | None = None
    ) -> tuple[Floats, tuple[str, ...]]:
        """The command that may follow `last` after `dt`, and the limits that acted on it."""
        self.check_path(target[None])
        lower, upper = self.body.lower, self.body.upper
        if self._bounded and ((target < lower - ROUNDING) | (target > upper + ROUNDING)).any():
            return target.clip(lower, upper), ("bounds",)
        return target, ()

    def leads(self, command: Floats, measured: Floats | None) -> bool:
        """Whether a command is further from the rig than it may be. That takes a robot's pose."""
        return False

    def holding(self, last: Floats) -> Floats:
        """The command that holds the rig, straight after `last`."""
        still = self.body.held_at_zero
        return np.where(still, 0.0, last) if still.any() else last

    def hold(self, measured: Floats, commanded: Floats | None) -> Floats:
        """The command that holds the rig, after a time without eva's commands.

        A position is that of the state's column of the same name, or else the last one sent.
        """
        self.check_pose(measured)
        body = self.body
        state = dict(zip(body.state_names, measured, strict=True))
        last = _first_command(body) if commanded is None else commanded
        pairs = zip(body.names, last, strict=True)
        return self.holding(np.array([state.get(name, value) for name, value in pairs]))

    def check_fresh(self, observation: Observation, now: float) -> None:
        """Refuse a stream that is old, or a picture that has stopped changing."""
        self.check_fresh_state(observation, now)
        for name in self.body.camera_names:
            self._check_age(name, now - observation.captured[name], "max_age_s", "is {:.2f} s old")
            if name in observation.changed:
                # Against its own capture time, so that a lost camera is not called frozen.
                still = observation.captured[name] - observation.changed[name]
                self._check_age(name, still, "max_frozen_s", "has been frozen for {:.2f} s")

    def check_fresh_state(self, observation: Observation, now: float) -> None:
        self._check_age(STATE, now - observation.captured[STATE], "max_age_s", "is {:.2f} s old")

    def _check_bounds(self, actions: Floats, starts: Sequence[Floats]) -> None:
        if not self._bounded:
            return
        lower, upper = self.body.lower, self.body.upper
        far = np.maximum(lower - actions, actions - upper) > MAX_EXCESS * (upper - lower) + ROUNDING
        if far.any():
            row, column = np.argwhere(far)[0]
            raise UnsafeAction(
                f"The target for {self.body.names[column]} is {actions[row, column]:.3g}, far "
                f"outside {lower[column]:g} to {upper[column]:g}. Check the policy's units."
            )

    def _check_age(self, stream: str, age: float, key: str, symptom: str) -> None:
        setting, limit = self._age_limit(stream, key)
        if age > limit:
            subject = "The joint state" if stream == STATE else f"Camera {stream}"
            raise RigFault(
                f"{subject} {symptom.format(age)} ({setting}={limit}). "
                "Check its cable and the robot's node."
            )

    def _age_limit(self, stream: str, key: str) -> tuple[str, float]:
        """The setting that applies, and its value."""
        return f"guard.{key}", getattr(self.settings, key)


def _first_command(body: Body) -> Floats:
    starts = [c.start for c in body.actions] if isinstance(body, Signals) else np.zeros(body.width)
    return np.array(starts, np.float64).clip(body.lower, body.upper)

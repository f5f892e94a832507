"""Plays the actions of a recorded episode, whatever it sees."""

import hashlib
import math
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from eva.core.errors import InputError
from eva.core.interfaces import ActionSpace
from eva.core.limits import MAX_CHUNK_ROWS
from eva.core.values import Floats, PolicyInfo, Reply, Request
from eva.episodes.names import ACTION
from eva.robots.conventions import ROTATION_COLUMNS
from eva.robots.description import Robot

# A quaternion may change its sign between two frames, and an angle may wrap.
_NEVER_INTERPOLATED = {"gripper"}.union(*ROTATION_COLUMNS.values())


class Replay:
    """Frame n is for the nth tick of motion, so a robot that holds loses none. Then it rests."""

    def __init__(
        self,
        robot: Robot,
        space: ActionSpace,
        rate_hz: float,
        path: str,
        revision: str | None = None,
        episode: NonNegativeInt = 0,
        action_column: str = ACTION,
        horizon: Annotated[int, Field(ge=1, le=MAX_CHUNK_ROWS)] = 50,
    ) -> None:
        self._robot, self._space, self._rate_hz = robot, space, rate_hz
        self._episode = path, revision, episode
        self._column, self._horizon = action_column, horizon
        self._smooth = [c.rpartition(".")[2] not in _NEVER_INTERPOLATED for c in space.columns]
        self._rows: Floats

    def connect(self, timeout_s: float) -> PolicyInfo:
        from eva.episodes.dataset import Episode

        episode = Episode(*self._episode, "policy")
        if not math.isclose(episode.fps, self._rate_hz, rel_tol=1e-3):
            raise InputError(
                f"{episode.name} was recorded at {episode.fps:g} Hz. Set policy.rate_hz to that."
            )
        if self._in_robots_units():  # else `policy.actions` says what the recording's are
            episode.check_units(self._robot.units)
        rows = episode.vectors(self._column, "action_column", len(self._space.columns))
        self._rows = np.vstack([rows, self._rest_after(rows[-1])])
        digest = hashlib.sha256(rows.tobytes()).hexdigest()
        identity = {"frames": len(rows), "sha256": digest, "revision": episode.commit}
        return PolicyInfo(identity=identity, caveat="It replays a recording, and sees nothing.")

    def reset(self, seed: int, timeout_s: float) -> None:
        pass

    def infer(self, request: Request) -> Reply:
        # On a real robot, an observation is captured between two ticks.
        first, share = divmod(request.tick, 1)
        frames = (int(first) + np.arange(self._horizon + 1)).clip(0, len(self._rows) - 1)
        before, after = self._rows[frames[:-1]], self._rows[frames[1:]]
        nearest = after if share > 0.5 else before
        return Reply(np.where(self._smooth, before + share * (after - before), nearest))

    def close(self) -> None:
        pass

    def _in_robots_units(self) -> bool:
        row, native = self._staying(pose := self._off_home()), self._robot.to_native(pose)
        return row.shape == native.shape and np.allclose(row, native)

    def _rest_after(self, last: Floats) -> Floats:
        """The row that stays put: the last one for positions, but not for deltas or velocities."""
        stay = self._staying(np.where(self._robot.grippers, 0, self._robot.home))
        return np.where(np.isclose(stay, self._staying(self._off_home())), stay, last)

    def _staying(self, joints: Floats) -> Floats:
        """The row that keeps the robot at these joints."""
        row: Floats = self._space.encode(self._space.from_joints(joints)[None], joints)[0]
        return row

    def _off_home(self) -> Floats:
        robot = self._robot
        return np.where(robot.grippers, 1, robot.home + np.linspace(0.1, 0.2, robot.width))

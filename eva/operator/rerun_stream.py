"""`eva-debug --rerun`. The loop only queues rows: a thread sends them on, and a process draws."""

import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from eva.core.errors import EvaError
from eva.core.hosted_part import HostedPart
from eva.core.interfaces import Recorder
from eva.core.rows import ChunkRow, CommandRow, FrameRow, TickRow
from eva.core.settings import parse
from eva.core.values import Image, Observation
from eva.diagnosis.rerun_extra import NO_ANALYTICS, require_rerun
from eva.robots.description import Robot
from eva.runtime.policy_client import PolicyClient

PERIOD_S = 0.1
QUEUED_ROWS = 5000  # the oldest are dropped while Rerun's process does not keep up
PICTURE_WIDTH = 320  # a wider one is thinned, to no less than this
TIMEOUT_S = 60
_ROWS: dict[str, Any] = {row.__name__: row for row in (FrameRow, ChunkRow, TickRow, CommandRow)}


class RerunServer:
    """Runs in a process of its own."""

    def load(self, robot: Mapping[str, Any]) -> str:
        """Return the address for a viewer."""
        from eva.diagnosis.rerun_log import RerunLog

        self._log = RerunLog(body := parse(Robot, robot, "robot."))
        address = self._log.stream.serve_relay(bind_ip="127.0.0.1", server_memory_limit="256MiB")
        self._log.lay_out("eva-debug", body.camera_names)
        return str(address)

    def begin(self, candidate: str, conventions: Mapping[str, Any], start_s: float) -> None:
        self._log.begin(conventions, start_s)
        self._log.say(0, f"Candidate: {candidate}")

    def add(self, rows: Sequence[Any], time_s: float, pictures: Mapping[str, Image]) -> None:
        self._log.add([_ROWS[kind](*values) for kind, values in rows])
        for camera, picture in pictures.items():
            self._log.picture(camera, time_s, picture)


class RerunTap:
    """One run's recorder, which passes every row on and queues it as well."""

    def __init__(self, recorder: Recorder, heading: tuple[Any, ...]) -> None:
        self.heading = heading  # the arguments of `RerunServer.begin`
        self._recorder = recorder
        self._rows: deque[Sequence[Any]] = deque(maxlen=QUEUED_ROWS)
        self._newest: deque[tuple[float, Observation]] = deque(maxlen=1)

    def add(self, row: Sequence[Any]) -> None:
        self._recorder.add(row)
        self._rows.append(row)

    def add_frame(self, row: Sequence[Any], observation: Observation) -> None:
        self._recorder.add_frame(row, observation)
        self._rows.append(row)
        self._newest.append((FrameRow(*row).time_s, observation))

    def take(self) -> tuple[list[Any], float, dict[str, Image]]:
        """The arguments of `RerunServer.add`, for what has come since the last time."""
        rows = [self._rows.popleft() for _ in range(len(self._rows))]
        named = [[type(row).__name__, list(row)] for row in rows]
        if not self._newest:
            return named, 0, {}
        time_s, observation = self._newest.pop()
        return named, time_s, {name: _thinned(each) for name, each in observation.images.items()}


class RerunStream:
    """Whatever befalls it, the robot's run goes on. `status` is for the operator."""

    def __init__(self, robot: Mapping[str, Any]) -> None:
        require_rerun("eva-debug --rerun")
        self.status = ""
        self._robot = robot
        self._server = HostedPart(f"{__name__}:RerunServer", "Rerun", None, NO_ANALYTICS)
        self._taps: deque[RerunTap] = deque(maxlen=2)  # the runs that are not yet being sent
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._send, name="rerun", daemon=True)

    def __enter__(self) -> Self:
        address = self._server.load("Rerun", self._robot, timeout_s=None)
        self.status, self._opened = f"rerun --connect {address}", time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.set()
        self._server.kill()
        self._thread.join()
        self._server.close()

    def tap(self, recorder: Recorder, candidate: str, client: PolicyClient) -> RerunTap:
        conventions = {
            "policy_hz": client.settings.rate_hz,
            "actions": client.settings.actions,
            "chunk_columns": client.space.columns,
            "target_columns": client.space.names,
        }
        tap = RerunTap(recorder, (candidate, conventions, time.monotonic() - self._opened))
        self._taps.append(tap)
        return tap

    def _send(self) -> None:
        tap = None
        try:
            while not self._closing.wait(PERIOD_S):
                if tap and any(taken := tap.take()):
                    self._server.call("add", *taken, timeout_s=TIMEOUT_S)
                elif self._taps:
                    tap = self._taps.popleft()
                    self._server.call("begin", *tap.heading, timeout_s=TIMEOUT_S)
        except EvaError as error:
            self.status = f"The stream has stopped. {error}"


def _thinned(picture: Image) -> Image:
    step = max(1, picture.shape[1] // PICTURE_WIDTH)
    return np.ascontiguousarray(picture[::step, ::step])

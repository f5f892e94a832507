"""A client of DreamZero's WebSocket server, which keeps one frame history for all its clients."""

import uuid
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from eva.core.errors import InputError
from eva.core.interfaces import ActionSpace
from eva.core.values import Frame, Image, PolicyInfo, Reply, Request
from eva.policies.inputs import History, Size, Spans, camera_map, check_spans, fit_cameras, split
from eva.policies.remote import Remote
from eva.policies.websocket import SCHEMES, WebsocketConnection
from eva.robots.description import Robot

PREFIX = "observation/"
STATE_WIDTHS = {"joint_position": 7, "gripper_position": 1}


class _DreamZeroHandshake(BaseModel):
    image_resolution: Size | None
    needs_wrist_camera: bool
    n_external_cameras: Annotated[int, Field(ge=0, le=8)]
    action_space: Literal["joint_position"]

    @property
    def cameras(self) -> list[str]:
        outside = [f"exterior_image_{n}_left" for n in range(self.n_external_cameras)]
        return [*outside, "wrist_image_left"] if self.needs_wrist_camera else outside


class DreamZero:
    """A trial's first request holds one frame, and each later one holds the history."""

    def __init__(
        self,
        robot: Robot,
        space: ActionSpace,
        address: str,
        cameras: dict[str, str],
        state_keys: Spans,
        history: History,
        api_key_env: str | None = None,
    ) -> None:
        self._remote = Remote(address, SCHEMES, api_key_env)
        self._link = WebsocketConnection(self._remote)
        self._cameras = camera_map(cameras, robot)
        check_spans(state_keys, len(space.state(robot.home)), "state_keys")
        if {key: stop - start for key, (start, stop) in state_keys.items()} != STATE_WIDTHS:
            raise InputError(
                f"policy.state_keys has [{', '.join(state_keys)}], and DreamZero reads zeros for "
                "what it misses. Give just joint_position (7 columns) and gripper_position (1)."
            )
        self._spans = state_keys
        self._history = history
        self._size: tuple[int, int] | None = None
        self._session = ""
        self._started = False

    def connect(self, timeout_s: float) -> PolicyInfo:
        config = self._link.open(timeout_s)
        handshake = self._remote.read(_DreamZeroHandshake, config)
        if set(handshake.cameras) != set(self._cameras):
            raise InputError(
                f"policy.cameras has [{', '.join(self._cameras)}], but the server at "
                f"{self._remote} has [{', '.join(handshake.cameras)}]. Use the server's keys."
            )
        self._size = handshake.image_resolution
        self._session, self._started = uuid.uuid4().hex, False
        identity = self._remote.identity(config)
        return PolicyInfo(stateful=True, history=self._history, identity=identity)

    def reset(self, seed: int, timeout_s: float) -> bool:
        revived = self._link.revive(timeout_s)
        self._link.ask({"endpoint": "reset"}, timeout_s, acknowledgement="reset successful")
        self._session, self._started = uuid.uuid4().hex, False
        return revived

    def infer(self, request: Request) -> Reply:
        reply = self._link.ask(self._message(request), request.timeout_s)
        self._started = True
        rows = self._remote.actions(reply) if isinstance(reply, dict) else self._remote.rows(reply)
        if len(rows) == 1 and not rows.any():
            raise self._remote.error("sent one row of zeros: its model gave no joint positions.")
        return Reply(rows)

    def close(self) -> None:
        self._link.close()

    def pictures(self, frame: Frame) -> dict[str, Image]:
        """As the policy receives them, by its own keys."""
        return fit_cameras(frame, self._cameras, self._size, "pad")

    def _message(self, request: Request) -> dict[str, Any]:
        frames = request.history if self._started and request.history else (request.frame,)
        observation: dict[str, Any] = {}
        shots = [self.pictures(frame) for frame in frames]
        for key in self._cameras:
            video = [shot[key] for shot in shots]
            observation[key] = np.stack(video) if len(video) > 1 else video[0]
        observation |= split(request.frame.state, self._spans)
        observation["cartesian_position"] = np.zeros(6, np.float32)  # expected, but never read
        return {
            **{PREFIX + key: value for key, value in observation.items()},
            "prompt": request.instruction,
            "session_id": self._session,
            "endpoint": "infer",
        }

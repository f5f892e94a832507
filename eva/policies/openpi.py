"""A client of openpi's server, and of eva's extension to it (docs/reference/rtc-extension.md)."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from eva.core.interfaces import ActionSpace
from eva.core.values import Frame, Image, PolicyInfo, Reply, Request
from eva.policies.inputs import (
    MAX_FRAMES,
    Offset,
    Resize,
    Size,
    Spans,
    camera_map,
    check_spans,
    fit_cameras,
    split,
)
from eva.policies.remote import Remote
from eva.policies.websocket import SCHEMES, WebsocketConnection
from eva.robots.body import Body
from eva.robots.description import Robot

ALOHA_JOINTS = 6  # openpi's client takes this many values of a reset pose
EXTENSION = "eva"  # the extension's key in the handshake, in requests and in replies


class Extension(BaseModel):
    """What a server declares. A stock server declares nothing, and is sent nothing extra."""

    rtc: bool = False
    reset: bool = False
    environment_state: bool = False
    stateful: bool = False
    history: tuple[Offset, ...] = Field((), max_length=MAX_FRAMES)
    caveat: str | None = None
    execute_ticks: PositiveInt | None = None


class _Metadata(BaseModel):
    """What openpi's own configs put in the handshake."""

    reset_pose: tuple[FiniteFloat, ...] | None = None


class OpenPi:
    """Sends one observation, and reads one chunk."""

    def __init__(
        self,
        body: Body,
        space: ActionSpace,
        address: str,
        api_key_env: str | None = None,
        cameras: dict[str, str | None] | None = None,
        optional_cameras: tuple[str, ...] = (),
        images_key: str | None = "images",
        image_layout: Literal["chw", "hwc"] = "chw",
        image_size: Size | None = (224, 224),
        resize: Resize = "pad",
        state_keys: Spans | None = None,
        send_instruction: bool = True,
    ) -> None:
        self._remote = Remote(address, SCHEMES, api_key_env)
        self._link = WebsocketConnection(self._remote)
        self._cameras = camera_map(cameras, body, optional_cameras)
        self._images_key = images_key
        self._send_instruction = send_instruction
        self._axes = (2, 0, 1) if image_layout == "chw" else (0, 1, 2)
        self._size = image_size
        self._resize: Resize = resize
        width = len(space.state_columns)
        self._spans = {"state": (0, width)} if state_keys is None else state_keys
        check_spans(self._spans, width, "state_keys")
        groups = [body.groups[name] for name in body.spans] if isinstance(body, Robot) else []
        self._joint_counts = {len(group.joints) for group in groups}
        self._extension = Extension()
        self._seed: int | None = None  # of a reset that the server has yet to hear of

    def connect(self, timeout_s: float) -> PolicyInfo:
        metadata = self._link.open(timeout_s)
        declared = self._extension = self._remote.read(Extension, metadata.get(EXTENSION, {}))
        pose = self._remote.read(_Metadata, metadata).reset_pose or None
        if pose and len(pose) not in self._joint_counts:
            pose = pose[:ALOHA_JOINTS]
        return PolicyInfo(
            rtc=declared.rtc,
            stateful=declared.stateful,
            history=declared.history,
            execute_ticks=declared.execute_ticks,
            start_pose=pose,
            identity=self._remote.identity(metadata),
            caveat=declared.caveat and self._remote.quote(" ".join(declared.caveat.split())),
        )

    def reset(self, seed: int, timeout_s: float) -> bool:
        self._seed = seed
        return self._link.revive(timeout_s)

    def infer(self, request: Request) -> Reply:
        message = self._observation(request.frame)
        if self._send_instruction:
            message["prompt"] = request.instruction
        extras = self._extras(request)
        if extras:
            message[EXTENSION] = extras
        reply = self._link.ask(message, request.timeout_s)
        self._seed = None
        rows = self._remote.actions(reply)
        confirmation = reply.get(EXTENSION)
        confirmed = isinstance(confirmation, dict) and confirmation.get("rtc") is True
        return Reply(rows, guided=confirmed and "prefix" in extras)

    def close(self) -> None:
        self._link.close()

    def pictures(self, frame: Frame) -> dict[str, Image]:
        """As the policy receives them, by its own keys."""
        return fit_cameras(frame, self._cameras, self._size, self._resize)

    def _observation(self, frame: Frame) -> dict[str, Any]:
        images = {key: image.transpose(self._axes) for key, image in self.pictures(frame).items()}
        observation: dict[str, Any] = {**split(frame.state, self._spans)}
        observation |= {self._images_key: images} if self._images_key else images
        if self._extension.environment_state and frame.environment is not None:
            observation["environment_state"] = frame.environment.astype(np.float32)
        return observation

    def _extras(self, request: Request) -> dict[str, Any]:
        extras: dict[str, Any] = {}
        if self._extension.reset and self._seed is not None:
            extras["seed"] = self._seed % 2**64
        if self._extension.rtc and request.prefix is not None:
            extras["prefix"] = request.prefix.astype(np.float32)
            extras["delay_ticks"] = int(request.delay_ticks)
        if request.history:
            extras["history"] = [self._observation(frame) for frame in request.history]
        return extras

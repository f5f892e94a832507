"""A client of vla-eval's model servers, which keep an episode for each connection."""

import time
from typing import Any

import numpy as np

from eva.core.errors import InputError
from eva.core.interfaces import ActionSpace
from eva.core.limits import MAX_CHUNK_ROWS
from eva.core.values import Frame, Image, PolicyInfo, Reply, Request
from eva.policies.codecs import VLA_EVAL
from eva.policies.inputs import Resize, Size, camera_map, fit_cameras
from eva.policies.remote import Remote
from eva.policies.vla_eval_specs import PROTOCOL_VERSION, Hello, disagreements
from eva.policies.websocket import SCHEMES, WebsocketConnection
from eva.robots.body import Body


class VlaEval:
    """A reply is often one row, from a chunk that the server keeps."""

    def __init__(
        self,
        body: Body,
        space: ActionSpace,
        address: str,
        api_key_env: str | None = None,
        cameras: dict[str, str | None] | None = None,
        image_size: Size | None = None,
        resize: Resize = "pad",
        task: dict[str, Any] | None = None,
    ) -> None:
        self._remote = Remote(address, SCHEMES, api_key_env)
        self._link = WebsocketConnection(self._remote, VLA_EVAL, self._greet)
        self._rig, self._space = body.name, space
        self._cameras = camera_map(cameras, body)
        self._size = image_size
        self._resize: Resize = resize
        self._task = task or {}
        self._sent = 0
        self._in_episode = False

    def connect(self, timeout_s: float) -> PolicyInfo:
        greeting = self._link.open(timeout_s)
        hello = self._remote.read(Hello, greeting)
        for problem in disagreements(hello, self._rig, self._space, len(self._cameras)):
            raise InputError(f"The policy server at {self._remote} {self._remote.quote(problem)}")
        return PolicyInfo(execute_ticks=MAX_CHUNK_ROWS, identity=self._remote.identity(greeting))

    def reset(self, seed: int, timeout_s: float) -> bool:
        revived = self._link.revive(timeout_s)
        if self._in_episode:
            self._in_episode = False
            self._link.tell(self._message("episode_end", {}), timeout_s)
        return revived

    def infer(self, request: Request) -> Reply:
        if not self._in_episode:  # its start names the task, which a reset is not told
            task = {"name": request.instruction, **self._task}
            self._link.tell(self._message("episode_start", {"task": task}), request.timeout_s)
            self._in_episode = True
        observation = {
            "images": self.pictures(request.frame),
            "task_description": request.instruction,
            "state": request.frame.state.astype(np.float32),
        }
        action = self._ask("observation", observation, "action", request.timeout_s)
        return Reply(self._remote.actions(action))

    def close(self) -> None:
        self._link.close()

    def pictures(self, frame: Frame) -> dict[str, Image]:
        """As the policy receives them, by its own keys."""
        return fit_cameras(frame, self._cameras, self._size, self._resize)

    def _greet(self, timeout_s: float) -> Any:
        self._sent, self._in_episode = 0, False
        return self._ask("hello", {"protocol_version": PROTOCOL_VERSION}, "hello", timeout_s)

    def _message(self, kind: str, payload: Any) -> dict[str, Any]:
        self._sent += 1
        return {"type": kind, "payload": payload, "seq": self._sent, "timestamp": time.time()}

    def _ask(self, kind: str, payload: Any, expected: str, timeout_s: float) -> Any:
        """The reply's payload."""
        reply = self._link.ask(self._message(kind, payload), timeout_s)
        found = tuple(str(self._remote.field(reply, key)) for key in ("type", "seq"))
        if found == (expected, str(self._sent)):
            return self._remote.field(reply, "payload")
        if found[1] != str(self._sent):
            self._link.close()  # this request's own reply may still come
        if found[0] == "error":
            raise self._remote.failed(self._remote.field(reply, "payload", "error"))
        raise self._remote.error(
            f"sent a reply that does not answer this {kind}. Start it without continuous inference."
        )

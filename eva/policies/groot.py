"""A client of Isaac GR00T's ZMQ server, in its N1.5, N1.6 and N1.7 dialects."""

import json
import threading
import time
from collections.abc import Iterable
from typing import Any, Literal
from uuid import uuid4

import numpy as np
import zmq
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from eva.core.errors import InputError
from eva.core.interfaces import ActionSpace
from eva.core.limits import MAX_CHUNK_ROWS, MAX_MESSAGE_BYTES
from eva.core.values import Frame, Image, PolicyInfo, Reply, Request
from eva.node.wire import WireError
from eva.policies.codecs import MNP, NPY
from eva.policies.inputs import History, Resize, Size, Spans, camera_map, check_spans, fit, split
from eva.policies.remote import Remote
from eva.robots.description import Robot

Dialect = Literal["N1.5", "N1.6", "N1.7"]

POLL_MS = 50  # how soon a waiting call notices `close`
# How a server that uses torch.save answers: a zip file, or one word for what it cannot load.
PICKLE_ERA = (b"PK\x03\x04", b"ERROR")
# What a server says to the wrong form of observation.
WRONG_FORM = ("must contain a 'video' key", "Video key 'video.")


class _Keys(BaseModel):
    modality_keys: tuple[str, ...] = ()


class _Stream(_Keys):
    delta_indices: History = (0,)


class _Actions(_Keys):
    delta_indices: tuple[int, ...] = Field(max_length=MAX_CHUNK_ROWS)


class _Modalities(BaseModel):
    video: _Stream = _Stream()
    state: _Stream = _Stream()
    action: _Actions
    language: _Keys = _Keys()

    def names(self, modality: str) -> list[str]:
        """Its keys, without the prefix that N1.5 gives them."""
        return [key.removeprefix(f"{modality}.") for key in getattr(self, modality).modality_keys]

    @property
    def history(self) -> tuple[int, ...]:
        offsets = {*self.video.delta_indices, *self.state.delta_indices}
        return () if offsets == {0} else tuple(sorted(offsets))


class Groot:
    """Sends what the server's modality config asks for, and joins its actions by name."""

    def __init__(
        self,
        robot: Robot,
        space: ActionSpace,
        address: str,
        api_key_env: str | None = None,
        sim_wrapper: bool = False,
        cameras: dict[str, str | None] | None = None,
        image_size: Size | None = None,
        resize: Resize = "pad",
        state_keys: Spans | None = None,
        action_keys: Spans | None = None,
    ) -> None:
        self._remote = Remote(address, ("tcp",), api_key_env)
        self._socket = _Socket(self._remote)
        self._sim_wrapper = sim_wrapper
        self._cameras = camera_map(cameras, robot)
        self._size = image_size
        self._resize: Resize = resize
        self._state_spans = _groups(robot) if state_keys is None else state_keys
        check_spans(self._state_spans, len(space.state(robot.home)), "state_keys")
        self._action_spans = _in_order(action_keys or self._state_spans, len(space.columns))
        self._handshake: Any = None
        self._dialect: Dialect = "N1.6"
        self._modalities = _Modalities(action=_Actions(delta_indices=()))

    def connect(self, timeout_s: float) -> PolicyInfo:
        self._handshake = self._greet(timeout_s)
        try:
            self._dialect, configs = _read_handshake(self._handshake)
            self._modalities = _Modalities.model_validate(configs)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            raise self._remote.error(
                "sent no modality config that eva can read. Check that it is GR00T N1.5 or later."
            ) from None
        self._check_keys()
        if (np.diff(steps := self._modalities.action.delta_indices) != 1).any():
            raise InputError(
                f"The server at {self._remote} gives actions for the steps {list(steps[:4])} and "
                "so on, and eva runs one a tick. Serve a checkpoint that skips none."
            )
        identity = self._remote.identity({"dialect": self._dialect, "modalities": configs})
        return PolicyInfo(history=self._modalities.history, identity=identity)

    def reset(self, seed: int, timeout_s: float) -> bool:
        dropped = self._socket.dropped
        # ZMQ reconnects unseen, so only asking again shows a dead or replaced server.
        self._remote.check_unchanged(self._handshake, self._greet(timeout_s))
        if self._dialect != "N1.5":
            self._call("reset", {"options": None}, timeout_s)
        return dropped

    def infer(self, request: Request) -> Reply:
        data = self._observation(request)
        if self._dialect != "N1.5":
            data = {"observation": data, "options": None}
        reply = self._call("get_action", data, request.timeout_s)
        actions = reply[0] if isinstance(reply, list) and reply else reply
        parts = [self._part(actions, key) for key in self._action_spans]
        if len({len(part) for part in parts}) > 1:
            raise self._remote.error("sent action keys with different numbers of rows.")
        return Reply(np.concatenate(parts, axis=1))

    def close(self) -> None:
        self._socket.close()

    @property
    def _flat(self) -> bool:
        return self._sim_wrapper or self._dialect == "N1.5"

    def _greet(self, timeout_s: float) -> Any:
        self._socket.close()
        self._socket = _Socket(self._remote)
        return self._call("get_modality_config", None, timeout_s)

    def _check_keys(self) -> None:
        names = self._modalities.names
        for setting, ours, theirs, fits in (
            ("cameras", self._cameras, names("video"), set.issuperset),
            ("state_keys", self._state_spans, names("state"), set.issuperset),
            ("action_keys", self._action_spans, names("action"), set.issubset),
        ):
            if not fits(set(ours), theirs):
                raise InputError(
                    f"policy.{setting} has [{', '.join(ours)}], but the server at {self._remote} "
                    f"has [{self._remote.quote(', '.join(theirs))}]. Use the server's keys."
                )

    def pictures(self, frame: Frame) -> dict[str, Image]:
        """As the policy receives them, by its own keys."""
        return {
            key: fit(frame.images[self._cameras[key]], self._size, self._resize)
            for key in self._modalities.names("video")
        }

    def _observation(self, request: Request) -> dict[str, Any]:
        config, now = self._modalities, request.frame
        past = dict(zip(config.history, request.history, strict=False))
        shots = [self.pictures(past.get(offset, now)) for offset in config.video.delta_indices]
        moments = [past.get(offset, now) for offset in config.state.delta_indices]
        states = [split(moment.state, self._state_spans) for moment in moments]

        def stack(items: Iterable[NDArray[Any]]) -> NDArray[Any]:
            frames = np.stack(list(items))
            return frames if self._dialect == "N1.5" else frames[None]

        video = {key: stack(shot[key] for shot in shots) for key in config.names("video")}
        state = {key: stack(each[key] for each in states) for key in config.names("state")}
        text = [request.instruction]
        if not self._flat:
            language = {key: [text] for key in config.language.modality_keys}
            return {"video": video, "state": state, "language": language}
        return {
            **{f"video.{key}": value for key, value in video.items()},
            **{f"state.{key}": value for key, value in state.items()},
            **dict.fromkeys(config.language.modality_keys, text),
        }

    def _part(self, actions: Any, key: str) -> NDArray[Any]:
        rank = 2 if self._dialect == "N1.5" else 3  # later dialects have a batch axis
        value = self._remote.field(actions, f"action.{key}" if self._flat else key)
        if isinstance(value, np.ndarray) and value.ndim == rank - 1:
            value = value[..., None]  # a key of one column may come squeezed
        part = self._remote.rows(value)
        start, stop = self._action_spans[key]
        if part.shape[1] != stop - start:
            raise self._remote.error(
                f"sent {part.shape[1]} columns of {key}, not {stop - start}. "
                "Correct policy.action_keys."
            )
        return part

    def _call(self, endpoint: str, data: Any, timeout_s: float) -> Any:
        request = {"endpoint": endpoint, "data": data, "api_token": self._remote.key or None}
        codec = MNP if self._dialect == "N1.7" else NPY
        message = codec.pack({key: value for key, value in request.items() if value is not None})
        raw = self._socket.ask(message, timeout_s)
        if raw.startswith(PICKLE_ERA):
            raise InputError(
                f"The GR00T server at {self._remote} speaks pickle, which would let it run code "
                "on this machine. Upgrade it to N1.5's release or later."
            )
        try:
            reply = codec.unpack(raw)
        except WireError as error:
            raise self._remote.unreadable(error) from None
        if isinstance(reply, dict) and "error" in reply:
            raise self._remote.failed(reply["error"], self._remedy(str(reply["error"])))
        return reply

    def _remedy(self, error: str) -> str:
        if error.startswith("Unauthorized") and self._remote.key_env:
            return f"Put its token in ${self._remote.key_env}."
        if any(sign in error for sign in WRONG_FORM):
            return f"Try policy.sim_wrapper={str(not self._sim_wrapper).lower()}."
        return ""


class _Socket:
    """A REQ socket that is replaced after a time-out, and that any thread may close."""

    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._socket: zmq.Socket[bytes] | None = None
        self._drops: zmq.Socket[bytes] | None = None
        self._in_use = threading.Lock()
        self._closed = False

    @property
    def dropped(self) -> bool:
        """Whether the server has gone away since the first question, if only for a moment."""
        with self._in_use:
            return self._drops is None or bool(self._drops.poll(0))

    def ask(self, data: bytes, timeout_s: float) -> bytes:
        deadline = time.monotonic() + timeout_s
        with self._in_use:
            try:
                socket = self._socket or self._open()
                socket.send(data, zmq.DONTWAIT)
                while not self._closed and (left_s := deadline - time.monotonic()) > 0:
                    if socket.poll(min(POLL_MS, 1 + int(1000 * left_s))):
                        return socket.recv_multipart()[0]
                failure = self._remote.closed() if self._closed else self._remote.silent(timeout_s)
            except zmq.ZMQError as error:
                failure = self._remote.unreachable(error)
            self._discard()
            raise failure

    def close(self) -> None:
        self._closed = True
        if self._in_use.acquire(blocking=False):  # else the waiting call discards the socket
            self._discard()
            self._in_use.release()

    def _open(self) -> zmq.Socket[bytes]:
        if self._closed:
            raise self._remote.closed()
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REQ)
        self._socket = socket
        self._drops = socket.get_monitor_socket(zmq.EVENT_DISCONNECTED, f"inproc://{uuid4()}")
        socket.linger = 0
        socket.maxmsgsize = MAX_MESSAGE_BYTES
        socket.ipv6 = self._remote.host_and_port.startswith("[")
        socket.connect(f"tcp://{self._remote.host_and_port}")
        return socket

    def _discard(self) -> None:
        if self._socket is not None and self._drops is not None:
            self._socket.disable_monitor()
            self._drops.close(linger=0)
            self._socket.close()
            self._socket = self._drops = None


def _read_handshake(reply: Any) -> tuple[Dialect, dict[str, Any]]:
    configs = {modality: entry["as_json"] for modality, entry in reply.items()}
    if isinstance(configs["action"], str):
        return "N1.5", {modality: json.loads(text) for modality, text in configs.items()}
    return "N1.7" if "__ModalityConfig__" in reply["action"] else "N1.6", configs


def _groups(robot: Robot) -> Spans:
    """The parts that an exported dataset's modality.json names."""
    spans: Spans = {}
    for name, span in robot.spans.items():
        spans[name] = (span.start, end := span.start + len(robot.groups[name].joints))
        if end < span.stop:
            spans[f"{name}_gripper"] = (end, span.stop)
    return spans


def _in_order(spans: Spans, width: int) -> Spans:
    """The action keys by their columns, each of which exactly one key must fill."""
    check_spans(spans, width, "action_keys")
    ordered = dict(sorted(spans.items(), key=lambda item: item[1]))
    if [column for span in ordered.values() for column in range(*span)] != list(range(width)):
        raise InputError(f"policy.action_keys must cover columns 0 to {width}, each once.")
    return ordered

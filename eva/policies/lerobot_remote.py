"""A client of `lerobot-policy-server` (LeRobot 0.7, over Zenoh). It needs no torch."""

import contextlib
import math
import time
import uuid
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from eva.core.errors import InputError, PolicyLost
from eva.core.interfaces import ActionSpace
from eva.core.values import Frame, Image, PolicyInfo, Reply, Request
from eva.episodes.names import ENVIRONMENT, IMAGES, STATE
from eva.node.wire import WireError
from eva.policies.codecs import LEROBOT
from eva.policies.inputs import Resize, camera_map, fit, is_size
from eva.policies.remote import Remote
from eva.policies.zenoh_link import Deadline, ZenohConnection
from eva.robots.description import Robot

Segment = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$")]  # of a Zenoh key
Mode = Literal["chunk", "rtc_guided", "rtc_trained"]

ROOT = "lerobot/inference/v1/deployments"
NO_ANSWER = ("busy", "stale", "timeout")  # error codes that say nothing about the policy
RETRY_S = 0.05


class _OfferedFeature(BaseModel, extra="allow"):
    name: str
    shape: list[PositiveInt]
    dtype: Literal["uint8", "float32", "float64"]
    kind: Literal["rgb", "tensor"]


class _Capabilities(BaseModel, extra="allow"):
    modes: list[str] = Field(min_length=1)
    prediction_steps: PositiveInt
    execution_steps: PositiveInt
    action_interval: PositiveFloat
    features: list[_OfferedFeature]
    action_feature: _OfferedFeature
    training_max_delay: int = 0
    rtc_horizon: int = 0
    model_action_dim: int | None = None  # given only where it differs from the action's width


class _Descriptor(BaseModel):
    instance_id: Segment
    artifact_identity: str
    semantics: str
    capabilities: _Capabilities

    @property
    def identity(self) -> dict[str, Any]:
        """What a restart leaves the same."""
        return self.model_dump(exclude={"instance_id"})


class _Session:
    """One connection, and the exclusive use of the server that it may be granted."""

    def __init__(self, remote: Remote, deployment: str, deadline: Deadline) -> None:
        self._remote = remote
        self._link = ZenohConnection(remote, deadline)
        self._key = f"{ROOT}/{deployment}"
        self._ids = {"instance_id": "", "session_id": ""}
        self._receive: Callable[[Deadline], bytes]

    def describe(self, deadline: Deadline) -> _Descriptor:
        try:
            body = self._query("describe", "describe", {}, deadline)
        except PolicyLost:
            raise self._remote.lost(
                f"did not describe {self._key.rpartition('/')[2]} within "
                f"{deadline.timeout_s:.3g} s. Check policy.deployment."
            ) from None
        return self._remote.read(_Descriptor, body)

    def admit(self, server: _Descriptor, mode: str, deadline: Deadline) -> None:
        """Opening a session resets the policy."""
        offer = server.capabilities
        terms = {
            "expected_artifact": server.artifact_identity,
            **offer.model_dump(include={"features", "action_feature", "action_interval"}),
            "semantics": server.semantics,
            "mode": mode,
            "encoding": "raw",
        }
        if mode != "chunk" and offer.model_action_dim is not None:
            terms["required_capabilities"] = ["rtc_model_space_v1"]
        self._ids["instance_id"] = server.instance_id
        self._key += f"/instances/{server.instance_id}"
        # The last session stays until its inference ends, or its vanished client is given up.
        while _code(reply := self._exchange("open", "open", terms, deadline)) == "busy":
            if deadline.left_s < 5 * RETRY_S:
                break
            time.sleep(RETRY_S)
        self._body(reply)
        self._ids["session_id"] = self._remote.read(_Accepted, reply).session_id
        self._key += f"/sessions/{self._ids['session_id']}"
        self._receive = self._link.subscribe(f"{self._key}/act")
        self._link.subscribe(f"{self._key}/language/result")  # the server waits for it
        self._link.announce(f"{self._key}/alive")
        self._query("control", "control", {"operation": "reset"}, deadline)

    def observe(self, body: dict[str, Any], deadline: Deadline) -> Any:
        request_id = uuid.uuid4().hex
        self._link.publish(f"{self._key}/obs", self._envelope("observation", body, request_id))
        while True:
            reply = self._unpack(self._receive(deadline))
            if str(self._remote.field(reply, "request_id")) == request_id:
                return self._body(reply)

    def close(self) -> None:
        if not self._ids["session_id"]:
            self._link.close()
            return
        farewell = self._envelope("control", {"operation": "close"}, uuid.uuid4().hex)
        self._link.close((f"{self._key}/control", farewell))

    def _query(self, topic: str, kind: str, body: dict[str, Any], deadline: Deadline) -> Any:
        return self._body(self._exchange(topic, kind, body, deadline))

    def _exchange(self, topic: str, kind: str, body: dict[str, Any], deadline: Deadline) -> Any:
        data = self._envelope(kind, body, uuid.uuid4().hex)
        return self._unpack(self._link.query(f"{self._key}/{topic}", data, deadline))

    def _envelope(self, kind: str, body: dict[str, Any], request_id: str) -> bytes:
        header = {"message_type": kind, **self._ids, "generation": 0, "request_id": request_id}
        return LEROBOT.pack({**header, "body": body, "version": 1})

    def _unpack(self, data: bytes) -> Any:
        try:
            return LEROBOT.unpack(data)
        except WireError as error:
            raise self._remote.unreadable(error) from None

    def _body(self, reply: Any) -> Any:
        remote = self._remote
        if str(remote.field(reply, "message_type")) != "error":
            return remote.field(reply, "body")
        message = remote.field(reply, "body", "message")
        if _code(reply) in NO_ANSWER:
            raise remote.lost(f"gave no chunk ({_code(reply)}): {remote.quote(message)}")
        raise remote.failed(message)


class _Accepted(BaseModel):
    session_id: Segment


def _code(reply: Any) -> str:
    body = reply.get("body") if isinstance(reply, dict) else None
    return str(body.get("code")) if isinstance(body, dict) else ""


# A server admits one client, yet two candidates may share it: each evicts the other in turn.
_holders: dict[tuple[str, str], Callable[[], None]] = {}


class LeRobotRemote:
    """Opens a new session for each trial, which also clears one that an error has faulted."""

    def __init__(
        self,
        robot: Robot,
        space: ActionSpace,
        rate_hz: float,
        address: str,
        deployment: Segment,
        mode: Mode | None = None,
        cameras: dict[str, str] | None = None,
        resize: Resize = "stretch",
    ) -> None:
        self._remote = Remote(address.replace("tcp/", "tcp://", 1), ("tcp",))
        self._deployment = deployment
        self._rate_hz = rate_hz
        self._chosen_mode = mode
        self._cameras = camera_map(cameras, robot)
        self._resize: Resize = resize
        self._widths = {STATE: len(space.state(robot.home)), "action": len(space.columns)}
        self._server: _Descriptor
        self._mode = "chunk"
        self._session: _Session | None = None
        self._sequence = 0
        self._last: dict[str, NDArray[Any]] = {}  # the last chunk, in both of the server's spaces

    def connect(self, timeout_s: float) -> PolicyInfo:
        self.close()
        deadline = Deadline(timeout_s)
        with contextlib.closing(_Session(self._remote, self._deployment, deadline)) as session:
            self._server = session.describe(deadline)
        offer = self._server.capabilities
        self._mode = self._chosen_mode or max(offer.modes, key=lambda mode: mode != "chunk")
        if mismatch := self._mismatch(offer):
            raise InputError(f"The policy server at {self._remote} {mismatch}")
        identity = self._remote.identity(self._server.identity)
        return PolicyInfo(
            rtc=self._mode != "chunk",
            stateful=True,
            identity=identity,
            execute_ticks=offer.execution_steps,
        )

    def reset(self, seed: int, timeout_s: float) -> None:
        self._begin(Deadline(timeout_s))

    def infer(self, request: Request) -> Reply:
        deadline = Deadline(request.timeout_s)
        session = self._session or self._begin(deadline)
        self._sequence += 1
        continuation = self._continuation(request)
        observation = {
            "sequence": self._sequence,
            "artifact_identity": self._server.artifact_identity,
            "observation_id": f"o{self._sequence}",
            "capture_time": time.monotonic(),
            "task": request.instruction,
            "task_version": 0,
            "features": self._features(request.frame),
            **continuation,
            "cursor": 0,
        }
        try:
            body = session.observe(observation, deadline)
        except PolicyLost:
            if self._session is session:
                self.close()
            raise
        spaces = ("canonical",) if self._mode == "chunk" else ("canonical", "model")
        remote = self._remote
        self._last = {name: remote.rows(remote.field(body, f"{name}_actions")) for name in spaces}
        guided = continuation["model_continuation"] is not None
        return Reply(self._last["canonical"], guided)

    def close(self) -> None:
        session, self._session = self._session, None
        if session is not None:
            session.close()

    def _begin(self, deadline: Deadline) -> _Session:
        place = (str(self._remote), self._deployment)
        _holders.get(place, self.close)()
        _holders[place] = self.close
        self._last = {}
        session = self._session = _Session(self._remote, self._deployment, deadline)
        try:
            server = session.describe(deadline)
            self._remote.check_unchanged(self._server.identity, server.identity)
            session.admit(server, self._mode, deadline)
        except BaseException:
            self.close()
            raise
        return session

    def _mismatch(self, offer: _Capabilities) -> str | None:
        quote = self._remote.quote
        if self._mode not in offer.modes:
            return f"has the modes [{quote(', '.join(offer.modes))}]. Set policy.mode to one."
        if not math.isclose(offer.action_interval * self._rate_hz, 1, rel_tol=1e-3):
            return f"runs at {1 / offer.action_interval:.4g} Hz. Set policy.rate_hz to that."
        pictures = [feature for feature in offer.features if feature.kind == "rgb"]
        keys = [picture.name.removeprefix(IMAGES) for picture in pictures]
        if not set(keys) <= set(self._cameras):
            ours = ", ".join(self._cameras)
            return f"has the cameras [{quote(', '.join(keys))}], not [{ours}]. Set policy.cameras."
        if not all(is_size(each.shape[:2]) and each.shape[2:] == [3] for each in pictures):
            return "asks for pictures of an impossible size. Correct its features."
        for feature in (*offer.features, offer.action_feature):
            if feature.kind == "rgb" or feature.name == ENVIRONMENT:
                continue
            if feature.name not in self._widths:
                return f"needs {quote(feature.name)}, which eva lacks. Serve another checkpoint."
            if feature.shape != [width := self._widths[feature.name]]:
                return (
                    f"has {feature.name} of shape {feature.shape}, not [{width}]. "
                    "Check robot=, policy.state and policy.actions."
                )
        return None

    def pictures(self, frame: Frame) -> dict[str, Image]:
        """As the policy receives them, by its own keys."""
        pictures = {}
        for feature in self._server.capabilities.features:
            if feature.kind == "rgb":
                image = frame.images[self._cameras[feature.name.removeprefix(IMAGES)]]
                size = (feature.shape[0], feature.shape[1])
                pictures[feature.name] = fit(image, size, self._resize)
        return pictures

    def _features(self, frame: Frame) -> dict[str, NDArray[Any]]:
        features: dict[str, NDArray[Any]] = {}
        pictures = self.pictures(frame)
        for feature in self._server.capabilities.features:
            if feature.kind == "rgb":
                features[feature.name] = pictures[feature.name]
            elif (vector := frame.state if feature.name == STATE else frame.environment) is None:
                raise self._remote.error(f"needs {ENVIRONMENT}, which only a simulator has.")
            else:
                features[feature.name] = vector.astype(feature.dtype)
        return features

    def _continuation(self, request: Request) -> dict[str, Any]:
        """The server cannot convert a prefix, so it gets back the same rows of its last chunk."""
        if request.prefix is None or not len(request.prefix) or "model" not in self._last:
            return {"delay": 0, "model_continuation": None, "canonical_continuation": None}
        offer, horizon = self._server.capabilities, min(map(len, self._last.values()))
        rows = np.arange(horizon - len(request.prefix), horizon).clip(0)[:horizon]
        limits = (
            [offer.training_max_delay, offer.rtc_horizon] if self._mode == "rtc_trained" else []
        )
        return {
            "delay": int(min(request.delay_ticks, len(rows), *limits)),
            **{f"{name}_continuation": chunk[rows] for name, chunk in self._last.items()},
        }

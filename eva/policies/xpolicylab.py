"""A client of XPolicyLab's WebSocket server, which has one model for all its clients."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.errors import InputError
from eva.core.interfaces import ActionSpace
from eva.core.limits import MAX_CHUNK_ROWS
from eva.core.values import Frame, Image, PolicyInfo, Reply, Request
from eva.policies.codecs import MNP
from eva.policies.inputs import Resize, Size, Spans, camera_map, check_spans, fit_cameras
from eva.policies.remote import Remote
from eva.policies.websocket import SCHEMES, WebsocketConnection
from eva.robots.body import Body
from eva.robots.columns import UNUSED
from eva.robots.conventions import ROTATION_COLUMNS
from eva.robots.description import Robot

type KeyColumns = dict[str, list[int]]

CAMERAS = ("cam_head", "cam_left_wrist", "cam_right_wrist", "cam_wrist", "cam_third_view")
RENAMED = {"cam_high": "cam_head", "cam_side": "cam_third_view"}
POSE = ("x", "y", "z", *ROTATION_COLUMNS["quaternion_wxyz"])
# One arm's joints have the first name in XPolicyLab's environments, and the second in its models.
ALIASES = {"arm_joint_state": "joint_state"}
REPLIES = {"hello": "hello_ack", "reset": "reset_result", "infer": "infer_result"}

_POSE_LABELS = {*POSE, *(label for labels in ROTATION_COLUMNS.values() for label in labels)}


class XPolicyLab:
    """Sends the state and reads each row as a map, with a key for each part of each arm."""

    def __init__(
        self,
        body: Body,
        space: ActionSpace,
        rate_hz: float,
        address: str,
        api_key_env: str | None = None,
        cameras: dict[str, str | None] | None = None,
        image_size: Size | None = None,
        resize: Resize = "pad",
        state_keys: Spans | None = None,
        action_keys: Spans | None = None,
    ) -> None:
        self._remote = Remote(address, SCHEMES, api_key_env)
        self._link = WebsocketConnection(self._remote, MNP, lambda s: self._ask("hello", {}, s))
        self._cameras = camera_map(_usual_cameras(body) if cameras is None else cameras, body)
        self._size = image_size
        self._resize: Resize = resize
        self._rate_hz, self._width = rate_hz, len(space.columns)
        self._state_keys = _keys(state_keys, body, space.state_columns, "state")
        self._action_keys = _keys(action_keys, body, space.columns, "actions")
        given = sorted(index for columns in self._action_keys.values() for index in columns)
        if given != [index for index, name in enumerate(space.columns) if name != UNUSED]:
            raise InputError(f"policy.action_keys must give each of {self._width} columns once.")
        self._evaluation, self._trial, self._step = f"eva-{uuid.uuid4()}", "", 0

    def connect(self, timeout_s: float) -> PolicyInfo:
        identity = self._remote.identity(self._link.open(timeout_s))
        # Its makers run every row of a chunk, whose length no handshake gives.
        return PolicyInfo(stateful=True, execute_ticks=MAX_CHUNK_ROWS, identity=identity)

    def reset(self, seed: int, timeout_s: float) -> bool:
        revived = self._link.revive(timeout_s)
        self._trial, self._step = f"trial-{uuid.uuid4()}", 0
        self._ask("reset", {"trial_id": self._trial}, timeout_s, trial_id=self._trial)
        return revived

    def infer(self, request: Request) -> Reply:
        payload = {"observation": self._observation(request)}
        reply = self._ask("infer", payload, request.timeout_s, self._trial, self._step)
        self._step += 1
        actions = self._remote.field(reply, "actions")
        steps = [actions] if isinstance(actions, dict) else actions
        if not (isinstance(steps, list) and steps and all(isinstance(s, dict) for s in steps)):
            raise self._remote.error("sent actions that are no list of maps, one for each row.")
        return Reply(np.array([self._row(step) for step in steps]))

    def close(self) -> None:
        self._link.close()

    def pictures(self, frame: Frame) -> dict[str, Image]:
        """As the policy receives them, by its own keys."""
        return fit_cameras(frame, self._cameras, self._size, self._resize)

    def _observation(self, request: Request) -> dict[str, Any]:
        values = request.frame.state.astype(np.float32)
        state = {key: values[columns] for key, columns in self._state_keys.items()}
        pictures = self.pictures(request.frame)
        return {
            "instruction": request.instruction,
            "vision": {key: {"color": picture} for key, picture in pictures.items()},
            "state": {ALIASES[key]: state[key] for key in ALIASES.keys() & state.keys()} | state,
            "additional_info": {"frequency": round(self._rate_hz)},
            "data_format_version": "v1.0",
            "env_idx": 0,  # optional by the format, but some models need it
        }

    def _row(self, step: dict[str, Any]) -> NDArray[np.float64]:
        row = np.zeros(self._width)
        for key, columns in self._action_keys.items():
            value = step.get(key, step.get(ALIASES.get(key, key)))
            if value is None:
                raise self._remote.error(
                    f"sent [{self._remote.quote(', '.join(map(str, step)))}] and no {key}. "
                    "Set robot= and policy.actions to what the checkpoint was trained for."
                )
            part = self._remote.rows([value] if np.isscalar(value) else value)
            if part.shape != (1, len(columns)):
                raise self._remote.error(
                    f"sent {part.size} values as {key}, where {len(columns)} are expected. "
                    "Choose the robot that the checkpoint was trained for."
                )
            row[columns] = part[0]
        return row

    def _ask(
        self, kind: str, payload: Any, timeout_s: float, trial_id: str | None = None, step: int = 0
    ) -> Any:
        """The reply's payload."""
        # The server answers an id that it has seen, from any client, with its earlier reply.
        message = {"message_type": kind, "message_id": str(uuid.uuid4())}
        header = {"evaluation_id": self._evaluation, "trial_id": trial_id, "step": step}
        reply = self._link.ask({**message, **header, "payload": payload}, timeout_s)
        found = tuple(str(self._remote.field(reply, key)) for key in message)
        if found[0] == "error":
            raise self._remote.failed(self._remote.field(reply, "payload", "message"))
        if found != (REPLIES[kind], message["message_id"]):
            self._link.close()
            raise self._remote.error(f"sent a reply that does not answer this {kind}.")
        return self._remote.field(reply, "payload")


def _usual_cameras(body: Body) -> dict[str, str | None]:
    """A model may take a camera that it does not find for a black one."""
    cameras: dict[str, str | None] = {RENAMED.get(name, name): name for name in body.camera_names}
    if len(cameras) < len(body.camera_names) or not cameras.keys() <= set(CAMERAS):
        raise InputError(
            f"XPolicyLab's cameras are [{', '.join(CAMERAS)}], and {body.name}'s are "
            f"[{', '.join(body.camera_names)}]. Set policy.cameras to {{its key: your camera}}."
        )
    return cameras


def _keys(spans: Spans | None, body: Body, columns: Sequence[str], what: str) -> KeyColumns:
    """The columns under each of the server's keys: as given, or else by their names."""
    setting = f"{what.removesuffix('s')}_keys"
    if spans is not None:
        check_spans(spans, len(columns), setting)
        return {key: list(range(*span)) for key, span in spans.items()}
    groups = list(body.spans) if isinstance(body, Robot) else []
    sides = {group: "" if len(groups) == 1 else group.partition("_")[0] + "_" for group in groups}
    if sorted(sides.values()) not in ([""], ["left_", "right_"]):
        raise InputError(
            f"XPolicyLab knows one arm, or a left and a right one, which {body.name} is not. "
            f"Set policy.{setting}, such as {{left_arm_joint_state: [0, 6], ...}}."
        )
    keys: KeyColumns = defaultdict(list)
    for index, name in enumerate(columns):
        if name != UNUSED:
            group, _, label = name.partition(".")
            part = "ee_pose" if label in _POSE_LABELS else "arm_joint_state"
            keys[sides[group] + ("ee_joint_state" if label == "gripper" else part)].append(index)
    for key, indices in keys.items():
        labels = tuple(columns[index].partition(".")[2] for index in indices)
        if key.endswith("ee_pose") and labels != POSE:
            raise InputError(
                f"XPolicyLab's {key} is [{', '.join(POSE)}], and policy.{what} gives "
                f"[{', '.join(labels)}]. Set policy.{what}.rotation=quaternion_wxyz."
            )
    return dict(keys)

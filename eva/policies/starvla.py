"""A client of StarVLA's WebSocket server, whether or not that un-normalises its actions."""

import contextlib
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat, JsonValue, PositiveFloat, TypeAdapter, ValidationError

from eva.core.errors import InputError, TrialError
from eva.core.interfaces import ActionSpace
from eva.core.limits import MAX_CHUNK_ROWS
from eva.core.settings import choices, parse
from eva.core.values import Floats, Frame, Image, PolicyInfo, Reply, Request
from eva.policies.inputs import Size, camera_map, fit, is_size
from eva.policies.remote import Remote
from eva.policies.starvla_keys import server_order
from eva.policies.websocket import SCHEMES, WebsocketConnection
from eva.robots.description import Robot

Bounds = Literal["min_max", "q01_q99"]

PING_TIMEOUT_S = 30.0
TRAINING_SIZE = (224, 224)  # StarVLA's data loader stretches every picture to this


class _StarVlaHandshake(BaseModel):
    """An older server gives none of these."""

    available_unnorm_keys: list[str] | None = None
    default_unnorm_key: str | None = None
    training_obs_image_size: Any = None
    action_keys: list[str] | None = None  # these two are those of the default dataset
    state_keys: list[str] | None = None


class _Range(BaseModel):
    """What training mapped onto [-1, 1], in the columns of the mask."""

    low: list[FiniteFloat]
    high: list[FiniteFloat]
    mask: list[bool]

    def expand(self, rows: NDArray[Any]) -> Floats:
        values = self.low + (np.clip(rows, -1, 1) + 1.0) * np.subtract(self.high, self.low) / 2
        return np.where(self.mask & np.isfinite(rows), values, rows)  # clipping would hide infinity

    def shrink(self, state: Floats) -> Floats:
        spread = np.subtract(self.high, self.low)
        values = 2 * (state - self.low) / np.where(spread == 0, 1, spread) - 1
        return np.where(self.mask & (spread != 0), values, state)


class StarVla:
    """Sends one example, flat. It normalises only with statistics that the user names."""

    def __init__(
        self,
        robot: Robot,
        space: ActionSpace,
        address: str,
        send_state: bool,
        api_key_env: str | None = None,
        cameras: list[str] | None = None,
        image_size: Size | None = None,
        follow_keys: bool = True,
        unnorm_key: str | None = None,
        statistics: Path | None = None,
        action_bounds: Bounds | None = None,
        state_bounds: Bounds | None = None,
        options: dict[str, JsonValue] | None = None,
        keep_alive_s: PositiveFloat = 300.0,
    ) -> None:
        if (statistics is None) != (action_bounds is None and state_bounds is None):
            raise InputError(
                "policy.statistics goes with policy.action_bounds or policy.state_bounds "
                "(min_max or q01_q99, as in training). Set both or neither."
            )
        if state_bounds and not send_state:
            raise InputError("policy.state_bounds is set, but no state is sent. Set send_state.")
        self._remote = Remote(address, SCHEMES, api_key_env)
        self._link = WebsocketConnection(self._remote)
        places = None if cameras is None else {f"image {n}": c for n, c in enumerate(cameras, 1)}
        self._cameras = list(camera_map(places, robot).values())
        self._chosen_size = self._size = image_size
        self._send_state = send_state
        self._unnorm_key = unnorm_key
        self._statistics = statistics
        self._bounds = {"action": action_bounds, "state": state_bounds}
        self._robot, self._follow_keys = robot, follow_keys
        self._columns = {"action": space.columns, "state": space.state_columns}
        self._widths = {name: len(columns) for name, columns in self._columns.items()}
        self._orders: dict[str, list[int]] = {}  # for each of the server's columns, ours
        self._ranges: dict[str, _Range] = {}
        self._options = options or {}
        self._keep_alive_s = keep_alive_s
        self._closed = threading.Event()
        self._requests = 0

    def connect(self, timeout_s: float) -> PolicyInfo:
        self.close()
        if self._statistics is not None:
            self._ranges = self._read_ranges(self._statistics)
        metadata = self._link.open(timeout_s)
        handshake = self._remote.read(_StarVlaHandshake, metadata)
        self._check_unnorm_key(handshake)
        self._orders = {"action": self._order("action", handshake.action_keys, handshake)}
        if self._send_state:
            self._orders["state"] = self._order("state", handshake.state_keys, handshake)
        self._size = self._chosen_size or self._declared_size(handshake.training_obs_image_size)
        self._closed = threading.Event()
        threading.Thread(target=self._keep_alive, args=[self._closed], daemon=True).start()
        ranges = {name: found.model_dump() for name, found in self._ranges.items()}
        identity = self._remote.identity({**metadata, "statistics": ranges})
        return PolicyInfo(identity=identity, execute_ticks=MAX_CHUNK_ROWS)  # its clients run all

    def reset(self, seed: int, timeout_s: float) -> bool:
        return self._link.revive(timeout_s)

    def infer(self, request: Request) -> Reply:
        self._requests += 1
        message = {**self._options, "examples": [self._example(request)]}
        if self._unnorm_key is not None:
            message["unnorm_key"] = self._unnorm_key
        message["request_id"] = f"r{self._requests}"
        remote, reply = self._remote, self._link.ask(message, request.timeout_s)
        if remote.field(reply, "ok") is not True:
            error = reply.get("error")
            raise remote.failed(error.get("message") if isinstance(error, dict) else error)
        data = remote.field(reply, "data")
        if isinstance(data, dict) and "normalized_actions" in data and "actions" not in data:
            rows = self._expand(remote.rows(data["normalized_actions"]))
        else:
            rows = remote.actions(data)
        # Rows of another width are the guard's to refuse.
        fits = rows.shape[1] == self._widths["action"]
        return Reply(rows[:, np.argsort(self._orders["action"])] if fits else rows)

    def close(self) -> None:
        self._closed.set()
        self._link.close()

    def pictures(self, frame: Frame) -> dict[str, Image]:
        """As the policy receives them, by its own keys."""
        return {
            f"{place} ({name})": fit(frame.images[name], self._size, "stretch")
            for place, name in enumerate(self._cameras)
        }

    def _example(self, request: Request) -> dict[str, Any]:
        frame = request.frame
        images = list(self.pictures(frame).values())
        example: dict[str, Any] = {"image": images, "lang": request.instruction}
        if self._send_state:
            scale = self._ranges.get("state")
            state = frame.state[self._orders["state"]]
            state = scale.shrink(state) if scale else state
            example["state"] = state[None].astype(np.float32)
        return example

    def _expand(self, rows: NDArray[Any]) -> NDArray[Any]:
        if "action" not in self._ranges:
            raise self._remote.error(
                "sends normalised actions. Set policy.statistics to the checkpoint's "
                "dataset_statistics.json, and policy.action_bounds as in training."
            )
        fits = rows.shape[1] == self._widths["action"]
        return self._ranges["action"].expand(rows) if fits else rows

    def _order(
        self, name: str, keys: Sequence[str] | None, handshake: _StarVlaHandshake
    ) -> list[int]:
        columns = self._columns[name]
        only_joints = sorted(columns) == sorted(self._robot.names)
        same_dataset = self._unnorm_key in (None, handshake.default_unnorm_key)
        if not (keys and self._follow_keys and only_joints and same_dataset):
            return list(range(len(columns)))
        try:
            return server_order(keys, columns, self._robot)
        except ValueError as error:
            setting = "policy.actions" if name == "action" else "policy.state"
            raise InputError(
                f"The server at {self._remote} has the {name}_keys "
                f"[{self._remote.quote(', '.join(keys))}], and {error}. Describe them in "
                f"{setting}; if that is right as it is, set policy.follow_keys=false."
            ) from None

    def _declared_size(self, sides: Any) -> tuple[int, int]:
        """Nothing says which side comes first, so only a square can be followed."""
        if sides is None:
            return TRAINING_SIZE
        if not (is_size(sides) and sides[0] == sides[1]):
            raise InputError(
                f"The server at {self._remote} was trained on pictures of "
                f"{self._remote.quote(sides)}. Set policy.image_size to [height, width]."
            )
        return sides[0], sides[1]

    def _check_unnorm_key(self, handshake: _StarVlaHandshake) -> None:
        keys = handshake.available_unnorm_keys
        chosen = self._unnorm_key or handshake.default_unnorm_key or ""
        if keys and chosen not in keys and (chosen or len(keys) > 1):
            raise InputError(
                f"policy.unnorm_key must name statistics that the server at {self._remote} has. "
                + self._remote.quote(choices(chosen, keys))
            )

    def _read_ranges(self, path: Path) -> dict[str, _Range]:
        where = f"policy.statistics ({path})"
        try:
            text = path.expanduser().read_text("utf-8-sig")
            datasets = TypeAdapter(dict[str, dict[str, Any]]).validate_json(text)
        except ValidationError as error:
            cause = error.errors()[0]["msg"]
            raise InputError(f"{where} is no dataset_statistics.json: {cause}.") from None
        except (OSError, ValueError) as error:
            raise InputError(f"{where} cannot be read: {error}") from None
        key = self._unnorm_key or (next(iter(datasets)) if len(datasets) == 1 else "")
        if key not in datasets:
            remedy = choices(key, list(datasets))
            raise InputError(f"policy.unnorm_key must name an entry of {path}. {remedy}")
        return {
            name: _range(datasets[key].get(name), bounds, self._widths[name], f"{where}: {name}")
            for name, bounds in self._bounds.items()
            if bounds
        }

    def _keep_alive(self, closed: threading.Event) -> None:
        """The server exits after 30 idle minutes. A second connection never delays a request."""
        while not closed.wait(self._keep_alive_s):
            with (
                contextlib.suppress(TrialError),
                contextlib.closing(WebsocketConnection(self._remote)) as link,
            ):
                link.open(PING_TIMEOUT_S)
                link.ask({"type": "ping", "request_id": "keep-alive"}, PING_TIMEOUT_S)


def _range(entry: Any, bounds: Bounds, width: int, where: str) -> _Range:
    low, high = bounds.split("_")
    if not isinstance(entry, dict) or not {low, high} <= entry.keys():
        raise InputError(f"{where} has no {low} and {high}. Choose the bounds of training.")
    values = {"low": entry[low], "high": entry[high], "mask": entry.get("mask", [True] * width)}
    found = parse(_Range, values, f"{where}.")
    if {len(found.low), len(found.high), len(found.mask)} != {width}:
        raise InputError(f"{where} is not {width} columns wide. Name this robot's statistics.")
    if np.greater(found.low, found.high).any():
        raise InputError(f"{where} has a {low} above its {high}. Name training's own file.")
    return found

"""Topics that the bridge listens to."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from operator import attrgetter
from typing import Any, Callable

from .layer import Ros, RosError, Topic, load, similar

_MAX_STAMP_AGE_S = 1.0


class TopicReader(ABC):
    """It subscribes once it has seen a publisher, and so knows which QoS will connect."""

    def __init__(self, ros: Ros, spec: dict[str, Any]) -> None:
        self.topic: str = spec["topic"]
        self.captured: float | None = None  # on this machine's monotonic clock
        self._ros, self._spec = ros, spec
        self._subscribed = False
        self._flaw: str | None = None

    def survey(self, graph: dict[str, Topic]) -> str | None:
        """Subscribe if that is now possible, and say what is wrong, if anything."""
        topic, kind, qos, key = (self._spec[name] for name in ("topic", "type", "qos", "key"))
        others = {name: ends.publishers for name, ends in graph.items()}
        peers = others.get(topic)
        if not peers:
            hint = similar(topic, kind, others)
            return f"Nothing publishes {topic}. {hint} Start its driver, or set {key}.topic."
        if all(peer.type != kind for peer in peers):
            return f"{topic} is a {peers[0].type}, not a {kind}. Set {key}.type."
        reliable = all(peer.reliable for peer in peers)
        if qos == "reliable" and not reliable:
            return f"{topic} is published best-effort, so QoS does not match. Set {key}.qos=auto."
        if not self._subscribed:
            try:
                self._ros.subscribe(
                    topic, load(kind), reliable and qos != "best_effort", self._hear
                )
            except RosError as error:
                return str(error)
            self._subscribed = True
        if self._flaw is None and self.captured is None:
            hint = similar(topic, kind, others)
            return f"{topic} has a publisher, but is silent. {hint} Check its driver."
        return self._flaw

    @abstractmethod
    def _take(self, message: Any, captured: float) -> None:
        """Keep a message and set `captured`, or raise RosError."""

    def _hear(self, message: Any) -> None:
        now, age = time.monotonic(), 0.0
        if self._spec["stamps"] == "header" and hasattr(message, "header"):
            age = max(self._ros.age(message.header.stamp), 0.0)
        try:
            if age > _MAX_STAMP_AGE_S:
                raise RosError(
                    f"{self.topic} is stamped {age:.1f} s in the past. "
                    "Synchronise the computers' clocks, or set transport.stamps=arrival."
                )
            self._take(message, now - age)
            self._flaw = None
        except RosError as error:
            self._flaw = str(error)


class JointReader(TopicReader):
    """Some of the vector's columns, by name if the map gives names and else by position."""

    def __init__(self, ros: Ros, spec: dict[str, Any]) -> None:
        super().__init__(ros, spec)
        self.values: dict[int, float] = {}  # by column
        self.grace_s: float = spec["grace_s"]  # for how long a reading counts as current

    def _take(self, message: Any, captured: float) -> None:
        names, columns, needed, key = (
            self._spec[name] for name in ("names", "columns", "needed", "key")
        )
        try:
            found = attrgetter(self._spec["field"])(message)
            values = [float(value) for value in (found if hasattr(found, "__len__") else [found])]
            by_name = dict(zip(message.name, values)) if names else {}
        except (AttributeError, TypeError, ValueError) as error:
            raise RosError(f"{self.topic}: {error}. Set {key}.field and {key}.names.") from None
        if names:
            other_names = self._spec["or_names"]
            if other_names and by_name.keys() >= set(other_names):
                names = other_names
            missing = [name for name in names[:needed] if name not in by_name]
            if len(missing) == needed and self.captured is not None:
                return  # Several drivers share /joint_states, each with its own joints.
            if missing:
                raise RosError(
                    f"{self.topic} lacks the joint {', '.join(missing)}; it has "
                    f"{', '.join(by_name) or 'no names':.200}. Set {key}.names."
                )
            values = [by_name[name] for name in names if name in by_name]
        elif len(values) < needed:
            raise RosError(f"{self.topic} has {len(values)} values, not {needed}. Check {key}.")
        self.values, self.captured = dict(zip(columns, values)), captured


class PictureTopicReader(TopicReader):
    """Passes each picture on at once, as it is: eva decodes it."""

    def __init__(
        self, ros: Ros, spec: dict[str, Any], forward: Callable[[str, dict[str, Any], float], None]
    ) -> None:
        super().__init__(ros, spec)
        self._forward = forward

    def _take(self, message: Any, captured: float) -> None:
        if hasattr(message, "format"):
            picture = _compression(message.format.lower())
        else:
            picture = {
                key: getattr(message, key) for key in ("encoding", "width", "height", "step")
            }
            picture["big_endian"] = bool(message.is_bigendian)
        self._forward(self._spec["name"], {**picture, "data": memoryview(message.data)}, captured)
        self.captured = captured


def _compression(label: str) -> dict[str, Any]:
    """Read a format such as `jpeg`, or image_transport's `rgb8; jpeg compressed bgr8`."""
    codec = "png" if "png" in label else "jpeg" if "jp" in label or not label else label
    # That last word is the order in which OpenCV, which assumes BGR, was handed the channels.
    return {"encoding": codec, "swapped": "compressed rgb" in label}

"""The little that differs between ROS 1 and ROS 2."""

from __future__ import annotations

import difflib
import importlib
from typing import Any, Callable, NamedTuple, Protocol


class RosError(Exception):
    """ROS cannot be reached, or lacks something. The message is one line, with the remedy."""


class Peer(NamedTuple):
    """Another node's end of a topic."""

    type: str  # package/Name
    reliable: bool


class Topic(NamedTuple):
    publishers: list[Peer]
    subscribers: list[Peer]  # an action's servers count as its subscribers


class Goal:
    """What has become of a goal. ROS's thread fills it in."""

    def __init__(self) -> None:
        self.failure: str | None = None  # such as `aborted (the driver's reason)`
        self.ended = False

    def end(self, failure: str | None = None, reason: str = "") -> None:
        self.failure = f"{failure} ({reason:.200})" if failure and reason else failure
        self.ended = True


class Outlet(NamedTuple):
    """Our end of a command topic or an action."""

    new: Callable[[], Any]  # makes an empty message or goal
    send: Callable[[Any], Goal | None]  # a topic gives None
    connected: Callable[[], bool]


class Ros(Protocol):
    """Callbacks come on ROS's own threads."""

    name: str

    def graph(self) -> dict[str, Topic]:
        """What other nodes publish and subscribe to. Raises RosError if ROS has gone."""

    def subscribe(
        self, topic: str, kind: Any, reliable: bool, callback: Callable[[Any], None]
    ) -> None: ...

    def advertise(self, topic: str, kind: Any, reliable: bool) -> Outlet: ...

    def action(self, name: str, kind: str) -> Outlet: ...

    def check(self, message: Any) -> None:
        """Raise if the message could not be sent."""

    def stamp(self) -> Any:
        """Now, for a header."""

    def age(self, stamp: Any) -> float:
        """Seconds since a header's stamp; 0 if it was left unset."""

    def duration(self, seconds: float) -> Any: ...

    def clear(self) -> None:
        """Drop every subscription and outlet."""

    def close(self) -> None: ...


def load(kind: str, module: str = "msg") -> Any:
    """The class of a type such as `sensor_msgs/Image`."""
    package, _, name = kind.partition("/")
    try:
        return getattr(importlib.import_module(f"{package}.{module}"), name)
    except (ImportError, AttributeError):
        raise RosError(
            f"The type {kind} is not installed. Set transport.setup to its workspace's setup.bash."
        ) from None


def similar(topic: str, kind: str, others: dict[str, list[Peer]]) -> str:
    """A sentence on the topics that might have been meant: those of its type or a like name."""

    def likeness(name: str) -> float:
        same_type = any(peer.type == kind for peer in others[name])
        return difflib.SequenceMatcher(None, topic, name).ratio() + 0.6 * same_type

    scores = {name: likeness(name) for name in others if others[name] and name != topic}
    best = [name for name in sorted(scores, key=lambda n: -scores[n])[:3] if scores[name] >= 0.6]
    return f"Similar topics: {', '.join(best)}." if best else "No topic is like it."

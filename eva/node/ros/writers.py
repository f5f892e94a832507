"""Topics and actions on which the bridge commands the robot."""

from __future__ import annotations

import array
import math
from collections import deque
from functools import reduce
from typing import Any

from .layer import Goal, Outlet, Ros, RosError, Topic, load, similar

_TRAJECTORY = "trajectory_msgs/JointTrajectory"


class TopicWriter:
    """Sends its share of each command. It never goes past the last one, so silence is a hold."""

    def __init__(self, ros: Ros, spec: dict[str, Any], width: int) -> None:
        self.topic: str = spec["topic"]
        self.due = math.inf  # when `step` is next wanted, on the monotonic clock
        self._ros, self._spec, self._width = ros, spec, width
        self._outlet: Outlet | None = None
        self._ramp: deque[list[float]] = deque()
        self._span_s = 0.0
        self._sent: list[float] | None = None
        self.goal: Goal | None = None  # an action's newest; older ones end by being replaced

    @property
    def failure(self) -> str | None:
        """What became of the newest goal, if it failed."""
        goal = self.goal
        return f"A goal for {self.topic} was {goal.failure}." if goal and goal.failure else None

    def survey(self, graph: dict[str, Topic]) -> str | None:
        """Advertise if that is now possible, and say what is wrong, if anything."""
        topic, kind, key = (self._spec[name] for name in ("topic", "type", "key"))
        others = {name: ends.subscribers for name, ends in graph.items()}
        peers = others.get(topic)
        if not peers:
            hint = similar(topic, kind, others)
            return f"Nothing listens to {topic}. {hint} Start its controller, or set {key}.topic."
        if all(peer.type != kind for peer in peers):
            return f"{topic} takes a {peers[0].type}, not a {kind}. Set {key}.type."
        if self._spec["qos"] == "best_effort" and any(peer.reliable for peer in peers):
            return f"{topic} is read reliably, so QoS does not match. Set {key}.qos=reliable."
        try:
            self._outlet = self._outlet or self._open()
        except RosError as error:
            return str(error)
        if not self._outlet.connected():
            return f"{topic} has a listener, but it does not connect. Check its network and QoS."
        return None

    def aim(self, goal: list[float], measured: list[float] | None, span_s: float) -> None:
        """Head for `goal` over `span_s`. `measured` is given after a silence, to start from."""
        start = measured or self._sent or goal
        # Counted in steps, not by the clock, so that a late step is no larger than the others.
        steps = max(1, round(span_s * (self._spec["rate_hz"] or 0)))
        between = (
            [a + (b - a) * step / steps for a, b in zip(start, goal)] for step in range(1, steps)
        )
        self._ramp, self._span_s = deque([*between, goal]), span_s / steps
        self.due = -math.inf
        if measured:
            self._sent = None

    def step(self, now: float) -> None:
        joints = self._ramp.popleft()
        self.due = max(self.due, now - self._span_s / 2) + self._span_s if self._ramp else math.inf
        if self._worth_sending(joints):
            self.send(joints)

    def send(self, joints: list[float]) -> None:
        if self._outlet:
            self.goal = self._outlet.send(self._fill(self._outlet.new(), joints))
            self._sent = joints

    def _worth_sending(self, joints: list[float]) -> bool:
        """An action gets a goal only on a change, since each one cuts the last one short."""
        sent, spec = self._sent, self._spec
        if not spec["action"] or sent is None:
            return True
        return any(abs(joints[i] - sent[i]) > spec["deadband"] for i in spec["columns"])

    def _open(self) -> Outlet:
        spec = self._spec
        if spec["action"]:
            outlet = self._ros.action(spec["topic"], spec["type"])
            self._rehearse(outlet.new())
            return outlet
        self._rehearse(load(spec["type"])())
        return self._ros.advertise(spec["topic"], load(spec["type"]), spec["qos"] == "reliable")

    def _rehearse(self, message: Any) -> None:
        try:
            self._ros.check(self._fill(message, [0.0] * self._width))
        except Exception as error:  # generated message code raises all sorts
            raise RosError(
                f"A {self._spec['type']} cannot be filled ({error!s:.150}). "
                f"Check the fields and constants of {self._spec['key']}."
            ) from None

    def _fill(self, message: Any, joints: list[float]) -> Any:
        scale, offset = self._spec["rescale"]
        joints = [scale * value + offset for value in joints]
        body = message
        if self._spec["type"] == _TRAJECTORY:
            # Left unstamped, it starts on arrival, whatever the controller's clock says.
            body = load(f"{_TRAJECTORY}Point")()
            body.time_from_start = self._ros.duration(self._span_s)
            message.points = [body]
        elif hasattr(message, "header"):
            message.header.stamp = self._ros.stamp()
        for path, value in self._spec["constants"].items():
            _assign(message, path, value)
        for path, at in self._spec["fields"].items():
            _assign(body, path, [joints[i] for i in at] if isinstance(at, list) else joints[at])
        return message


def _assign(message: Any, path: str, value: Any) -> None:
    *parents, leaf = path.split(".")
    owner = reduce(getattr, parents, message)
    # ROS 2 refuses 1 for 1.0.
    default = getattr(owner, leaf)
    if isinstance(default, float):
        value = float(value)
    elif isinstance(default, array.array):
        value = array.array(default.typecode, value)
    elif isinstance(default, list) and isinstance(value, list):
        value = [*value, *default[len(value) :]]  # an array of fixed size may have spare places
    setattr(owner, leaf, value)

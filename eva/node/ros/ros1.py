"""The layer over rospy."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import io
import uuid
import weakref
import xmlrpc.client
from typing import Any, Callable

import rospy
from rosgraph import get_master_uri

from .layer import Goal, Outlet, Peer, RosError, Topic, load

_MASTER_TIMEOUT_S = 3.0
_BUFFER_BYTES = 2**24  # with less than a whole picture, rospy hands over ever older ones
_FAILURES = {4: "aborted", 5: "rejected"}  # of actionlib_msgs/GoalStatus


class _Impatient(xmlrpc.client.Transport):
    def make_connection(self, host: Any) -> Any:
        connection = super().make_connection(host)
        connection.timeout = _MASTER_TIMEOUT_S
        return connection


class Ros1:
    name = "ros1"

    def __init__(self) -> None:
        self._ends: list[Any] = []
        self.graph()  # with no master, init_node would wait for ever
        rospy.init_node("eva_bridge", argv=[], anonymous=True, disable_signals=True)

    def graph(self) -> dict[str, Topic]:
        us, uri = rospy.get_name(), get_master_uri()
        try:
            master: Any = xmlrpc.client.ServerProxy(uri, _Impatient())
            with master:
                sides = master.getSystemState(us)[2][:2]
                kinds = dict(master.getTopicTypes(us)[2])
        except (OSError, xmlrpc.client.Error) as error:
            raise RosError(
                f"No ROS master answers at {uri} ({error}). Start roscore, or set ROS_MASTER_URI."
            ) from None
        graph: dict[str, Topic] = {}
        for side, listing in enumerate(sides):
            for topic, nodes in listing:
                kind = kinds.get(topic, "*")
                if kind.endswith("ActionGoal"):
                    topic, kind = topic.rpartition("/")[0], kind[: -len("ActionGoal")]
                peers = [Peer(kind, True) for node in nodes if node != us]
                graph.setdefault(topic, Topic([], []))[side].extend(peers)
        return graph

    def subscribe(
        self, topic: str, kind: Any, reliable: bool, callback: Callable[[Any], None]
    ) -> None:
        options = {"queue_size": 1, "buff_size": _BUFFER_BYTES, "tcp_nodelay": True}
        self._ends.append(rospy.Subscriber(topic, kind, callback, **options))

    def advertise(self, topic: str, kind: Any, reliable: bool) -> Outlet:
        publisher = rospy.Publisher(topic, kind, queue_size=10, tcp_nodelay=True)
        self._ends.append(publisher)
        return Outlet(kind, publisher.publish, lambda: bool(publisher.get_num_connections()))

    def action(self, name: str, kind: str) -> Outlet:
        """An action's goal and result topics, which is all of it that the bridge needs."""
        envelope = load(f"{kind}ActionGoal")
        topic = self.advertise(f"{name}/goal", envelope, True)
        awaited: weakref.WeakValueDictionary[str, Goal] = weakref.WeakValueDictionary()

        def send(body: Any) -> Goal:
            message = envelope(goal=body)
            message.goal_id.id = f"eva-{uuid.uuid4().hex}"
            goal = awaited[message.goal_id.id] = Goal()
            topic.send(message)
            return goal

        def hear(message: Any) -> None:
            status = message.status
            if goal := awaited.get(status.goal_id.id):
                reason = getattr(message.result, "error", "") or status.text
                goal.end(_FAILURES.get(status.status), str(reason))

        results = rospy.Subscriber(f"{name}/result", load(f"{kind}ActionResult"), hear)
        self._ends.append(results)
        return Outlet(
            lambda: envelope().goal,
            send,
            lambda: topic.connected() and bool(results.get_num_connections()),
        )

    def check(self, message: Any) -> None:
        message.serialize(io.BytesIO())

    def stamp(self) -> Any:
        return rospy.Time.now()

    def age(self, stamp: Any) -> float:
        return 0.0 if stamp.is_zero() else float((rospy.Time.now() - stamp).to_sec())

    def duration(self, seconds: float) -> Any:
        return rospy.Duration.from_sec(seconds)

    def clear(self) -> None:
        while self._ends:
            self._ends.pop().unregister()

    def close(self) -> None:
        rospy.signal_shutdown("the bridge is closing")

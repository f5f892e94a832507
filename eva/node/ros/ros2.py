"""The layer over rclpy."""

# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import os
import threading
from collections import deque
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from typing import Any, Callable, TypeVar

import rclpy
from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message
from rclpy.signals import SignalHandlerOptions

from .layer import Goal, Outlet, Peer, RosError, Topic, load

T = TypeVar("T")

_FEEDBACK = "/_action/feedback"  # an action's server publishes this topic


class Ros2:
    name = "ros2"

    def __init__(self) -> None:
        # Without this, since Iron, a field of the wrong type aborts the process.
        os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        self._node = rclpy.create_node(f"eva_bridge_{os.getpid()}", start_parameter_services=False)
        self._ends = ExitStack()
        self._closing = threading.Event()
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()

    def graph(self) -> dict[str, Topic]:
        if not self._spinner.is_alive():
            raise RosError("rclpy has stopped delivering messages. Start the bridge again.")
        graph = {}
        for topic, _ in self._node.get_topic_names_and_types():
            publishers = self._peers(self._node.get_publishers_info_by_topic(topic))
            if topic.endswith(_FEEDBACK):
                servers = [Peer(peer.type.partition("_Feedback")[0], True) for peer in publishers]
                graph[topic[: -len(_FEEDBACK)]] = Topic([], servers)
            else:
                subscribers = self._peers(self._node.get_subscriptions_info_by_topic(topic))
                graph[topic] = Topic(publishers, subscribers)
        return graph

    def subscribe(
        self, topic: str, kind: Any, reliable: bool, callback: Callable[[Any], None]
    ) -> None:
        subscription = self._node.create_subscription(kind, topic, callback, _qos(reliable))
        self._ends.callback(self._node.destroy_subscription, subscription)

    def advertise(self, topic: str, kind: Any, reliable: bool) -> Outlet:
        publisher = self._node.create_publisher(kind, topic, _qos(reliable))
        self._ends.callback(self._node.destroy_publisher, publisher)
        return Outlet(kind, publisher.publish, lambda: bool(publisher.get_subscription_count()))

    def action(self, name: str, kind: str) -> Outlet:
        action = load(kind, "action")
        client = self._between_spins(lambda: ActionClient(self._node, action, name))
        self._ends.callback(self._between_spins, client.destroy)

        waiting: deque[tuple[Any, Goal]] = deque()  # some executors run the newest task first

        def send(body: Any) -> Goal:
            # It must not wait: the spinner may be waiting for a lock that the caller holds.
            waiting.append((body, goal := Goal()))
            self._executor.create_task(lambda: _send_goal(client, *waiting.popleft()))
            return goal

        return Outlet(action.Goal, send, client.server_is_ready)

    def check(self, message: Any) -> None:
        serialize_message(message)

    def stamp(self) -> Any:
        return self._node.get_clock().now().to_msg()

    def age(self, stamp: Any) -> float:
        then = stamp.sec * 10**9 + stamp.nanosec
        return float(self._node.get_clock().now().nanoseconds - then) / 1e9 if then else 0.0

    def duration(self, seconds: float) -> Any:
        return Duration(seconds=seconds).to_msg()

    def clear(self) -> None:
        self._ends.close()

    def close(self) -> None:
        self._closing.set()
        self._spinner.join()
        self.clear()
        self._node.destroy_node()
        rclpy.shutdown()

    def _spin(self) -> None:
        while not self._closing.is_set():
            with suppress(InvalidHandle):  # `clear` destroyed what it was waiting on
                self._executor.spin_once(timeout_sec=0.1)
        self._executor.shutdown()

    def _between_spins(self, call: Callable[[], T]) -> T:
        """An action client is not safe across threads: the executor can meet it half made, or
        meet an answer before its goal has been noted. So only the spinner's thread makes one,
        sends on it or destroys it.
        """
        outcome: Future[T] = Future()

        def run() -> None:
            try:
                outcome.set_result(call())
            except Exception as error:
                outcome.set_exception(error)

        if self._spinner.is_alive():
            self._executor.create_task(run)
        while self._spinner.is_alive() and not outcome.done():
            wait([outcome], timeout=0.1)
        return outcome.result() if outcome.done() else call()

    def _peers(self, ends: list[Any]) -> list[Peer]:
        return [
            Peer(
                "/".join(end.topic_type.split("/")[::2]),
                end.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
            )
            for end in ends
            if end.node_name != self._node.get_name()
        ]


def _send_goal(client: Any, body: Any, goal: Goal) -> None:
    def on_answer(answer: Any) -> None:
        handle = answer.result()
        if handle and handle.accepted:
            handle.get_result_async().add_done_callback(on_result)
        else:
            goal.end("rejected")

    def on_result(answer: Any) -> None:
        response = answer.result()
        if response and response.status == GoalStatus.STATUS_ABORTED:
            goal.end("aborted", str(getattr(response.result, "error", "")))
        else:
            goal.end()

    client.send_goal_async(body).add_done_callback(on_answer)


def _qos(reliable: bool) -> Any:
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=1, reliability=policy)

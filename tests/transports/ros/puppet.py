"""A ROS node that publishes and listens as standard input says, and reports on standard output.

It runs under ROS's Python, and shares no code with the bridge.
"""

import array
import importlib
import os
import sys
import threading
import time

import msgpack


def load(kind, module="msg"):
    package, name = kind.split("/")
    return getattr(importlib.import_module(f"{package}.{module}"), name)


def plain(value):
    if hasattr(value, "get_fields_and_field_types"):
        return {name: plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    if hasattr(value, "__slots__"):
        return {name: plain(getattr(value, name)) for name in value.__slots__}
    if hasattr(value, "tolist"):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, (list, tuple)) else value


class One:
    def __init__(self):
        import rospy

        self.ros = rospy
        rospy.init_node("puppet", disable_signals=True)

    def stamp(self, age_s):
        return self.ros.Time.from_sec(time.time() - age_s)

    def publisher(self, topic, kind, reliable):
        return self.ros.Publisher(topic, load(kind), queue_size=1)

    def listen(self, topic, kind, reliable, callback):
        self.ros.Subscriber(topic, load(kind), callback, tcp_nodelay=True)

    def serve(self, topic, kind, callback):
        import actionlib

        def accept():
            if callback(server.accept_new_goal()):
                server.set_succeeded()
            else:
                server.set_aborted(text="jammed")

        server = actionlib.SimpleActionServer(topic, load(f"{kind}Action"), auto_start=False)
        server.register_goal_callback(accept)
        server.start()


class Two:
    def __init__(self):
        import rclpy.signals

        rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
        self.node = rclpy.create_node("puppet")
        threading.Thread(target=rclpy.spin, args=(self.node,), daemon=True).start()

    def stamp(self, age_s):
        from rclpy.time import Time

        return Time(seconds=time.time() - age_s).to_msg()

    def qos(self, reliable):
        from rclpy.qos import QoSProfile, ReliabilityPolicy

        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        return QoSProfile(depth=100, reliability=policy)

    def publisher(self, topic, kind, reliable):
        return self.node.create_publisher(load(kind), topic, self.qos(reliable))

    def listen(self, topic, kind, reliable, callback):
        self.node.create_subscription(load(kind), topic, callback, self.qos(reliable))

    def serve(self, topic, kind, callback):
        from rclpy.action import ActionServer

        def execute(handle):
            if callback(handle.request):
                handle.succeed()
            else:
                handle.abort()
            return load(kind, "action").Result()

        ActionServer(self.node, load(kind, "action"), topic, execute)


class Puppet:
    def __init__(self, ros):
        self.ros, self.publishers, self.repeating = ros, {}, {}
        self.jammed = set()
        self.out, self.lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
        os.dup2(2, 1)
        threading.Thread(target=self.repeat, daemon=True).start()

    def reporter(self, topic):
        def report(message):
            with self.lock:
                self.out.write(msgpack.packb([topic, plain(message)]))
                self.out.flush()

        return report

    def listen(self, topic, kind, reliable):
        self.ros.listen(topic, kind, reliable, self.reporter(topic))

    def serve(self, topic, kind):
        def succeeds(goal):
            jammed = topic in self.jammed
            self.reporter(topic)(goal)
            return not jammed

        self.ros.serve(topic, kind, succeeds)

    def jam(self, topic):
        self.jammed.add(topic)
        self.reporter("jammed")(topic)

    def publish(self, topic, kind, reliable, messages, age_s, repeat):
        if topic not in self.publishers:
            self.publishers[topic] = self.ros.publisher(topic, kind, reliable)
        if repeat:
            self.repeating[topic] = kind, messages, age_s
        else:
            self.send(topic, kind, messages[0], age_s)

    def send(self, topic, kind, fields, age_s):
        if isinstance(self.ros, Two) and isinstance(fields.get("data"), bytes):
            fields = {**fields, "data": array.array("B", fields["data"])}
        message = load(kind)(**fields)
        if hasattr(message, "header"):
            message.header.stamp = self.ros.stamp(age_s)
        self.publishers[topic].publish(message)

    def repeat(self):
        for turn in range(sys.maxsize):
            for topic, (kind, messages, age_s) in self.repeating.copy().items():
                if messages:
                    self.send(topic, kind, messages[turn % len(messages)], age_s)
            time.sleep(1 / 30)


if __name__ == "__main__":
    puppet = Puppet(One() if sys.argv[1] == "1" else Two())
    for order, *arguments in msgpack.Unpacker(os.fdopen(0, "rb", buffering=0)):
        getattr(puppet, order)(*arguments)
    os._exit(0)

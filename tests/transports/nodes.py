"""Nodes for transports to talk to."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import zmq

from eva.core.clock import MonotonicClock
from eva.core.errors import RigFault
from eva.core.settings import build
from eva.node import wire
from eva.node.helper import Driver, Node
from tests.configs import option

RED = (255, 0, 0)


def eventually(condition, timeout_s=20):
    """The first true value of `condition`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def fault_of(transport):
    """The message of the next RigFault that `observe` raises."""

    def attempt():
        try:
            transport.observe()
        except RigFault as fault:
            return str(fault)

    return eventually(attempt)


def make(name, robot, **settings):
    config = option("transport", name)
    if "timeout_s" in config:
        config["timeout_s"] = 30  # for a busy machine
    return build(config | settings, "transport", robot=robot, clock=MonotonicClock())


def linked(node, robot, **settings):
    ports = {"observation_port": node.observation_port, "command_port": node.command_port}
    return make("zmq", robot, **ports | settings)


def picture(colour):
    return np.full((6, 8, 3), colour, np.uint8)


class Arms(Driver):
    """A robot that is at once wherever it is told to be, and sees red."""

    def __init__(self, robot):
        self.groups = {name: group.width for name, group in robot.groups.items()}
        self.joints = np.concatenate([group.home for group in robot.groups.values()])
        self.cameras = robot.cameras
        self.holds = []

    def state(self):
        return self.joints

    def move(self, joints):
        self.joints = joints

    def hold(self, joints):
        self.holds.append(joints)

    def pictures(self):
        return dict.fromkeys(self.cameras, picture(RED[::-1]))


@contextmanager
def running(node):
    thread = threading.Thread(target=node.run)
    thread.start()
    try:
        yield node
    finally:
        node.stop()
        thread.join()


def serving(driver, rate_hz=100):
    return running(Node(driver, observation_port=0, command_port=0, rate_hz=rate_hz))


class BareNode:
    """The protocol with no helper. It keeps sending `message`, and logs what it is sent."""

    def __init__(self, message):
        self.message, self.commands, self.clock_offset = message, [], 5000.0
        self._stopping = threading.Event()
        self._context = zmq.Context()
        self._context.linger = 0  # a connection keeps the linger that it began with
        self._out, self._in = self._context.socket(zmq.PUB), self._context.socket(zmq.SUB)
        self._in.subscribe(b"")
        self.observation_port = self._out.bind_to_random_port("tcp://127.0.0.1")
        self.command_port = self._in.bind_to_random_port("tcp://127.0.0.1")

    def run(self):
        while not self._stopping.wait(0.01):
            if isinstance(message := self.message, dict):
                message = wire.pack(message | {"t": time.monotonic() + self.clock_offset})
            if message is not None:
                self._out.send(message)
            while self._in.poll(0):
                self.commands.append(wire.unpack(self._in.recv()))
        self._context.destroy()

    def stop(self):
        self._stopping.set()

    def update(self, **keys):
        self.message = self.message | keys

    def targets(self):
        return [command["target"] for command in self.commands]

"""A real ROS of a test's own, in a network namespace, with a puppet node in it."""

import shlex
import socket
import subprocess
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgpack
import numpy as np
import pytest

from tests.configs import ROOT
from tests.transports.nodes import eventually, make

HERE = Path(__file__).parent
JOINTS, IMAGE = "sensor_msgs/JointState", "sensor_msgs/Image"
PIPER_JOINTS = [*(f"joint{i}" for i in range(1, 7)), "gripper"]
# Fast DDS also finds its peers through /dev/shm.
ISOLATE = "ip link set lo up && mount -t tmpfs tmpfs /dev/shm && echo up && exec cat"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class World(ExitStack):
    def __init__(self, version, folder):
        super().__init__()
        self.version, self.folder = version, folder
        self.python, self.setup = folder / "python", folder / "setup.bash"
        self.heard = defaultdict(list)
        self._ordering = threading.Lock()

    def start(self, isolated=True):
        python = ROOT / f".ci/tools/ros{self.version}/bin/python"
        if not python.exists():
            pytest.skip(f"ROS {self.version} is not installed under .ci/tools: run .ci/ros")
        enter = self._namespace() if isolated else ""
        self.python.write_text(f'#!/bin/sh\nexec {enter} {shlex.quote(str(python))} "$@"\n')
        self.python.chmod(0o755)
        port = free_port()
        variables = {"ROS_HOME": self.folder, "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
        variables |= {"ROS_IP": "127.0.0.1", "ROS_MASTER_URI": f"http://127.0.0.1:{port}"}
        variables["PYTHONPYCACHEPREFIX"] = ROOT / ".ci/tools/bytecode"  # ROS is slow to compile
        lines = [f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()]
        if self.version == 1:
            lines.append(f"export PYTHONPATH={shlex.quote(str(HERE / 'ros1_types'))}:$PYTHONPATH")
        self.setup.write_text("\n".join([*lines, "unset ROS_HOSTNAME PYTHONDONTWRITEBYTECODE\n"]))
        if self.version == 1:
            self.master = self.run("/usr/bin/rosmaster", "--core", "-p", port)
            ping = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
            eventually(lambda: self.run("-c", ping, stderr=subprocess.DEVNULL).wait() == 0)
        self.puppet = self.run(HERE / "puppet.py", self.version, stdout=subprocess.PIPE)
        threading.Thread(target=self._hear, daemon=True).start()
        return self

    def run(self, *arguments, **options):
        """Run ROS's Python in this world, until the world ends."""
        line = shlex.join(map(str, [self.python, *arguments]))
        command = f"source {shlex.quote(str(self.setup))} && exec {line}"
        return self._spawn(["bash", "-c", command], **options)

    def transport(self, robot, **settings):
        """Not yet open."""
        settings = {"python": self.python, "setup": self.setup} | settings
        return self.enter_context(closing(make(f"ros{self.version}", robot, **settings)))

    def open(self, robot, **settings):
        transport = self.transport(robot, **settings)
        transport.open()
        return transport

    def publish(self, topic, *messages, kind=JOINTS, reliable=True, age_s=0, repeat=True):
        """Send the messages in turn, 30 times a second. With none, the topic is silent."""
        self._order("publish", topic, kind, reliable, messages, age_s, repeat)

    def listen(self, topic, kind=JOINTS, reliable=True):
        self._order("listen", topic, kind, reliable)

    def serve(self, action, kind):
        self._order("serve", action, kind)

    def jam(self, action):
        """Have an action abort every goal from now on."""
        self._order("jam", action)
        eventually(lambda: action in self.heard["jammed"])

    def last(self, topic):
        return eventually(lambda: self.heard[topic])[-1]

    def _namespace(self):
        argv = ["unshare", "--net", "--ipc", "--mount", "sh", "-c", ISOLATE]
        holder = self._spawn(argv, stdout=subprocess.PIPE)
        if not holder.stdout.readline():
            pytest.skip("ROS needs a network namespace, and this user cannot make one")
        return f"nsenter --target {holder.pid} --net --ipc --mount"

    def _spawn(self, argv, **options):
        process = subprocess.Popen(argv, stdin=subprocess.PIPE, bufsize=0, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def _order(self, *order):
        with self._ordering:
            data = memoryview(msgpack.packb(order))
            while data:
                data = data[self.puppet.stdin.write(data) :]

    def _hear(self):
        for topic, message in msgpack.Unpacker(self.puppet.stdout):
            self.heard[topic].append(message)


@contextmanager
def piper_behind_ros(world, driver):
    """A node helper's driver of one Piper arm, behind the topics of AgileX's driver."""
    stopping, commands = threading.Event(), world.heard["/joint_states"]

    def relay():
        while not stopping.wait(1 / 30):
            while commands:
                driver.move(np.array(commands.pop(0)["position"]))
            state = {"name": PIPER_JOINTS, "position": driver.state().tolist()}
            world.publish("/joint_states_single", state, repeat=False)
            for name, bgr in driver.pictures().items():
                height, width, _ = bgr.shape
                size = {"height": height, "width": width, "step": 3 * width}
                fields = {"encoding": "bgr8", "data": bgr.tobytes(), **size}
                world.publish(f"/{name}/color/image_raw", fields, kind=IMAGE, repeat=False)

    world.listen("/joint_states")
    with ThreadPoolExecutor(1) as pool:
        relaying = pool.submit(relay)
        try:
            yield
        finally:
            stopping.set()
        relaying.result()

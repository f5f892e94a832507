"""Stand-ins for an operator: at the channel itself, and at a pseudo-terminal."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import sys
import termios
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from eva.core.values import PolicyInfo, Reply
from eva.operator.consoles.channel import Channel
from eva.operator.consoles.view import STOP, View
from eva.store.store import Store
from eva.store.tables import matrix, read_table
from tests.configs import load_robot
from tests.stores import make_job
from tests.transports.nodes import Arms, eventually

PROTOCOL = """
instruction: "stack [red]them[/red], <script>alert(1)</script> \\e[2J"
milestones: [grasp, {name: stack, criterion: it stands by itself}]
conditions: [{name: ../left, setup: put the cube on the left mark}]
failure_tags: [dropped, space]
time_limit_s: 120
blocks: 9
"""
# The stand-in robot's pictures never change, and a busy machine must not make it stale.
PATIENT = ("guard.max_frozen_s=600", "guard.max_age_s=30", "guard.max_stall_s=30")


def protocol(folder):
    (folder / "stack.yaml").write_text(PROTOCOL)
    return f"campaign={folder / 'stack.yaml'}"


def job_in(folder, *overrides):
    given = protocol(folder), "operator=terminal", "operator_name=ada", "record.video=false"
    return make_job(folder / "store", *given, *overrides)


def through(node):
    ports = (
        f"transport.{key}={getattr(node, key)}" for key in ("observation_port", "command_port")
    )
    return "transport=zmq", "transport.timeout_s=30", "robot.confirmed=true", *ports, *PATIENT


def newest(folder):
    return Store(folder / "store").find()


def table(campaign, number, name):
    """A trial's table as columns, with vectors as matrices."""
    found = read_table(campaign.trial_path(number), name)
    vectors = {"command", "action", "state"}
    return {
        key: matrix(found[key]) if key in vectors else found[key].to_pylist()
        for key in found.column_names
    }


class Rig(Arms):
    """Keeps every command. Its leader arm stands away from the robot, and can be moved."""

    def __init__(self):
        super().__init__(load_robot())
        self.moves = []
        self.lead = self.joints + 0.1 * np.eye(14)[0]

    def move(self, joints):
        self.moves.append(joints)
        super().move(joints)

    def leader(self):
        return self.lead


class Creeper:
    """Turns the second joint slowly, until the test makes it fail or hang."""

    trouble = None

    def __init__(self):
        pass

    def connect(self, timeout_s):
        return PolicyInfo()

    def reset(self, seed, timeout_s):
        pass

    def infer(self, request):
        if Creeper.trouble:
            Creeper.trouble()
        return Reply(request.frame.state + 0.002 * np.outer(np.arange(1, 31), np.eye(14)[1]))

    def close(self):
        pass


def stays_still(rig):
    time.sleep(0.2)  # for the last command to arrive
    pose = rig.joints
    time.sleep(0.3)
    return np.array_equal(pose, rig.joints)


class Person(Channel):
    """Presses by label, and is never too quick for a screen. `seen` holds every view."""

    def __init__(self):
        super().__init__()
        self.seen, self._shown_after = [], self.heard

    def show(self, view):
        self.seen.append(view)
        super().show(replace(view, settle_s=0))
        self._shown_after = self.heard

    def is_recent(self, at):
        return True  # however busy the machine is

    def press(self, name, **when):
        self._streak = replace(self._streak, key="")
        if name == STOP:
            self.stop(own=True)
        else:
            super().press(name, **when)

    def sees(self, screen):
        return eventually(lambda: (view := self.view).screen == screen and view)

    def fact(self, label):
        return dict(self.view.facts).get(label, "")

    def does(self, label, text=None):
        def offered():
            screen, view = self.shown
            actions = view.actions if self._shown_after == self.heard else ()
            return next(((screen, a) for a in actions if a.label.startswith(label)), None)

        (screen, action), count = eventually(offered), self.heard[0]
        if text is None:
            self.press(action.id, screen=screen)
        else:
            self.save(action.id, text, screen=screen)
        eventually(lambda: action.role == "nudge" or self.heard[0] > count)
        if action.question:
            self.does("Yes, ")

    def waits(self, seconds):
        """Until the run has lasted this long."""
        eventually(lambda: (self.view.clock_s or [0])[0] >= seconds)

    def attend(self, flow, script):
        """Run a flow on this thread, which gets the signals, and the script on another."""
        with ThreadPoolExecutor(1) as pool:
            acting = pool.submit(script)
            acting.add_done_callback(lambda done: done.exception() and self.leave())
            try:
                return flow()
            finally:
                acting.result()


@contextmanager
def served(program, *arguments):
    """Run a command with the web console, and yield its process and the page's address."""
    argv = [Path(sys.executable).with_name(program), "operator=web", "mlflow.uri=none", *arguments]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, text=True, **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("The console is at "), line
            yield process, line.split()[-1]
        finally:
            process.kill()


class Terminal:
    """A command on a pseudo-terminal of its own, as over SSH."""

    def __init__(self, program, *arguments):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        self.mode = termios.tcgetattr(self.slave)
        self.output, self._read = b"", 0
        self.process = subprocess.Popen(
            ["setsid", "--ctty", Path(sys.executable).with_name(program), *arguments],
            env={"TERM": "xterm", "PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.slave)
        os.close(self.master)

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-?]*[@-~]", "", self.output.decode(errors="replace"))

    def expect(self, words):
        """Wait for words that were drawn after the last key."""
        try:
            eventually(lambda: words in self.text[self._read :], timeout_s=90)
        except AssertionError:
            raise AssertionError(f"{words!r} never came after:\n{self.text[-1500:]}") from None

    def type(self, keys, then, settle_s=View.settle_s):
        time.sleep(settle_s)
        self._read = len(self.text)
        os.write(self.master, keys.encode())
        self.expect(then)

    def _listen(self):
        with suppress(OSError):
            while data := os.read(self.master, 65536):
                self.output += data

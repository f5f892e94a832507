"""A node ends with the eva that started it."""

import signal
import subprocess
import sys
from contextlib import closing

import zmq

from eva.node.port import Port

HANGS = """
import time
from eva.node import ending
ending.GRACE_S = 2
ending.stop_request(supervised=True).wait()
print("holding", flush=True)
time.sleep(500)
"""


def test_a_node_that_hangs_once_eva_has_gone_still_ends():
    done = subprocess.run([sys.executable, "-c", HANGS], input="", capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("holding\n", -signal.SIGALRM)


def test_no_connection_of_a_node_begins_with_an_endless_linger(monkeypatch):
    lingers, bind = [], zmq.Socket.bind

    def noting(socket, address):
        lingers.append(socket.linger)
        bind(socket, address)

    monkeypatch.setattr(zmq.Socket, "bind", noting)
    with closing(Port("inproc://observations", "inproc://commands")):
        assert lingers == [0, 0]

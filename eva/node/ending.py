"""When a node's process ends: on a signal, or with the eva that started it."""

from __future__ import annotations

import os
import signal
import threading

GRACE_S = 10  # to leave the robot holding


def stop_request(supervised: bool) -> threading.Event:
    """An event that is set when the node is to end. Call it from the main thread.

    A `supervised` node's input is a pipe from eva, which closes however eva ends. Nobody is then
    left to end a node that hangs in a library and keeps the robot's port, so an alarm does.
    """
    stopping = threading.Event()
    hang_up = [signal.SIGHUP] if supervised else []  # one started by hand may be under nohup
    for number in (signal.SIGINT, signal.SIGTERM, *hang_up):
        signal.signal(number, lambda *_: stopping.set())

    def follow_eva() -> None:
        while os.read(0, 4096):
            pass
        signal.alarm(GRACE_S)
        stopping.set()

    if supervised:
        threading.Thread(target=follow_eva, daemon=True).start()
    return stopping

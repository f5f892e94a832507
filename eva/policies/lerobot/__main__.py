"""The far end of `process.ModelProcess`."""

import os
import sys
import threading
from multiprocessing.connection import Connection
from typing import Any

from eva.episodes.source import first_line


def serve(pipe: "Connection[Any, Any]") -> None:
    from eva.policies.lerobot.model import Model

    model = Model()
    while True:
        method, arguments = pipe.recv()
        try:
            answer = None, getattr(model, method)(*arguments)
        except Exception as error:
            pipe.send((first_line(error), None))
        else:
            pipe.send(answer)


def follow_parent() -> None:
    """End with eva, even if it is killed in the middle of a long call."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=follow_parent, daemon=True).start()
    serve(Connection(int(sys.argv[1])))

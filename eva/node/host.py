"""The far end of `eva.core.hosting.Hosted`: makes one object, and answers calls of its methods."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
import threading
from contextlib import suppress
from functools import reduce
from importlib.machinery import PathFinder
from multiprocessing.connection import Connection
from typing import Any

from . import wire

QUESTION = "?"  # in place of an exception's class: the hosted code asks for something

_pipe: Any = None


def ask(question: Any) -> Any:
    """During a call, have eva answer a question, as `Hosted.call`'s `answer` does."""
    _pipe.send_bytes(wire.pack([QUESTION, question]))
    return wire.unpack(_pipe.recv_bytes())


def find(name: str) -> Any:
    """What `module:attribute` names. The working directory is importable."""
    module, colon, attribute = name.partition(":")
    if not (module and colon and attribute):
        raise ValueError(f"{name} is not of the form package.module:name")
    import_from_here(module)
    return reduce(getattr, attribute.split("."), importlib.import_module(module))


def import_from_here(module: str) -> None:
    """Make the working directory importable. A module there that the user has named comes before
    an installed one, such as a stray `tests`. No other file there can hide a library.
    """
    if (folder := os.getcwd()) not in sys.path:  # noqa: PTH109
        sys.path.append(folder)
    top = module.partition(".")[0]
    spec = None if top in sys.modules else PathFinder.find_spec(top, [folder])
    if spec and spec.origin and spec.loader:  # a bare folder gives way, as it does in Python
        sys.modules[top] = found = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(found)
        except BaseException:
            sys.modules.pop(top, None)
            raise


def serve(pipe: Any, target: str) -> None:
    """Each answer holds a result, or else an exception's class and text."""
    global _pipe
    hosted, _pipe = None, pipe
    with suppress(Exception):  # it loads while eva does other work; the first call reports a fault
        hosted = find(target)()
    while True:
        method, arguments = wire.unpack(pipe.recv_bytes())
        try:
            if hosted is None:
                hosted = find(target)()
            answer = wire.pack([None, getattr(hosted, method)(*arguments)])
        except (Exception, SystemExit) as error:
            answer = wire.pack([type(error).__name__, str(error)])
        pipe.send_bytes(answer)


def _follow_parent(descriptor: int) -> None:
    """End with eva, even if it is killed in the middle of a long call."""
    os.read(descriptor, 1)
    os.killpg(0, 9)  # with whatever the hosted code has started


if __name__ == "__main__":
    threading.Thread(target=_follow_parent, args=(int(sys.argv[3]),), daemon=True).start()
    connection, hosted_name = Connection(int(sys.argv[2])), sys.argv[1]
    del sys.argv[1:]  # the hosted code may read its own
    # Through the module that hosted code imports, so that its `ask` finds the pipe.
    importlib.import_module("eva.node.host").serve(connection, hosted_name)

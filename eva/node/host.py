"""The far end of `eva.core.hosting.Hosted`: makes one object, and answers calls of its methods."""

from __future__ import annotations

import faulthandler
import gc
import importlib
import importlib.util
import os
import subprocess
import sys
from contextlib import suppress
from functools import reduce
from importlib.machinery import PathFinder
from multiprocessing.connection import Connection
from typing import Any

from . import wire
from .raised import describe

RESULT, RAISED, QUESTION = range(3)  # what a message to eva holds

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
    """Each answer holds a result, or else the fields of a `Raised`."""
    global _pipe
    hosted, _pipe = None, pipe
    usual = gc.get_threshold()
    gc.set_threshold(50_000)  # imports make many objects, and hardly any garbage
    with suppress(Exception):  # it loads while eva does other work; the first call reports a fault
        hosted = find(target)()
    gc.set_threshold(*usual)
    while True:
        method, arguments = wire.unpack(pipe.recv_bytes())
        try:
            if hosted is None:
                hosted = find(target)()
            answer = wire.pack([RESULT, getattr(hosted, method)(*arguments)])
        except (Exception, SystemExit) as error:
            answer = wire.pack([RAISED, describe(error)])
        pipe.send_bytes(answer)


def _follow_parent(descriptor: int) -> subprocess.Popen[bytes]:
    """End with eva, and so does whatever the hosted code has started.

    A thread could not see to that, since native code may spin and hold the GIL.
    """
    return subprocess.Popen(["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=descriptor)


if __name__ == "__main__":
    _watcher = _follow_parent(int(sys.argv[3]))
    faulthandler.enable()  # a crash in native code leaves a traceback too
    os.set_inheritable(int(sys.argv[2]), False)  # or a child would hide this process's end
    connection, hosted_name = Connection(int(sys.argv[2])), sys.argv[1]
    del sys.argv[1:]  # the hosted code may read its own
    # Through the module that hosted code imports, so that its `ask` finds the pipe.
    importlib.import_module("eva.node.host").serve(connection, hosted_name)

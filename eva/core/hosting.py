"""Other people's code, in a process and perhaps a Python of its own.

On a thread of eva's own it would compete with the control loop for the GIL, print a blind
candidate's name, take the campaign with it if it ran out of memory, and have to agree with eva on
the version of every library. The far side needs Python 3.8, numpy and msgpack, and not eva.
"""

import hashlib
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, NoReturn, Self

from eva.core.credentials import scrub
from eva.core.errors import EvaError, InputError
from eva.core.process import state_folder
from eva.core.text import redact
from eva.node import wire
from eva.node.host import QUESTION, RAISED
from eva.node.raised import Raised, describe

_KEPT_BYTES = 2**16  # of the output of a process that has crashed

# eva's parent folder cannot go on another Python's path: its packages were built for ours.
# For that reason our path never travels in PYTHONPATH, which every later process would inherit.
_START = """\
import sys
package, path, module = sys.argv[1:4]
del sys.argv[1:4]
sys.path = path.splitlines() or [folder for folder in sys.path if folder]
import importlib.util, runpy
spec = importlib.util.spec_from_file_location("eva", package)
sys.modules["eva"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["eva"])
runpy.run_module(module, run_name="__main__", alter_sys=True)"""


class HostedError(EvaError):
    """Other people's code raised an exception. The message names its place and its traceback."""

    def __init__(self, raised: Raised) -> None:
        self.kind, self.text = raised.kind, scrub(raised.text)
        line = self.text.strip().partition("\n")[0][:300]
        where = f" ({raised.place}{_keep(raised.traceback)})" if raised.place else ""
        super().__init__(f"{raised.kind}{line and ': '}{line}{where}")

    @classmethod
    def of(cls, error: BaseException) -> Self:
        """For such code that runs in eva's own process."""
        return cls(describe(error))


def _keep(traceback: str) -> str:
    """Write it down, and say where. It quotes source, so it stays out of the store, which travels.

    Those that took the same path share a file, so a night of one fault fills no disk.
    """
    frames = [line for line in traceback.splitlines() if line.startswith("  File ")]
    name = f"{hashlib.sha256(str(frames).encode()).hexdigest()[:10]}.txt"
    try:
        path = state_folder() / "tracebacks" / name
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.write_text(redact(traceback), encoding="utf-8")
        shown = "~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path
    except (OSError, RuntimeError):  # no home folder, or no room in it
        return ""
    return f"; see {shown}"


class HostLost(EvaError):
    """The process has ended, or gave no answer in time. The message says which, with no subject."""


def python_command(python: str | Path | None, module: str) -> list[str]:
    """The command that runs one of `eva.node`'s modules under any Python.

    The default is our own, which then imports whatever the caller can.
    """
    program = Path(python).expanduser() if python else Path(sys.executable)
    if program.is_dir():  # an environment
        program = program / "bin" / "python"
    path = "" if python else "\n".join(map(os.path.abspath, sys.path))
    return [
        str(program),
        "-c",
        _START,
        str(Path(__file__).parents[1] / "__init__.py"),
        path,
        module,
    ]


class Hosted:
    """Calls the methods of one object, over a pipe that no other process can open.

    `target`, as `module:Class`, is made there with no arguments. Only plain values and arrays
    cross, as in `eva.node.wire`. The process ends when eva does.
    """

    def __init__(
        self, target: str, python: str | None = None, environment: Mapping[str, str] | None = None
    ) -> None:
        self._pipe, theirs = Pipe()
        self._ready = select.poll()  # the pipe's own `poll` builds a selector for every call
        self._ready.register(self._pipe, select.POLLIN)
        self._lifeline, watched = Pipe()  # the process ends when this closes
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._owed = False  # an answer is still to come
        descriptors = [theirs.fileno(), watched.fileno()]
        try:
            with theirs, watched:
                self._process = subprocess.Popen(
                    [*python_command(python, "eva.node.host"), target, *map(str, descriptors)],
                    stdin=subprocess.DEVNULL,
                    stdout=self._output,
                    stderr=self._output,
                    pass_fds=descriptors,
                    env={**os.environ, **(environment or {})},
                    start_new_session=True,  # Ctrl-C is for eva, which first ends the trial
                )
        except OSError as error:
            self._release()
            raise InputError(
                f"Cannot start {python}: {error.strerror}. Give the path of a python program."
            ) from None

    def __reduce__(self) -> NoReturn:
        """A copy of the pipe would close its descriptor, which by then may be another file's."""
        raise TypeError("a link to another process cannot be copied")

    @property
    def ended(self) -> bool:
        return self._process.poll() is not None

    def call(
        self,
        method: str,
        *arguments: Any,
        timeout_s: float | None,
        answer: Callable[[Any], Any] = lambda _: None,
    ) -> Any:
        """Raises HostedError on an exception there, and HostLost on no answer.

        `answer` replies to each `eva.node.host.ask` of the call, and must not raise.
        """
        message = wire.pack([method, arguments])
        try:
            if self._owed:
                self._receive(timeout_s, lambda _: None)  # it came too late for its own call
            self._pipe.send_bytes(message)
            self._owed = True
            kind, result = self._receive(timeout_s, answer)
        except (EOFError, OSError):
            raise HostLost(f"ended{self._cause()}") from None
        if kind == RAISED:
            raise HostedError(Raised(*result))
        return result

    def kill(self) -> None:
        """From any thread. A call that is waiting raises HostLost."""
        if not self.ended:
            with suppress(ProcessLookupError, PermissionError):  # macOS's word for a zombie
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._release()

    def _release(self) -> None:
        for handle in (self._pipe, self._lifeline, self._output):
            handle.close()

    def _receive(self, timeout_s: float | None, answer: Callable[[Any], Any]) -> Any:
        while self._ready.poll(None if timeout_s is None else 1000 * timeout_s):
            data = self._pipe.recv_bytes()
            self._owed = False
            kind, content = wire.unpack(data)
            if kind != QUESTION:
                return kind, content
            self._owed = True
            self._pipe.send_bytes(wire.pack(answer(content)))
        raise HostLost(f"gave no answer in {timeout_s:g} s.")

    def _cause(self) -> str:
        code = self._process.wait()
        size = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(0, size - _KEPT_BYTES))
        output = self._output.read().decode(errors="replace").strip()
        if code == -signal.SIGKILL:
            return f" on signal {-code}, perhaps for want of memory."
        if code < 0:
            return f" on signal {-code} ({signal.strsignal(-code)}{_keep(output)})."
        last = output[-300:].rpartition("\n")[2]
        if "No module named" in last:
            last += ". That Python needs numpy and msgpack."
        return f" with code {code}: {last}" if last else f" with code {code}."

"""The process that a model runs in.

On a thread of eva's own, torch would compete with the control loop for the GIL, print a blind
candidate's name, and take the campaign with it if it ran out of memory.
"""

import os
import subprocess
import sys
import tempfile
from multiprocessing import Pipe
from typing import Any, NamedTuple

from eva.core.errors import PolicyError, PolicyLost


class Description(NamedTuple):
    """A loaded model, in the names of the dataset that it was trained on."""

    kind: str
    frames: int  # that it looks at, the newest included
    rtc: bool
    sizes: dict[str, tuple[int, int] | None]  # each picture's (height, width), if it is known
    widths: dict[str, int]  # of the action, and of each input that is no picture


class ModelProcess:
    """Calls the methods of `model.Model`, over a pipe that no other process can open."""

    def __init__(self) -> None:
        self._pipe, theirs = Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._owed = False  # an answer is still to come
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __package__, str(theirs.fileno())],
                stdin=subprocess.PIPE,  # it ends when this closes
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for eva, which first ends the trial
            )

    @property
    def ended(self) -> bool:
        return self._process.poll() is not None

    def call(self, method: str, *arguments: Any, timeout_s: float | None) -> Any:
        """Raises PolicyError on the model's exception, and PolicyLost on no answer."""
        try:
            if self._owed:
                self._receive(timeout_s)  # it came too late for its own call
            self._pipe.send((method, arguments))
            self._owed = True
            failure, result = self._receive(timeout_s)
        except (EOFError, OSError):
            raise PolicyLost(f"The model's process ended{self._cause()}") from None
        if failure:
            raise PolicyError(f"LeRobot raised {failure}")
        return result

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._pipe.close()
        self._output.close()

    def _receive(self, timeout_s: float | None) -> Any:
        if not self._pipe.poll(timeout_s):
            raise PolicyLost(f"The model gave no answer in {timeout_s:g} s. See policy.timeouts.")
        answer = self._pipe.recv()
        self._owed = False
        return answer

    def _cause(self) -> str:
        code = self._process.wait()
        if code < 0:
            return f" on signal {-code}, perhaps for want of memory."
        size = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(0, size - 300))
        last = self._output.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f" with code {code}: {last}"

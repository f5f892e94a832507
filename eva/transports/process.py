"""A node that eva starts for itself, on sockets in a private folder. It ends when eva does."""

import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from eva.core.errors import InputError
from eva.core.text import printable

_END_S = 3.0


class NodeProcess:
    """Its input closes when eva ends, however that is, and it then leaves the robot holding."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="eva-node-")
        folder = Path(self._folder.name)
        self.addresses = f"ipc://{folder}/observations", f"ipc://{folder}/commands"
        self._output = folder / "output"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, argv: Sequence[str], first_line: str | None = None) -> None:
        try:
            with self._output.open("wb") as output:
                self._process = subprocess.Popen(
                    argv,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,  # Ctrl-C is for eva, which holds the robot first
                )
        except OSError as error:
            raise InputError(
                f"Cannot start {argv[0]}: {error.strerror}. Check transport.python."
            ) from None
        if first_line and self._process.stdin:
            with suppress(BrokenPipeError):  # its last line says why
                self._process.stdin.write(f"{first_line}\n".encode())

    @property
    def code(self) -> int | None:
        """Its exit code, once it has ended."""
        return self._process.poll() if self._process else None

    def last_line(self) -> str:
        lines = self._output.read_text(errors="replace").strip().splitlines()
        return printable(lines[-1][:600]) if lines else ""

    def close(self) -> None:
        if self._process:
            try:
                self._process.communicate(timeout=_END_S)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()
        self._folder.cleanup()

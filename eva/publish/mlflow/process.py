"""Starts, asks and ends the process of `writer.py`. One serves all threads, until it is idle."""

import atexit
import json
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any

from eva.core.errors import EvaError
from eva.core.hosted_part import HostedPart
from eva.core.text import redact

IDLE_S = 60  # its start takes seconds, and it holds about 200 MB
MAX_REASON = 300
_WRITER = "eva.publish.mlflow.writer:MlflowWriter"
# Each yields to the user's own setting. MLflow's defaults wait minutes for a server that is down.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
}


class WriterProcess:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._host = HostedPart(_WRITER, "MLflow", environment=ENVIRONMENT | os.environ)
        self._timer: threading.Timer | None = None
        self._databases: dict[Path, int | None] = {}  # those that it holds open, with their inodes
        atexit.register(self._end, os.getpid())

    def start(self) -> None:
        """Calling this early lets MLflow load while the caller does other work."""
        with self._lock:
            if self._host.process is None or self._host.ended:
                self.stop()
                self._host.start()
                self._stop_when_idle()

    def ask(self, request: dict[str, Any], database: Path | None) -> dict[str, Any]:
        """`database` is the SQLite file that the request opens, if any."""
        line = json.dumps(request | {"environment": ENVIRONMENT | os.environ}, default=float)
        with self._lock:
            if database in self._databases and self._databases[database] != _inode(database):
                self.stop()  # it would go on writing to the file that was deleted
            self.start()
            try:
                reply = json.loads(self._host.call("answer", line, timeout_s=None))
            except BaseException:
                self.stop()
                raise
            self._stop_when_idle()
            if database:
                self._databases[database] = _inode(database)
        if "error" in reply:
            raise EvaError(f"{redact(reply['error'])[:MAX_REASON].rstrip('.')}.")
        return dict(reply["result"])

    def stop(self) -> None:
        with self._lock:
            self._end(os.getpid())
            self._databases = {}

    def _end(self, owner: int) -> None:
        if owner == os.getpid():
            self._host.close()

    def _stop_when_idle(self) -> None:
        def expire() -> None:
            with self._lock:
                if self._timer is timer:
                    self.stop()

        if self._timer:
            self._timer.cancel()
        timer = self._timer = threading.Timer(IDLE_S, expire)
        timer.daemon = True
        timer.start()


def writer_process() -> WriterProcess:
    return _of_process(os.getpid())  # a forked child must not share its parent's pipes


@cache
def _of_process(pid: int) -> WriterProcess:
    return WriterProcess()


def _inode(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None

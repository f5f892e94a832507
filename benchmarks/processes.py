"""Running eva's commands, and watching what they cost."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil


def program(name):
    return str(Path(sys.executable).with_name(name))


def chromium():
    names = "chromium-headless-shell", "chromium", "chromium-browser"
    return next(filter(None, map(shutil.which, names)), None)


class Watched(subprocess.Popen):
    """A command whose whole process tree is sampled: (time, CPU seconds, resident MB)."""

    def __init__(self, argv, **options):
        super().__init__(list(map(str, argv)), stdin=subprocess.DEVNULL, **options)
        self.samples = []
        threading.Thread(target=self._sample, daemon=True).start()

    def _sample(self):
        root = psutil.Process(self.pid)
        while self.returncode is None:
            with suppress(psutil.Error):
                tree = [root, *root.children(recursive=True)]
                cpu_s = sum(sum(process.cpu_times()[:4]) for process in tree)
                megabytes = sum(process.memory_info().rss for process in tree) / 1e6
                self.samples.append((time.monotonic(), cpu_s, megabytes))
            time.sleep(0.25)


def spent(argv, checkout=Path(__file__).parents[1], codes=(0,), **options):
    """Wall and CPU seconds of a command and its children, under the eva of some checkout."""
    began, environment = time.monotonic(), os.environ | {"PYTHONPATH": str(checkout.resolve())}
    with tempfile.TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        run = subprocess.Popen(list(map(str, argv)), env=environment, **streams, **options)
        _, status, usage = os.wait4(run.pid, 0)
        run.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        assert run.returncode in codes, output.read().decode()[-3000:]
    return {
        "wall_s": round(time.monotonic() - began, 1),
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 1),
    } | ({"exit": run.returncode} if run.returncode else {})

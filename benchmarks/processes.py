"""Running eva's commands, and watching what they cost."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil


def program(name):
    return str(Path(sys.executable).with_name(name))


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

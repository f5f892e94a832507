"""What a hosted process can import, and what is left when it or eva fails."""

import copy
import os
import re
import select
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from eva.core.hosting import Hosted, HostedError, HostLost

PROBE = """
import os

class Probe:
    def inherited(self):
        return os.environ.get("PYTHONPATH")

    def file_of(self, name):
        return __import__(name).__file__

    def parse(self):
        __import__("json").loads("{")

    def crash(self):
        __import__("ctypes").string_at(0)

    def spin(self, fifo):
        with open(fifo, "w") as alive:
            print(os.getpid(), file=alive, flush=True)
            __import__("re").match("(a+)+$", "a" * 60 + "b")  # it holds the GIL
"""


def test_our_own_python_has_the_callers_path_and_hands_it_to_no_other(tmp_path, monkeypatch):
    (tmp_path / "probe.py").write_text(PROBE)
    monkeypatch.syspath_prepend(tmp_path)
    with closing(Hosted("probe:Probe")) as process:
        assert process.call("inherited", timeout_s=60) == os.environ.get("PYTHONPATH")


@pytest.mark.parametrize("file", ["yaml.py", "yaml/__init__.py"])
def test_only_a_named_module_of_the_users_hides_an_installed_one(tmp_path, monkeypatch, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(PROBE)
    (tmp_path / "filelock.py").touch()
    monkeypatch.chdir(tmp_path)
    with closing(Hosted("yaml:Probe", sys.executable)) as process:
        assert process.call("file_of", "yaml", timeout_s=60) == str(tmp_path / file)
        assert str(tmp_path) not in process.call("file_of", "filelock", timeout_s=60)


@pytest.mark.parametrize(
    ("method", "kind", "words"),
    [("parse", HostedError, r"\(probe.py:12, in parse; "), ("crash", HostLost, "Segmentation")],
)
def test_a_fault_names_its_place_and_keeps_its_traceback(
    tmp_path, monkeypatch, method, kind, words
):
    (tmp_path / "probe.py").write_text(PROBE)
    monkeypatch.chdir(tmp_path)
    with closing(Hosted("probe:Probe")) as process:
        with pytest.raises(TypeError, match="cannot be copied"):
            copy.deepcopy(process)
        with pytest.raises(kind, match=words) as raised:
            process.call(method, timeout_s=60)
    kept = Path(re.search(r"see (\S+txt)", str(raised.value))[1]).expanduser()
    assert f"in {method}" in kept.read_text()


def test_code_that_spins_ends_when_eva_is_killed(tmp_path):
    (tmp_path / "probe.py").write_text(PROBE)
    os.mkfifo(tmp_path / "fifo")
    call = "Hosted('probe:Probe').call('spin', 'fifo', timeout_s=None)"
    argv = [sys.executable, "-c", f"from eva.core.hosting import Hosted; {call}"]
    with subprocess.Popen(argv, cwd=tmp_path) as eva, (tmp_path / "fifo").open() as alive:
        spinning = int(alive.readline())
        eva.kill()
        if not (ended := select.select([alive], [], [], 30)[0]):
            os.kill(spinning, signal.SIGKILL)
    assert ended

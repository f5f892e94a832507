"""What a hosted process can import."""

import os
import sys
from contextlib import closing

import pytest

from eva.core.hosting import Hosted

PROBE = """
import os

class Probe:
    def inherited(self):
        return os.environ.get("PYTHONPATH")

    def file_of(self, name):
        return __import__(name).__file__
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

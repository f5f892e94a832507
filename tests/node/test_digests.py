"""A function's identity follows its weights and code, however it reaches them."""

import subprocess
import sys

import pytest

FORMS = {
    "a global": "from pk.gain import G\ndef act(o): return G",
    "a lambda": "from pk.gain import G\ndef act(o): return map(lambda x: x * G, o)",
    "a module": "from pk import gain\ndef act(o): return gain.G",
    "a module's function": "import pk.gain\ndef act(o): return pk.gain.f(o)",
    "a late import": "def act(o):\n from pk import gain\n return gain.f(o)",
    "a method": "from pk.gain import G\nclass P:\n def __call__(s, o): return G\nact = P()",
    "a base class": "from pk.gain import Base\nclass P(Base): pass\nact = P()",
    "a class that it makes": "from pk.gain import Base\ndef act(o): return Base()(o)",
    "a cache": "from pk.gain import cached\ndef act(o): return cached()",
}
GAIN = """
import functools
G = {}
def f(o): return G * o
@functools.lru_cache
def cached(): return G
class Base:
    def __call__(self, o): return self.gain
    gain = G
"""
DIGEST = """
import lab
from eva.node.digests import digest_object, digest_own_modules
print(digest_object(lab.act), digest_own_modules())
"""


@pytest.mark.parametrize("form", FORMS)
def test_it_changes_with_what_is_reached_and_with_nothing_else(tmp_path, form):
    (tmp_path / "pk").mkdir()

    def digests(gain, other=""):
        (tmp_path / "pk/gain.py").write_text(GAIN.format(gain))
        (tmp_path / "lab.py").write_text(f"{FORMS[form]}\n{other}")
        argv = [sys.executable, "-B", "-c", DIGEST]
        return subprocess.check_output(argv, cwd=tmp_path, text=True).split()

    first, edited, changed = digests(1), digests(1, "def unused(): pass"), digests(-10)
    assert first[0] == edited[0] != changed[0]
    assert (first[1] != changed[1]) == (form != "a late import")

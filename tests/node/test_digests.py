"""A function's digest follows its own code, and nothing else."""

from functools import partial

import pytest

from eva.node.digests import digest_code

FORMS = [
    "def act(o): return [x * GAIN for x in o if x in {'a', 'b'}]",
    "act = lambda o: o * GAIN",
    "class P:\n def __call__(s, o): return GAIN\nact = P()",
    "class P:\n def f(s, o): return GAIN\nact = P().f",
    "act = partial(lambda a, o: GAIN, 1)",
]


@pytest.mark.parametrize("form", FORMS)
def test_it_changes_with_an_edit_and_not_with_the_place_in_the_file(form):
    def digest(gain, above=""):
        exec(above + form.replace("GAIN", gain), names := {"partial": partial})
        return digest_code(names["act"])

    assert digest("1.5") == digest("1.5", "def unused(): pass\n") != digest("2.5")

from itertools import cycle, islice
from pathlib import Path

import pytest

from eva.design.compose import Composer
from tests.configs import FULL


def test_a_file_that_is_added_edited_or_removed_counts_at_the_next_call(tmp_path, monkeypatch):
    def label():
        composer = Composer()
        return composer.base([], {"policy": "demo"})[0]["policy"].get("label"), composer.files

    monkeypatch.chdir(tmp_path)
    (file := Path("conf/policy/demo.yaml").resolve()).parent.mkdir(parents=True)
    assert label() == (None, set())
    for name in ("a", "a", "b"):
        file.write_text(f"label: {name}")
        assert label() == (name, {file})
    file.unlink()
    assert label() == (None, set())


@pytest.mark.parametrize("group", ["robot", "policy", "strategy"])
def test_a_shipped_option_is_the_same_whether_or_not_a_user_has_a_folder(tmp_path, group):
    options = zip(Composer().options(group), cycle(["gym", "sim"]))
    for option, transport in islice(options, None if FULL else 2):
        preset = {"transport": transport, group: option}
        assert Composer().base([], preset) == Composer(tmp_path).base([], preset), option

from pathlib import Path

from eva.design.compose import Composer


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

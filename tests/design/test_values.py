"""A value from a command, a protocol or a Python call arrives as it was meant, or is refused."""

from pathlib import Path

import numpy as np
import pytest

from eva.core.errors import InputError
from eva.design.locked import Design
from eva.design.overrides import as_overrides
from eva.design.protocol_file import dump_protocol, read_yaml
from eva.design.sweep import plan_jobs


def design(*overrides, **keys):
    (job,) = plan_jobs([*overrides, *as_overrides(keys)])
    job.design.check()
    return job.design


def policy(of):
    return next(iter(of.candidates.values())).policy


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("blocks=true", "blocks: it takes numbers"),
        ("guard.max_age_s=true", "max_age_s: it takes numbers"),
        ("policy.latency_ms=[5,false]", "latency_ms: it takes numbers"),
        ("policy.latency_ms=0.15", "Write 150"),
        ("resume=", "resume is empty"),
        ("store=", "store is empty"),
    ],
)
def test_an_override_that_could_mean_something_else_is_refused(override, words):
    with pytest.raises(InputError, match=words):
        design(override)


@pytest.mark.parametrize("label", ["1.10", "1e5", "100_000", "0"])
def test_a_label_stays_as_typed(label):
    assert policy(design(f"policy.label={label}"))["label"] == label


def test_a_factorys_arguments_reach_it_and_its_workers_unchanged():
    args = {"a": {"option": "x"}, "b": {1: 2}, "c": {"cam/left": np.True_}, "d": np.inf}
    args |= {"e": "\\${x}", "f": "${x}"}
    given = {"option": "function", "factory": "a:b", "rate_hz": 30, "args": args}
    found = design(policy=given)
    assert policy(found)["args"] == args
    assert Design.unsealed(*found.sealed()).model_dump() == found.model_dump()


@pytest.mark.parametrize(
    "keys", [{"instruction": ["a", "b"]}, {"store": object()}, {"policy": {"args": {"x=y": 1}}}]
)
def test_a_keyword_is_never_turned_into_other_text(keys):
    with pytest.raises(InputError, match=r"Give one text|cannot have the key"):
        design(**keys)


def test_a_protocols_numbers_are_read_as_people_write_them(tmp_path):
    path = Path(tmp_path, "p.yaml")
    path.write_text("scene: {a: 1e-3, b: 010, c: 1:30, d: '1e-3', e: 0.5, label: 1.10}  #1\n")
    scene = {"a": 0.001, "b": "010", "c": "1:30", "d": "1e-3", "e": 0.5, "label": "1.10"}
    assert read_yaml(path) == {"scene": scene}
    path.write_text(dump_protocol({"scene": scene}))
    assert read_yaml(path) == {"scene": scene}
    path.write_text("blocks: 5 #1\ninstruction: pick up cube #2\n")
    with pytest.raises(InputError, match="line 2: the # after 'pick up cube'"):
        read_yaml(path)

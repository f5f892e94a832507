"""What breaks a policy, and whether training helps."""

import json
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from eva.core.errors import InputError
from eva.design.locked import Design
from eva.publish.report.outline import to_json
from eva.results import tables
from eva.results.curves import curve
from eva.results.figures import Figures
from eva.results.outcomes import Outcome
from eva.results.results import Results
from eva.store import index
from eva.store.store import Store
from tests.stores import make_design, make_job, stand_in

PROTOCOL = """
instruction: fold
milestones: [fold]
factors:
  lighting: [dim, {name: bright, setup: Turn both lamps on., scene: {lux: 900}}]
  distractors: [0, 3]
tags: {run: 007b}
blocks: 80
stop_early: false
"""


@pytest.fixture
def protocol(tmp_path):
    (path := tmp_path / "factors.yaml").write_text(PROTOCOL)
    return f"campaign={path}"


def test_factors_make_balanced_conditions_and_a_planted_fault_is_found(tmp_path, protocol):
    def outcome(plan):
        fault = plan.candidate == "sync" and plan.task.scene.get("lighting") == "dim"
        return int(np.random.default_rng(plan.seed).random() < (0.25 if fault else 0.85))

    campaign = stand_in(tmp_path, outcome, protocol, "strategy=sync,rtc", "seed=1")
    task = Design.of(campaign).protocol.tasks()["lighting=bright, distractors=3"]
    assert task.setup == "Turn both lamps on.\ndistractors: 3"
    assert task.scene == {"lux": 900, "distractors": 3}
    assert list(Counter(block.condition for block in campaign.ledger.blocks).values()) == [20] * 4
    results = Results(campaign)
    rows = json.loads(to_json(results))["tables"]["Factors"]
    assert [(r["candidate"], r["factor"]) for r in rows if r["found"]] == [("sync", "lighting")]
    assert "Exploratory: success differed for sync with lighting bright" in results.verdict
    again = make_job(tmp_path, f"campaign={campaign.path / 'protocol.yaml'}").design
    assert again.protocol == results.design.protocol


@pytest.mark.parametrize("passes", [2, 10])
def test_a_factor_with_no_effect_is_seldom_found(passes):
    rng, levels = np.random.default_rng(0), {"light": ["dim", "bright"], "mess": ["0", "3"]}
    cells = [dict(zip(levels, each, strict=True)) for each in product(*levels.values())] * passes

    def candidate(name):
        trials = [Outcome(name, rng.random() < 0.5, 0, factors=cell) for cell in cells]
        return Figures(name, trials, [], 0, None, None)

    runs = [tables.factor_effects([candidate("a"), candidate("b")], levels) for _ in range(1000)]
    for factor in levels:
        found = sum(any(r["found"] and r["factor"] == factor for r in rows) for rows in runs)
        assert found <= 50


def test_tags_become_columns_and_a_curve(tmp_path, protocol):
    steps = {"late": 10000, "early": 9000}
    named = [f"candidates.{name}.tags.step={step}" for name, step in steps.items()]
    campaign = stand_in(
        tmp_path, lambda plan: int(plan.candidate == "late"), protocol, *named, blocks=2
    )
    stand_in(tmp_path, lambda plan: 3, "tags.run=5", "tags.step=0.5", blocks=1)
    stand_in(tmp_path, lambda plan: 3, blocks=1)
    sql = "select distinct run, step from trials order by step"
    rows = [tuple(row.values()) for row in index.query(Store(tmp_path), sql).to_pylist()]
    assert rows == [("5", 0.5), ("007b", 9000), ("007b", 10000), (None, None)]
    points = Results(campaign).tables["Curves"]
    assert [(row["value"], row["rate"]) for row in points] == [(9000, 0), (10000, 1)]


@pytest.mark.parametrize(
    ("points", "lines"),
    [
        ("model:1:sync zero:1:sync model:2:sync zero:2:sync", ["model", "zero"] * 2),
        ("a:1:sync zero:1:sync b:2:sync zero:2:sync", ["", "zero"] * 2),
        ("a:1:sync b:1:rtc c:2:sync d:2:rtc", ["strategy=sync", "strategy=rtc"] * 2),
        ("a:1:sync a:1:sync a:2:sync", [""] * 3),
        ("a:1:sync b:1:sync c:2:sync", []),
    ],
)
def test_no_line_of_a_curve_averages_two_candidates(tmp_path, points, lines):
    (figures,) = Results(stand_in(tmp_path, lambda plan: 3, blocks=1)).candidates
    entries = [
        (replace(figures, name=name), {"epoch": int(epoch)}, {"strategy": strategy})
        for name, epoch, strategy in (point.split(":") for point in points.split())
    ]
    assert [row["series"] for row in curve(entries, "epoch") if row["joined"]] == lines


@pytest.mark.parametrize(("tag", "message"), [("seed", "train_seed"), ("My-Tag", "a to z")])
def test_a_tag_that_cannot_be_a_column_is_refused(tag, message):
    with pytest.raises(InputError, match=message):
        make_design(f"tags.{tag}=1")


def test_a_glob_sweeps_a_training_run_in_numeric_order_with_its_steps(tmp_path):
    for step in ("9000", "10000", "020000"):
        (tmp_path / step / "pretrained_model").mkdir(parents=True)
    (tmp_path / "last").symlink_to("020000")
    for pattern in ("*", "*/pretrained_model"):
        design = make_design(
            "policy=lerobot", "policy.rate_hz=30", f"policy.path=glob:{tmp_path}/{pattern}"
        )
        steps = [(name, each.tags["step"]) for name, each in design.candidates.items()]
        assert steps == [("9000", 9000), ("10000", 10000), ("020000", 20000)]
    with pytest.raises(InputError, match="matches no file"):
        make_design("policy=lerobot", f"policy.path=glob:{tmp_path}/none/*")

"""Is each candidate at most a margin worse than the baseline?"""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import eva
from eva.cli.main import app
from eva.core.errors import InputError
from eva.design.locked import Design
from eva.publish.report.outline import to_json
from eva.results import wording
from eva.results.imported_campaign import keep_imported
from eva.results.results import Results
from eva.stats.comparison import AnalysisPlan, Comparison, Result
from eva.stats.planning import forecast
from eva.stats.stakes import RELEASED
from eva.store.campaign import Campaign
from eva.store.disk import read_json, write_json
from eva.store.store import Store
from tests.stores import make_design, stand_in

GATE = ("strategy=sync,rtc", "baseline=sync", "margin=0.2")


def gate(store):
    return CliRunner().invoke(app, ["gate", f"--store={store}"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("reached", "blocks", "code", "headline"),
    [
        (3, 40, 0, "Gate passed. rtc is at most 20 points worse than sync."),
        (0, 40, 3, "Gate failed. rtc is more than 20 points worse than sync."),
        (3, 5, 4, "Gate undecided. It is not known whether rtc is at most 20 points worse"),
    ],
)
def test_the_exit_code_is_the_answer(tmp_path, reached, blocks, code, headline):
    def outcome(plan):
        return reached if plan.candidate == "rtc" else 3

    results = Results(stand_in(tmp_path, outcome, *GATE, blocks=blocks))
    done = gate(tmp_path)
    assert done.exit_code == code and headline in " ".join(done.output.split())
    assert json.loads(to_json(results))["gate"] == {0: "pass", 3: "fail", 4: "undecided"}[code]
    assert results.pairs[0]["winner"] == ("sync" if code == 3 else None)
    assert len(results.ledger.blocks) < 25


def test_speed_cannot_pass_a_gate_and_a_campaign_without_one_is_refused(tmp_path):
    assert make_design(*GATE).protocol.endpoint == "success"
    with pytest.raises(InputError, match="success or mean_score"):
        make_design(*GATE, "endpoint=progress")
    with pytest.raises(InputError, match="margin needs a baseline"):
        make_design("margin=0.05")
    stand_in(tmp_path, lambda plan: 3, blocks=1)
    with pytest.raises(InputError, match="baseline=NAME margin"):
        gate(tmp_path)


def test_every_candidate_is_judged_and_one_failure_fails_the_gate(tmp_path):
    three = ("strategy=sync,ensemble,rtc", *GATE[1:])
    campaign = stand_in(tmp_path, lambda plan: 3 * (plan.candidate != "rtc"), *three, blocks=40)
    results = Results(campaign)
    assert {pair.b: pair.gate for pair in results.contests} == {"ensemble": "pass", "rtc": "fail"}
    assert results.gate == "fail"


def test_voids_cannot_pass_a_gate():
    test, won = Comparison(AnalysisPlan(("p", "q"), 40, baseline="p", margin=0.2)), Result(1, 1, 1)
    for block in range(40):
        test.add_block({"p": won, "q": won}, 40, voided={"q"} if block % 4 == 0 else ())
    assert (test.pairs[0].gate, test.pairs[0].withheld) == ("undecided", "q")


def test_a_candidate_at_the_margin_seldom_passes():
    got = forecast([0.8, 0.75 + 1e-9], 200, 0.05, margin=0.05, futility=False)
    assert 0.02 < got.power <= 0.055


def test_a_plan_for_a_gate_is_what_the_comparison_does():
    plan, passed = AnalysisPlan(("p", "q"), 40, baseline="p", margin=0.2), []
    for blocks in (np.random.default_rng(1).random((200, 40, 2)) < 0.8).tolist():
        test = Comparison(plan)
        while blocks and not test.stop:
            p, q = (Result(won, won, 1) for won in blocks.pop())
            test.add_block({"p": p, "q": q}, 40)
        passed.append((test.pairs[0].gate == "pass", test.blocks))
    got = forecast([0.8, 0.8], 40, 0.05, margin=0.2)
    assert (got.power, got.expected_blocks) == pytest.approx(np.mean(passed, axis=0), rel=0.12)


@pytest.mark.parametrize("budget", [12, 20, 100])
def test_the_gap_that_is_announced_is_found_about_nine_times_in_ten(budget):
    words = wording.reach(AnalysisPlan(("p", "q"), budget)).split()
    gap = float(words[words.index("about") + 1]) / 100
    assert 0.85 < forecast([0.5 - gap / 2, 0.5 + gap / 2], budget, 0.05).power < 0.96


def test_stakes_are_stored_and_a_campaign_without_them_keeps_its_verdict(tmp_path):
    def outcome(plan):
        return 3 * (plan.candidate == "rtc")

    options = {"blocks": 50, "endpoint": "success", "stop_early": False}
    campaign = stand_in(tmp_path, outcome, "strategy=sync,rtc", **options)
    assert Design.of(campaign).stakes not in (None, RELEASED)
    (pair,) = Results(campaign).contests
    assert pair.block < 9 and pair.bands[pair.block - 1, 0] >= 0
    header = read_json(campaign.path / "campaign.json")
    del header["design"]["stakes"]
    write_json(campaign.path / "campaign.json", header)
    assert Results(Campaign(campaign.path)).pairs[0]["block"] == 9


@pytest.mark.parametrize("endpoint", ["success", "mean_score"])
def test_a_candidate_that_never_succeeds_does_not_pass(tmp_path, endpoint):
    campaign = stand_in(tmp_path, lambda plan: 1, *GATE, blocks=40, endpoint=endpoint)
    assert Results(campaign).headline == "Gate undecided. rtc cannot pass without a single success."
    assert gate(tmp_path).exit_code == 4 and len(campaign.ledger.blocks) < 40


@pytest.mark.parametrize("kept", [lambda seed: seed % 5 < 3, lambda seed: seed < 60])
def test_starts_that_an_imported_candidate_lacks_count_against_it(tmp_path, kept):
    rows = [("baseline", seed, 1) for seed in range(100)]
    rows += [("new", seed, 1) for seed in range(100) if kept(seed)]
    table = pd.DataFrame(rows, columns=["policy", "seed", "success"])
    outcomes, plan = (found := eva.compare(table, margin=0.1)).outcomes, found.plan
    stored = Results(keep_imported(Store(tmp_path), outcomes, plan, "x", "")[0])
    assert found.gate == stored.gate == "undecided"
    assert "Of the 100 starts, new lacks 40." in " ".join(stored.caveats)


def test_a_gate_in_which_every_trial_broke_does_not_pass(tmp_path):
    broken = {"ending": "policy_error", "reached": 0, "error": "No GPU."}
    stand_in(tmp_path, lambda plan: broken, *GATE, blocks=40)
    done = gate(tmp_path)
    assert done.exit_code == 4 and "No GPU." in done.output

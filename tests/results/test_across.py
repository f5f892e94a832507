"""Several campaigns together: pairing, the leaderboard, and one rig against another."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import eva
from benchmarks.leaderboard import coverage
from eva.cli.main import app
from eva.stats.leaderboard import rate
from eva.store import events
from tests.dashboards.test_pages import text, visit  # noqa: F401
from tests.results.test_memory import imported  # noqa: F401
from tests.stores import stand_in

ALL = {"blocks": 14, "endpoint": "success", "stop_early": False}


def alone(store, strategy, reached, *overrides, **protocol):
    keys = ALL | {"seed": 1} | protocol
    return stand_in(store, lambda plan: reached, f"strategy={strategy}", *overrides, **keys).id


def board(found):
    return [[each.name for each in group] for group in found.groups]


def test_two_candidates_are_rated_by_the_odds_of_their_wins():
    blocks = [{"a": 1, "b": 0}] * 9 + [{"a": 0, "b": 1}] * 2 + [{"a": 1, "b": 1}] * 50
    ((a, b),) = rate(blocks)
    assert a.rating - b.rating == pytest.approx(math.log(9.5 / 2.5))
    assert a.high - a.low == pytest.approx(1.96 * math.sqrt(1 / 9.5 + 1 / 2.5), rel=1e-3)


def test_intervals_cover_where_only_the_weak_ran_in_an_easy_campaign():
    held, placed = coverage(30, easy=3, runs=200)
    assert min(held) > 0.9 and placed > 0.95


def test_campaigns_with_the_same_starts_are_paired(tmp_path):
    ids = [alone(tmp_path, "rtc", 3), alone(tmp_path, "sync", 0), alone(tmp_path, "sync", 0)]
    found = eva.compare(ids, store=tmp_path)
    assert found.paired and found.pairs[0]["winner"] == "demo+rtc"
    assert "the same 14 starts" in found.verdict


def test_the_paired_test_does_not_learn_from_when_a_campaign_stopped(tmp_path):
    def stopped_early(seed):
        keys = ALL | {"blocks": 60, "stop_early": True, "seed": seed}
        return stand_in(tmp_path, lambda p: 3 * (p.candidate == "rtc"), "strategy=rtc,sync", **keys)

    one, again, other = map(stopped_early, (1, 1, 2))
    assert len(one.ledger.blocks) < 30
    assert eva.compare([one.id, again.id], store=tmp_path).findings.plan.budget == 60
    assert eva.compare([one.id, other.id], store=tmp_path).findings.plan.budget == 120


@pytest.mark.parametrize(
    ("overrides", "protocol", "said"),
    [
        ((), {"seed": 2}, "their starts"),
        (("policy.latency_ms=20",), {}, "the latency in ms (150; 20)"),
        (("transport.noise=3",), {}, "the rig's settings (transport.noise)"),
        ((), {"time_limit_s": 3}, "time limit"),
        ((), {"instruction": "wave"}, "the task"),
    ],
)
def test_any_difference_unpairs_them_and_is_named(tmp_path, overrides, protocol, said):
    ids = [alone(tmp_path, "rtc", 3), alone(tmp_path, "sync", 0, *overrides, **protocol)]
    found = eva.compare(ids, store=tmp_path)
    assert not (found.paired or found.pairs or found.groups)
    assert "are not paired" in found.verdict and said in found.verdict


def test_weights_link_campaigns_and_a_name_does_not_link_other_weights(tmp_path):
    for seed, weights in enumerate([{"A": 3, "B": 2}, {"A": 2, "B": 1}, {"A": 8, "B": 9}]):
        names = [f"candidates.{name}.tags.step={step}" for name, step in weights.items()]
        won = max(weights, key=weights.get)
        campaign = stand_in(tmp_path, lambda p: 3 * (p.candidate == won), *names, seed=seed, **ALL)  # noqa: B023
        for name, step in weights.items():
            campaign.log(events.Connected(candidate=name, identity={"sha256": step}, caveat=None))
    found = eva.compare(tag="step", store=tmp_path)
    rows = found.tables["Campaigns"]
    step = {row["candidate"]: (row["campaign"], row["named"]) for row in rows}
    assert list(map(len, board(found))) == [3, 2] and len(step) == 5
    assert [row["starts"] for row in found.tables["Leaderboard"][:3]] == [14, 28, 14]
    assert "2 groups" in found.headline and not found.pairs


def test_roboarena_in_campaigns_of_two_or_three(tmp_path, shared, imported):  # noqa: F811
    table = pd.read_csv(shared / "published" / "roboarena_success.csv")
    random = np.random.default_rng(0)
    for first in range(0, len(table), 80):
        for names in np.split(random.permutation(table.columns), [2, 4]):
            part = table[names].iloc[first : first + 80].dropna(how="all")
            imported(part.to_csv(index=False), f"part-{first}-{names[0]}", success=list(names))
    (group,) = eva.compare("part-*", store=tmp_path / "store").groups
    assert "pi0_fast_droid" in [each.name for each in group if each.best_rank == 1]
    assert {each.name for each in group[-2:]} == {"pi0_droid", "paligemma_binning_droid"}


@pytest.mark.parametrize("one_sheet", [True, False])
def test_simplers_table_gives_its_figures(tmp_path, shared, imported, one_sheet):  # noqa: F811
    table = pd.read_csv(shared / "published" / "simpler_real_vs_sim.csv")
    table = table[table.task.str.contains("coke|near")].melt(["task", "policy"], var_name="rig")
    trials = np.where(table.task.str.contains("coke"), 75, 60) * np.where(table.rig == "sim", 4, 1)
    table = table.assign(successes=(trials * table.pop("value")).round(), trials=trials)
    sheets = {"both": table} if one_sheet else dict(list(table.groupby(table.pop("rig"))))
    for name, sheet in sheets.items():
        imported(sheet.to_csv(index=False), name)
    rows = eva.compare("*", store=tmp_path / "store").tables["Agreement"]
    rows = sorted(rows, key=lambda row: row["task"])
    figures = [row[key] for row in rows for key in ("pearson_r", "rank_violation")]
    assert figures == pytest.approx([0.856, 0.111, 0.975, 0.031], abs=1e-3)


def test_every_format_and_the_page(tmp_path, visit):  # noqa: F811
    reached = {"sync": 0, "rtc": 3, "ensemble": 3}
    for latency in (10, 20):
        keys = "strategy=sync,rtc,ensemble", f"policy.latency_ms={latency}"
        stand_in(tmp_path, lambda plan: reached[plan.candidate], *keys, **ALL)

    def run(*words):
        return CliRunner().invoke(app, ["compare", "stand*", *words], catch_exceptions=False).stdout

    assert "Leaderboard" in run() and "### One rig against another" in run("--markdown")
    assert json.loads(run("--json"))["tables"]["Agreement"][0]["pearson_r"] == pytest.approx(1)
    run(f"--html={tmp_path}/a.html", f"--latex={tmp_path}/a.tex", f"--figures={tmp_path}/figures")
    assert "<svg" in (tmp_path / "a.html").read_text()
    assert "Bradley-Terry" in (tmp_path / "a.tex").read_text()
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"leaderboard_1", "agreement_1"}
    assert "Leaderboard" in text(visit("leaderboard"))
    (rigs,) = (box.options for box in visit("history").selectbox if box.label == "Rig")
    assert rigs == [f"piper, simulated (policy.latency_ms={ms})" for ms in (20, 10)]


def test_history_keeps_unrelated_imports_apart(tmp_path, imported, visit, monkeypatch):  # noqa: F811
    monkeypatch.setenv("EVA_STORE", str(tmp_path / "store"))
    imported("policy,successes,trials\nold,1,3\nnew,2,4\n", "cups")
    imported("date,policy,successes,trials\n2025-02-03,a,1,3\n2025-02-03,b,2,4\n", "towels")
    page = text(visit("history"))
    assert "2025-02-03" in page and "cups" not in page

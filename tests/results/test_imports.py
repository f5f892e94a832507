"""Results from elsewhere."""

import json

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from scipy.stats import boschloo_exact
from typer.testing import CliRunner

import eva
from eva.cli.main import app
from eva.core.errors import InputError
from eva.publish import sync
from eva.publish.report.colours import Palette
from eva.publish.report.outline import to_html, to_json
from eva.publish.report.paper import to_markdown
from eva.results.imported import read_files
from eva.stats.fixed import difference_interval, holm, p_value
from eva.store.store import Store
from tests.stores import stand_in

CLEAN = "policy,seed,success\nold,1,0\nnew,1,1\nold,2,1\nnew,2,1\n"
COUNTS = (
    "policy,task,successes,trials\nold,cup,5,10\nold,towel,5,10\nnew,cup,8,10\nnew,towel,8,10\n"
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(sync.Views, "refresh_mlflow", lambda *_: None)

    def run(*arguments):
        words = [*map(str, arguments), f"--store={tmp_path / 'store'}"]
        return CliRunner().invoke(app, words, catch_exceptions=False).output

    return run


def read(tmp_path, text, **columns):
    (path := tmp_path / "trials.csv").write_bytes(text.encode())
    records = read_files([path], (), columns, None, print)
    return [(r.candidate, r.block, r.success) for r in records]


def tally(found):
    return {each.name: (each.successes, len(each.trials)) for each in found.candidates}


def test_the_published_sweep_gives_its_publishers_findings(run, shared, tmp_path):
    path = shared / "published" / "dream_machines_pi05_serving.csv"
    said = " ".join(run("import", path).split())
    assert "neither paired nor randomised" in said and "not up to date" not in said
    results, baseline = eva.load(store=tmp_path / "store"), "baseline_R30_B16"
    assert {pair["b"]: pair["winner"] for pair in results.pairs if pair["winner"]} == {
        "R50_B20": "R50_B20",
        "sync_no_rtc": baseline,
        "R25_B50": baseline,
    }
    assert results.trials.groupby("candidate").success.sum()[baseline] == 91
    assert results.trials[["duration_s", "success_s", "seed"]].isna().all(axis=None)
    assert eva.compare(pd.read_csv(path)).pairs == results.pairs
    page = to_html(results, Palette([]).of(results.names))
    assert all("Holm" in form for form in (page, to_json(results), to_markdown(results)))
    assert "imported already" in run("import", path, path)
    assert len(Store(tmp_path / "store").campaigns()) == 1
    with pytest.raises(InputError, match="imported"):
        run("export", tmp_path / "out", results.campaign.id)


def test_two_runs_of_lerobot_eval_are_two_candidates_paired_by_seed(run, shared, tmp_path):
    run("import", *(shared / "published" / f"lerobot_eval_info_{x}.json" for x in "ab"))
    found = json.loads(run("report", "--json"))
    assert (found["kind"], found["paired"], found["blocks"]) == ("imported", True, 20)
    assert [(c["name"], c["trials"]) for c in found["candidates"]] == [
        ("lerobot_eval_info_a", 20),
        ("lerobot_eval_info_b", 20),
    ]


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    paths = [tmp_path / run / "eval" / "eval_info.json" for run in ("act", "pi0")]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps({"per_episode": [{"success": True, "seed": 3}]}))
    assert [record.candidate for record in read_files(paths, (), {}, None)] == ["act", "pi0"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        "\ufeff" + CLEAN.replace(",", "\t"),
        "Result\n\n" + CLEAN.replace("\nold,2", "\n,,\nold,2") + "Total,,3\n",
        CLEAN.replace(",0\n", ", no\n").replace(",1\n", ",TRUE \n"),
        CLEAN.replace("policy,seed,success", "Candidate,Block,Success (y/n)"),
        CLEAN.replace(",1,", ",1.0,", 1).replace(",0\n", ",0.0\n"),
    ],
)
def test_a_sheet_as_people_save_it_reads_the_same(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN) != []


def test_a_workbook_reads_the_same(tmp_path):
    book = Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Monday")
    rows = [["old", 1, False], ["new", 1.0, True], [], ["old", 2, "yes"], ["new", 2, 1]]
    for row in (["Towel trials"], ["policy", "seed", "success"], *rows):
        sheet.append(row)
    book.save(path := tmp_path / "trials.xlsx")
    records = read_files([path], (), {}, None, print)
    assert [(r.candidate, r.block, r.success) for r in records] == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,won\na,1\n", "no column `success`"),
        ("who,success\na,1\n", "--candidate"),
        ("policy,model,success\na,b,1\n", "could be the candidate"),
        ("policy,success\na,1\nb,maybe\n", "row 3: success is 'maybe'"),
        ("policy,success\na,1\n,0\n", "row 3 names no candidate"),
        ("policy,success\na,1,1\n", "more cells"),
        ("policy,success\nact,1\nACT,0\n", "'ACT' for 'act'"),
        ("policy,successes,trials\na,5,4\n", "5 successes in 4"),
        ("policy;successes;trials\na;5;1.200\n", "whole number"),
        ("policy,successes,trials\na,5,999999999\n", "200,000"),
        ("policy,seed,success\na,1,1\nb,1,0\na,n/a,0\n", "row 4: the block or seed 'n/a'"),
        ("policy,seed,success\na,1,1\na,1,0\n", "--unpaired"),
        ("policy,Success (%),trials\na,40,50\n", "no column `success`"),
        ("policy,trials,success\na,1,1\na,2,0\n", "one trial or a count"),
        ("policy,block,seed,success\na,1,7,1\nb,1,8,0\n", "row 3 has the seed 8"),
        ("policy,task,success\na,cup,1\nb,,0\n", "row 3 names no task"),
        ("policy,task,success\na,cup,1\nb,Cup,0\n", "'Cup' for 'cup'"),
        ("policy,result,x\na,fail,\nmodel,success,task\n", "row 2 looks like a trial"),
        ("policy,success\na,1\nb,0\nTotal,1\n", "row 4 is named like a total"),
        ("policy,success\na,1\nsum,0.5\n", "row 3: success is '0.5'"),
        (COUNTS + "old,Total,11,20\n", "row 6 is named like a total"),
        (COUNTS + "old,Gesamt,10,20\n", "row 6 is the sum of 2 other rows"),
        ("a_success,b_success\n1,\n0,\n", "b has no trial"),
        ("policy,a_success,b_success\nx,1,0\n", "no column `success`"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_its_cause(run, tmp_path, text, message):
    (path := tmp_path / "trials.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        run("import", path)
    assert not Store(tmp_path / "store").campaigns()


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (COUNTS + "old,Total,10,20\nnew,Total,16,20\nGrand Total,,26,40\n", "rows 6, 7 and 8"),
        (COUNTS.replace("new,cup", "old Total,,10,20\nnew,cup"), "row 4"),
        (COUNTS.replace("new,cup", "Subtotal,,10,20\nnew,cup"), "row 4"),
        (COUNTS + "old,,10,20\nnew,,16,20\n", "rows 6 and 7"),
        (COUNTS + "All,cup,13,20\nAverage,,6.5,10\n", "rows 6 and 7"),
        (COUNTS + "newest,cup,0,0\n", "row 6"),
        (COUNTS + "Policy,Task,Successes,Trials\n", "row 6"),
    ],
)
def test_what_is_no_trial_is_passed_over_and_named(tmp_path, capsys, text, rows):
    assert read(tmp_path, text) == read(tmp_path, COUNTS)
    assert f"passed over {rows} (" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["sum", "Total", "total reward", "model"])
def test_a_name_that_looks_like_a_total_or_a_heading_keeps_its_trials(name):
    answers = ["success", "failure", "success"] * 2
    table = pd.DataFrame({"policy": [name] * 3 + ["max"] * 3, "result": answers})
    assert tally(eva.compare(table)) == {name: (2, 3), "max": (2, 3)}


def test_a_lone_column_of_the_word_success_loses_no_trial(tmp_path):
    (path := tmp_path / "act.csv").write_text("success\nsuccess\nfailure\n")
    with pytest.raises(InputError, match="may be a trial too"):
        read_files([path], ["act"], {}, None)
    assert len(read_files([path], ["act"], {"success": "success"}, None)) == 2


@pytest.mark.parametrize("heading", ["{}_success", "Success ({})", "{}"])
def test_a_column_for_each_candidate_is_paired_by_row(run, tmp_path, heading):
    old, new = map(heading.format, ("old", "new"))
    table = pd.DataFrame({old: [1, 0] * 20, new: [0] * 4 + [1] * 35 + [None]})
    table.to_csv(path := tmp_path / "wide.csv")
    flags = ["--success", old, "--success", new] * (heading == "{}")
    assert "new lacks 1" in run("import", path, *flags)
    found, stored = eva.compare(table, success=[old, new]), eva.load(store=tmp_path / "store")
    assert tally(found) == tally(stored) == {"old": (20, 40), "new": (35, 39)}
    assert found.plan.paired and found.pairs == stored.pairs
    assert not eva.compare(table, success=[old, new], unpaired=True).plan.paired


def test_rows_that_were_sorted_by_their_results_cannot_pick_the_winner():
    table = pd.DataFrame({"a_success": [1] * 21 + [0] * 19, "b_success": [0] * 21 + [1] * 19})
    assert eva.compare(table).pairs[0]["winner"] is None


@pytest.mark.parametrize(("seed", "paired"), [(1, True), (2, False)])
def test_two_campaigns_are_paired_only_by_a_shared_start(tmp_path, seed, paired):
    first = stand_in(tmp_path, lambda plan: 3, "strategy=rtc", blocks=12, seed=1, practice=1)
    second = stand_in(tmp_path, lambda plan: 0, "strategy=sync", blocks=12, seed=seed)
    table = pd.concat([eva.Results(campaign).trials for campaign in (first, second)])
    with pytest.warns(UserWarning, match="practice"):
        found = eva.compare(table)
    assert (found.plan.paired, "the same 12 starts" in found.verdict) == (paired, paired)
    assert not eva.compare(table[~table.practice].assign(simulated=False)).plan.paired


def test_a_copy_of_a_file_and_what_is_no_table_are_refused(tmp_path):
    paths = [tmp_path / "monday.csv", tmp_path / "tuesday.csv"]
    for path in paths:
        path.write_text(COUNTS)
    with pytest.raises(InputError, match="hold the same trials"):
        read_files(paths, (), {}, None)
    with pytest.raises(InputError, match="DataFrame or a list of campaigns"):
        eva.compare("monday.csv")


def test_a_gate_guesses_no_baseline_and_addresses_can_be_names(run, tmp_path):
    names = ["http://ada:hunter2@gpu:1/prod", "new_from_baseline"]
    table = pd.DataFrame({"policy": names * 12, "seed": np.arange(24) // 2, "success": [1, 0] * 12})
    with pytest.raises(InputError, match="needs --baseline"):
        eva.compare(table, margin=0.1)
    table.to_csv(path := tmp_path / "trials.csv")
    said = run("import", path, "--margin", 0.1, "--baseline", names[0])
    assert "Gate failed." in said and "hunter2" not in said


def test_tasks_that_ran_one_after_another_cannot_pick_the_winner():
    rows = [
        {"model": name, "task": task, "seed": seed, "won": (name == "a") == (task == "first")}
        for task in ("first", "second")
        for seed in range(30)
        for name in "ab"
    ]
    found = eva.compare(pd.DataFrame(rows), success="won")
    assert found.plan.paired and found.pairs[0]["winner"] is None


def test_a_different_mix_of_tasks_cannot_pick_the_winner():
    counts = [
        ("a", "easy", 81, 90),
        ("a", "hard", 1, 10),
        ("b", "easy", 9, 10),
        ("b", "hard", 9, 90),
    ]
    table = pd.DataFrame(counts, columns=["policy", "task", "successes", "trials"])
    assert eva.compare(table).pairs[0]["winner"] is None
    assert eva.compare(table.drop(columns="task")).pairs[0]["winner"] == "a"
    assert "different tasks" in " ".join(eva.compare(table.iloc[[0, 3]]).caveats)


def test_seeds_that_are_not_shared_pair_nothing():
    table = pd.DataFrame({"policy": [*"ab"] * 20, "seed": range(40), "success": [1, 0] * 20})
    found = eva.compare(table)
    assert not found.plan.paired and found.pairs[0]["winner"] == "a"


def test_the_fixed_size_methods_match_published_values():
    assert p_value((21, 40), (8, 30)) == pytest.approx(boschloo_exact([[21, 8], [19, 22]]).pvalue)
    assert holm([0.01, 0.04, 0.03]) == pytest.approx([0.03, 0.06, 0.06])
    # Newcombe (1998), example (a), method 10.
    assert np.round(difference_interval((56, 70), (48, 80), 0.95), 4).tolist() == [0.0524, 0.3339]

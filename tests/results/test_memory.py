"""The same weights across campaigns, what an import keeps, and choosing several campaigns."""

from pathlib import Path

import pandas as pd
import pytest

import eva
from eva.campaign import locking
from eva.campaign.resuming import as_locked, find_newest
from eva.publish import sync
from eva.results.entrants import weights_names
from eva.results.queries import looked_at
from eva.store.kinds import Kind
from eva.store.store import Store
from eva.store.weights import best_names, source_name, weights_id
from tests.parts import lab
from tests.stores import make_job, quiet, stand_in

FUNCTION = ("policy=function", "policy.rate_hz=30", "strategy=sync")


def load(path):
    reach = float(Path(path).read_text())
    return lambda observation: [reach]


def slide(folder, *overrides):
    """A campaign on the slider, whose candidates come from the overrides."""
    rig = [f"transport._target_={lab.HERE}.Slider", "~transport.renderer", "~transport.noise"]
    rig += ["reset=function", f"reset.function={lab.HERE}:put_back", "strategy=sync"]
    policy = ["policy=function", f"policy.factory={__name__}:load", "record.video=false"]
    job = make_job(folder / "store", *lab.keys(folder)[::2], *rig, *policy, "blocks=1", *overrides)
    return lab.run_campaign(job, quiet()).campaign


@pytest.fixture
def imported(tmp_path, monkeypatch):
    monkeypatch.setattr(sync, "follow", lambda *_: None)

    def imported(text, name="sheet", **keys):
        (path := tmp_path / f"{name}.csv").write_text(text)
        return eva.import_files(path, store=tmp_path / "store", **keys)

    return imported


def test_one_file_has_one_id_under_every_name_and_hides_it_while_blind(tmp_path):
    for name, reach in {"large": "1", "latest": "1", "small": "0.5"}.items():
        (tmp_path / f"{name}.pt").write_text(reach)
    lone = slide(tmp_path, f"policy.args.path={tmp_path}/large.pt")
    files = {"B": "latest", "A": "small"}
    pair = slide(
        tmp_path, *(f"candidates.{n}.policy.args.path={tmp_path}/{f}.pt" for n, f in files.items())
    )
    ids = dict(eva.sql("select candidate, weights from trials", store=lone.root).to_numpy())
    assert ids["large+sync"] == ids["B"] != ids["A"]
    names = best_names(Store(lone.root).campaigns(), ids.values(), lambda campaign: True)
    assert names == {ids["B"]: "large", ids["A"]: "small"}
    assert eva.Results(pair).blind and weights_names([pair]) == {}
    assert any(looked_at("select trial, weights from trials", [eva.Results(pair)]))


def test_only_evidence_of_weights_gives_an_id():
    served, folder = {"address": "ws://gpu:8000"}, {"files": {"args.run": "f00"}, "code": "c0de"}
    assert weights_id({"label": "mine"}, {"code": "c0de"}) is None
    assert weights_id(served, {"version": "1.2", "model": "pi0"}) is None
    local = weights_id({"path": "here"}, {"type": "act", "sha256": "ab", "revision": None})
    assert local == weights_id(served, {"policy": {"sha256": "ab"}, "eva": {"rtc": True}})
    assert weights_id(served, {"checkpoint": "a", "pid": 1}) == weights_id(
        served, {"checkpoint": "a"}
    )
    steps = {weights_id({"args": {"run": "runs/a", "step": step}}, folder) for step in (1, 2)}
    assert len(steps) == 2
    assert source_name({"path": "out/act/checkpoints/005000/pretrained_model"}) == "act-005000"


def test_a_lone_candidate_resumes_under_the_name_that_it_began_with(tmp_path):
    job = make_job(tmp_path, *FUNCTION, "policy.function=lab.policies:pick")
    ((name, candidate),) = job.design.candidates.items()
    design = job.design.model_copy(update={"candidates": {"function+sync": candidate}})
    old = locking.create(job.store, design, job.name, job.command, Kind.CAMPAIGN)
    assert name == "pick+sync" and find_newest(job).id == old.id
    assert list(as_locked(job, old)[0].design.candidates) == ["function+sync"]


def test_a_tag_that_has_a_new_columns_name_is_kept(tmp_path):
    stand_in(tmp_path, lambda plan: 3, "tags.weights=ema", blocks=1)
    assert eva.sql("select tag_weights from trials", store=tmp_path).tag_weights[0] == "ema"


def test_evas_own_trials_are_compared_with_their_voids(tmp_path, imported):
    tries = set()

    def outcome(plan):
        if plan.candidate == "rtc" and plan.block and plan.block not in tries:
            tries.add(plan.block)
            moved = {"metrics": {"chunks": 4 * (plan.block > 2)}, "duration_s": 0}
            return {"ending": "rig_fault", **moved}
        return 3 * (plan.candidate == "rtc")

    keys = {"blocks": 14, "practice": 1, "stop_early": False, "endpoint": "success"}
    results = eva.Results(stand_in(tmp_path / "own", outcome, "strategy=sync,rtc", **keys))
    assert results.trials.counted.sum() == 28 == len(results.trials) - 15
    with pytest.warns(UserWarning, match="passed over"):
        found = eva.compare(results.trials)
    for each in (results, found, imported(results.trials.to_csv(index=False))):
        (pair,) = each.contests
        assert pair.winner is None and pair.withheld
        assert {f.name: (f.successes, len(f.trials)) for f in each.candidates} == {
            "rtc": (14, 14),
            "sync": (0, 14),
        }


def test_an_import_keeps_its_date_and_rig_and_invents_neither(tmp_path, imported, capsys):
    sheet = "Date,Rig,policy,success\n{0},left cell,a,1\n{0},left cell,b,0\n"
    dated = imported(sheet.format("2026-03-31")).trials
    assert set(dated.started_at) == {pd.Timestamp("2026-03-31")} and set(dated.robot) == {
        "left cell"
    }
    assert imported(sheet.format("2026-04-01")).campaign.id != dated.campaign[0]
    assert imported(sheet.format("2026-03-31")).campaign.id == dated.campaign[0]
    assert imported(sheet.format("03/04/2026")).trials.started_at.isna().all()
    assert "so no date is kept" in capsys.readouterr().err
    counts = imported("policy,successes,trials\na,1,3\nb,2,4\n").trials
    assert counts.started_at.isna().all() and counts.counted.sum() == 7
    assert {tuple(flags) for flags in counts["flags"]} == {("from_count",)}


def test_campaigns_are_chosen_by_pattern_and_tag(tmp_path):
    keys = {"store": tmp_path, "display": quiet()}
    for name, step in {"night-1": 1, "night-2": 2, "day [2]": 2, "day 2": 3}.items():
        campaign = stand_in(tmp_path, lambda plan: 3, f"tags.step={step}", blocks=1)
        eva.rename(campaign.id, name, **keys)

    def left():
        return sorted(campaign.name for campaign in Store(tmp_path).campaigns())

    for wrong in ({}, {"campaigns": "dawn*"}, {"tag": "step=9"}, {"campaigns": "day*", "tag": "x"}):
        with pytest.raises(eva.InputError):
            eva.remove(**wrong, **keys)
    with Store(tmp_path).find("night-1").claim(), pytest.raises(Exception, match="being run"):
        eva.remove("night-*", **keys)
    eva.discard("night-*", tag="step=2", **keys)
    assert left() == ["day 2", "day [2]", "night-1"]
    eva.restore("n*", **keys)
    eva.remove("day [2]", **keys)
    assert left() == ["day 2", "night-1", "night-2"]
    eva.remove(tag="step", **keys)
    assert left() == []


def test_a_shared_file_of_statistics_does_not_make_two_checkpoints_one():
    def id_of(folder, digest):
        policy = {"factory": "m:load", "args": {"checkpoint": folder, "stats": "norm.npz"}}
        return weights_id(policy, {"files": {"args.checkpoint": digest, "args.stats": "0"}})

    assert id_of("ck/v1", "1") == id_of("moved", "1") != id_of("ck/v2", "2")

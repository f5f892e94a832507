"""`eva explain` and `policy.perturb`, on campaigns whose causes of failure are known."""

import json
import shutil

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml

import eva
from eva.cli.explain import explain
from eva.store.tables import read_table

PUCKS = "tests.environments.pucks"
RIG = "transport=gym", f"transport.factory={PUCKS}:Puck"
QUIET = "mlflow.uri=none", "workers=1", "seed=1", "policy=function"


def run(store, policy, *keys, rig=(*RIG, "record.video=false")):
    return eva.evaluate(
        overrides=[*rig, *QUIET, f"policy.function={PUCKS}:{policy}", *keys], store=store
    )


def firsts(results):
    folders = (results.campaign.trial_path(trial.number) for trial in results.ended)
    return np.array([read_table(folder, "frames")["state"][0].as_py()[0] for folder in folders])


@pytest.fixture(scope="module")
def weak(tmp_path_factory):
    store = tmp_path_factory.mktemp("weak")
    return run(store, "blind_on_the_left", "blocks=30", "transport.info=[miss,step]")


def test_it_says_where_and_how_in_every_view(weak, capsys, tmp_path):
    found, left = eva.explain(weak), firsts(weak) < 0.15
    (spot,), (group,) = found.where, found.how
    assert (spot.clauses[0].name, spot.clauses[0].above) == ("puck_0", -np.inf)
    assert str(spot).endswith(
        f"in 0 of {left.sum()}, against {(~left).sum()} of {(~left).sum()} elsewhere."
    )
    assert sum(part.count.trials for part in spot.profile) == 30
    assert (group.kind, [*group.moments]) == ("wide of the puck", [*np.flatnonzero(left) + 1])
    explain(store=weak.campaign.root)
    assert "puck_0 is under" in capsys.readouterr().out
    explain(as_json=True, store=weak.campaign.root)
    assert json.loads(capsys.readouterr().out)["where"][0]["sentence"] == str(spot)
    eva.report(weak, html=tmp_path / "page.html")
    assert all(text in (tmp_path / "page.html").read_text() for text in (spot.when, group.kind))


def test_its_protocol_draws_new_starts_in_the_weak_spot(weak, tmp_path):
    path = tmp_path / "more.yaml"
    (spot,) = eva.explain(weak, protocol=path).where
    with pytest.raises(eva.InputError, match="exists"):
        eva.explain(weak, protocol=path)
    starts = firsts(
        run(tmp_path, "expert", f"campaign={path}", "blocks=6", rig=["record.video=false"])
    )
    assert starts.max() < spot.clauses[0].below
    assert len({*starts}) == 6
    path.write_text(path.read_text().replace("puck_0:", "puck0:"))
    with pytest.raises(eva.InputError, match="Did you mean puck_0"):
        run(tmp_path, "expert", f"campaign={path}", rig=())


def test_bounded_starts_are_filmed_at_once_as_their_seed_does_not_repeat_them(tmp_path):
    (tmp_path / "p.yaml").write_text("conditions: [{name: a, within: {puck_0: {above: -0.99}}}]")
    keys = f"campaign={tmp_path}/p.yaml", "blocks=3", "record.video=later", "record.first_blocks=1"
    results = run(tmp_path, "expert", *keys, rig=RIG)
    assert [trial.retake for trial in results.ended] == [None] * 3


def test_a_range_of_a_factor_is_searched_and_collected_in(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "instruction: point\nmilestones: [success]\n"
        "factors: {place: {from: -0.4, to: 0.8, steps: 4}}"
    )
    results = run(tmp_path, "blind_on_the_left", f"campaign={tmp_path}/p.yaml", "blocks=16")
    (spot,) = eva.explain(results, protocol=tmp_path / "more.yaml").where
    assert spot.when == "place is under 0.2"
    conditions = yaml.safe_load((tmp_path / "more.yaml").read_text())["conditions"]
    assert [each["scene"] for each in conditions] == [{"place": -0.4}, {"place": 0}]


@pytest.mark.parametrize("span", ["{from: 1, to: 1}", "{from: a, to: 2}", "{from: 0, too: 1}"])
def test_a_range_that_is_none_is_refused(tmp_path, span):
    (tmp_path / "p.yaml").write_text(f"instruction: go\nmilestones: [a]\nfactors: {{x: {span}}}")
    with pytest.raises(eva.InputError, match="x needs a list of levels, or a rising range"):
        eva.evaluate(campaign=str(tmp_path / "p.yaml"), store=tmp_path)


def test_lost_frames_are_counted_and_spare_the_rest(weak, tmp_path):
    store = shutil.copytree(weak.campaign.root, tmp_path / "store")
    (store / weak.campaign.id / "trials/000001/frames.parquet").write_bytes(b"cut")
    found = eva.explain(store=store)
    assert found.notes == ["The frames of 1 trial cannot be read."]
    assert found.where[0].clauses[0].name == "puck_0"


def test_each_frame_has_the_reward_and_info_that_its_action_led_to(weak, tmp_path):
    frames = read_table(weak.campaign.trial_path(1), "frames")
    assert frames["reward"].to_pylist() == [0.5, 1.0, 1.5]
    assert [dict(info)["step"] for info in frames["info"].to_pylist()] == [1, 2, 3]
    eva.export(tmp_path / "out", weak, where="trial = 1")
    exported = pq.read_table(tmp_path / "out/data").to_pydict()
    assert exported["eva.reward"] == [0.5, 1.0, 1.5]
    assert [step for _, step in exported["eva.info"]] == [1, 2, 3]
    assert exported["is_success"] == [weak.ended[0].success] * 3
    with pytest.raises(eva.InputError, match=r"info\['mis'\].*miss"):
        run(tmp_path, "expert", "transport.info=[mis]")


def test_the_camera_that_a_policy_needs_is_found_and_the_truth_is_recorded(tmp_path):
    results = run(
        tmp_path, "looks_ahead", "policy.perturb=blank:front,none,blank:side", "blocks=12", rig=RIG
    )
    assert results.plan.baseline == "none"
    verdicts = {each.perturbation: each.verdict for each in eva.explain(results).depends}
    assert verdicts == {"blank:front": "worse", "blank:side": "not separated"}
    number = next(trial.number for trial in results.ended if trial.candidate == "blank:side")
    with av.open(results.campaign.trial_path(number) / "side.mp4") as video:
        assert next(video.decode()).to_ndarray(format="rgb24").mean() == pytest.approx(90, abs=3)
    assert eva.export(tmp_path / "out", results).episodes == 12
    with pytest.raises(eva.InputError, match="No start stands out"):
        eva.explain(results, protocol=tmp_path / "more.yaml")


def test_a_policy_that_would_see_past_the_perturbation_is_refused(tmp_path):
    with pytest.raises(eva.InputError, match="withholds raw"):
        run(tmp_path, "reads_raw", "policy.perturb=none,blank:front")

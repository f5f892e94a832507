"""Videos that are drawn later, from a trial's seed and actions."""

import json
from unittest.mock import patch

import pytest

import eva
from dashboards.player import Take
from eva.core.errors import EvaError
from eva.publish.dataset.own import refresh_dataset
from eva.publish.report.clips import failure_clips
from eva.rollout.filming import film_trials
from eva.store.store import Store
from tests.stores import simulate

LAB = "tests.environments.painted"


def run(store, *overrides, policy="blind", **kwargs):
    rig = ["transport=gym", f"transport.factory={LAB}:Painted", "blocks=3", "seed=1"]
    rig += [f"+transport.kwargs.{key}={value}" for key, value in kwargs.items()]
    candidate = ["policy=function", f"policy.function={LAB}:{policy}", "record.first_blocks=1"]
    return simulate(store, *rig, *candidate, *overrides)


def videos(campaign):
    return {int(p.parent.name): p.read_bytes() for p in campaign.path.glob("trials/*/*.mp4")}


def has_video(folder):
    return bool(json.loads((folder / "meta/info.json").read_text())["video_path"])


def test_a_later_video_is_the_one_that_was_recorded_at_once_and_an_export_is_whole(tmp_path):
    at_once, later = run(tmp_path / "a", "record.video=true", "workers=2"), run(tmp_path / "b")
    assert len({*videos(at_once).values()}) == 3
    assert videos(later).keys() == {1} and later.damage() == []
    refresh_dataset(later, own := later.views / "dataset", pytest.fail)
    assert not has_video(own)
    assert len(list(failure_clips(eva.load(later.id, store=later.root)))) == 1
    assert len(videos(later)) == 2
    assert eva.export(tmp_path / "out", store=later.root).episodes == 3
    assert videos(later) == videos(at_once) and has_video(tmp_path / "out")
    refresh_dataset(later, own, pytest.fail)
    assert has_video(own)


@pytest.mark.parametrize(
    ("overrides", "kwargs", "filmed"),
    [
        ((), {"policy": "sighted"}, {1, 2, 3}),
        (("record.video=later",), {"policy": "sighted"}, {1}),
        (("record.video=later",), {"noisy": "pictures"}, {1, 2, 3}),
        (("record.video=later",), {"noisy": "rewards"}, {1, 2, 3}),
    ],
)
def test_training_data_and_a_rig_that_does_not_repeat_are_filmed_at_once(
    tmp_path, overrides, kwargs, filmed
):
    assert videos(run(tmp_path, *overrides, **kwargs)).keys() == filmed


def test_a_changed_environment_shows_nothing_and_a_strangers_is_not_run(tmp_path, monkeypatch):
    campaign = run(tmp_path / "store")
    for name, words in (("PAINTED_GAIN", "other states"), ("PAINTED_COLOUR", "draws a start")):
        with patch.dict("os.environ", {name: "2"}):
            with pytest.raises(EvaError, match=f"environment has changed.*{words}"):
                eva.export(tmp_path / "out", store=campaign.root)
    assert not (tmp_path / "out").exists() and not list(campaign.path.glob("trials/*/*.tmp"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "colleague"))
    with pytest.raises(EvaError, match="If you trust it: eva film"):
        film_trials(campaign, campaign.ledger.trials.values())
    results, third = eva.load(campaign.id, store=campaign.root), campaign.ledger.trials[3]
    assert "eva film" in Take(results, third, "red").tile("render")["absent"]
    assert videos(campaign).keys() == {1}
    assert eva.film(trial=2, store=campaign.root) == 1
    assert videos(campaign).keys() == {1, 2} and Store(campaign.root).find().damage() == []
    assert Take(results, third, "red").tile("render")["source"].endswith("/3/render.mp4")

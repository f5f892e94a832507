"""The campaign's own dataset costs only what changed, and equals one that is written whole."""

import json
import threading

import numpy as np
import pytest

from eva.design.job import MlflowSettings, Options
from eva.publish.dataset.folder import find_edit
from eva.publish.dataset.own import refresh_dataset
from eva.publish.following import following
from eva.publish.pointers import dataset_trials, tracked
from eva.store import events
from eva.store.tables import read_parquet
from tests.publish.recordings import FAILURE, SUCCESS, record_more, recorded
from tests.stores import quiet

CHANGES = {
    "a new score": (lambda c: c.log(events.Scored(trial=3, reached=0)), 2),
    "a void": (lambda c: c.log(events.Voided(trial=4, cause="wrong set-up")), 2),
    "more trials": (lambda c: record_more(c, FAILURE, SUCCESS), 3),
}


def contents(folder):
    tables = {p.relative_to(folder): read_parquet(p) for p in folder.rglob("*.parquet")}
    videos = {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.mp4")}
    texts = [(folder / name).read_text() for name in ("README.md", "meta/info.json")]
    return tables, videos, texts


@pytest.mark.parametrize("change", CHANGES)
def test_only_what_changed_is_written_again(tmp_path, change, monkeypatch):
    monkeypatch.setattr("eva.publish.dataset.stats.SAMPLE_ROWS", 16)
    campaign = recorded(tmp_path / "store", SUCCESS, FAILURE, SUCCESS, SUCCESS, FAILURE)
    own, whole, written = campaign.views / "dataset", tmp_path / "whole", []
    refresh_dataset(campaign, own, pytest.fail)
    make, count = CHANGES[change]
    make(campaign)
    refresh_dataset(campaign, own, pytest.fail, lambda done, total: written.append(done))
    refresh_dataset(campaign, whole, pytest.fail)
    assert len(written) == count  # the first is always among them
    assert contents(own) == contents(whole) and find_edit(own) is None
    ours, theirs = (json.loads((f / "meta/stats.json").read_text()) for f in (own, whole))
    assert ours.keys() == theirs.keys()
    for key, figures in theirs.items():
        # After a void, the quantiles may come from fewer frames.
        for name in ("min", "max", "mean", "std", "count") if change == "a void" else figures:
            np.testing.assert_allclose(ours[key][name], figures[name], atol=1e-9)


def test_the_views_are_written_while_trials_run(tmp_path, add_mlflow_database, monkeypatch):
    for name in ("FIRST_S", "PAUSE_S", "MLFLOW_S"):
        monkeypatch.setattr(f"eva.publish.following.{name}", 0.05)
    campaign = recorded(add_mlflow_database(tmp_path / "mlflow.db").parent, SUCCESS)
    with following(campaign, Options(mlflow=MlflowSettings(uri="local")), quiet()):
        record_more(campaign, FAILURE)
        for _ in range(2400):
            if dataset_trials(campaign) == [1, 2] and tracked(campaign).get("runs"):
                break
            threading.Event().wait(0.05)
    assert dataset_trials(campaign) == [1, 2] and "campaign" in tracked(campaign)["runs"]

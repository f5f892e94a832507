"""The real `huggingface_hub` against a stand-in."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from eva.campaign.exported import exported_conditions
from eva.core.errors import InputError
from eva.design.locked import Design
from eva.publish.dataset.formats import EPISODES
from eva.publish.dataset.merge import Published, merge
from eva.publish.destinations import hub_settings, last_push
from eva.store import events
from eva.store.store import Store
from tests.publish.hub_stand_in import READ_TOKEN, Hub, Refusal
from tests.publish.recordings import FAILURE, SUCCESS, episodes, frames, record_more, recorded
from tests.stores import cli


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        yield server


def listed(repo):
    rows = pq.read_table(io.BytesIO(repo.tree()[EPISODES])).to_pylist()
    return [(row["campaign"], row["trial"]) for row in rows]


def test_a_push_is_private_tagged_incremental_and_repeatable(hub, tmp_path):
    campaign = recorded(tmp_path, SUCCESS, FAILURE, mlflow="none")
    hub.push(campaign, "--repo-id", "lab/ev")
    repo = hub.repos["lab/ev"]
    assert repo.private
    assert exported_conditions(Store(tmp_path), Design.of(campaign))
    assert "--dataset.repo_id=lab/ev" in repo.tree()["README.md"].decode()

    record_more(campaign, SUCCESS)
    hub.uploads.clear()
    assert "1 added" in hub.push(campaign)
    assert len(hub.uploads) == 3  # its table, its video, and the list of episodes
    assert repo.refs["v3.0"] == repo.refs["main"] == last_push(campaign)["commit"]

    commit = repo.refs.pop("v3.0")  # as if killed between deleting the tag and making it again
    assert "none changed" in hub.push(campaign)
    assert repo.refs == {"main": commit, "v3.0": commit}


def test_a_station_that_is_overtaken_starts_again(hub, tmp_path):
    ours, theirs = (recorded(tmp_path / n, SUCCESS, FAILURE, mlflow="none") for n in "ab")

    def overtake(method, path):
        if path.endswith("/commit/main"):
            hub.interfere = lambda method, path: None
            hub.push(theirs, "--repo-id", "lab/ev")

    hub.interfere = overtake
    hub.push(ours, "--repo-id", "lab/ev")
    assert listed(hub.repos["lab/ev"]) == [(c.id, n) for c in (theirs, ours) for n in (1, 2)]


def test_a_public_repository_must_be_asked_for(hub, tmp_path):
    campaign, repo = (
        recorded(tmp_path, SUCCESS, mlflow="none"),
        hub.add_repo("lab/ev", private=False),
    )
    assert "lab/ev is public" in hub.push(campaign, "--repo-id", "lab/ev", exit_code=2)
    assert (hub.uploads, hub_settings(campaign).repo_id) == ([], None)
    hub.push(campaign, "--repo-id", "lab/ev", "--public")
    assert listed(repo) == [(campaign.id, 1)]


def test_a_failed_push_spares_the_campaign_and_sync_catches_up(hub, tmp_path):
    def refuse(method, path):
        if path.endswith("/commit/main"):
            raise Refusal(429, {"Retry-After": 3600})

    hub.interfere = refuse
    options = ("blocks=1", "time_limit_s=0.3", "workers=1", "hub.repo_id=lab/ev", "mlflow.uri=none")
    ran = cli("eva-campaign", *options, f"store={tmp_path}", env=hub.environment)
    campaign = Store(tmp_path).find()
    assert ran.returncode == 0
    assert f"Try: eva push {campaign.id} --store {tmp_path}" in ran.stdout

    hub.interfere = lambda method, path: None
    synced = cli("eva", "sync", "--mlflow-uri", "local", "--store", tmp_path, env=hub.environment)
    assert synced.returncode == 0
    assert listed(hub.repos["lab/ev"]) == [(campaign.id, 1)]
    assert hub.repos["lab/ev"].refs["v3.0"].encode() in (tmp_path / "mlflow.db").read_bytes()


CHECK = """
import os, sys
from eva.design.job import HubSettings
from eva.core.errors import InputError
from eva.publish.hub.upload import check_destination
for case in sys.argv[1:]:
    repo_id, os.environ["HF_TOKEN"] = case.split(",")
    try:
        print(check_destination(HubSettings(repo_id=repo_id)) or "fine")
    except InputError as error:
        print(error)
"""


def test_the_destination_is_checked_before_any_trial(hub):
    hub.add_repo("lab/open", private=False)
    hub.add_repo("lab/theirs", {"data/train.csv": b"1"})
    token = hub.environment["HF_TOKEN"]
    cases = {
        f"lab/new,{token}": "fine",
        "lab/new,": "needs a login",
        "lab/new,hf_expired": "refused the login",
        f"lab/new,{READ_TOKEN}": "may only read",
        f"lab/open,{token}": "is public",
        f"lab/theirs,{token}": "eva did not write",
        f"towels,{token}": "USER/NAME",
        f"lab/../x,{token}": "USER/NAME",
    }
    argv = [sys.executable, "-c", CHECK, *cases]
    lines = subprocess.check_output(argv, env=hub.environment, text=True).splitlines()
    for line, expected in zip(lines, cases.values(), strict=True):
        assert expected in line
    assert "lab/new" not in hub.repos


class Shelf:
    """A published dataset that is only a folder."""

    def __init__(self, root: Path):
        self.root, self.fetched, self.warnings = root, [], []

    def fetch(self, name):
        self.fetched.append(name)
        return self.root / name

    def merge(self, campaign):
        published = Published("lab/ev", self.fetch) if self.root.exists() else None
        staged = self.root.with_name("staged")
        shutil.rmtree(staged, ignore_errors=True)
        changes = merge(campaign, published, staged, "lab/ev", self.warnings.append)
        for path in self.root.glob("data/*/*"):
            if path.relative_to(self.root).as_posix() not in changes.kept:
                path.unlink()
        shutil.copytree(staged, self.root, dirs_exist_ok=True)
        return str(changes)


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path / "published")


def test_a_merge_reads_no_frames_that_it_need_not_change(shelf, tmp_path):
    first, second = (recorded(tmp_path / name, SUCCESS, FAILURE) for name in "ab")
    assert [shelf.merge(first), shelf.merge(second)] == ["2 added", "2 added"]
    first.log(events.Scored(trial=2, reached=3))
    assert shelf.merge(first) == "1 relabelled"
    assert [name for name in shelf.fetched if "data/" in name] == [
        "data/chunk-000/file-001.parquet"
    ]
    card = (shelf.root / "README.md").read_text()
    assert first.id in card and second.id in card
    state = json.loads((shelf.root / "meta/stats.json").read_bytes())["observation.state"]
    assert (state["count"], state["mean"][0]) == ([40], pytest.approx(1.545))


def test_a_void_is_withdrawn_and_can_come_back(shelf, tmp_path):
    campaign = recorded(tmp_path / "a", SUCCESS, FAILURE)
    shelf.merge(campaign)
    for number in (1, 2):
        campaign.log(events.Voided(trial=number, cause="wrong set-up"))
        assert shelf.merge(campaign) == "1 withdrawn"
    assert episodes(shelf.root) == frames(shelf.root) == []
    campaign.log(events.Scored(trial=2, reached=0))
    assert shelf.merge(campaign) == "1 added"
    assert frames(shelf.root)[0]["index"] == list(range(10))


def test_copies_of_a_campaign_undo_nothing_of_each_other(shelf, tmp_path):
    campaign = recorded(tmp_path / "a", SUCCESS)
    copy = Store(shutil.copytree(tmp_path / "a", tmp_path / "b")).find()
    record_more(campaign, SUCCESS)
    shelf.merge(campaign)
    with pytest.raises(InputError, match="that this copy lacks"):
        shelf.merge(copy)
    record_more(copy, FAILURE)
    assert shelf.merge(copy) == "1 added"
    outcomes = [(row["trial"], row["success"]) for row in episodes(shelf.root)]
    assert outcomes == [(1, True), (2, True), (2, False)]


def test_a_file_that_was_cut_short_never_goes(shelf, tmp_path):
    campaign = recorded(tmp_path / "a", SUCCESS, SUCCESS)
    path = campaign.trial_path(1) / "top.mp4"
    path.write_bytes(path.read_bytes()[:-8])
    assert shelf.merge(campaign) == "1 added"
    assert str(path) in shelf.warnings[0]


def test_what_does_not_fit_or_was_edited_is_refused(shelf, tmp_path):
    campaign = recorded(tmp_path / "a", SUCCESS)
    shelf.merge(campaign)
    with pytest.raises(InputError, match="15 fps against 10 fps"):
        shelf.merge(recorded(tmp_path / "a", SUCCESS, fps=15))
    listing = shelf.root / EPISODES
    pq.write_table(pq.read_table(listing).drop_columns("campaign"), listing)
    with pytest.raises(InputError, match="another program"):
        shelf.merge(campaign)

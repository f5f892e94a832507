"""The real `huggingface_hub` against a stand-in."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from eva.core.errors import InputError
from eva.design.exported_starts import exported_conditions
from eva.design.locked import Design
from eva.publish.dataset import episode
from eva.publish.dataset import merge as merging
from eva.publish.dataset.cuts import Recipe
from eva.publish.dataset.episode import read_trial
from eva.publish.dataset.formats import EPISODES
from eva.publish.dataset.layout import Layout
from eva.publish.dataset.merge import Published, merge
from eva.publish.dataset.selection import Choices, Filter
from eva.publish.destinations import hub_settings, last_push
from eva.publish.housekeeping import prune
from eva.publish.hub import upload
from eva.publish.preflight import check_destinations
from eva.store import events
from eva.store.store import Store
from tests.publish.hub_stand_in import FINE_READ_TOKEN, READ_TOKEN, Hub, Refusal
from tests.publish.recordings import (
    FAILURE,
    SUCCESS,
    UNSCORED,
    episodes,
    frames,
    record_more,
    recorded,
)
from tests.publish.test_cuts import HELPED, TAKEOVERS
from tests.stores import cli, make_job, simulate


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


def test_a_push_outlasts_dropped_connections_and_names_a_full_quota(hub, tmp_path):
    campaign, drops = recorded(tmp_path, SUCCESS, mlflow="none"), ["/commit/main", "/tag/"]

    def full(method, path):
        if path.endswith("/objects/batch"):
            raise Refusal(403, {"X-Error-Message": "Private repository storage limit reached"})

    def drop(method, path):
        if drops and drops[0] in path:
            raise ConnectionAbortedError(drops.pop(0))

    hub.interfere = full
    said = hub.push(campaign, "--repo-id", "lab/ev", exit_code=1)
    assert "storage limit reached" in said and "login" not in said
    hub.interfere = drop
    assert hub.push(campaign).count("connection to the Hub broke") == 2
    assert listed(hub.repos["lab/ev"]) == [(campaign.id, 1)]


def test_a_public_repository_must_be_asked_for(hub, tmp_path):
    campaign, repo = (
        recorded(tmp_path, SUCCESS, mlflow="none"),
        hub.add_repo("lab/ev", private=False),
    )
    assert "lab/ev is public" in hub.push(campaign, "--repo-id", "lab/ev", exit_code=2)
    assert (hub.uploads, hub_settings(campaign).repo_id) == ([], None)
    hub.push(campaign, "--repo-id", "lab/ev", "--public")
    assert listed(repo) == [(campaign.id, 1)]


@pytest.mark.long
def test_a_failed_push_spares_the_campaign_and_sync_catches_up(hub, tmp_path, add_mlflow_database):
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
    add_mlflow_database(tmp_path / "mlflow.db")
    synced = cli("eva", "sync", "--mlflow-uri", "local", "--store", tmp_path, env=hub.environment)
    assert synced.returncode == 0
    assert listed(hub.repos["lab/ev"]) == [(campaign.id, 1)]
    assert hub.repos["lab/ev"].refs["v3.0"].encode() in (tmp_path / "mlflow.db").read_bytes()


def test_a_repository_remembers_its_choices_for_every_store(hub, tmp_path):
    first = recorded(tmp_path / "a", FAILURE, UNSCORED, mlflow="none")
    second = recorded(tmp_path / "b", FAILURE, SUCCESS, mlflow="none")
    said = hub.push(first, "--repo-id", "lab/ev", "--successes")
    assert "no trial to push yet" in said and "Left out until scored: 1 trial" in said
    assert "follow --successes" in hub.push(second, "--repo-id", "lab/ev")
    first.log(events.Scored(trial=2, reached=3))
    hub.push(first)
    assert listed(hub.repos["lab/ev"]) == [(second.id, 2), (first.id, 2)]
    assert f"also holds {second.id}" in hub.push(first, "--reset-choices", exit_code=2)


def test_commits_stay_small_after_an_early_void_and_a_kill_mixes_nothing_up(hub, tmp_path):
    campaign = recorded(tmp_path / "a", *[SUCCESS] * 12, mlflow="none")
    hub.push(campaign, "--repo-id", "lab/ev", commit_files=7)
    repo = hub.repos["lab/ev"]
    campaign.log(events.Voided(trial=1, cause="wrong set-up"))
    hub.push(campaign, commit_files=7)
    assert max(repo.sizes) == 7
    for tree in list(repo.commits.values()):  # wherever a push ends, the list is true
        for row in (
            pq.read_table(io.BytesIO(tree[EPISODES])).to_pylist() if EPISODES in tree else ()
        ):
            table = pq.read_table(
                io.BytesIO(tree[f"data/chunk-000/file-{row['data/file_index']:03}.parquet"])
            )
            assert table["index"][0].as_py() == row["dataset_from_index"]
            assert table["observation.state"][0][0].as_py() == row["trial"]
    assert listed(repo) == [(campaign.id, number) for number in range(2, 13)]
    assert sum(name.startswith(("data/", "videos/")) for name in repo.tree()) == 22


CHECK = """
import os, sys
from eva.design.job import HubSettings
from eva.core.errors import InputError
from eva.publish.hub.upload import check_destination
for case in sys.argv[1:]:
    repo_id, os.environ["HF_TOKEN"], *robot = case.split(",")
    rig = {"cameras": ["top"], "robot": "".join(robot)}
    try:
        print(check_destination(HubSettings(repo_id=repo_id), rig) or "fine")
    except InputError as error:
        print(error)
"""


def test_the_destination_is_checked_before_any_trial(hub, tmp_path):
    hub.push(recorded(tmp_path, SUCCESS, mlflow="none"), "--repo-id", "lab/ev")
    hub.add_repo("lab/open", private=False)
    hub.add_repo("lab/theirs", {"data/train.csv": b"1"})
    token = hub.environment["HF_TOKEN"]
    cases = {
        f"lab/new,{token}": "fine",
        "lab/new,": "needs a login",
        "lab/new,hf_expired": "refused the login",
        f"lab/new,{READ_TOKEN}": "may only read",
        f"lab/new,{FINE_READ_TOKEN}": "refused the login",
        f"lab/ev,{FINE_READ_TOKEN},piper": "refused the login",
        f"lab/ev,{token},piper": "fine",
        f"lab/ev,{token},ur5e": "robot (ur5e against piper)",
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


def test_a_design_is_held_against_the_repository(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(upload, "check_destination", lambda settings, rig: seen.append(rig))
    short = ("robot=piper_single", "blocks=1", "time_limit_s=0.1", "record.video=false")
    check_destinations(make_job(tmp_path, *short, "hub.repo_id=lab/ev"))
    campaign = simulate(tmp_path, *short)
    layout = read_trial(campaign, campaign.ledger.trials[1], Recipe())[0].layout
    assert seen == [{key: getattr(layout, key) for key in seen[0]} | {"cameras": ()}]
    with pytest.raises(InputError, match="at 15 and 30 fps"):
        check_destinations(make_job(tmp_path, "policy.rate_hz=15,30", "hub.repo_id=lab/ev"))


class Shelf:
    """A published dataset that is only a folder."""

    def __init__(self, root: Path):
        self.root, self.fetched, self.warnings = root, [], []

    def fetch(self, name):
        self.fetched.append(name)
        return self.root / name

    def merge(self, campaign, **choices):
        published = Published("lab/ev", self.fetch) if self.root.exists() else None
        staged = self.root.with_name("staged")
        shutil.rmtree(staged, ignore_errors=True)
        changes = merge(
            campaign, published, staged, "lab/ev", self.warnings.append, Choices(**choices)
        )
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


def test_many_corrections_go_under_new_names(shelf, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "MOST_IN_PLACE", 1)
    campaign = recorded(tmp_path / "a", FAILURE, FAILURE, FAILURE)
    shelf.merge(campaign)
    for number in (1, 2):
        campaign.log(events.Scored(trial=number, reached=3))
    assert shelf.merge(campaign) == "2 relabelled"
    assert [row["data/file_index"] for row in episodes(shelf.root)] == [0, 3, 4]
    assert [file["next.success"][-1] for file in frames(shelf.root)] == [True, True, False]


def test_a_merge_follows_new_choices_and_relabels_a_cut_episode(shelf, tmp_path):
    campaign = recorded(tmp_path / "a", HELPED, HELPED, changes=TAKEOVERS)
    shelf.merge(campaign)
    cut = {"recipe": Recipe(corrections=True), "filter": Filter(where="trial = 2")}
    assert shelf.merge(campaign, **cut) == "2 added, 2 withdrawn"
    campaign.log(events.Scored(trial=2, reached=1))
    assert shelf.merge(campaign, **cut) == "2 relabelled"
    assert frames(shelf.root)[1]["eva.progress"] == pytest.approx([1 / 3] * 2)
    with pytest.raises(InputError, match="only the columns of trials"):
        shelf.merge(campaign, filter=Filter(where=f"exists (from read_text('{__file__}'))"))
    prune(campaign)
    for choices in ({}, cut | {"filter": Filter(where="trial = 1")}):
        with pytest.raises(InputError, match="only copy of trial 2"):
            shelf.merge(campaign, **choices)
    campaign.log(events.Voided(trial=2, cause="wrong set-up"))
    assert shelf.merge(campaign, **cut) == "2 withdrawn"


def test_a_repository_from_before_episodes_had_a_source_goes_on(shelf, tmp_path):
    campaign = recorded(tmp_path / "a", SUCCESS)
    shelf.merge(campaign)
    older = pq.read_table(shelf.root / EPISODES)
    pq.write_table(
        older.drop_columns(["source", "source_episode", "first_frame"]), shelf.root / EPISODES
    )
    record_more(campaign, FAILURE)
    assert shelf.merge(campaign) == "1 added"


def test_a_repository_from_before_is_success_goes_on_without_it(shelf, tmp_path, monkeypatch):
    campaign = recorded(tmp_path / "a", SUCCESS)
    with monkeypatch.context() as older:
        older.setattr(episode, "Layout", lambda **given: Layout(**given | {"marked": False}))
        shelf.merge(campaign)
    record_more(campaign, FAILURE)
    campaign.log(events.Scored(trial=1, reached=1))
    assert shelf.merge(campaign) == "1 added, 1 relabelled"
    assert "is_success" not in pq.read_table(shelf.root / "data").column_names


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
    with pytest.raises(InputError, match="10 fps against 15 fps"):
        shelf.merge(recorded(tmp_path / "a", SUCCESS, fps=15))
    listing = shelf.root / EPISODES
    pq.write_table(pq.read_table(listing).drop_columns("campaign"), listing)
    with pytest.raises(InputError, match="another program"):
        shelf.merge(campaign)

import math
import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from eva.cli.score import score
from eva.cli.sync import sync
from eva.core.errors import EvaError, InputError
from eva.design.job import HubSettings, MlflowSettings, Options
from eva.publish import housekeeping
from eva.publish.destinations import hub_settings, mlflow_uri, remember
from eva.publish.pointers import Pointers, pointers, sqlite_uri
from eva.publish.sync import Views, follow, publish
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.store import Store
from tests.publish.recordings import (
    FAILURE,
    SUCCESS,
    UNSCORED,
    VOID,
    episodes,
    record_more,
    recorded,
)
from tests.stores import cli, quiet


@pytest.fixture(scope="module")
def store(tmp_path_factory, add_mlflow_database):
    return add_mlflow_database(
        tmp_path_factory.mktemp("the lab's 100% store#") / "mlflow.db"
    ).parent


def published(campaign, uri=None):
    display = quiet()
    publish(campaign, Options(mlflow=MlflowSettings(uri=uri)), display)
    return display.console.file.getvalue()


def client(campaign):
    from mlflow import MlflowClient

    return MlflowClient(pointers(campaign, 1).mlflow_uri)


def runs(campaign):
    """By name."""
    mlflow = client(campaign)
    experiment = mlflow.get_experiment_by_name(f"eva: {campaign.name}").experiment_id
    found = mlflow.search_runs([experiment], f"tags.`eva.campaign` = '{campaign.id}'")
    assert len(found) == len({run.info.run_name for run in found})
    return {run.info.run_name: run for run in found}


def test_a_run_for_the_campaign_each_candidate_and_each_trial(store):
    campaign = recorded(store, SUCCESS, VOID, FAILURE)
    published(campaign)
    found, winner = runs(campaign), campaign.ledger.trials[1].candidate
    assert found.keys() == {"towels", "sync", "rtc", "1", "2", "3"}
    for child, parent in (("1", winner), (winner, "towels")):
        assert found[child].data.tags["mlflow.parentRunId"] == found[parent].info.run_id
    assert found["1"].data.metrics == {"success": 1, "score": 1, "success_s": 0.8, "duration_s": 1}
    assert (found["2"].info.status, found["2"].data.metrics) == ("KILLED", {"duration_s": 1})
    assert found[winner].data.metrics["success_rate"] == 1
    assert found["rtc"].data.params["strategy"] == "rtc"
    assert found["towels"].data.params["robot"] == "piper"
    assert "not separated" in found["towels"].data.tags["verdict"]
    for run in found.values():
        assert run.data.tags["simulated"] == "true" and "A toy." in run.data.tags["caveat"]
    (dataset,) = found["towels"].inputs.dataset_inputs
    assert "views/dataset" in dataset.dataset.source
    assert pointers(campaign, 3) == Pointers(
        sqlite_uri(store / "mlflow.db"), found["3"].info.run_id, campaign.views / "dataset", 1
    )
    assert pointers(campaign, 2).episode is None


def test_the_closing_words_can_be_typed_and_name_no_candidate(store):
    campaign = recorded(store, SUCCESS, FAILURE)
    said = published(campaign)
    assert "sync" not in said and "rtc" not in said
    dashboard, report, sql, ui = map(shlex.split, said.split("Next:\n")[1].splitlines())
    assert dashboard == ["eva", "dashboard", "--store", str(store)]
    assert report[:3] == ["eva", "report", campaign.id]
    assert ui[-1] == pointers(campaign, 1).mlflow_uri
    assert "rtc" in cli(*sql, check=True).stdout


def test_every_view_follows_a_correction(store):
    campaign = recorded(store, SUCCESS, SUCCESS, SUCCESS)
    published(campaign)
    before = {name: run.info.run_id for name, run in runs(campaign).items()}
    campaign.log(events.Voided(trial=1, cause="wrong set-up"))
    campaign.log(events.Scored(trial=2, reached=0))
    follow(campaign, quiet())
    found = runs(campaign)
    assert {name: run.info.run_id for name, run in found.items()} == before
    assert found["2"].data.metrics["success"] == 0
    assert math.isnan(found["1"].data.metrics["success"])
    assert (found["1"].info.status, "episode" in found["1"].data.tags) == ("KILLED", False)
    listed = episodes(campaign.views / "dataset")
    assert [(row["trial"], row["success"]) for row in listed] == [(2, False), (3, True)]


def test_a_large_campaign_has_a_table_for_each_candidate_wherever_its_store_moves(
    tmp_path, add_mlflow_database, monkeypatch
):
    monkeypatch.setattr("eva.publish.mlflow.tracking.MOST_TRIAL_RUNS", 2)
    (first := tmp_path / "first").mkdir()
    add_mlflow_database(first / "mlflow.db")
    campaign = recorded(first, SUCCESS, SUCCESS)
    published(campaign)
    record_more(campaign, SUCCESS, FAILURE)
    campaign = Campaign(first.rename(tmp_path / "moved") / campaign.id)
    for number in (1, 3):
        campaign.log(events.Scored(trial=number, reached=0))
    follow(campaign, quiet())
    found = runs(campaign)
    assert found.keys() == {"towels", "sync", "rtc", "1", "2"} and not first.exists()
    assert found["1"].data.metrics["success"] == 0
    ids = [found[name].info.run_id for name in ("sync", "rtc")]
    table = client(campaign).load_table(found["1"].info.experiment_id, "trials.json", ids)
    rows = sorted(zip(table.trial, table.success, table.episode, strict=True))
    assert rows == [(1, False, 0), (2, True, 1), (3, False, 2), (4, False, 3)]


def test_a_repeat_sends_nothing_and_what_was_cut_short_is_redone(store):
    campaign = recorded(store, SUCCESS, FAILURE, name="mended")
    published(campaign)
    database, found = (store / "mlflow.db").read_bytes(), runs(campaign)
    published(campaign)
    assert (store / "mlflow.db").read_bytes() == database
    client(campaign).update_run(found["1"].info.run_id, status="RUNNING")
    published(campaign)
    assert {run.info.status for run in runs(campaign).values()} == {"FINISHED"}


def test_what_the_user_deleted_in_mlflow_stays_deleted(store):
    campaign = recorded(store, SUCCESS, FAILURE, name="tidied")
    published(campaign)
    mlflow, found = client(campaign), runs(campaign)
    mlflow.delete_run(found["2"].info.run_id)
    record_more(campaign, SUCCESS)
    assert "not up to date" not in published(campaign)
    assert runs(campaign).keys() == {"tidied", "sync", "rtc", "1", "3"}
    mlflow.delete_experiment(experiment := found["1"].info.experiment_id)
    assert "MLflow" not in published(campaign)
    assert mlflow.get_experiment(experiment).lifecycle_stage == "deleted"
    assert '"eva: tidied (2)"' in published(recorded(store, SUCCESS, name="tidied"))
    mlflow.restore_experiment(experiment)
    published(campaign)
    assert runs(campaign).keys() == {"tidied", "sync", "rtc", "1", "2", "3"}


def test_mlflow_follows_a_rename_a_discard_and_its_undoing(store):
    campaign = recorded(store, SUCCESS, FAILURE, name="first name")
    published(campaign)
    client(campaign).delete_run(runs(campaign)["2"].info.run_id)
    before = {run.info.run_id for run in runs(campaign).values()}
    campaign = housekeeping.rename(campaign, "second name", quiet())
    assert runs(campaign).keys() == {"second name", "sync", "rtc", "1"}
    assert runs(housekeeping.discard(campaign, quiet())) == {}
    campaign = housekeeping.restore(Store(store), campaign.id, quiet())
    assert {run.info.run_id for run in runs(campaign).values()} == before


def test_a_discard_reaches_the_stores_own_database_after_a_move_to_another(
    store, tmp_path, add_mlflow_database
):
    published(campaign := recorded(store, SUCCESS, name="moved"))
    own = client(campaign)
    root = runs(campaign)["moved"].info.run_id
    published(campaign, sqlite_uri(add_mlflow_database(tmp_path / "other.db")))
    housekeeping.discard(campaign, quiet())
    assert own.get_run(root).info.lifecycle_stage == "deleted"


def test_a_rater_who_waited_at_the_prompt_undoes_nobodys_void(store, monkeypatch):
    campaign = recorded(store, UNSCORED, UNSCORED, UNSCORED, SUCCESS)

    def answer_after_another_rater(prompt):
        for number in (1, 2, 4):
            if campaign.refresh().trials[number].status != "void":
                campaign.log(events.Voided(trial=number, cause="wrong set-up"))
        return "3"

    monkeypatch.setattr("builtins.input", answer_after_another_rater)
    stale = Campaign(campaign.path)
    stale.refresh()
    score(campaign.id, store=store)
    follow(stale, quiet())
    statuses = [trial.status for trial in campaign.refresh().trials.values()]
    assert statuses == ["void", "void", "scored", "void"]
    assert [row["trial"] for row in episodes(campaign.views / "dataset")] == [3]
    assert [runs(campaign)[name].data.tags["status"] for name in "1234"] == statuses


@pytest.mark.long
@pytest.mark.parametrize("left_as", ["mlflow.eva-draft", "mlflow.db"])  # the latter by 0.1.0
def test_a_database_whose_set_up_was_killed_is_made_again(tmp_path, left_as):
    campaign, database = recorded(tmp_path, SUCCESS), tmp_path / "mlflow.eva-draft"
    argv = [Path(sys.executable).with_name("eva"), "sync", "--store", tmp_path]
    with subprocess.Popen(argv) as first:
        while not (database.exists() and b"alembic_version" in database.read_bytes()):
            assert first.poll() is None
            time.sleep(0.005)
        first.kill()
    database.rename(tmp_path / left_as)
    sync(store=tmp_path)
    assert runs(campaign).keys() == {"towels", "sync", "rtc", "1"}


def test_a_candidate_whose_name_has_been_cut_is_not_listed_twice(tmp_path, add_mlflow_database):
    add_mlflow_database(tmp_path / "mlflow.db")
    published(campaign := recorded(tmp_path, SUCCESS))
    name = campaign.ledger.trials[1].candidate
    old = runs(campaign)[name].info.run_id
    client(campaign).set_tag(old, "eva.run", "candidate/ws://gpu:1/?jwt=x")
    published(campaign)
    found = runs(campaign)  # each name once
    assert found["1"].data.tags["mlflow.parentRunId"] == found[name].info.run_id != old


@pytest.mark.long
def test_a_deleted_database_is_made_again_by_the_same_process(tmp_path, add_mlflow_database):
    (store := tmp_path / "the lab's 100% store#").mkdir()
    database = add_mlflow_database(store / "mlflow.db")
    published(campaign := recorded(store, SUCCESS))
    database.unlink()
    assert "not up to date" not in published(campaign)
    assert len(runs(campaign)) == 4


HOST = """
import gc, logging, os, sys, threading
from eva.publish.sync import follow
from eva.store.store import Store
from tests.stores import quiet

def state():
    loggers = logging.root.manager.loggerDict.values()
    set_up = [(x.name, x.level) for x in loggers if getattr(x, "level", 0)]
    return gc.isenabled(), gc.get_freeze_count(), dict(os.environ), set_up, logging.root.handlers[:]

gc.disable()
before = state()
campaigns = [Store(sys.argv[1]).find(key) for key in sys.argv[2:]]
threads = [threading.Thread(target=follow, args=(c, quiet())) for c in campaigns]
[thread.start() for thread in threads], [thread.join() for thread in threads]
assert state() == before and "mlflow" not in sys.modules
"""


def test_publishing_from_threads_leaves_the_host_process_alone(store):
    """MLflow is never imported there, so its tracking address and active run cannot change."""
    campaigns = [recorded(store, SUCCESS) for _ in range(2)]
    argv = [sys.executable, "-c", HOST, store, *(campaign.id for campaign in campaigns)]
    subprocess.run(argv, check=True, cwd=Path(__file__).parents[2])
    assert [len(runs(campaign)) for campaign in campaigns] == [4, 4]


@pytest.mark.parametrize("brought", ["campaign", "store"])
def test_a_colleagues_destinations_are_never_contacted(
    tmp_path, store, monkeypatch, capsys, brought
):
    with socket.create_server(("127.0.0.1", 0)) as server:
        uri = f"http://127.0.0.1:{server.getsockname()[1]}"
        monkeypatch.setenv("HF_ENDPOINT", uri)
        monkeypatch.setattr(Views, "_push", lambda *_: pytest.fail("It pushed."))
        with monkeypatch.context() as colleague:
            if brought == "store":
                colleague.setenv("XDG_STATE_HOME", str(tmp_path / "their home"))
            root = store if brought == "store" else tmp_path
            theirs = recorded(root, SUCCESS, mlflow=f"{uri}/SECRET")
            remember(theirs, Options(hub=HubSettings(repo_id="them/towels")))
            assert mlflow_uri(theirs) == f"{uri}/SECRET" and hub_settings(theirs).repo_id
        if brought == "campaign":
            shutil.copytree(theirs.path, store / theirs.id)
        sync([theirs.id], store=store)
        follow(campaign := Store(store).find(theirs.id), quiet())
        assert select.select([server], [], [], 0)[0] == []
    said = capsys.readouterr().out
    assert uri in said and f"eva push {theirs.id} --repo-id them/towels" in said
    assert "SECRET" not in said + campaign.log_path.read_text()
    assert len(runs(campaign)) == 4 and hub_settings(campaign).repo_id is None


def test_each_view_fails_alone(store):
    campaign = recorded(store, SUCCESS)
    campaign.views.mkdir()
    (campaign.views / "dataset").write_text("in the way")
    views = Views(campaign, display := quiet())
    views.refresh(Options())
    assert views.failed == ["The dataset"]
    (line,) = display.console.file.getvalue().splitlines()
    assert f"Try: eva sync {campaign.id}" in line
    assert "1" in runs(campaign)


def test_mlflow_can_be_switched_off_for_good(tmp_path):
    campaign = recorded(tmp_path, VOID)
    assert "mlflow ui" not in published(campaign, "none")
    follow(campaign, quiet())
    assert not (tmp_path / "mlflow.db").exists()
    assert pointers(campaign, 1) == Pointers(None, None, None, None)


def test_sync_rebuilds_a_moved_store_around_a_damaged_campaign(tmp_path, capsys):
    for kind in ("campaign", "campaign", "debug"):
        published(recorded(tmp_path / "old", SUCCESS, kind=kind), "none")
    debug, campaign, damaged = Store((tmp_path / "old").rename(tmp_path / "new")).campaigns()
    for each in (debug, campaign, damaged):
        shutil.rmtree(each.views)
    damaged.log_path.write_text("garbage\n")
    with pytest.raises(EvaError, match="1 of 3 campaigns"):
        sync(mlflow_uri="local", store=tmp_path / "new")
    assert str(damaged.log_path) in capsys.readouterr().out
    assert pointers(campaign, 1).episode == 0 and pointers(campaign, 1).mlflow_run
    assert pointers(debug, 1) == Pointers(None, None, None, None)
    assert str(tmp_path / "new").encode() in (tmp_path / "new/index.duckdb").read_bytes()


def test_a_wrong_address_is_refused_and_not_remembered(tmp_path):
    campaign = recorded(tmp_path, VOID, mlflow="none")
    with pytest.raises(InputError, match="sqlite:///FILE"):
        sync(mlflow_uri="runs.db", store=tmp_path)
    assert "mlflow.uri cannot be 'lab:5000'" in published(campaign, "lab:5000")
    assert mlflow_uri(campaign) == "none"


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def mlflow_server(folder, port):
    """Yield its process group."""
    argv = [sys.executable, "-m", "mlflow", "server", "--workers=1", f"--port={port}"]
    argv.append(f"--backend-store-uri={sqlite_uri(folder / 'shared.db')}")
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(argv, cwd=folder, env=environment, start_new_session=True) as server:
        try:
            while not healthy(port):
                assert server.poll() is None
                time.sleep(0.2)
            yield server.pid
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def healthy(port):
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
        return True
    return False


@pytest.mark.long
def test_a_shared_server_that_is_down_or_stops_half_way_is_caught_up_with(
    tmp_path, port, monkeypatch, add_mlflow_database
):
    add_mlflow_database(tmp_path / "shared.db")
    campaign, uri = recorded(tmp_path / "store", SUCCESS), f"http://me:hunter2@127.0.0.1:{port}"
    said = published(campaign, uri)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "120")
    with mlflow_server(tmp_path, port) as group:
        sync(store=tmp_path / "store")
        assert runs(campaign).keys() == {"towels", "sync", "rtc", "1"}
        os.killpg(group, signal.SIGSTOP)
        record_more(campaign, FAILURE)
        with monkeypatch.context() as briefly:
            briefly.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
            said += published(campaign, uri)
        assert pointers(campaign, 2).mlflow_run is None
        os.killpg(group, signal.SIGCONT)
        sync(store=tmp_path / "store")
        assert runs(campaign).keys() == {"towels", "sync", "rtc", "1", "2"}
    assert said.count("MLflow is not up to date") == 2
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in data for data in [said.encode(), *(p.read_bytes() for p in files)])


@pytest.mark.long
def test_two_processes_may_meet_on_an_empty_mlflow_database(tmp_path):
    campaigns = [recorded(tmp_path, SUCCESS) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(lambda c: cli("eva", "sync", c.id, "--store", tmp_path, check=True), campaigns)
        )
    assert [len(runs(campaign)) for campaign in campaigns] == [4, 4]

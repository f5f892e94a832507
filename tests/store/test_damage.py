"""Copies, damage and SQL that writes: each stays away from the record, and from other campaigns."""

import shutil
import threading
from pathlib import Path

import duckdb
import pytest

from eva.campaign.schedule import Schedule
from eva.core.errors import InputError, StoreError
from eva.results.results import Results
from eva.store import events, index, locks
from eva.store.campaign import Campaign
from eva.store.store import Store
from tests.publish.recordings import FAILURE, FRAMES, SUCCESS, recorded
from tests.stores import stand_in

PER_CAMPAIGN = "select campaign, count(*) from {} group by all"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("older", "newer"):
        index.write_trials(recorded(tmp_path / "runs", SUCCESS, FAILURE, SUCCESS, name=name))
    return Store("runs")


def counts(store, view="trials"):
    """The rows of each campaign, and the warnings."""
    warnings = []
    rows = index.query(store, PER_CAMPAIGN.format(view), warn=warnings.append).to_pylist()
    return dict(tuple(row.values()) for row in rows), warnings


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def without_line(campaign, *words):
    lines = campaign.log_path.read_text().splitlines(keepends=True)
    lines.remove(next(line for line in lines if all(word in line for word in words)))
    campaign.log_path.write_text("".join(lines))


def test_sql_cannot_write_inside_the_store(store):
    log, before = f"runs/{store.find().id}/log.jsonl", files(store.root)
    Path("shortcut").symlink_to(store.root)
    for sql in (
        f"copy (select 1) to '{log}'",
        f"select 'é'; COPY trials /* to 'a.csv' */ TO '{Path(log).absolute()}' (format csv)",
        f"with x as (copy (select 1) to '{log}') from x",
        f"explain analyze copy trials to 'file://{Path(log).absolute()}'",
        f"from trials where (true); copy trials to '{log}'; select (1)",
        f"copy trials to ('{log[:3]}' || '{log[3:]}')",
        "copy trials to 'shortcut/new.csv'",
        "copy trials to '.' (format parquet, partition_by (trial), overwrite)",
        "export database 'runs'",
        "attach if not exists 'runs/index.duckdb' as i",
        f"set log_query_path = '{log}'; select 1",
        f"from enable_profiling(format='json', save_location='{log}'); select 1",
    ):
        with pytest.raises(InputError):
            index.query(store, sql)
        assert files(store.root) == before, sql


def test_sql_reads_and_writes_the_users_own_files(store):
    Path("grades.csv").write_text("trial,grade\n2,b\n")
    index.query(store, "copy (from trials join 'grades.csv' using (trial)) to 'joined.parquet'")
    sql = "set timezone = 'UTC'; select grade as copy, 'copy to' as text from 'joined.parquet'"
    assert index.query(store, sql).to_pylist() == [{"copy": "b", "text": "copy to"}] * 2
    assert len(index.query(store, "from read_text('runs/*/log.jsonl')")) == 2


def test_a_copied_folder_counts_once_and_is_never_the_newest(store):
    newer, older = store.campaigns()
    for name in (f"{newer.id} (copy)", "backup"):
        shutil.copytree(newer.path, store.root / name)
    index.write_index(store)
    shutil.copytree(older.path, store.root / "later")  # the index knows nothing of this one
    assert [campaign.id for campaign in store.campaigns()] == [newer.id, older.id]
    assert store.find().path == store.find("newer").path == newer.path
    with pytest.raises(InputError, match=f"a copy of {newer.id}"):
        store.find("backup")
    with duckdb.connect(store.root / "index.duckdb", read_only=True) as client:
        for view, rows in (("trials", 3), ("frames", 3 * FRAMES)):
            expected = {newer.id: rows, older.id: rows}
            assert counts(store, view) == (expected, [])
            assert dict(client.execute(PER_CAMPAIGN.format(view)).fetchall()) == expected


def test_a_renamed_folder_keeps_its_place_by_age(store):
    newer, older = store.campaigns()
    older.path.rename(store.root / "towels")
    assert [campaign.id for campaign in store.campaigns()] == [newer.id, "towels"]
    assert counts(store)[0] == {newer.id: 3, "towels": 3}


@pytest.mark.parametrize(
    ("file", "damage", "named"),
    [
        ("log.jsonl", lambda data: data.replace(b"trial_ended", b"trial\0ended"), "line 5 of"),
        ("log.jsonl", lambda data: data.replace(b'"trial": 2', b'"trial": 7', 1), "trial 2 is due"),
        ("campaign.json", lambda data: b"{}", "format Field required"),
        ("campaign.json", lambda data: b"[]", "campaign.json"),
        ("campaign.json", lambda data: data[:99], "campaign.json"),
    ],
)
def test_damage_is_named_and_stays_within_its_campaign(store, file, damage, named):
    newer, older = store.campaigns()
    (newer.path / file).write_bytes(damage((newer.path / file).read_bytes()))
    for view, rows in (("trials", 3), ("frames", 3 * FRAMES)):
        found, (warning,) = counts(store, view)
        assert found == {older.id: rows} and named in warning and newer.id in warning
    assert store.find("older").id == older.id
    damaged = Campaign(newer.path)
    for _ in range(2):  # the second reading must not give the part before the damage
        with pytest.raises(StoreError, match=named):
            _ = damaged.ledger


def test_a_damaged_table_costs_only_its_own_rows(store):
    newer, older = store.campaigns()
    (newer.trial_path(2) / "frames.parquet").write_bytes(b"half a file")
    found, (warning,) = counts(store, "frames")
    assert found == {newer.id: 2 * FRAMES, older.id: 3 * FRAMES}
    assert str(newer.trial_path(2)) in warning


def test_a_trial_whose_end_is_lost_is_a_void_and_is_named(store):
    without_line(store.find(), "trial_ended", '"trial": 2')
    for _ in range(2):  # the second answer comes from the cached file
        found, (warning,) = counts(store)
        assert set(found.values()) == {3} and "Trial 2 has no trial_ended line" in warning
    assert store.find().ledger.trials[2].status == "void"
    assert warning in Results(store.find()).caveats


def test_a_log_that_lost_its_end_is_named_and_never_padded(store):
    holder = store.find()
    holder.refresh()
    for event in ("trial_ended", "trial_started"):
        without_line(holder, event, '"trial": 3')
    assert "lost its end, from trial 3" in counts(store)[1][0]
    with pytest.raises(StoreError, match="shorter"):
        holder.log(events.Finished())
    assert b"\0" not in holder.log_path.read_bytes()


def test_scene_seeds_are_worked_out_where_the_log_has_none(tmp_path):
    store = Store(shutil.copytree(Path(__file__).parents[1] / "format_1", tmp_path / "old"))
    schedule = Schedule(store.find())
    for row in index.query(store, "from trials").to_pylist():
        assert row["scene_seed"] == schedule._plan(row["block"], "sync").scene_seed != row["seed"]


def test_scene_seeds_are_those_that_were_staged(tmp_path):
    staged = []
    stand_in(tmp_path, lambda plan: staged.append(plan.scene_seed), blocks=2, practice=2)
    found = index.query(Store(tmp_path), "select scene_seed from trials order by trial")
    assert found["scene_seed"].to_pylist() == staged and len(set(staged)) == 4


def test_a_slow_glance_fools_neither_a_runner_nor_another_reader(store, monkeypatch):
    path, holding, unlock = store.find().path, threading.Event(), locks.unlock_descriptor
    with Campaign(path).claim():
        pass

    def slowly(descriptor):
        if threading.current_thread() is not threading.main_thread():
            holding.set()
            threading.Event().wait(0.1)
        unlock(descriptor)

    def during_a_glance():
        holding.clear()
        (reader := threading.Thread(target=lambda: Campaign(path).running)).start()
        holding.wait()
        return reader

    monkeypatch.setattr(locks, "unlock_descriptor", slowly)
    reader = during_a_glance()
    assert not Campaign(path).running
    reader.join()
    reader = during_a_glance()
    with Campaign(path).claim():
        assert Campaign(path).running
    reader.join()


def test_a_glance_needs_no_right_to_write(store, monkeypatch):
    campaign, real_open = store.find(), locks.os.open

    def read_only(path, flags, *mode):
        if flags != locks.os.O_RDONLY:
            raise PermissionError
        return real_open(path, flags, *mode)

    with monkeypatch.context() as patch:
        with campaign.claim():
            patch.setattr(locks.os, "open", read_only)
            assert Campaign(campaign.path).running
        assert not Campaign(campaign.path).running
        assert not store.find("older").running  # it has no lock file, and gets none
    assert not (store.find("older").path / "runner.lock").exists()

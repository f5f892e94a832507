import json
import os
import shutil
import threading

import av
import duckdb
import numpy as np
import pytest

from eva.core.errors import EvaError, InputError, StoreError
from eva.core.rows import CommandRow, FrameRow
from eva.core.values import Observation
from eva.store import events, index, recorder
from eva.store.campaign import Campaign
from eva.store.recorder import TrialRecorder
from eva.store.store import Store
from eva.store.tables import Journal, matrix, read_table, seal
from tests.stores import simulate, stand_in


def record(folder, frames, size=(48, 64), real_time=False):
    """Frame i is a flat red of level 4 i."""
    writer = TrialRecorder(
        folder, {"fps": 30, "cameras": ["top"]}, "ultrafast", real_time=real_time
    )
    for i in range(frames):
        picture = np.full((*size, 3), (4 * i, 0, 0), np.uint8)
        vector = np.array([i, 0.5])
        writer.add(CommandRow(i / 30, (1,), vector, (), False))
        row = FrameRow(i, i / 30, i / 30, 0.0, vector, vector, None, False, "go")
        writer.add_frame(row, Observation(0, vector, {"top": picture}, {}))
    return writer


def pictures(path):
    with av.open(path) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


@pytest.mark.parametrize("size", [(48, 64), (49, 65)])
def test_video_frames_match_rows_and_red_is_red(tmp_path, size):
    record(tmp_path, 60, size).close()
    colours = np.array([picture[20, 20] for picture in pictures(tmp_path / "top.mp4")])
    assert colours[:, 0] == pytest.approx(
        4 * matrix(read_table(tmp_path, "frames")["state"])[:, 0], abs=4
    )
    assert colours[:, 1:].max() < 6
    assert json.loads((tmp_path / "videos.json").read_text())["top"]["width"] == 64


def test_a_stalled_encoder_drops_pictures_and_keeps_every_row(tmp_path, monkeypatch):
    release, write = threading.Event(), recorder.VideoWriter.write
    monkeypatch.setattr(
        recorder.VideoWriter, "write", lambda *args: release.wait() and write(*args)
    )
    writer = record(tmp_path, 60, real_time=True)  # this would never return if it waited
    release.set()
    writer.close()
    assert 60 - recorder.QUEUED_FRAMES - 1 <= writer.dropped_frames <= 60 - recorder.QUEUED_FRAMES
    assert len(read_table(tmp_path, "frames")) == len(pictures(tmp_path / "top.mp4")) == 60


@pytest.mark.parametrize("method", ["write", "close"])
def test_a_failed_video_spares_the_tables(tmp_path, monkeypatch, method):
    monkeypatch.setattr(recorder.VideoWriter, method, lambda *_: 1 / 0)
    writer = record(tmp_path, 60)
    writer.close()
    assert "division by zero" in writer.video_error
    assert len(read_table(tmp_path, "commands")) == 60


def test_a_journal_cut_anywhere_keeps_its_whole_batches(tmp_path):
    journal = Journal(tmp_path, "commands")
    for i in range(10):
        journal.append([CommandRow(i, (), np.zeros(2), (), False)])
    data, kept = (tmp_path / "commands.journal").read_bytes(), []
    journal.close()
    for cut in (*range(0, len(data), 131), len(data)):
        (folder := tmp_path / str(cut)).mkdir()
        (folder / "commands.journal").write_bytes(data[:cut])
        seal(folder)
        times = read_table(folder, "commands")["time_s"].to_pylist()
        assert times == list(range(len(times)))
        kept.append(len(times))
    assert kept == sorted(kept) and (kept[0], kept[-1]) == (0, 10)


def test_a_torn_last_line_is_ignored_and_then_replaced(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 3, blocks=1)
    with campaign.log_path.open("ab") as file:
        file.write(b'{"event": "sco')
    reader = Campaign(campaign.path)
    assert reader.ledger.trials[1].success
    reader.log(events.Scored(trial=1, reached=1, by="me"))
    assert campaign.refresh().trials[1].score == pytest.approx(1 / 3)


def test_a_damaged_line_is_named(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 3, blocks=1)
    campaign.log_path.write_bytes(campaign.log_path.read_bytes().replace(b'"trial_started"', b"\0"))
    with pytest.raises(StoreError, match=r"line 2 of .*log\.jsonl"):
        Campaign(campaign.path).refresh()


def test_a_newer_format_is_refused(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 3, blocks=1)
    (campaign.path / "campaign.json").write_text(json.dumps(campaign.header | {"format": 99}))
    with pytest.raises(StoreError, match=r"format 99.*Upgrade eva"):
        Campaign(campaign.path).refresh()


def test_one_runner_at_a_time(tmp_path):
    campaign = stand_in(tmp_path, lambda plan: 3, blocks=1)
    with campaign.claim():
        assert Campaign(campaign.path).running
        with pytest.raises(EvaError, match="another process"), Campaign(campaign.path).claim():
            pass
    assert not campaign.running


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"reached": 3, "marks_s": [0.5, 1, 1.5]}, ("scored", True, 1, 1.5)),
        ({"reached": 3, "ending": "timed_out"}, ("scored", True, 1, 2)),
        ({"reached": 3, "ending": "stopped"}, ("scored", False, 1, None)),
        (
            {"reached": 3, "marks_s": [0.5, 1, 1.5], "assisted_s": 0.7},
            ("scored", False, 1 / 3, None),
        ),
        ({"reached": None}, ("unscored", None, None, None)),
        ({"reached": None, "ending": "unsafe_action"}, ("unscored", False, None, None)),
    ],
)
def test_what_an_ending_counts_as(tmp_path, facts, expected):
    trial = stand_in(tmp_path, lambda plan: facts, blocks=1).ledger.trials[1]
    assert (trial.status, trial.success, trial.score, trial.success_s) == expected


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("store") / "it's a [store] 机器人 x=1"
    simulate(
        root, "strategy=sync,rtc", "blocks=1", "seed=1", "time_limit_s=1", "record.video=false"
    )
    return Store(root)


def test_the_views_agree_with_each_other(store):
    sql = """select trials.ticks = count(*) and trials.starved_ticks = sum(starved::int) as same
             from trials join ticks using (campaign, trial)
             group by trial, trials.ticks, starved_ticks"""
    assert index.query(store, sql).to_pylist() == [{"same": True}] * 2


def test_any_duckdb_client_can_hold_the_index_open_during_a_campaign(store, tmp_path):
    with duckdb.connect(store.root / "index.duckdb", read_only=True) as client:
        before = client.execute("select count(distinct campaign) from trials").fetchone()[0]
        simulate(store.root, "blocks=1", "time_limit_s=0.5", "record.video=false")
        for view in ("trials", "ticks", "chunks"):
            sql = f"select count(distinct campaign) from {view}"
            assert client.execute(sql).fetchone()[0] == before + 1
    shutil.rmtree(store.find().path)


def test_a_copied_campaign_just_appears_and_sql_follows_a_correction(store, tmp_path):
    copy = Campaign(shutil.copytree(store.find().path, tmp_path / store.find().id))
    copy.log(events.Scored(trial=1, reached=3, by="me", note="=1+1"))
    row = index.query(Store(tmp_path), "select success, note from trials where trial = 1")
    assert row.to_pylist() == [{"success": True, "note": "=1+1"}]
    assert index.to_csv(["note"], row.to_pylist()).split() == ["note", "'=1+1"]


def test_a_store_that_cannot_be_written_still_answers(store, tmp_path, monkeypatch):
    shutil.copytree(store.find().path, tmp_path / "a", ignore=shutil.ignore_patterns("views"))

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "fsync", refuse)
    assert len(index.query(Store(tmp_path), "from trials")) == 2


def test_an_empty_store_has_empty_views(tmp_path):
    assert len(index.query(Store(tmp_path), "from trials join ticks using (campaign, trial)")) == 0
    with pytest.raises(InputError, match="holds no campaign"):
        Store(tmp_path).find()

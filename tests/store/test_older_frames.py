"""Recordings from before frames said who drove."""

import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from eva.cli.export import export
from eva.core.errors import InputError
from eva.store import index
from eva.store.store import Store
from eva.store.tables import read_table, seal, write_tables
from tests.publish.recordings import FRAMES, SUCCESS, episodes, recorded


def test_they_are_queried_beside_newer_ones(tmp_path):
    campaign = recorded(tmp_path, SUCCESS, SUCCESS, changes={0: {"driven_by": "policy"}})
    older = campaign.trial_path(1)
    write_tables(older, {"frames": read_table(older, "frames").drop_columns("driven_by")})
    found = index.query(Store(tmp_path), "select driven_by from frames order by trial")
    assert found["driven_by"].to_pylist() == [None] * FRAMES + ["policy"] * FRAMES


def test_the_journal_of_one_that_was_cut_short_is_sealed(tmp_path):
    folder = recorded(tmp_path, SUCCESS).trial_path(1)
    older = read_table(folder, "frames").drop_columns("driven_by")
    with pa.ipc.new_stream(str(folder / "frames.journal"), older.schema) as journal:
        journal.write_table(older)
    (folder / "frames.parquet").unlink()
    assert seal(folder)["frames"] == older


def test_those_of_format_1_export(tmp_path):
    store = shutil.copytree(Path(__file__).parents[1] / "format_1", tmp_path / "store")
    export(out := tmp_path / "out", trim=True, store=store)
    assert len(episodes(out)) == 3
    with pytest.raises(InputError, match="No trial"):  # nobody took over
        export(tmp_path / "corrections", corrections=True, store=store)


def test_the_index_takes_in_new_trials_without_being_written_again(tmp_path):
    older = (first := recorded(tmp_path / "store", SUCCESS)).trial_path(1)
    write_tables(older, {"frames": read_table(older, "frames").drop_columns("driven_by")})
    store, path = Store(first.root), first.root / "index.duckdb"
    index.write_trials(first)
    index.write_index(store)
    written = path.stat().st_mtime_ns
    index.write_trials(recorded(store.root, SUCCESS, changes={0: {"driven_by": "policy"}}))
    index.write_index(store)
    assert path.stat().st_mtime_ns == written
    with duckdb.connect(path, read_only=True) as connection:
        counts = connection.sql("select count(*), count(driven_by) from frames").fetchall()
    assert counts == [(2 * FRAMES, FRAMES)]

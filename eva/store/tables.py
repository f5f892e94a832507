"""A trial's four tables: a journal while it runs, Parquet once it has ended."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from eva.core.errors import StoreError
from eva.core.rows import ChunkRow, CommandRow, FrameRow, TickRow
from eva.core.values import Floats
from eva.store.disk import replacing_together, writing

_INT, _REAL, _BOOL, _TEXT = pa.int64(), pa.float64(), pa.bool_(), pa.string()
_VECTOR = pa.list_(_REAL)
# A column that is not named here holds a float.
_TYPES = {
    **dict.fromkeys(("frame", "chunk", "tick", "arrival_tick", "first_row"), _INT),
    **dict.fromkeys(("delay_ticks", "forecast_ticks"), _INT),
    **dict.fromkeys(("intervention", "guided", "starved", "seam"), _BOOL),
    **dict.fromkeys(("state", "action", "environment_state", "target", "command"), _VECTOR),
    **dict.fromkeys(("instruction", "driven_by"), _TEXT),
    "info": pa.map_(_TEXT, _REAL),
    "rows": pa.list_(_VECTOR),
    "chunks": pa.list_(_INT),
    "clipped": pa.list_(_TEXT),
}
TABLES: dict[Any, str] = {
    FrameRow: "frames",
    ChunkRow: "chunks",
    TickRow: "ticks",
    CommandRow: "commands",
}
SCHEMAS = {
    name: pa.schema([(column, _TYPES.get(column, _REAL)) for column in row._fields])
    for row, name in TABLES.items()
}


class Journal:
    """An Arrow stream. Whatever was appended is still readable after a kill."""

    def __init__(self, folder: Path, name: str) -> None:
        self._name = name
        self._file = (folder / f"{name}.journal").open("wb")
        self._writer = pa.ipc.new_stream(self._file, SCHEMAS[name])

    def append(self, rows: Sequence[Sequence[Any]]) -> None:
        self._writer.write_table(table_of(self._name, rows))
        self._file.flush()

    def close(self) -> None:
        with self._file:
            self._writer.close()


def table_of(name: str, rows: Sequence[Sequence[Any]]) -> pa.Table:
    schema = SCHEMAS[name]
    return pa.table([[_plain(row[i]) for row in rows] for i in range(len(schema))], schema=schema)


def seal(folder: Path) -> dict[str, pa.Table]:
    """Turn the journals, whole or cut short, into Parquet. Safe to repeat."""
    unsealed = [name for name in SCHEMAS if not (folder / f"{name}.parquet").exists()]
    if tables := {name: _journal(folder, name) for name in unsealed}:
        write_tables(folder, tables)
    with writing(folder):
        for name in SCHEMAS:
            (folder / f"{name}.journal").unlink(missing_ok=True)
    return {name: tables[name] if name in tables else read_table(folder, name) for name in SCHEMAS}


def _journal(folder: Path, name: str) -> pa.Table:
    batches = []
    with suppress(OSError, pa.ArrowInvalid), pa.OSFile(bytes(folder / f"{name}.journal")) as file:
        for batch in pa.ipc.open_stream(file):
            batches.append(batch)
    written = batches[0].schema if batches else SCHEMAS[name]  # an older eva's has fewer columns
    return pa.Table.from_batches(batches, written).combine_chunks()


def write_tables(folder: Path, tables: Mapping[str, pa.Table]) -> None:
    with replacing_together([folder / f"{name}.parquet" for name in tables]) as scratches:
        for scratch, table in zip(scratches, tables.values(), strict=True):
            encoded = pa.BufferOutputStream()  # or each of its many small writes would call Python
            pq.write_table(table, encoded, compression="zstd", use_dictionary=False)
            scratch.write_bytes(encoded.getvalue())


def read_table(folder: Path, name: str, columns: list[str] | None = None) -> pa.Table:
    """One of `frames`, `chunks`, `ticks` and `commands`, from a trial's folder."""
    return read_parquet(folder / f"{name}.parquet", columns)


def read_parquet(path: Path, columns: list[str] | None = None) -> pa.Table:
    try:
        # Read whole: through a file object, another thread would call Python for each column.
        file = pq.ParquetFile(pa.BufferReader(path.read_bytes()), pre_buffer=False)
        return file.read(columns, use_threads=False)
    except (OSError, pa.ArrowInvalid) as error:
        raise StoreError(f"Cannot read {path}: {error}") from error


def matrix(column: pa.ChunkedArray) -> Floats:
    """A column of equally long vectors as (rows, width). Null rows are left out."""
    rows = len(column) - column.null_count
    values = np.asarray(column.combine_chunks().flatten(), np.float64)
    return values.reshape(rows, -1 if rows else 0)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value

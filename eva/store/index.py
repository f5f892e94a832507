"""SQL over the store. DuckDB reads the files in place, so no reader or writer ever waits."""

import csv
import glob
import io
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from eva.core.errors import InputError, StoreError
from eva.store.campaign import Campaign
from eva.store.disk import replacing
from eva.store.ledger import Trial
from eva.store.store import Store
from eva.store.tables import SCHEMAS

COUNTS = (
    *("frames", "ticks", "chunks", "starved_ticks", "late_chunks"),
    *("clipped_commands", "dropped_frames"),
)
MEASURES = (
    *("seam_step_rad", "inner_step_rad", "latency_ms", "max_latency_ms"),
    *("command_hz", "period_p99_ms", "max_skew_s", "sparc", "ldlj"),
)
_TEXT, _INT, _REAL, _BOOL = pa.string(), pa.int64(), pa.float64(), pa.bool_()
TRIALS = pa.schema(
    {
        "campaign": _TEXT,
        "trial": _INT,
        "block": _INT,
        **dict.fromkeys(("candidate", "robot", "policy", "strategy", "transport"), _TEXT),
        **dict.fromkeys(("condition", "instruction", "ending", "status"), _TEXT),
        "success": _BOOL,
        **dict.fromkeys(("score", "duration_s", "success_s"), _REAL),
        **dict.fromkeys(("campaign_name", "kind"), _TEXT),
        **dict.fromkeys(("simulated", "practice", "assisted"), _BOOL),
        "started_at": pa.timestamp("ms"),  # UTC
        "seed": _INT,
        **dict.fromkeys(("tag", "note", "void_cause", "error"), _TEXT),
        "flags": pa.list_(_TEXT),
        **dict.fromkeys(COUNTS, _INT),
        **dict.fromkeys(MEASURES, _REAL),
    }
)
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}


def trials_table(campaign: Campaign) -> pa.Table:
    """A row for each trial that has ended, from a cached file if the log has not grown since."""
    with suppress(OSError, pa.ArrowInvalid), (campaign.views / "trials.parquet").open("rb") as file:
        cached = pq.ParquetFile(file)
        if cached.schema_arrow.equals(_schema(campaign.log_path.stat().st_size), True):
            return cached.read().replace_schema_metadata()
    campaign.refresh()
    table = _table(campaign)
    with suppress(StoreError):  # a read-only store still answers
        _save(campaign, table)
    return table.replace_schema_metadata()


def write_trials(campaign: Campaign) -> None:
    """Bring the file behind the `trials` view up to date."""
    _save(campaign, _table(campaign))


def write_index(store: Store) -> None:
    """Write index.duckdb. It holds only views, so it changes only if the store moves."""
    trials = _pattern(store.root, "*/views/trials.parquet")
    # Built elsewhere, because DuckDB takes a `?` in a database's path for the start of options.
    with TemporaryDirectory() as folder, replacing(store.root / "index.duckdb") as scratch:
        built = Path(folder, "index.duckdb")
        with duckdb.connect(built, config=_OFFLINE) as connection:
            with suppress(duckdb.IOException):  # no file matches yet
                source = f"read_parquet({trials}, union_by_name=true, hive_partitioning=false)"
                connection.execute(f"create view trials as from {source}")
                for name in SCHEMAS:
                    connection.execute(_stream_view(store, name))
        shutil.copyfile(built, scratch)


def query(store: Store, sql: str, campaigns: list[Campaign] | None = None) -> pa.Table:
    """Run a query over `trials`, `frames`, `ticks`, `chunks` and `commands`."""
    with duckdb.connect(config=_OFFLINE) as connection:
        tables = map(trials_table, store.campaigns() if campaigns is None else campaigns)
        connection.register("trials", pa.concat_tables([TRIALS.empty_table(), *tables]))
        try:
            for name, schema in SCHEMAS.items():
                # Listing a large store's files takes a while, so only views in use are made.
                if not re.search(rf"\b({name}|show|information_schema)\b", sql, re.IGNORECASE):
                    continue
                if any(store.root.glob(f"*/trials/*/{name}.parquet")):
                    connection.execute(_stream_view(store, name))
                else:
                    keys = [TRIALS.field("campaign"), TRIALS.field("trial")]
                    connection.register(name, pa.schema([*keys, *schema]).empty_table())
            result = connection.sql(sql)  # None for a statement that gives no rows
            return pa.table({}) if result is None else result.to_arrow_table()
        except duckdb.Error as error:
            reason = " ".join(str(error).split("\n\n")[0].split())
            views = ", ".join(["trials", *SCHEMAS])
            raise InputError(f"{reason} (The views are {views}; try: describe trials)") from None


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """CSV in which a spreadsheet takes no cell for a formula."""

    def inert(cell: Any) -> Any:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    text = io.StringIO()
    lines = (columns, *([row[column] for column in columns] for row in rows))
    csv.writer(text).writerows(map(inert, line) for line in lines)
    return text.getvalue()


def _stream_view(store: Store, name: str) -> str:
    return f"""
        create view {name} as
        select parse_path(filename)[-4] as campaign, parse_path(filename)[-2]::bigint as trial,
               * exclude (filename)
        from read_parquet({_pattern(store.root, f"*/trials/*/{name}.parquet")},
                          filename=true, hive_partitioning=false)"""


def _pattern(root: Path, below: str) -> str:
    return str(duckdb.ConstantExpression(f"{glob.escape(str(root))}/{below}"))


def _schema(log_size: int) -> pa.Schema:
    return TRIALS.with_metadata({"log_size": str(log_size)})


def _table(campaign: Campaign) -> pa.Table:
    rows = [_row(campaign, trial) for trial in campaign.ledger.trials.values() if trial.ending]
    return pa.Table.from_pylist(rows, _schema(campaign.log_size))


def _save(campaign: Campaign, table: pa.Table) -> None:
    with replacing(campaign.views / "trials.parquet") as scratch, scratch.open("wb") as file:
        pq.write_table(table, file, use_compliant_nested_type=False)


def _row(campaign: Campaign, trial: Trial) -> dict[str, Any]:
    return {
        **trial.metrics,
        **trial.options,
        **vars(trial),
        "campaign": campaign.id,
        "campaign_name": campaign.name,
        "kind": campaign.kind,
        "simulated": campaign.header["design"]["rig"]["simulated"],
        "trial": trial.number,
        "status": trial.status,
        "success": trial.success,
        "score": trial.score,
        "success_s": trial.success_s,
        "assisted": trial.assisted_s is not None,
        "started_at": datetime.fromisoformat(trial.started_at),
    }

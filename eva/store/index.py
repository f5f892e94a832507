"""SQL over the store. DuckDB reads the files in place, so no reader or writer ever waits."""

import csv
import glob
import hashlib
import io
import json
import re
import shutil
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from eva.core.errors import InputError, StoreError
from eva.store.campaign import HEADER, Campaign
from eva.store.disk import replacing
from eva.store.kinds import Kind
from eva.store.ledger import Trial
from eva.store.sql_guard import LOCK_SETTINGS, check_writes
from eva.store.store import Store
from eva.store.tables import SCHEMAS, read_parquet
from eva.store.weights import stored_configs, weights_ids

COUNTS = (
    *("frames", "ticks", "chunks", "starved_ticks", "late_chunks"),
    *("clipped_commands", "dropped_frames", "repeated_frames", "stalls"),
)
MEASURES = (
    *("seam_step_rad", "inner_step_rad", "latency_ms", "max_latency_ms"),
    *("command_hz", "period_p99_ms", "max_skew_s", "sparc", "ldlj", "total_reward"),
    "least_clearance_m",
)
NOT_IMPORTED = ("duration_s", "success_s", "seed")  # another tool's trial has none of these
ONCE_TAGS = ("weights", "counted")  # a tag may have had such a name, and is then tag_NAME
_TEXT, _INT, _REAL, _BOOL = pa.string(), pa.int64(), pa.float64(), pa.bool_()
TRIALS = pa.schema(
    {
        "campaign": _TEXT,
        "trial": _INT,
        "block": _INT,
        **dict.fromkeys(("candidate", "robot", "policy", "strategy", "transport"), _TEXT),
        **dict.fromkeys(("condition", "instruction", "ending", "status"), _TEXT),
        "success": _BOOL,
        **dict.fromkeys(("score", "duration_s", "success_s", "judge_score"), _REAL),
        **dict.fromkeys(("campaign_name", "kind"), _TEXT),
        **dict.fromkeys(("simulated", "practice", "assisted"), _BOOL),
        "started_at": pa.timestamp("ms"),  # UTC
        **dict.fromkeys(("seed", "scene_seed"), _INT),
        **dict.fromkeys(("tag", "note", "void_cause", "error"), _TEXT),
        "flags": pa.list_(_TEXT),
        **dict.fromkeys(COUNTS, _INT),
        **dict.fromkeys(MEASURES, _REAL),
        "weights": _TEXT,
        "counted": _BOOL,
    }
)
_OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
# Mistakes in a query, as opposed to damage in a file that it reads.
_MISTAKES = (
    *(duckdb.ParserException, duckdb.BinderException),
    *(duckdb.CatalogException, duckdb.ConversionException),
)


def trials_table(campaign: Campaign, warn: Callable[[str], None] | None = None) -> pa.Table:
    """A row for each trial that has ended. `warn` is told what the log has lost."""
    table = _cached(campaign)
    if table is None:
        try:
            table = write_trials(campaign)
        except StoreError:  # a read-only store still answers, and a damaged log raises again
            table = _table(campaign)
    if warn:
        for damage in json.loads(table.schema.metadata[b"damage"]):
            warn(damage)
    return table.replace_schema_metadata()


def known_automatic(campaign: Campaign) -> bool:
    """Whether its cache is up to date and says `Ledger.automatic`. That spares reading its log."""
    table = _cached(campaign)
    return table is not None and table.schema.metadata.get(b"automatic") == b"true"


def write_trials(campaign: Campaign) -> pa.Table:
    """Bring the file behind the `trials` view up to date."""
    with campaign.updating("trials"):
        table = _table(campaign)
        with replacing(campaign.views / "trials.parquet") as scratch, scratch.open("wb") as file:
            pq.write_table(table, file, use_compliant_nested_type=False)
    return table


def write_index(store: Store) -> None:
    """Write index.duckdb. It holds only views, so it stays right as campaigns come and go."""
    # A folder that was copied still names its original in the file, and so drops out.
    trials = f"""
        create view trials as select * exclude (filename)
        from read_parquet({_pattern(store.root, "*/views/trials.parquet")},
                          filename=true, union_by_name=true, hive_partitioning=false)
        where campaign = parse_path(filename)[-3]
          and not list_contains({_texts(store.copies())}::text[], campaign)"""
    # Built elsewhere, because DuckDB takes a `?` in a database's path for the start of options.
    with TemporaryDirectory() as folder:
        built, path = Path(folder, "index.duckdb"), store.root / "index.duckdb"
        with duckdb.connect(built, config=_OFFLINE) as connection:
            # No file matches yet, or one is damaged, which `query` names.
            with suppress(duckdb.IOException, duckdb.InvalidInputException):
                columns = connection.execute(f"{trials}; describe trials").fetchall()
                made_of = repr((trials, columns, [*map(str, SCHEMAS.values())], duckdb.__version__))
                stamp = hashlib.sha256(made_of.encode()).hexdigest()
                with suppress(OSError):  # the other views open every trial's files in the store
                    if stamp.encode() in path.read_bytes():
                        return
                for name in SCHEMAS:
                    rows = _stream(_pattern(store.root, f"*/trials/*/{name}.parquet"))
                    listed = "campaign in (select campaign from trials)"
                    connection.execute(f"create view {name} as from ({rows}) where {listed}")
                connection.execute(f"comment on view trials is 'Written by eva, from {stamp}'")
        with replacing(path) as scratch:
            shutil.copyfile(built, scratch)


def query(
    store: Store,
    sql: str,
    campaigns: list[Campaign] | None = None,
    warn: Callable[[str], None] = warnings.warn,
    *,
    renamed: tuple[Campaign, str | None] | None = None,
) -> pa.Table:
    """Run a query over `trials`, `frames`, `ticks`, `chunks` and `commands`.

    What is damaged is left out, and `warn` is told. With `renamed`, all the trials of that
    campaign pass for that candidate's, or for nobody's.
    """
    check_writes(sql, store.root)
    tables = {}
    for campaign in store.campaigns() if campaigns is None else campaigns:
        try:
            tables[campaign.path] = trials_table(campaign, warn)
        except StoreError as error:
            warn(f"Campaign {campaign.id} is left out. {error}")
    if renamed and (path := renamed[0].path) in tables:
        tables[path] = _all_as(tables[path], renamed[1])
    trials = _stacked([TRIALS.empty_table(), *tables.values()])
    # Listing a large store's files takes a while, so only views in use are made.
    files = {
        name: [path for each in tables.items() for path in _files_of(*each, name, warn)]
        for name in SCHEMAS
        if re.search(rf"\b({name}|show|information_schema)\b", sql, re.IGNORECASE)
    }
    while True:
        try:
            return _run(sql, trials, files)
        except duckdb.Error as error:
            if isinstance(error, _MISTAKES) or not _drop_damaged(files, warn):
                reason = " ".join(str(error).split("\n\n")[0].split())
                hint = f"The views are {', '.join(['trials', *SCHEMAS])}; try: describe trials"
                raise InputError(f"{reason} ({hint})") from None


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """CSV in which a spreadsheet takes no cell for a formula."""

    def inert(cell: Any) -> Any:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    text = io.StringIO()
    lines = (columns, *([row[column] for column in columns] for row in rows))
    csv.writer(text).writerows(map(inert, line) for line in lines)
    return text.getvalue()


def _files_of(folder: Path, trials: pa.Table, name: str, warn: Callable[[str], None]) -> list[Path]:
    """A campaign's files of one table. `warn` is told if some are missing."""
    paths = [p for p in folder.glob(f"trials/*/{name}.parquet") if p.parent.name.isdecimal()]
    rows = trials.select(["trial", "frames", "kind"]).drop_null().to_pylist()
    recorded = {row["trial"] for row in rows if Kind(row["kind"]).recorded}
    if lost := recorded - {int(path.parent.name) for path in paths}:
        warn(
            f"{folder.name} is damaged: {name} lacks {len(lost)} of its {len(trials)} trials, such "
            f"as trial {min(lost)}. Restore their files from a copy."
        )
    return paths


def _run(sql: str, trials: pa.Table, files: Mapping[str, list[Path]]) -> pa.Table:
    with (
        TemporaryDirectory() as spill,
        duckdb.connect(config=_OFFLINE | {"temp_directory": spill}) as connection,
    ):
        connection.register("trials", trials)
        for name, paths in files.items():
            if paths:
                names = _texts(glob.escape(str(path)) for path in sorted(paths))
                connection.execute(f"create view {name} as {_stream(names)}")
            else:
                keys = [TRIALS.field("campaign"), TRIALS.field("trial")]
                connection.register(name, pa.schema([*keys, *SCHEMAS[name]]).empty_table())
        connection.execute(LOCK_SETTINGS)
        result = connection.sql(sql)  # None for a statement that gives no rows
        return pa.table({}) if result is None else result.to_arrow_table()


def _drop_damaged(files: Mapping[str, list[Path]], warn: Callable[[str], None]) -> bool:
    dropped = False
    for paths in files.values():
        for path in list(paths):
            try:
                read_parquet(path)
            except StoreError as error:
                warn(f"A file is left out. {error}")
                paths.remove(path)
                dropped = True
    return dropped


def _stream(files: str) -> str:
    return f"""
        select parse_path(filename)[-4] as campaign, parse_path(filename)[-2]::bigint as trial,
               * exclude (filename)
        from read_parquet({files}, filename=true, union_by_name=true, hive_partitioning=false)"""


def _pattern(root: Path, below: str) -> str:
    return _texts([f"{glob.escape(str(root))}/{below}"])


def _texts(texts: Iterable[str]) -> str:
    """A list in SQL."""
    return f"[{', '.join(str(duckdb.ConstantExpression(text)) for text in texts)}]"


def _stamp(campaign: Campaign) -> str:
    """Changes with anything that the table is made from."""
    stats = [path.stat() for path in (campaign.log_path, campaign.path / HEADER)]
    return json.dumps([campaign.id, *((stat.st_size, stat.st_mtime_ns) for stat in stats)])


def _cached(campaign: Campaign) -> pa.Table | None:
    with suppress(OSError, pa.ArrowInvalid), (campaign.views / "trials.parquet").open("rb") as file:
        cached = pq.ParquetFile(file)
        stamp = (cached.schema_arrow.metadata or {}).get(b"stamp", b"").decode()
        own = list(cached.schema_arrow)[: len(TRIALS)]  # tags follow
        if own == list(TRIALS) and stamp == _stamp(campaign):
            return cached.read()
    return None


def _table(campaign: Campaign) -> pa.Table:
    stamp = ""
    with suppress(OSError):  # `refresh` names it
        stamp = _stamp(campaign)  # first, so that a line logged meanwhile outdates the file
    ledger = campaign.refresh()
    trials = ledger.trials.values()
    damage, automatic = json.dumps(campaign.log_damage()), json.dumps(ledger.automatic)
    schema = TRIALS.with_metadata({"stamp": stamp, "damage": damage, "automatic": automatic})
    try:
        ids = weights_ids(campaign)
        rows = [_row(campaign, t) | {"weights": ids.get(t.candidate)} for t in trials if t.ending]
        return _with_tags(pa.Table.from_pylist(rows, schema), campaign)
    except (LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise StoreError(f"{campaign.path} is damaged: {error!r}. Restore it.") from error


def _with_tags(table: pa.Table, campaign: Campaign) -> pa.Table:
    tags = {name: config.get("tags", {}) for name, config in stored_configs(campaign).items()}
    for tag in dict.fromkeys(tag for each in tags.values() for tag in each):
        values = [tags.get(name, {}).get(tag) for name in table["candidate"].to_pylist()]
        kinds = {type(value) for value in values if value is not None}
        if len(kinds) > 1 and kinds != {int, float}:
            values = [None if value is None else str(value) for value in values]
        if (column := f"tag_{tag}" if tag in ONCE_TAGS else tag) not in table.column_names:
            table = table.append_column(column, [pa.array(values)])
    return table


def _all_as(table: pa.Table, candidate: str | None) -> pa.Table:
    names = table["candidate"].to_pylist()
    rows = pa.array([names.index(candidate) if candidate in names else None] * len(names), _INT)
    tags = table.column_names[len(TRIALS) :]
    for name in ("candidate", "policy", "strategy", "weights", "error", *tags):
        place = table.column_names.index(name)
        table = table.set_column(place, table.schema.field(name), table[name].take(rows))
    return table


def _stacked(tables: list[pa.Table]) -> pa.Table:
    """A tag that is a number in one campaign and text in another becomes text."""
    kinds: dict[str, set[Any]] = defaultdict(set)
    for field in (field for table in tables for field in list(table.schema)[len(TRIALS) :]):
        kinds[field.name] |= {field.type} - {pa.null()}
    mixed = {name for name, found in kinds.items() if len(found) > 1 and found != {_INT, _REAL}}
    for place, table in enumerate(tables if mixed else ()):
        fields = (f.with_type(_TEXT) if f.name in mixed else f for f in table.schema)
        tables[place] = table.cast(pa.schema(fields))
    return pa.concat_tables(tables, promote_options="permissive")


def _judge_score(trial: Trial) -> float | None:
    """Withheld from whoever may still have to audit the trial."""
    judged = trial.as_judged() if trial.status != "unscored" else None
    return judged.score if judged else None


def _counted(campaign: Campaign, trial: Trial) -> bool:
    """Whether it is one of the scored trials that its campaign compares."""
    if not campaign.kind.compared or trial.practice or trial.status != "scored":
        return False
    blocks = campaign.ledger.blocks
    return not trial.block or blocks[trial.block - 1].counted[trial.candidate] is trial


def _row(campaign: Campaign, trial: Trial) -> dict[str, Any]:
    dated = campaign.is_dated(trial)
    return {
        **trial.metrics,
        **trial.options,
        **vars(trial),
        "campaign": campaign.id,
        "campaign_name": campaign.name,
        "kind": campaign.kind,
        "simulated": campaign.simulated,
        "trial": trial.number,
        "status": trial.status,
        "success": trial.success,
        "score": trial.score,
        "success_s": trial.success_s,
        "judge_score": _judge_score(trial),
        "assisted": trial.assisted_s is not None,
        "started_at": datetime.fromisoformat(trial.started_at) if dated else None,
        "counted": _counted(campaign, trial),
        **dict.fromkeys(NOT_IMPORTED if not campaign.kind.recorded else ()),
    }

"""What speaks to MLflow, in a process of its own.

Importing MLflow changes a process's logging, and its timeouts are set through the environment.
So it stays out of the caller's process, which may be a notebook or a training run.
"""

import gc
import hashlib
import importlib
import json
import math
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import UUID

from eva.core.text import redact
from eva.store.disk import replacing

CAMPAIGN, KEY, DIGEST = "eva.campaign", "eva.run", "eva.digest"  # the tags that eva finds runs by
NAME = "eva.name"  # the campaign's, when it was last written
DISCARDED = "eva.discarded"  # marks a run that eva deleted, as opposed to the user
TABLE, TABLES, TABLE_DIGEST = "trials.json", "mlflow.loggedArtifacts", "eva.table"
DRAFT = ".eva-draft"  # the suffix of a database that is thrown away unless it is completed

type Request = dict[str, Any]


def write(request: Request) -> dict[str, Any]:
    """Only what differs is sent, so it is safe to repeat. What the user deleted stays deleted."""
    client = _client(request["uri"])
    found = _runs(client, request)
    if root := found.get("campaign"):
        experiment = client.get_experiment(root.info.experiment_id)
        if experiment.lifecycle_stage == "deleted":
            return {"experiment": experiment.experiment_id, "name": None, "runs": {}, "others": []}
        if root.data.tags.get(NAME, root.info.run_name) != request["name"] and _wanted(root):
            _rename(client, root, request)
    experiment_id = root.info.experiment_id if root else _experiment(client, request)
    ids: dict[str, str] = {}
    for run in request["runs"]:
        stored, parent = found.get(run["key"]), run["parent"]
        if (stored and not _wanted(stored)) or (not stored and parent and parent not in ids):
            continue
        tags = {**run["tags"], CAMPAIGN: request["campaign"], KEY: run["key"]}
        if parent in ids:
            tags["mlflow.parentRunId"] = ids[parent]
        if not parent:
            tags[NAME] = request["name"]
        stored = stored or client.create_run(experiment_id, run["start_ms"], tags, run["name"])
        ids[run["key"]] = stored.info.run_id
        _update(client, stored, run, tags, request)
    # Format 1 named a candidate by the whole of its address. It now has a run under its cut name.
    others = sorted(key for key in found.keys() - ids.keys() if key)
    for key in others:
        if key != redact(key) and found[key].info.lifecycle_stage == "active":
            client.delete_run(found[key].info.run_id)
    name = client.get_experiment(experiment_id).name if ids else None
    return {"experiment": experiment_id, "name": name, "runs": ids, "others": others}


def withdraw(request: Request) -> dict[str, Any]:
    """Delete a campaign's runs, in a way that the next `write` undoes."""
    client = _client(request["uri"])
    for run in _runs(client, request).values():
        if run.info.lifecycle_stage != "deleted":
            client.set_tag(run.info.run_id, DISCARDED, "true")
            client.delete_run(run.info.run_id)
    return {}


def ping(request: Request) -> dict[str, Any]:
    _client(request["uri"]).search_experiments(max_results=1)
    return {}


ACTIONS = {"write": write, "withdraw": withdraw, "ping": ping}


@cache
def _client(uri: str) -> Any:
    from mlflow import MlflowClient
    from sqlalchemy import NullPool, create_engine

    if not uri.startswith(("http", "sqlite")):  # MLflow would try a refused login for minutes
        create_engine(uri, poolclass=NullPool).connect().close()
    return MlflowClient(uri)


def _wanted(run: Any) -> bool:
    return bool(run.info.lifecycle_stage != "deleted" or DISCARDED in run.data.tags)


def _runs(client: Any, request: Request) -> dict[str, Any]:
    """By key, deleted or not, and under whatever name the campaign or its experiment now has."""
    from mlflow.entities import ViewType

    named = _pages(client.search_experiments, ViewType.ALL, filter_string="name LIKE 'eva: %'")
    experiments = {each.experiment_id for each in named} | set(request["known_experiments"])
    if not experiments:
        return {}
    query = f"tags.`{CAMPAIGN}` = {request['campaign']!r}"
    runs = _pages(client.search_runs, sorted(experiments), query, ViewType.ALL)
    active_last = sorted(runs, key=lambda run: run.info.lifecycle_stage != "deleted")
    return {run.data.tags.get(KEY): run for run in active_last}


def _pages(search: Any, *arguments: Any, **keywords: Any) -> Iterator[Any]:
    token = None
    while True:
        page = search(*arguments, **keywords, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _experiment(client: Any, request: Request) -> str:
    """A deleted experiment keeps its name, so the next campaign of that name gets a number."""
    for number in count(1):
        name = request["experiment"] if number == 1 else f"{request['experiment']} ({number})"
        if (experiment := client.get_experiment_by_name(name)) is None:
            break
        if experiment.lifecycle_stage != "deleted":
            return str(experiment.experiment_id)
    tags = {"mlflow.experimentKind": "custom_model_development"}  # runs, not traces
    artifacts = request["artifacts"] and Path(request["artifacts"]).as_uri()
    return str(client.create_experiment(name, artifacts, tags))


def _rename(client: Any, root: Any, request: Request) -> None:
    """MLflow cannot move runs, so the experiment follows only if it holds nothing else."""
    experiment = root.info.experiment_id
    if root.info.lifecycle_stage == "deleted":
        client.restore_run(root.info.run_id)
    client.update_run(root.info.run_id, name=request["name"])
    alone = len(client.search_runs([experiment], "tags.level = 'campaign'", max_results=2)) == 1
    if alone and client.get_experiment_by_name(request["experiment"]) is None:
        client.rename_experiment(experiment, request["experiment"])


def _update(
    client: Any, stored: Any, run: dict[str, Any], tags: dict[str, str], request: Request
) -> None:
    """The digest goes in late and the status last, so a run that was cut short is done again."""
    from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

    run_id, old = stored.info.run_id, stored.data
    if DISCARDED in old.tags:
        if client.get_run(run_id).info.lifecycle_stage == "deleted":
            client.restore_run(run_id)
        client.delete_tag(run_id, DISCARDED)
    if table := run.pop("table"):
        tags = tags | {TABLES: _with_table(old.tags), TABLE_DIGEST: _digest(table)}
        _write_table(client, stored, table, request)
    tags = tags | {DIGEST: _digest(repr((run, tags)))}
    if old.tags.get(DIGEST) == tags[DIGEST] and stored.info.status == run["status"]:
        return
    if stored.info.status != "RUNNING":
        client.update_run(run_id, status="RUNNING")
    if run["inputs"]:
        context = [InputTag("mlflow.data.context", "eval")]
        client.log_inputs(run_id, [DatasetInput(Dataset(**i), context) for i in run["inputs"]])
    # Only what eva may have logged is withdrawn. A metric cannot be deleted, so it becomes NaN.
    for key in (old.tags.keys() & request["transient_tags"]) - tags.keys():
        client.delete_tag(run_id, key)
    metrics = dict.fromkeys(old.metrics.keys() & request["transient_metrics"], math.nan)
    metrics |= run["metrics"]
    now_ms = round(1000 * time.time())  # the newest value is the one that MLflow shows
    client.log_batch(
        run_id,
        [Metric(k, v, now_ms, 0) for k, v in metrics.items() if old.metrics.get(k) != v],
        [Param(key, value) for key, value in run["params"].items() if key not in old.params],
        [RunTag(key, value) for key, value in tags.items() if old.tags.get(key) != value],
    )
    client.set_terminated(run_id, run["status"], run["end_ms"])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _with_table(tags: dict[str, str]) -> str:
    """The list by which MLflow finds a run's tables. The user may have logged others."""
    listed, ours = json.loads(tags.get(TABLES, "[]")), {"path": TABLE, "type": "table"}
    return json.dumps(listed if ours in listed else [*listed, ours])


def _write_table(client: Any, stored: Any, table: str, request: Request) -> None:
    """The store's own database may have moved, or come from anyone, so its paths are not used."""
    run_id, same = stored.info.run_id, stored.data.tags.get(TABLE_DIGEST) == _digest(table)
    if not request["own"]:
        if not same:
            client.log_text(run_id, table, TABLE)
        return
    folder = Path(request["artifacts"], UUID(run_id).hex, "artifacts")
    if not (same and (folder / TABLE).exists()):
        with replacing(folder / TABLE) as scratch:
            scratch.write_text(table, encoding="utf-8")
    if stored.info.artifact_uri != folder.as_uri():  # MLflow has no call that moves it
        database = unquote(request["uri"].removeprefix("sqlite:///"))
        with closing(sqlite3.connect(database)) as connection, connection:
            moved = "update runs set artifact_uri = ? where run_uuid = ?"
            connection.execute(moved, (folder.as_uri(), run_id))


def _answer(request: Request) -> dict[str, Any]:
    os.environ.clear()
    os.environ.update(request["environment"])
    try:
        return {"result": ACTIONS[request["action"]](request)}
    except Exception as error:
        first: BaseException = error
        while cause := first.__cause__ or first.__context__:  # libraries bury it under wrappers
            first = cause
        return {"error": f"{type(first).__name__}: {first}"}


def _hurry_if_draft(connection: object, record: object) -> None:
    if isinstance(connection, sqlite3.Connection):
        *_, file = connection.execute("pragma database_list").fetchone()
        if file.endswith(DRAFT):
            connection.executescript("pragma synchronous = off; pragma journal_mode = memory")


class MlflowWriter:
    """Takes a request as JSON, and answers in JSON."""

    def __init__(self) -> None:
        # MLflow's start makes a great many lasting objects. Collecting among them doubles its time.
        gc.disable()
        importlib.import_module("mlflow")
        from sqlalchemy import Engine, event

        event.listen(Engine, "connect", _hurry_if_draft)

    def answer(self, request: str) -> str:
        reply = json.dumps(_answer(json.loads(request)))
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        return reply

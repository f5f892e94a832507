"""Brings MLflow into line with a campaign. Only what differs is sent, so it is safe to repeat."""

import gc
import hashlib
import logging
import math
import os
import time
from collections.abc import Iterator
from functools import cache
from typing import Any

from filelock import FileLock

from eva.publish.destinations import LOCAL, without_secrets
from eva.publish.mlflow.runs import MAX_KEY, TRANSIENT_METRICS, TRANSIENT_TAGS, Run, runs_of
from eva.publish.pointers import local_mlflow, runs_path, sqlite_uri
from eva.store.campaign import Campaign
from eva.store.disk import write_json

CAMPAIGN, KEY, DIGEST = "eva.campaign", "eva.run", "eva.digest"  # the tags that eva finds runs by
# Each yields to the user's own setting. MLflow's defaults wait minutes for a server that is down.
ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "8",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def experiment_name(campaign: Campaign) -> str:
    return f"eva: {campaign.name}"[:MAX_KEY]


def track(campaign: Campaign, uri: str) -> None:
    """`uri` is an address, or LOCAL."""
    database = local_mlflow(campaign)
    # Two processes would both create the tables, or a run.
    with FileLock(database.with_suffix(".lock")):
        client = _connect(sqlite_uri(database) if uri == LOCAL else uri)
        artifacts = (database.parent / "mlartifacts").as_uri() if uri == LOCAL else None
        experiment = _experiment(client, experiment_name(campaign), artifacts)
        found = {run.data.tags.get(KEY): run for run in _search(client, experiment, campaign)}
        ids: dict[str, str] = {}
        for run in runs_of(campaign):
            tags = {**run.tags, CAMPAIGN: campaign.id, KEY: run.key}
            if run.parent:
                tags["mlflow.parentRunId"] = ids[run.parent]
            stored = found.get(run.key) or client.create_run(
                experiment, run.start_ms, tags, run.name
            )
            ids[run.key] = stored.info.run_id
            digest = hashlib.sha256(repr((run, tags)).encode()).hexdigest()[:12]
            if stored.data.tags.get(DIGEST) != digest or stored.info.status != run.status:
                _update(client, stored, run, tags | {DIGEST: digest})
    address = None if uri == LOCAL else without_secrets(uri)
    write_json(runs_path(campaign), {"uri": address, "runs": ids})


@cache
def _connect(uri: str) -> Any:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # MLflow's start makes a great many lasting objects. Collecting among them doubles its time.
    gc.disable()
    try:
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        return MlflowClient(uri)
    finally:
        gc.freeze()
        gc.enable()


def _experiment(client: Any, name: str, artifacts: str | None) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        tags = {"mlflow.experimentKind": "custom_model_development"}  # runs, not traces
        return str(client.create_experiment(name, artifacts, tags))
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return str(experiment.experiment_id)


def _search(client: Any, experiment: str, campaign: Campaign) -> Iterator[Any]:
    query, token = f"tags.`{CAMPAIGN}` = {campaign.id!r}", None
    while True:
        page = client.search_runs([experiment], query, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _update(client: Any, stored: Any, run: Run, tags: dict[str, str]) -> None:
    """The digest goes in late and the status last, so a run that was cut short is done again."""
    from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

    run_id, old = stored.info.run_id, stored.data
    if stored.info.status != "RUNNING":
        client.update_run(run_id, status="RUNNING")
    if run.inputs:
        context = [InputTag("mlflow.data.context", "eval")]
        client.log_inputs(run_id, [DatasetInput(Dataset(**vars(i)), context) for i in run.inputs])
    # Only what eva may have logged is withdrawn. A metric cannot be deleted, so it becomes NaN.
    for key in (old.tags.keys() & TRANSIENT_TAGS) - tags.keys():
        client.delete_tag(run_id, key)
    metrics = dict.fromkeys(old.metrics.keys() & TRANSIENT_METRICS, math.nan) | dict(run.metrics)
    now_ms = round(1000 * time.time())  # the newest value is the one that MLflow shows
    client.log_batch(
        run_id,
        [Metric(k, v, now_ms, 0) for k, v in metrics.items() if old.metrics.get(k) != v],
        [Param(key, value) for key, value in run.params.items() if key not in old.params],
        [RunTag(key, value) for key, value in tags.items() if old.tags.get(key) != value],
    )
    client.set_terminated(run_id, run.status, run.end_ms)

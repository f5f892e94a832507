"""Brings MLflow into line with a campaign."""

import sqlite3
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from eva.core.errors import EvaError
from eva.core.text import redact
from eva.publish.destinations import LOCAL, lasting_address, with_login
from eva.publish.mlflow.process import writer_process
from eva.publish.mlflow.runs import (
    MAX_KEY,
    MOST_TRIAL_RUNS,
    TRANSIENT_METRICS,
    TRANSIENT_TAGS,
    summary_runs,
    trial_key,
    trial_runs,
)
from eva.publish.mlflow.writer import DRAFT
from eva.publish.pointers import local_mlflow, runs_path, sqlite_uri, tracked
from eva.store.campaign import Campaign
from eva.store.disk import move, sync, write_json, writing
from eva.store.ledger import Trial
from eva.store.locks import locked


def track(campaign: Campaign, uri: str, *, expected: int = 0) -> None:
    """`uri` is an address, or LOCAL. A running campaign is `expected` to reach so many trials.

    The runs that its trials were given before a campaign grew large are still kept up to date.
    """
    writer_process().start()
    with campaign.updating("mlflow"):
        ended = [trial for trial in campaign.ledger.trials.values() if trial.ending]
        large = len(ended) > MOST_TRIAL_RUNS
        summary = summary_runs(campaign, shared=uri != LOCAL, tables=large and not expected)

        def write(trials: list[Trial]) -> dict[str, Any]:
            request = {
                "action": "write",
                "name": campaign.name,
                "experiment": f"eva: {campaign.name}"[:MAX_KEY],
                "runs": [asdict(run) for run in (*summary, *trial_runs(campaign, trials))],
                "transient_tags": sorted(TRANSIENT_TAGS),
                "transient_metrics": sorted(TRANSIENT_METRICS),
            }
            return _send(campaign, uri, request)

        reply = write([] if large or expected > MOST_TRIAL_RUNS else ended)
        others = set(reply.pop("others"))
        if earlier := [trial for trial in ended if trial_key(trial.number) in others]:
            reply["runs"] = write(earlier)["runs"]
        write_json(runs_path(campaign), {"uri": _shown(uri), **reply})


def prepare(campaign: Campaign, uri: str) -> None:
    """Do ahead of `track` what takes seconds: load MLflow, and open the store's own database."""
    writer_process().start()
    if uri == LOCAL and not campaign.discarded:
        _send(campaign, uri, {"action": "ping"})


def withdraw(campaign: Campaign, uri: str) -> None:
    """Delete the campaign's runs, until it is tracked again."""
    if uri != LOCAL or local_mlflow(campaign).exists():
        _send(campaign, uri, {"action": "withdraw"})


def _send(campaign: Campaign, uri: str, request: dict[str, Any]) -> dict[str, Any]:
    before = tracked(campaign)
    known = (
        [before["experiment"]] if "experiment" in before and before["uri"] == _shown(uri) else []
    )
    address = sqlite_uri(local_mlflow(campaign)) if uri == LOCAL else with_login(uri)
    database = None
    if address.startswith("sqlite:///"):
        address = lasting_address(address)
        database = Path(unquote(address.removeprefix("sqlite:///")))
    request = request | {"uri": address, "campaign": campaign.id, "known_experiments": known}
    request["artifacts"] = str(database.with_name("mlartifacts")) if database else None
    request["own"] = uri == LOCAL
    # Two processes would both create the tables, or an experiment.
    with locked(campaign.root / "mlflow.lock", create=True):
        if database and _is_half_made(database):
            if uri == LOCAL:
                database.unlink()
            else:  # the user's own file
                database.replace(f"{database}.half-made")
        if database and uri == LOCAL and not database.exists():
            return _send_to_new(database, request)
        try:
            return writer_process().ask(request, database)
        except EvaError as error:
            if "password" in str(error).lower() and address == lasting_address(address):
                raise EvaError(f"{error} eva stores none: set MLFLOW_TRACKING_PASSWORD.") from None
            raise


def _send_to_new(database: Path, request: dict[str, Any]) -> dict[str, Any]:
    """It gets its name once it is whole, so its hundreds of first commits need not each wait."""
    draft = database.with_suffix(DRAFT)
    with writing(database):
        draft.unlink(missing_ok=True)
        reply = writer_process().ask(request | {"uri": sqlite_uri(draft)}, draft)
        sync(draft)
        move(draft, database)
    return reply


def _shown(uri: str) -> str | None:
    return None if uri == LOCAL else redact(lasting_address(uri))


def _is_half_made(database: Path) -> bool:
    """MLflow cannot go on with a set-up that was killed. Its last step adds an experiment."""
    with suppress(sqlite3.Error):
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=rw", uri=True)) as connection:
            rows = "select experiment_id from experiments union all select 0 from runs limit 1"
            return connection.execute(rows).fetchone() is None
    return False

"""Where a campaign is published. Its log remembers, so that catching up needs no flags.

A log can come from anyone. Only what this user has named for this store is ever contacted.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from eva.core.errors import InputError
from eva.core.text import is_redacted, redact
from eva.design.job import HubSettings, Options
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.consent import consented_address, give_consent

OFF = "none"  # as `mlflow.uri`
LOCAL = "local"  # as `mlflow.uri`: the store's own database, wherever the store is now
_SQLITE = "sqlite:///"
DATABASE_SERVERS = ("postgresql", "mysql", "mssql")
_SCHEMES = ("http://", "https://", _SQLITE, *DATABASE_SERVERS)


def check_mlflow_uri(uri: str | None) -> None:
    """Its form only: a server that is down keeps no trial from running."""
    if uri and uri not in (OFF, LOCAL) and (not uri.startswith(_SCHEMES) or is_redacted(uri)):
        raise InputError(
            f"mlflow.uri cannot be {redact(uri)!r:.100}. Give the whole of http(s)://HOST:PORT, "
            "a database address such as sqlite:///FILE, local or none."
        )
    if uri and uri.startswith(DATABASE_SERVERS):
        _database_url(uri)


def remember(campaign: Campaign, options: Options) -> None:
    """Note the destinations that the options name. The log gets none of their secrets."""
    if options.hub.repo_id:
        chosen = events.HubChosen(**dict(options.hub))
        note(campaign, chosen)
        give_consent(campaign.root, _hub_key(chosen), chosen.repo_id)
    if uri := options.mlflow.uri:
        check_mlflow_uri(uri)
        address = lasting_address(uri)
        note(campaign, events.MlflowChosen(uri=redact(address)))
        if address not in (OFF, LOCAL):
            give_consent(campaign.root, redact(address), address)


def mlflow_uri(campaign: Campaign) -> str:
    """The address that this user last named for this campaign, or LOCAL."""
    for event in reversed(campaign.ledger.of_kind(events.MlflowChosen)):
        if address := _mlflow_address(campaign, event):
            return address
    return LOCAL


def hub_settings(campaign: Campaign) -> HubSettings:
    """The repository that this user last named for this campaign, if any."""
    for event in reversed(campaign.ledger.of_kind(events.HubChosen)):
        if consented_address(campaign.root, _hub_key(event)):
            return HubSettings(**event.facts)
    return HubSettings()


def ignored(campaign: Campaign) -> Iterator[tuple[str, list[str]]]:
    """Each destination that the log names and this user has not, and the command that would."""
    for server in campaign.ledger.of_kind(events.MlflowChosen)[-1:]:
        if not _mlflow_address(campaign, server):
            yield f"MLflow at {server.uri}", ["sync", campaign.id, "--mlflow-uri", "URI"]
    for hub in campaign.ledger.of_kind(events.HubChosen)[-1:]:
        if not consented_address(campaign.root, _hub_key(hub)):
            yield f"{hub.repo_id} on the Hub", ["push", campaign.id, "--repo-id", hub.repo_id]


def last_push(campaign: Campaign) -> dict[str, Any]:
    """The `repo_id` and `commit` of the last push that completed; empty if none has."""
    return _last(campaign, events.Pushed)


def note(campaign: Campaign, event: events.Event) -> None:
    """Log an event, unless it would only repeat the last of its kind."""
    if _last(campaign, type(event)) != event.facts:
        campaign.log(event)


def lasting_address(uri: str) -> str:
    """Without its secret, which can come from the environment, and the same from any folder."""
    if uri.startswith(_SQLITE):
        return f"{_SQLITE}{Path(uri.removeprefix(_SQLITE)).absolute()}"
    if uri.startswith(DATABASE_SERVERS):  # their drivers look a password up by the user's name
        url = _database_url(uri)._replace(password=None)
        return str(url.difference_update_query(["password", "passwd", "pwd", "PWD", "sslpassword"]))
    return re.sub(r"://[^?]*@", "://", uri)


def with_login(uri: str) -> str:
    """MLflow reads its login variables only for HTTP, so a database's address is given them."""
    user, password = (os.environ.get(f"MLFLOW_TRACKING_{key}") for key in ("USERNAME", "PASSWORD"))
    if not (password and uri.startswith(DATABASE_SERVERS)):
        return uri
    url = _database_url(uri)
    if url.password or "password" in url.query or (user and url.username not in (None, user)):
        return uri
    return str(url.set(username=user, password=password).render_as_string(hide_password=False))


def _database_url(uri: str) -> Any:
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        return make_url(uri)
    except (ArgumentError, ValueError):
        raise InputError("mlflow.uri must read like postgresql://USER@HOST:PORT/NAME.") from None


def _mlflow_address(campaign: Campaign, event: events.MlflowChosen) -> str | None:
    return event.uri if event.uri in (OFF, LOCAL) else consented_address(campaign.root, event.uri)


def _hub_key(event: events.HubChosen) -> str:
    return f"{'private' if event.private else 'public'} repository {event.repo_id}"


def _last(campaign: Campaign, kind: type[events.Event]) -> dict[str, Any]:
    found = campaign.ledger.of_kind(kind)
    return found[-1].facts if found else {}

"""Where a campaign is published. Its log remembers, so that catching up needs no flags."""

from pathlib import Path
from typing import Any

from eva.core.errors import InputError
from eva.core.text import redact
from eva.design.job import HubSettings, Options
from eva.store import events
from eva.store.campaign import Campaign

OFF = "none"  # as `mlflow.uri`
LOCAL = "local"  # as `mlflow.uri`: the store's own database, wherever the store is now
_SQLITE = "sqlite:///"
_SCHEMES = ("http://", "https://", _SQLITE, "postgresql", "mysql", "mssql")


def check_mlflow_uri(uri: str | None) -> None:
    """Its form only: a server that is down keeps no trial from running."""
    if uri and uri not in (OFF, LOCAL) and not uri.startswith(_SCHEMES):
        raise InputError(
            f"mlflow.uri cannot be {uri!r:.100}. "
            "Give http(s)://HOST:PORT, a database address such as sqlite:///FILE, local or none."
        )


def remember(campaign: Campaign, options: Options) -> None:
    """Log the destinations that the options name, without their secrets."""
    if options.hub.repo_id:
        note(campaign, events.HubChosen(**dict(options.hub)))
    if uri := options.mlflow.uri:
        check_mlflow_uri(uri)
        if uri.startswith(_SQLITE):  # a relative path would mean another file from another folder
            uri = f"{_SQLITE}{Path(uri.removeprefix(_SQLITE)).absolute()}"
        note(campaign, events.MlflowChosen(uri=without_secrets(uri)))


def mlflow_uri(campaign: Campaign) -> str:
    """The address that was last named for this campaign, or LOCAL."""
    return str(_last(campaign, events.MlflowChosen).get("uri", LOCAL))


def hub_settings(campaign: Campaign) -> HubSettings:
    """The repository that was last named for this campaign, if any."""
    return HubSettings(**_last(campaign, events.HubChosen))


def last_push(campaign: Campaign) -> dict[str, Any]:
    """The `repo_id` and `commit` of the last push that completed; empty if none has."""
    return _last(campaign, events.Pushed)


def note(campaign: Campaign, event: events.Event) -> None:
    """Log an event, unless it would only repeat the last of its kind."""
    if _last(campaign, type(event)) != event.facts:
        campaign.log(event)


def without_secrets(uri: str) -> str:
    """Still an address, if the login can come from the environment."""
    return redact(uri).replace("://***@", "://")


def _last(campaign: Campaign, kind: type[events.Event]) -> dict[str, Any]:
    found = campaign.ledger.of_kind(kind)
    return found[-1].facts if found else {}

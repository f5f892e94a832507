"""Brings every view of a campaign up to date. Each view fails alone, and can be tried again."""

import shlex
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from eva.core.display import Display
from eva.core.errors import EvaError
from eva.core.text import redact
from eva.design.job import HubSettings, MlflowSettings, Options
from eva.publish import destinations
from eva.publish.dataset.own import refresh_dataset
from eva.publish.destinations import LOCAL, OFF
from eva.publish.mlflow.process import MAX_REASON
from eva.publish.mlflow.tracking import prepare, track, withdraw
from eva.publish.pointers import dataset_path, local_mlflow, sqlite_uri, tracked
from eva.results.results import Results
from eva.store.campaign import Campaign
from eva.store.index import write_index, write_trials
from eva.store.store import Store

QUERY = "select trial, candidate, {}, duration_s from trials where campaign = '{}'"


class Views:
    """One campaign's. `failed` names those that could not be brought up to date."""

    def __init__(self, campaign: Campaign, display: Display) -> None:
        self.failed: list[str] = []
        self._campaign = campaign
        self._display = display
        self._store = Store(campaign.root)
        self._starting: threading.Thread | None = None

    def refresh(self, options: Options) -> None:
        """The Hub only if `options` name it. MLflow comes last, since it cites the Hub's commit."""
        self._try("The log", lambda: destinations.remember(self._campaign, options))
        with suppress(EvaError, OSError):  # reported in its turn
            self._start_mlflow(options.mlflow.uri)
        self.refresh_index()
        self.refresh_dataset()
        if options.hub.repo_id:
            self._try("The Hub", lambda: self._push(options.hub), "push")
        self.refresh_mlflow(options.mlflow.uri)

    def refresh_index(self) -> None:
        self._try("The SQL index", self._write_index)

    def refresh_dataset(self) -> None:
        self._try("The dataset", self._write_dataset)

    def refresh_mlflow(self, uri: str | None = None) -> None:
        self._try("MLflow", lambda: self._track(uri))

    def mention_ignored(self, *, hub: bool) -> None:
        """Say which of the log's destinations got nothing."""
        for destination, words in destinations.ignored(self._campaign):
            if hub or words[0] != "push":
                self._display.say(
                    f"{self._campaign.id} names {destination}. You have not named that for this "
                    f"store, so nothing was sent there. If you want it: {self.command(*words)}"
                )

    def command(self, *words: str) -> str:
        """An `eva` command as it must be typed to reach this store."""
        if self._store.root != Store().root:
            words += ("--store", _short(self._store.root))
        return shlex.join(["eva", *words])

    def _write_index(self) -> None:
        write_trials(self._campaign)
        write_index(self._store)

    def _write_dataset(self) -> None:
        campaign, display = self._campaign, self._display
        with campaign.updating("dataset"), display.counting("Episodes written") as advance:
            refresh_dataset(campaign, dataset_path(campaign), display.warn, advance)

    def _push(self, settings: HubSettings) -> None:
        from eva.publish.hub.upload import push  # loads huggingface_hub

        push(self._campaign, settings, self._display)

    def _track(self, given: str | None) -> None:
        if self._starting:
            self._starting.join()
        destinations.check_mlflow_uri(given)
        uri = given or destinations.mlflow_uri(self._campaign)
        if self._campaign.discarded:  # the store's own may have had it before another was named
            for each in dict.fromkeys([LOCAL] if uri == OFF else [LOCAL, uri]):
                withdraw(self._campaign, each)
        elif uri != OFF:
            track(self._campaign, uri)

    def _start_mlflow(self, given: str | None) -> None:
        """It loads while the other views are written."""

        def work(uri: str) -> None:
            with suppress(EvaError, OSError):  # reported in its turn
                prepare(self._campaign, uri)

        if (uri := given or destinations.mlflow_uri(self._campaign)) != OFF:
            self._starting = threading.Thread(target=work, args=(uri,), name="views", daemon=True)
            self._starting.start()

    def _try(self, view: str, update: Callable[[], object], remedy: str = "sync") -> None:
        try:
            update()
        except Exception as error:  # whatever a library or a server does, the record is safe
            reason = " ".join(_reason(error).split())
            self.failed.append(view)
            retry = self.command(remedy, self._campaign.id)
            self._display.warn(f"{view} is not up to date: {reason} No trial is lost. Try: {retry}")


def publish(campaign: Campaign, options: Options, display: Display) -> None:
    """When a campaign ends or pauses. While it is blind, nothing suggested would unblind it."""
    views = Views(campaign, display)
    views.refresh(options)
    if (results := Results(campaign)).blind:
        display.say(f"\nEvery trial is saved, in campaign {campaign.id}.")
        if results.unscored:
            display.say(f"Next:\n  {views.command('score', campaign.id, '--web')}")
        return
    places = {"Results": _short(campaign.path)}
    if (dataset_path(campaign) / "meta").exists():
        places["Dataset"] = _short(dataset_path(campaign))
    if unfilmed := sum(map(campaign.awaits_video, campaign.ledger.trials.values())):
        places["Videos"] = (
            f"{unfilmed} are left until a page, a report or an export asks. The dataset has "
            f"none until all are drawn: {views.command('film', campaign.id)}"
        )
    commands = [views.command("dashboard"), views.command("report", campaign.id)]
    by_reward = results.plan.endpoint == "total_reward"
    query = QUERY.format("total_reward" if by_reward else "score", campaign.id)
    commands.append(f'{views.command("sql")} "{query}"')
    uri, experiment = destinations.mlflow_uri(campaign), tracked(campaign).get("name")
    if "MLflow" not in views.failed and uri != OFF and experiment:
        places["MLflow"] = f'"{experiment}", under Model training'
        if uri != LOCAL and not uri.startswith("sqlite"):
            places["MLflow"] += f" at {redact(uri)}"
        else:
            uri = sqlite_uri(local_mlflow(campaign)) if uri == LOCAL else redact(uri)
            commands.append(shlex.join(["mlflow", "ui", "--backend-store-uri", uri]))
    lines = [f"{name + ':':9}{place}" for name, place in places.items()]
    display.say("\n".join(["", *lines, "Next:", *(f"  {command}" for command in commands)]))


def sync_campaign(
    campaign: Campaign, display: Display, mlflow_uri: str | None = None, *, push: bool = True
) -> bool:
    """Rebuild a campaign's views, and say whether all are up to date."""
    views = Views(campaign, display)
    hub = destinations.hub_settings(campaign) if push else HubSettings()
    views.refresh(Options(hub=hub, mlflow=MlflowSettings(uri=mlflow_uri)))
    views.mention_ignored(hub=push)
    return not views.failed


def follow(campaign: Campaign, display: Display) -> None:
    """After a correction. Nothing is uploaded to the Hub."""
    views = Views(campaign, display)
    views.refresh(Options())
    if pushed := destinations.last_push(campaign):
        retry = views.command("push", campaign.id)
        display.say(f"To bring {pushed['repo_id']} up to date: {retry}")


def _reason(error: BaseException) -> str:
    """eva's own words, or else the first cause, which libraries bury under their wrappers."""
    if isinstance(error, EvaError):
        return str(error)
    while cause := error.__cause__ or error.__context__:
        error = cause
    return f"{type(error).__name__}: {redact(str(error))[:MAX_REASON].rstrip('.')}."


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path)

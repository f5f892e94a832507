"""The calls that list, rename, set aside and delete campaigns."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from rich.filesize import decimal

from eva.api.arguments import Folder, Several, Which, check_flags, distinct, find
from eva.api.choosing import Tag, choose
from eva.core.display import Display
from eva.core.errors import EvaError
from eva.core.text import printable, tell
from eva.publish import housekeeping
from eva.publish.sync import Views
from eva.scoring.scores import waiting
from eva.store.campaign import Campaign
from eva.store.store import Store

type Confirm = Callable[[str], bool]  # is told the campaigns' names, and says whether to delete


def list_campaigns(*, store: Folder = None) -> list[dict[str, Any]]:
    """Newest first, as `eva list --json` gives them. It tells no standings."""
    return [asdict(listing) for listing in housekeeping.list_campaigns(Store(store))]


def rename(
    campaign: Which, name: str, *, store: Folder = None, display: Display | None = None
) -> None:
    """Give a campaign another name. Its id stays."""
    display, found = display or Display.on_stderr(), find(campaign, store)
    renamed = housekeeping.rename(found, name, display)
    display.say(f"{_title(found)} is now named {renamed.name}.")


def discard(
    campaigns: Several | None = None,
    *,
    tag: Tag = None,
    store: Folder = None,
    display: Display | None = None,
) -> None:
    """Take campaigns out of SQL, MLflow, the dashboard and exports. Nothing is deleted."""
    display, (source, keys) = display or Display.on_stderr(), choose(campaigns, tag, store)
    for found in _at_rest([source.find(key, tell) for key in keys]):
        gone = housekeeping.discard(found, display)
        undoing = Views(gone, display).command("discard", "--undo", gone.id)
        display.say(f"{_title(gone)} is discarded. To undo that: {undoing}")


def restore(
    campaigns: Several | None = None,
    *,
    tag: Tag = None,
    store: Folder = None,
    display: Display | None = None,
) -> None:
    """Undo `discard`."""
    display = display or Display.on_stderr()
    source, keys = choose(campaigns, tag, store, Store.discarded)
    for key in keys:
        display.say(f"{_title(housekeeping.restore(source, key, display))} is back.")


def remove(
    campaigns: Several | None = None,
    *,
    tag: Tag = None,
    store: Folder = None,
    display: Display | None = None,
    confirm: Confirm | None = None,
) -> int:
    """Delete campaigns for good, with their MLflow runs. Returns the bytes that were freed."""
    display, total = display or Display.on_stderr(), 0
    for campaign in _to_delete_from(campaigns, tag, store, confirm):
        title = _title(campaign)
        total += (freed := housekeeping.remove(campaign, display))
        display.say(f"{title} is deleted, which freed {decimal(freed)}.")
    return total


def prune(
    campaigns: Several | None = None,
    *,
    tag: Tag = None,
    judged: bool = False,
    store: Folder = None,
    display: Display | None = None,
    confirm: Confirm | None = None,
) -> int:
    """Delete campaigns' videos and datasets for good. Returns the bytes that were freed."""
    check_flags(judged=judged)
    display, total = display or Display.on_stderr(), 0
    for campaign in _to_delete_from(campaigns, tag, store, confirm):
        total += (freed := housekeeping.prune(campaign, judged=judged))
        display.say(f"{_title(campaign)} is pruned, which freed {decimal(freed)}.")
        left = [trial.status for trial in waiting(campaign, everything=True)]
        if count := left.count("unscored"):
            display.say(f"Trials that wait for a score keep their videos: {count}.")
        if not judged and (count := left.count("judged")):
            display.say(f"Trials with only a judge's answer keep theirs, until --judged: {count}.")
    return total


def _at_rest(campaigns: list[Campaign]) -> list[Campaign]:
    """One that is running is refused before any is touched."""
    for campaign in campaigns:
        with campaign.at_rest():
            pass
    return distinct(campaigns)


def _to_delete_from(
    campaigns: Several | None, tag: Tag, store: Folder, confirm: Confirm | None
) -> list[Campaign]:
    source, keys = choose(campaigns, tag, store, lambda s: s.campaigns() + s.discarded())
    chosen = _at_rest([housekeeping.find_exactly(source, key) for key in keys])
    return chosen if confirm is None or confirm(", ".join(map(_title, chosen))) else []


def _title(campaign: Campaign) -> str:
    try:
        return printable(f"{campaign.name} ({campaign.id})")
    except EvaError:
        return printable(campaign.id)

"""What several calls take: a campaign, a store, and somewhere to say things."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from eva.core.errors import InputError
from eva.core.text import tell
from eva.store.campaign import Campaign
from eva.store.store import Store

if TYPE_CHECKING:
    from eva.results.results import Results

type Folder = str | Path | None
type Which = "str | Results"  # a campaign's id or name, or its results
type Several = Which | Iterable[Which]


def locate(campaigns: Several | None, store: Folder) -> tuple[Store, list[str]]:
    """The store, and each campaign's key in it. Results bring their own store."""
    one = isinstance(campaigns, str) or not isinstance(campaigns, Iterable)
    given: list[object] = [] if campaigns is None else [campaigns] if one else [*campaigns]  # type: ignore[misc]
    if campaigns is not None and not given:  # it must never pass for "the newest" or "all"
        raise InputError("The list of campaigns is empty.")
    roots, keys = {Store(store).root} if store else set(), []
    for each in given:
        if isinstance(found := getattr(each, "campaign", None), Campaign):
            roots.add(found.root)
            keys.append(found.id)
        elif isinstance(each, str):
            keys.append(each)
        else:
            raise InputError(f"{each!r:.60} is no campaign. Give an id, a name or its Results.")
    if len(roots) > 1:
        raise InputError("These campaigns are in different stores. Give those of one.")
    return Store(next(iter(roots), None)), keys


def locate_one(campaign: Which | None, store: Folder) -> tuple[Store, str | None]:
    source, keys = locate(campaign, store)
    if len(keys) > 1:
        raise InputError("This takes one campaign, and not several.")
    return source, next(iter(keys), None)


def find(campaign: Which | None, store: Folder) -> Campaign:
    """By default the newest."""
    source, key = locate_one(campaign, store)
    return source.find(key, tell)


def check_flags(**flags: object) -> None:
    """A text such as "false" would count as true."""
    for name, value in flags.items():
        if not isinstance(value, bool):
            raise InputError(f"{name} is {value!r:.40}. Give True or False.")


def distinct(campaigns: Iterable[Campaign]) -> list[Campaign]:
    return list({campaign.path: campaign for campaign in campaigns}.values())


def texts(given: str | Iterable[str] | None) -> list[str]:
    """A flag that may be repeated takes one text, or several."""
    return [given] if isinstance(given, str) else list(given or ())

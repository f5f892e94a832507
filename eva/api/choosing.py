"""Several campaigns at once, by patterns of their names and by their candidates' tags."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from eva.api.arguments import Folder, Several, locate, texts
from eva.core.errors import InputError, StoreError
from eva.core.text import as_number
from eva.store.campaign import Campaign
from eva.store.store import Store, matching
from eva.store.weights import stored_configs

type Tag = str | Sequence[str] | None  # NAME or NAME=VALUE, whose value may be a pattern


def choose(
    campaigns: Several | None,
    tag: Tag,
    store: Folder,
    among: Callable[[Store], list[Campaign]] = Store.campaigns,
) -> tuple[Store, list[str]]:
    """The store, and the keys in it. Tags narrow what is named or, alone, the whole store."""
    source, keys = locate(campaigns, store)
    if not (tag is None or isinstance(tag, str | list | tuple)):
        raise InputError(f'tag is {tag!r:.40}. Write it as "NAME" or "NAME=VALUE".')
    tags, known = texts(tag), among(source)
    if not (keys or tags):
        raise InputError("Name some campaigns, a pattern such as 'nightly-*', or a --tag.")
    chosen = [found for key in keys for found in _expanded(key, known, source)]
    if not tags:
        return source, chosen
    named = [each for key in chosen for each in matching(known, key) or [source.find(key)]]
    if not (tagged := [each.id for each in (named if keys else known) if _has(each, tags)]):
        which = "None of these campaigns" if keys else f"No campaign in {source.root}"
        raise InputError(f"{which} has a candidate with the tag {' and '.join(tags)}.")
    return source, list(dict.fromkeys(tagged))


def _expanded(key: str, known: list[Campaign], store: Store) -> list[str]:
    """A name that holds `*`, `?` or `[` means itself before it means a pattern."""
    if (
        not set(key) & set("*?[")
        or matching(known + store.discarded(), key)
        or key in store.copies()
    ):
        return [key]
    found = []
    for campaign in known:
        with suppress(StoreError):  # a damaged campaign has no name
            # Only a pattern that begins as ids do is tried on them: `*-a*` is meant for names.
            by_id = key[:4].isdecimal() and fnmatchcase(campaign.id, key)
            if by_id or fnmatchcase(campaign.name, key):
                found.append(campaign.id)
    if not found:
        raise InputError(f"No campaign in {store.root} fits {key!r}. See eva list.")
    return found


def _has(campaign: Campaign, tags: Sequence[str]) -> bool:
    """Whether one candidate has all of them."""

    def fits(own: dict[str, object], tag: str) -> bool:
        name, equals, wanted = tag.partition("=")
        if name not in own or not equals:
            return name in own
        if isinstance(value := own[name], bool):
            return str(value).lower() == wanted.lower()
        return value == as_number(wanted) or fnmatchcase(str(value), wanted)

    with suppress(StoreError):
        configs = stored_configs(campaign).values()
        return any(all(fits(each.get("tags", {}), tag) for tag in tags) for each in configs)
    return False

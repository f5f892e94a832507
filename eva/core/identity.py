"""One candidate is one set of weights. Its identity is what tells that set from another."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from eva.node.digests import digest_path

FILES = "files"  # the key of the digests of what a policy's settings name
_NOT_WEIGHTS = ("_target_", "label", "python", "address", "actions", "state", "device")
# What a server says of this start, and not of its weights.
_PER_START = re.compile(
    r"(^|_)(p?pid|port|host|hostname|uptime|timestamp|now|started|uuid|nonce|session|instance|boot)"
    r"($|_)|^time$|(^|_)(start|startup|load|server|current|launch)_?time|(loaded|launched)_at",
    re.I,
)
_NAMES_WEIGHTS = re.compile(
    r"sha\d|hash|digest|checkpoint|ckpt|weights|artifact|revision|version|path|_dir|^files$"
    r"|(^|_)(model|name|id|step|run)$",
    re.I,
)


def steady(identity: Any) -> Any:
    """Without the fields that change whenever a server starts."""
    if not isinstance(identity, Mapping):
        return identity
    kept = {key: steady(item) for key, item in identity.items() if not _PER_START.search(key)}
    return {key: item for key, item in kept.items() if item != {}}


def named_files(settings: Mapping[str, Any]) -> dict[str, Any]:
    """An identity from the files and folders that some settings name. Empty if they name none."""
    named = {key: value for key, value in settings.items() if key not in _NOT_WEIGHTS}
    digests = {key: digest_path(text) for key, text in _texts(named, "")}
    found = {key: digest for key, digest in digests.items() if digest}
    return {FILES: found} if found else {}


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """The fields in which two identities differ. A file that has appeared since is an output."""
    old, new = steady(before), steady(now)
    files, current = old.pop(FILES, {}), new.pop(FILES, {})
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    if not (isinstance(files, dict) and isinstance(current, dict)):  # a server's own field
        return changed if files == current else [*changed, FILES]
    return changed + [key for key in files if files[key] != current.get(key)]


def names_weights(identity: Any) -> bool:
    """Whether it says anything that other weights of the same kind would not."""
    return isinstance(identity, Mapping) and any(
        item not in (None, "") and (_NAMES_WEIGHTS.search(key) or names_weights(item))
        for key, item in identity.items()
        if key != "eva"
    )


def _texts(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, Mapping | list):
        for inner, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _texts(item, f"{key}.{inner}".lstrip("."))

"""One candidate is one set of weights. This is the evidence that tells that set from another."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from eva.core.credentials import is_secret
from eva.core.replies import Replies
from eva.node.digests import digest_path

FILES = "files"  # the key of the digests of what a policy's settings name
_NOT_WEIGHTS = ("_target_", "label", "python", "address", "actions", "state", "device", "perturb")
# What a server says of this start, and not of its weights.
_PER_START = re.compile(
    r"(^|_)(p?pid|port|host|hostname|uptime|timestamp|now|started|uuid|nonce|session|instance|boot)"
    r"($|_)|^time$|(^|_)(start|startup|load|server|current|launch)_?time|(loaded|launched)_at",
    re.I,
)
# A server's `version`, `name` or `model` is as often its software's or its architecture's.
_NAMES_WEIGHTS = re.compile(
    r"sha\d|hash|digest|checkpoint|ckpt|weights|artifact|revision|^(given|files)$"
    r"|(^|_)(step|run_id|(model|policy)_(path|dir))$",
    re.I,
)


@dataclass(frozen=True)
class Sameness:
    """`unshown`: nothing tells either way. `doubtful`: there is a sign of change, but no proof."""

    state: Literal["same", "unshown", "doubtful", "other"]
    reason: str = ""


@dataclass(frozen=True)
class Evidence:
    """All that is known of one candidate's weights."""

    identity: Mapping[str, Any] = field(default_factory=dict)  # declared, or its files' digests
    label: str | None = None
    served: bool = False  # the identity is a handshake, which may say nothing of weights
    replies: Replies | None = None  # to the campaign's probe. None if it was never asked

    @classmethod
    def of(
        cls, policy: Mapping[str, Any], identity: Mapping[str, Any], replies: Replies | None
    ) -> "Evidence":
        """`policy` is the candidate's settings."""
        return cls(identity, policy.get("label"), "address" in policy, replies)

    @property
    def declared(self) -> bool:
        """Whether the identity says anything that other weights of the same kind would not."""
        if self.served:
            return _names_weights(self.identity)
        return bool(self.identity.keys() - {"code"})

    @property
    def pinned(self) -> bool:
        """Whether eva loads declared weights itself. Other replies may then be another device's."""
        return self.declared and not self.served

    @property
    def hashed(self) -> bool:
        """Whether the weights themselves were digested, so that no reply can say more."""
        return not self.served and bool(self.identity.get("sha256"))

    def without_replies(self) -> "Evidence":
        """Replies say nothing beside those to another probe."""
        return replace(self, replies=self.replies and Replies())

    def against(self, before: "Evidence") -> Sameness:
        """Whether these are the weights that `before` was taken of."""
        old, new = steady(before.identity), steady(self.identity)
        if before.replies is None:  # an earlier eva noted other things of each policy
            old, new = ({key: side[key] for key in old if key in new} for side in (old, new))
        if fields := differences(old, new):
            return Sameness("other", f"its identity differs in {', '.join(fields[:4])}")
        shared = Evidence(old, served=self.served)
        if shared.hashed:
            return Sameness("same")
        likeness = self.replies and before.replies and self.replies.against(before.replies)
        if likeness == "unlike" and not shared.pinned:
            return Sameness("other", "it answers the stored observation differently")
        if likeness in ("unlike", "near", "shifted"):
            return Sameness("doubtful", "its replies to the stored observation have shifted")
        if likeness == "alike" or shared.declared or self.label:
            return Sameness("same")
        return Sameness("unshown", "it declares no identity, and its replies prove nothing")


def steady(identity: Any) -> Any:
    """Without secrets, and the fields that change whenever a server starts."""
    if not isinstance(identity, Mapping):
        return identity
    kept = {
        key: steady(item)
        for key, item in identity.items()
        if not (_PER_START.search(key) or is_secret(key, item))
    }
    return {key: item for key, item in kept.items() if item != {}}


def named_files(settings: Mapping[str, Any]) -> dict[str, Any]:
    """An identity from the files and folders that some settings name. Empty if they name none."""
    named = {key: value for key, value in settings.items() if key not in _NOT_WEIGHTS}
    digests = {key: digest_path(text) for key, text in leaves(named) if isinstance(text, str)}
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


def _names_weights(identity: Any) -> bool:
    return isinstance(identity, Mapping) and any(
        item not in (None, "") and (_NAMES_WEIGHTS.search(key) or _names_weights(item))
        for key, item in identity.items()
        if key != "eva"
    )


def leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings and lists, as (dotted key, value)."""
    if not isinstance(value, Mapping | list):
        yield key, value
    else:
        for inner, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, f"{key}.{inner}".lstrip("."))

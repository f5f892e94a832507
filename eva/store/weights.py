"""The same weights across campaigns: their evidence, their short id and their best name."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from eva.core.errors import StoreError
from eva.core.identity import FILES, Evidence, leaves, steady
from eva.core.replies import Replies
from eva.store import events
from eva.store.campaign import Campaign

type Config = Mapping[str, Any]  # a candidate's, as JSON

PROBE = "probe.msgpack"
_WEIGHTS_FILE = re.compile(
    r"\.(pt2?|pth|ckpt|safetensors|npz|npy|onnx|pkl|bin|msgpack|zip|h5|keras|gguf|engine)$", re.I
)
_SAYS_NOTHING = ("pretrained_model", "checkpoints", "params", "..", "/")  # parts of a path
_VAGUE = "last|latest|best|final|model|policy|checkpoint|weights"
_NEEDS_ITS_RUN = re.compile(rf"\d+|{_VAGUE}")
_HOME = re.compile(r"^(~|/(home|Users)/[^/]+)")  # a name goes into reports, and a login must not


def stored_configs(campaign: Campaign) -> dict[str, Config]:
    """By candidate, with those that joined late."""
    joined = {event.candidate: event.config for event in campaign.ledger.of_kind(events.Joined)}
    return {**campaign.locked_design["candidates"], **joined}


def stored_evidence(campaign: Campaign) -> dict[str, Evidence]:
    """By candidate, from a campaign of any format."""
    configs = stored_configs(campaign)
    replies = {
        event.candidate: Replies(tuple(map(tuple, event.replies)), event.telling)
        for event in campaign.ledger.of_kind(events.Probed)
    }
    return {
        name: Evidence.of(configs[name]["policy"], event.identity, replies.get(name))
        for name, event in campaign.ledger.handshakes.items()
    }


def stored_probe(campaign: Campaign) -> bytes | None:
    path = campaign.path / PROBE
    return path.read_bytes() if path.is_file() else None


def weights_ids(campaign: Campaign) -> dict[str, str]:
    """By candidate, for those of which there is evidence."""
    return _ids(stored_configs(campaign), campaign.ledger.handshakes.values())


def weights_id(policy: Mapping[str, Any], identity: Mapping[str, Any]) -> str | None:
    """None unless the identity tells these weights from others. A label or code does not."""
    evidence = Evidence.of(policy, steady(identity), None)
    known = {key: value for key, value in evidence.identity.items() if key != "eva"}
    if not evidence.declared:
        return None
    if known.keys() == {"policy"} and isinstance(known["policy"], Mapping):  # from eva-serve
        known = dict(known["policy"])
    files = known[FILES] if isinstance(known.get(FILES), Mapping) else {}
    held = [
        files[key] for key, text in _texts(policy) if key in files and _WEIGHTS_FILE.search(text)
    ]
    if held:  # one may be only statistics or an encoder, beside a folder with the weights
        held = [files[key] for key, _ in _texts(policy) if key in files]
    if digests := held or ([known["sha256"]] if known.get("sha256") else []):
        proof: Any = digests
    else:  # a folder may hold many checkpoints, among which an argument chooses
        args = leaves(policy.get("args") or {}, "args")
        proof = known, {key: v for key, v in args if key not in (*files, "args.device")}
    return hashlib.sha256(json.dumps(proof, sort_keys=True).encode()).hexdigest()[:8]


def source_name(policy: Mapping[str, Any]) -> str | None:
    """A short name from a policy's label, file or function."""
    function = policy.get("function") or policy.get("factory") or ""
    name = policy.get("label") or _file_name(policy) or re.split("[:.]", str(function))[-1]
    return str(name) or None


def best_names(
    campaigns: Iterable[Campaign], wanted: Iterable[str], lends: Callable[[Campaign], bool]
) -> dict[str, str]:
    """By id. A name that other weights have had too, such as `nightly`, is the last choice.

    `lends` may be slow, so it is asked only of a campaign whose name would be taken.
    """
    offers: dict[str, list[tuple[int, str, Campaign]]] = defaultdict(list)
    owners: dict[str, set[str]] = defaultdict(set)
    for campaign in campaigns:
        with suppress(StoreError, OSError, ValueError, LookupError):  # damage is named elsewhere
            for weights, rank, name in _offers(campaign):
                offers[weights].append((rank, name, campaign))
                owners[name].add(weights)
    names = {}
    for weights in wanted:
        ranked = sorted(offers[weights], key=lambda offer: (len(owners[offer[1]]) > 1, offer[0]))
        if best := next((name for _, name, campaign in ranked if lends(campaign)), None):
            names[weights] = best
    return names


def described(weights: str | None, names: Mapping[str, str]) -> str | None:
    """An id with its best name."""
    return f"{names[weights]} ({weights})" if weights and weights in names else weights


def _offers(campaign: Campaign) -> Iterator[tuple[str, int, str]]:
    """Only a few lines of the log are parsed, since every campaign of a store is asked."""
    text = campaign.log_path.read_bytes()
    lines = re.findall(rb'(?m)^\{"event": ?"(?:connected|joined)".*\n', text)
    found = list(map(events.parse_event, lines))
    configs = campaign.locked_design["candidates"] | {
        event.candidate: event.config for event in found if isinstance(event, events.Joined)
    }
    handshakes = (event for event in found if isinstance(event, events.Connected))
    for name, weights in _ids(configs, handshakes).items():
        policy, options = configs[name]["policy"], configs[name]["options"]
        swept = {str(value) for _, value in leaves(configs[name])}
        if name == campaign.locked_design["protocol"].get("baseline"):
            name = re.sub("^[0-9a-f]{6}/", "", name)  # a stored one's begins with its campaign
        chosen = None if swept & {name, *name.split("+")} else name
        file = _file_name(policy)
        telling = None if re.search(rf"(^|-)({_VAGUE})$", file or "") else file
        names = policy.get("label"), telling, chosen, source_name(policy)
        for rank, offer in enumerate((*names, options["policy"])):
            if offer:
                yield weights, rank, str(offer)


def _ids(configs: Mapping[str, Config], handshakes: Iterable[events.Connected]) -> dict[str, str]:
    found = {
        event.candidate: weights_id(configs[event.candidate]["policy"], event.identity)
        for event in handshakes
        if event.candidate in configs
    }
    return {name: weights for name, weights in found.items() if weights}


def _file_name(policy: Mapping[str, Any]) -> str | None:
    """`run/checkpoints/005000/pretrained_model` gives `run-005000`."""
    files = (text for _, text in _texts(policy) if _WEIGHTS_FILE.search(text))
    text = _HOME.sub("", str(policy.get("path") or next(files, "")))
    path = PurePath(_WEIGHTS_FILE.sub("", text))
    if not (parts := [part for part in path.parts if part not in _SAYS_NOTHING]):
        return None
    return "-".join(parts[-2:]) if _NEEDS_ITS_RUN.fullmatch(parts[-1]) else parts[-1]


def _texts(policy: Mapping[str, Any]) -> list[tuple[str, str]]:
    return sorted((key, value) for key, value in leaves(policy) if isinstance(value, str))

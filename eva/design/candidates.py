"""A design's candidates: from a sweep, a protocol's own list, or `candidates.NAME.*`."""

import json
from collections import defaultdict
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from eva.core.errors import InputError
from eva.core.limits import MAX_CANDIDATES, MAX_SCREENED
from eva.core.settings import choices, parse
from eva.core.text import redact
from eva.design.compose import Composed, Composer, assign, holds, remove, resolve
from eva.design.locked import Candidate, Rig, flatten
from eva.design.overrides import CANDIDATE_KEYS, COMPARED_KEYS, Choice
from eva.design.protocol_file import ProtocolFile, section
from eva.design.tags import checkpoint_tags
from eva.store.weights import source_name

_LABELLED = ("policy", "policy.address", "policy.label")


@dataclass(frozen=True)
class Entry:
    """What one candidate is made from."""

    name: str  # empty where its swept values name it
    choices: list[Choice]
    preset: dict[str, Any]  # the protocol's settings
    naming: frozenset[str] = field(default_factory=frozenset)  # the keys whose values name it

    @property
    def groups(self) -> tuple[tuple[str, str], ...]:
        return tuple((choice.key, choice.label) for choice in self.choices if choice.group)

    def base(self, hydra: Composer) -> Composed:
        return hydra.base(self.choices, self.preset)

    def sets(self, key: str) -> bool:
        """Whether the command line or the protocol does, even to null."""
        given = {choice.key: choice.value for choice in self.choices if not choice.removed}
        return any(key in dict(flatten(values)) for values in (self.preset, given))

    def applicable(self, base: dict[str, Any], bases: Sequence[dict[str, Any]]) -> list[Choice]:
        """A key that only some candidates have, such as `strategy.decay`, goes to those alone."""
        return [
            choice
            for choice in self.choices
            if choice.group
            or choice.candidate
            or holds(base, choice.key)
            or not any(holds(other, choice.key) for other in bases)
        ]

    def config(self, hydra: Composer, entries: Sequence["Entry"]) -> Composed:
        config, options = self.base(hydra)
        _apply(
            config, self.applicable(config, [base for base, _ in _bases(hydra, entries).values()])
        )
        return config, options


def list_entries(
    file: ProtocolFile,
    rig: dict[str, Any],
    points: list[list[Choice]],
    apart: set[str],
    names: Sequence[str],
) -> list[Entry]:
    """Sweeping, choosing a policy or strategy for all, or giving `names` replaces the file's."""
    shared = [choice for choice in points[0] if not choice.candidate]
    own: dict[str, list[Choice]] = defaultdict(list)
    for choice in points[0]:
        if choice.candidate:
            own[choice.candidate].append(choice)
    if len(points) > 1 and (own or names):
        raise InputError("Candidates are both named and swept. Name them all, or use split_by.")
    chooses = len(points) > 1 or any(choice.key in ("policy", "strategy") for choice in shared)
    if not (own or names) and (chooses or not file.candidates):
        naming = frozenset(choice.key for choice in shared if choice.swept) - apart
        return [Entry("", point, rig, naming) for point in points]
    presets: Any = {} if chooses or names else file.candidates or {}
    if not isinstance(presets, dict):
        raise InputError(f"{file.path}: candidates must map each name to its settings.")
    for name in own.keys() - presets.keys() if presets else ():
        raise InputError(f"candidates.{name} is not in {file.path}. {choices(name, [*presets])}")
    return [
        Entry(
            name,
            [*shared, *own[name]],
            rig | section(presets.get(name), CANDIDATE_KEYS, f"{file.path}: candidates.{name}"),
        )
        for name in names or presets or list(own)
    ]


def make_candidates(
    hydra: Composer, entries: Sequence[Entry], rig: Rig, baseline: object, *, screened: bool
) -> tuple[dict[str, Candidate], dict[str, str]]:
    """The candidates, and what each would be named without its `policy.label`.

    A sweep makes each candidate once, however many of its points come to it.
    """
    most = MAX_SCREENED if screened else MAX_CANDIDATES
    if entries[0].name:
        _refuse_many(len(entries), most)
    composed = _bases(hydra, entries)
    bases = [base for base, _ in composed.values()]
    found: dict[str, tuple[Entry, Candidate]] = {}
    seen, labelled = set(), {}
    for entry in entries:
        base, options = composed[entry.name, entry.groups]
        applied = [c for c in entry.applicable(base, bases) if not c.literal]
        if (point := (entry.name, *((c.key, c.label) for c in applied))) in seen:
            continue
        seen.add(point)
        candidate = _candidate(base, options, applied, rig, entry.sets("policy.latency_ms"))
        if not entry.name and any(candidate == other for _, other in found.values()):
            continue
        name = redact(entry.name or _name(applied, entry.naming, options))
        if name in found and any(redact(choice.label) != choice.label for choice in applied):
            name += f" ({len(found) + 1})"  # the two differ only in a password or a key
        if name in found:
            raise InputError(f"Two candidates would both be named {name}. Sweep other values.")
        found[name] = entry, candidate
        label = (
            source_name(candidate.policy) if len(entries) == 1 else candidate.policy.get("label")
        )
        label = None if entry.name else label
        labelled[name] = redact(_name(applied, entry.naming, options, label)) if label else name
        _refuse_many(len(found), most)
    if entries[0].name:
        _refuse_twins(hydra, found)
    if len(set(labelled.values())) < len(found) or baseline in list(found):
        labelled = {name: name for name in found}  # labels tell none apart, or a name is in use
    candidates = {labelled[name]: candidate for name, (_, candidate) in found.items()}
    return candidates, {new: name for name, new in labelled.items() if new != name}


def _bases(hydra: Composer, entries: Sequence[Entry]) -> dict[tuple[str, Any], Composed]:
    """Each different config that the entries start from."""
    different = {(entry.name, entry.groups): entry for entry in entries}
    _refuse_many(len(different), MAX_SCREENED)
    return {key: entry.base(hydra) for key, entry in different.items()}


def _apply(config: dict[str, Any], applied: Sequence[Choice]) -> None:
    for choice in applied:
        if choice.removed:
            remove(config, choice.key)
        elif not (choice.group or choice.literal):
            assign(config, choice.key, choice.value)


def _candidate(
    base: dict[str, Any],
    options: dict[str, str],
    applied: Sequence[Choice],
    rig: Rig,
    chose_latency: bool,
) -> Candidate:
    config = base | {key: deepcopy(base.get(key)) for key in CANDIDATE_KEYS}
    mine = [choice for choice in applied if choice.key.split(".")[0] in CANDIDATE_KEYS]
    _apply(config, mine)
    if "${" in repr([config.get(key) for key in CANDIDATE_KEYS]):  # they may refer to any key
        _apply(config := deepcopy(base), applied)
    policy = config.get("policy") or {}
    if rig.signals and rig.signals.rate_hz and policy.get("rate_hz") == "???":
        policy["rate_hz"] = rig.signals.rate_hz
    if rig.environment and not chose_latency and policy.get("latency_ms") is None:
        policy["latency_ms"] = 0  # published figures assume that the world waits
    values = resolve(config, *CANDIDATE_KEYS)
    parts = {key: values.get(key) or {} for key in CANDIDATE_KEYS}
    if isinstance(parts["tags"], dict):
        parts["tags"] = checkpoint_tags(parts["policy"]) | parts["tags"]
    chosen = {group: options[group] for group in ("policy", "strategy")}
    return parse(Candidate, {"options": chosen, **parts}, "")


def _name(
    applied: Sequence[Choice], naming: frozenset[str], options: dict[str, str], label: object = None
) -> str:
    """Its swept values. A label stands for the policy's option and address."""
    parts = {choice.key: redact(choice.label) for choice in applied if choice.key in naming}
    parts = parts or {group: options[group] for group in ("policy", "strategy")}
    if label and (keys := [key for key in parts if key in _LABELLED]):
        parts = {key: text for key, text in parts.items() if key not in keys[1:]}
        parts[keys[0]] = str(label)
    return "+".join(parts.values())


def _refuse_many(count: int, most: int) -> None:
    if count > most:
        remedy = f"Use split_by or, to pick one of up to {MAX_SCREENED}, use goal=select."
        raise InputError(
            f"There are over {most} candidates. {remedy if most < MAX_SCREENED else 'Give fewer.'}"
        )


def _refuse_twins(hydra: Composer, found: dict[str, tuple[Entry, Candidate]]) -> None:
    """A file may list one candidate twice on purpose, but a key for all must not make twins."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name, (_, candidate) in found.items():
        groups[_essence(candidate.model_dump())].append(name)
    for first, *others in groups.values():
        entry = found[first][0]
        for name in others:
            before = (replace(found[n][0], choices=[]).base(hydra)[0] for n in (first, name))
            if len(set(map(_essence, before))) > 1:
                keys = (c.key for c in entry.choices if c.key.split(".")[0] in CANDIDATE_KEYS)
                key = next(keys, "policy.KEY")
                raise InputError(
                    f"This command makes {first} and {name} the same candidate. "
                    f"To change only one, write candidates.{name}.{key}=..."
                )


def _essence(config: dict[str, Any]) -> str:
    """What a candidate does, whatever it is called."""
    sections = {key: config.get(key) for key in COMPARED_KEYS}
    sections["policy"] = {**(sections["policy"] or {}), "label": None}
    return json.dumps(sections, sort_keys=True, default=str)

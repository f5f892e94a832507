"""Which candidates of several campaigns are one and the same."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from eva.core.identity import FILES, Evidence, leaves
from eva.results.results import Results
from eva.store.campaign import Campaign
from eva.store.store import Store
from eva.store.weights import best_names, stored_evidence, stored_probe, weights_ids

# Where a policy comes from and how it is reached, which its weights' id or its name stands for.
_SOURCE = (
    *("_target_", "label", "address", "path", "revision", "function", "factory"),
    *("device", "python", "timeouts", "latency_ms"),
)


@dataclass(eq=False)
class Entrant:
    """One set of weights under one strategy and tuning, wherever it ran."""

    weights: str | None
    settings: dict[str, object]
    runs: list[tuple[Results, str]] = field(default_factory=list)  # with its name in each
    name: str = ""

    @property
    def by_name(self) -> bool:
        """Whether only a name ties some of its campaigns together."""
        unproven = not self.weights or not all(each.kind.recorded for each, _ in self.runs)
        return unproven and len(self.runs) > 1


def weights_names(campaigns: Sequence[Campaign]) -> dict[str, str]:
    """The best name that their store has for each of their ids. A blind campaign lends none."""
    if not (ids := {each for campaign in campaigns for each in weights_ids(campaign).values()}):
        return {}
    read = {campaign.id: campaign for campaign in campaigns}
    every = (read.get(each.id, each) for each in Store(campaigns[0].root).campaigns())
    return best_names(every, ids, cache(lambda each: not any(Results.blind_among([each]))))


def entrants(campaigns: Sequence[Results], known_as: Mapping[str, str]) -> list[Entrant]:
    """By weights where there is evidence, and otherwise by name. Each gets a name of its own."""
    found: dict[object, list[Entrant]] = defaultdict(list)
    recorded = [results for results in campaigns if results.kind.recorded]
    for results in recorded:
        ids, evidence = weights_ids(results.campaign), stored_evidence(results.campaign)
        settings = {name: _settings(results, name, evidence.get(name)) for name in results.names}
        keys = {
            n: (ids.get(n, _own(results, n)), json.dumps(s, sort_keys=True))
            for n, s in settings.items()
        }
        repeated = Counter(keys.values())
        for name, key in keys.items():
            # Rivals that differ only in latency, or not at all, still have to stay apart.
            alike = found[key, name if repeated[key] > 1 else None]
            same = (e for e in alike if e.weights or not _proven_other(e.runs[0], (results, name)))
            if (entrant := next(same, None)) is None:
                alike.append(entrant := Entrant(ids.get(name), settings[name]))
            entrant.runs.append((results, name))
    every = [entrant for alike in found.values() for entrant in alike]
    _name(every, known_as)
    _add_imports(every, [results for results in campaigns if not results.kind.recorded])
    return every


def _own(results: Results, name: str) -> str:
    """A stored baseline's name, without the campaign that it came from."""
    return re.sub(r"^[0-9a-f]{6}/", "", name) if name == results.plan.baseline else name


def _settings(results: Results, name: str, evidence: Evidence | None) -> dict[str, object]:
    candidate = results.design.candidates[name]
    files = evidence.identity.get(FILES) if evidence else None
    policy = {key: value for key, value in candidate.policy.items() if key not in _SOURCE}
    tuning = {k: v for k, v in leaves(policy) if not (isinstance(files, dict) and k in files)}
    strategy = {key: value for key, value in candidate.strategy.items() if key != "_target_"}
    parts = {"strategy": strategy, "control": candidate.control.model_dump(), "policy": tuning}
    values = {"strategy": candidate.options["strategy"], **dict(leaves(parts))}
    values["code"] = evidence.identity.get("code") if evidence else None  # around the same weights
    return {
        key: float(value) if type(value) is int else value
        for key, value in values.items()
        if value is not None and key != "policy.args.device"
    }


def _proven_other(*runs: tuple[Results, str]) -> bool:
    """As where `nightly` has been trained on. Replies count only if they answered one probe."""
    before, now = (stored_evidence(results.campaign).get(name) for results, name in runs)
    if not (before and now):
        return False
    if len({stored_probe(results.campaign) for results, _ in runs}) > 1:
        before, now = before.without_replies(), now.without_replies()
    return now.against(before).state == "other"


def _name(every: Sequence[Entrant], known_as: Mapping[str, str]) -> None:
    """The name that it always had, else its weights' best, with what tells it from namesakes."""
    owners = Counter(name for entrant in every for name in {_own(*run) for run in entrant.runs})
    for entrant in every:
        first, *others = dict.fromkeys(_own(*run) for run in entrant.runs)
        own = not others and owners[first] == 1
        entrant.name = first if own else known_as.get(entrant.weights or "", first)
    namesakes = defaultdict(list)
    for entrant in every:
        namesakes[entrant.name].append(entrant)
    taken = set(namesakes)
    for name, alike in namesakes.items():
        facts = [{"weights": each.weights, **each.settings} for each in alike]
        keys = dict.fromkeys(key for each in facts for key in each)
        telling = [key for key in keys if len({str(each.get(key)) for each in facts}) > 1]
        for entrant, own_facts in zip(alike, facts, strict=True) if len(alike) > 1 else ():
            results, first = entrant.runs[0]
            words = [_fact(key, own_facts[key]) for key in telling[:2] if own_facts.get(key)]
            ways = [", ".join(words), results.campaign.id[-6:], f"{results.campaign.id}/{first}"]
            entrant.name = next(n for way in ways if way and (n := f"{name} ({way})") not in taken)
            taken.add(entrant.name)


def _fact(key: str, value: object) -> str:
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text if key in ("weights", "strategy") else f"{key}={text}"


def _add_imports(every: list[Entrant], imports: Sequence[Results]) -> None:
    """An imported name stands for the one entrant that has had it, if there is just one."""
    known: dict[str, set[Entrant]] = defaultdict(set)
    for entrant in every:
        for name in (entrant.name, *(name for _, name in entrant.runs)):
            known[name].add(entrant)
    named = {entrant.name: entrant for entrant in every}
    for results in imports:
        for name in results.names:
            free = [e for e in known[name] if e.name not in results.names and len(known[name]) == 1]
            free = [e for e in free if e.runs[-1][0] is not results]
            if (found := named.get(name) or next(iter(free), None)) is None:
                every.append(found := named.setdefault(name, Entrant(None, {}, name=name)))
            found.runs.append((results, name))

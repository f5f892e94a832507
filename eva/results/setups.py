"""What campaigns ran on, in enough detail to say whether two rigs were truly the same."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from eva.design.locked import Design, Rig, flatten
from eva.results.figures import Figures
from eva.results.imported_campaign import NO_RIG
from eva.results.results import Results

MOST_KEYS = 4  # that a label names
LATENCY = "policy.latency_ms"
# These say how a rig is run, reached or recorded, and not what happens on it.
_ASIDE = (
    *("record.", "options.", "robot.confirmed", "environment.", "brings_", "copyable", "leader"),
    *("robot.doubts", "robot.pose_doubts", "transport.python"),
)


@dataclass(frozen=True)
class Setup:
    """A rig with its settings, its protocol's scene, and the latencies of its policies."""

    name: str
    settings: tuple[tuple[str, str], ...] = ()
    campaign: str = ""  # of an import that names no rig, which shares one with no other

    def __hash__(self) -> int:
        """Quick, since there is a look-up for each trial."""
        return hash((self.name, self.settings[:1], self.campaign))

    @property
    def known(self) -> bool:
        return not self.campaign


def rig_settings(rig: Rig) -> dict[str, str]:
    """Those on which a trial can depend, by dotted key."""
    values = flatten(rig.model_dump(mode="json"))
    return {k: _shown(v) for k, v in values if v is not None and not k.startswith(_ASIDE)}


def setups_of(results: Results) -> dict[int, Setup]:
    """By trial number. Only an import can have several."""
    trials = results.ended
    if results.kind.recorded:
        return dict.fromkeys((trial.number for trial in trials), _recorded(results))
    named = {
        rig: Setup(results.campaign.name, (), results.campaign.id) if rig == NO_RIG else Setup(rig)
        for rig in {trial.options["robot"] for trial in trials}
    }
    return {trial.number: named[trial.options["robot"]] for trial in trials}


def by_setup(results: Results, task: str | None = None) -> dict[Setup, list[Figures]]:
    """The figures of the candidates that have any, on one task or on all."""
    setups, found = setups_of(results), defaultdict(list)
    for figures in (each.on_task(task) if task else each for each in results.candidates):
        for setup in dict.fromkeys(setups[trial.trial] for trial in figures.trials):
            own = [trial for trial in figures.trials if setups[trial.trial] is setup]
            found[setup].append(replace(figures, trials=own))
    return found


def labels(setups: Iterable[Setup]) -> dict[Setup, str]:
    """Each one's name, with the settings that tell it from others of that name."""
    found: dict[Setup, str] = {}
    every = list(dict.fromkeys(setups))
    for setup in every:
        alike = [each for each in every if each.name == setup.name]
        own = dict(setup.settings)
        words = [f"{key}={own.get(key, 'none'):.24}" for key in differing(alike)[:MOST_KEYS]]
        words += [setup.campaign[-6:]] if setup.campaign and len(alike) > 1 else []
        label = f"{setup.name} ({', '.join(words)})" if words else setup.name
        found[setup] = f"{label} {len(found) + 1}" if label in found.values() else label
    return found


def differing(setups: Sequence[Setup]) -> list[str]:
    """The keys whose values are not the same in all, the latency first."""
    settings = [dict(setup.settings) for setup in setups]
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({each.get(key) for each in settings}) > 1]


def _recorded(results: Results) -> Setup:
    latencies = ", ".join(sorted(set(_latencies(results.design))))
    scene = {key: _shown(value) for key, value in flatten(results.design.protocol.scene, "scene.")}
    simulated = {"simulated": _shown(results.campaign.simulated)}
    settings = sorted((rig_settings(results.design.rig) | scene | simulated).items())
    return Setup(results.rig, ((LATENCY, latencies), *settings))


def _latencies(design: Design) -> Iterator[str]:
    for candidate in design.candidates.values():
        match latency := candidate.policy.get("latency_ms"):
            case None:
                yield "measured"
            case [*_]:
                yield f"about {median(latency):g} ({min(latency):g} to {max(latency):g})"
            case _:
                yield _shown(latency)


def _shown(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)

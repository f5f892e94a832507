"""Whether a command continues a stored campaign, whatever eva's defaults have since become."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from eva.core.settings import parse
from eva.design.compose import GROUPS
from eva.design.job import Job
from eva.design.locked import Design, flatten
from eva.design.overrides import key_of
from eva.design.protocol_file import read_yaml
from eva.design.rig import RIG_KEYS
from eva.store.campaign import Campaign

type Place = tuple[str, ...]  # of a value in a dumped design

_ABSENT = object()
_NEVER_DEFAULTS = ("_target_", "name", "units")
# The budget can be amended, and stakes and rounds are chosen as a campaign begins. The rest says
# how a rig is run, not what its results are.
_FREE = {("protocol", "blocks"), ("stakes",), ("rounds",), ("rig", "robot", "confirmed")} | {
    ("rig", key) for key in ("clock", "copyable", "leader", "brings_judge", "brings_reset")
}
_FREE |= {
    ("rig", "environment", key) for key in ("has_rate", "rate_doubt", "hold_doubt", "success_hint")
}
# An earlier digest of an environment's modules took in a file of eva's. `resume=ID` stands for it.
_UNMATCHABLE = {("rig", "identity", key) for key in ("own_modules", "modules")}


@dataclass(frozen=True)
class Match:
    """A job beside a campaign. Further candidates and a larger budget are no change."""

    changed: list[str]  # the keys that keep the job from continuing it
    kept: dict[Place, Any]  # what it was locked with, where only eva's own default differs now

    def locked(self, design: Design) -> Design:
        """The job's design, under the settings that the campaign was locked with."""
        if not self.kept:
            return design
        values = design.model_dump(mode="json")
        for (*parents, last), value in self.kept.items():
            section = values
            for key in parents:
                if not isinstance(section.get(key), dict):
                    section[key] = {}
                section = section[key]
            if value is _ABSENT:
                section.pop(last, None)
            else:
                section[last] = value
        return parse(Design, values, "")


def named_for(job: Job, campaign: Campaign) -> Job:
    """The job with its candidates named as in that campaign."""
    stored = campaign.locked_design["candidates"]
    earlier = any(old in stored and new not in stored for new, old in job.unlabelled.items())
    if not (job.unlabelled and (earlier or campaign.omissions.labels)):
        return job
    candidates = {job.unlabelled.get(name, name): c for name, c in job.design.candidates.items()}
    design = job.design.model_copy(update={"candidates": candidates})
    return replace(job, design=design, unlabelled={})


def match(job: Job, campaign: Campaign, stored: Design) -> Match:
    """`stored` is the campaign's design."""
    wanted, locked = named_for(job, campaign).design.dump(), stored.dump()
    names = stored.candidates.keys()
    if not (stored.rounds or stored.protocol.precision):  # which nobody can join
        wanted["candidates"] = {k: v for k, v in wanted["candidates"].items() if k in names}
    if wanted["protocol"]["seed"] is None:
        wanted["protocol"]["seed"] = locked["protocol"]["seed"]
    for dump in (wanted, locked):
        _drop_what_may_move(dump)
    free = _FREE | campaign.omissions.limits
    if "own_modules" in stored.rig.identity and job.options.resume not in ("auto", "never"):
        free = free | _UNMATCHABLE
    found = [item for item in _differences(wanted, locked) if item[0] not in free]
    users = _UsersPart(job, campaign)
    kept = {place: value for place, value in found if not users.includes(place, value is _ABSENT)}
    if "blocks" in job.unnamed and job.design.protocol.blocks != stored.protocol.blocks:
        kept["protocol", "blocks"] = stored.protocol.blocks
    if campaign.omissions.fps and not job.design.rig.record.fps:
        kept |= {place: value for place, value in found if place == ("rig", "record", "fps")}
    return Match([".".join(place) for place, _ in found if place not in kept], kept)


def _drop_what_may_move(dump: dict[str, Any]) -> None:
    # A reference picture is copied into the campaign, so its first path no longer matters.
    for condition in dump["protocol"]["conditions"]:
        condition["picture"] = None
    for candidate in dump["candidates"].values():
        candidate["policy"].pop("keep_loaded", None)
        if candidate["policy"].get("label"):
            candidate["policy"].pop("address", None)


def _differences(ours: Any, theirs: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each place at which the two differ, with their value."""
    if isinstance(ours, Mapping) and isinstance(theirs, Mapping):
        for key in {**ours, **theirs}:
            yield from _differences(ours.get(key, _ABSENT), theirs.get(key, _ABSENT), (*place, key))
    elif ours != theirs and not (ours in (None, _ABSENT) and theirs in (None, _ABSENT)):
        yield place, theirs


class _UsersPart:
    """What the user has set, in this command or in the one that started the campaign."""

    def __init__(self, job: Job, campaign: Campaign) -> None:
        self._keys = _keys(job.command) | _keys(campaign.header["command"])
        self._files, self._real = job.files, not job.design.rig.simulated
        self._created = datetime.fromisoformat(campaign.header["created"]).timestamp()

    def includes(self, place: Place, is_new: bool) -> bool:
        """In doubt it does, and then the campaign does not resume."""
        setting = place[2:] if place[0] == "candidates" else place[1:]
        is_setting = place[0] == "candidates" or (place[0] == "rig" and place[1] in RIG_KEYS)
        if not is_setting or len(setting) < 2 or setting[0] == "options":
            return True
        if setting[0] == "tags" and not is_new:  # a checkpoint's own step is no default either
            return True
        if place[0] == "candidates" and "shortlist." in self._keys:
            return True
        if len(setting) == 2 and setting[1] in _NEVER_DEFAULTS:
            return True
        if self._real and setting[0] == "robot" and "limits" in setting:
            return True  # a maker's limits have been corrected, and the old ones may be unsafe
        key = f"{'.'.join(setting)}."
        if any(key.startswith(given) or given.startswith(key) for given in self._keys):
            return True
        return any(
            _sets(path, setting)
            or (not is_new and path.stat().st_mtime > self._created)  # a line may have been cut
            for path in self._files
        )


def _sets(path: Path, setting: Place) -> bool:
    """Whether a file has the key in its own group: a protocol's `start_pose` is not a policy's."""
    group, name = setting[0], setting[-1]
    keys = (key.split(".") for key, _ in flatten(read_yaml(path) or {}))
    return any(name in words and group in (*path.parent.parts, *words) for words in keys)


def _keys(command: str) -> set[str]:
    """Each with a closing dot. Choosing a group's option sets none of its keys."""
    try:
        _, *words = shlex.split(command)
    except ValueError:  # none was noted, or hiding a secret took a quote with it
        return {""}
    keys = {key_of(word)[1] for word in words}
    return {f"{key.partition('/')[0]}." for key in keys if key not in GROUPS}

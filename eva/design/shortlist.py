"""`shortlist=CAMPAIGN`: a stored campaign's best few, as the candidates of a new one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pydantic import Field

from eva.core.errors import InputError
from eva.core.limits import MAX_CANDIDATES
from eva.core.settings import Settings, parse
from eva.design.locked import Design, Rig
from eva.design.protocol import Protocol
from eva.design.protocol_file import ProtocolFile
from eva.stats.selection import SHORTLIST
from eva.store.campaign import Campaign
from eva.store.store import Store

type Rank = Callable[[Campaign], list[str]]  # best first

SHORTLIST_KEYS = ("shortlist", "shortlist_size")


class ShortlistSettings(Settings):
    """The keys that a shortlist goes by."""

    shortlist: str | None = None
    shortlist_size: int | None = Field(None, ge=1, le=MAX_CANDIDATES)
    store: str | None = None
    baseline: str | None = None


def with_shortlist(
    file: ProtocolFile, values: Mapping[str, Any], rig: Rig, rank: Rank
) -> ProtocolFile | None:
    """The protocol with the shortlist for its candidates, if one is asked for.

    A baseline that the stored campaign had comes too. A latency that was set for a simulation does
    not go on to a real robot, where it would be added to the policy's own.
    """
    asked = parse(ShortlistSettings, {k: values.get(k) for k in ShortlistSettings.model_fields}, "")
    if asked.shortlist is None:
        if asked.shortlist_size:
            raise InputError("shortlist_size needs shortlist=CAMPAIGN.")
        return None
    campaign = Store(asked.store).find(asked.shortlist)
    if not campaign.kind.recorded:
        raise InputError(
            f"shortlist needs a campaign that eva ran, and {campaign.id} was imported."
        )
    design = Design.of(campaign)
    if rig.simulated and rig.options["robot"] == design.rig.options["robot"]:
        _refuse_same_starts(design.protocol, {**file.values, **_given(values)})
    stored = design.as_protocol()["candidates"]
    names = [name for name in rank(campaign) if name != asked.baseline]
    names = names[: asked.shortlist_size or SHORTLIST]
    # In the design's order, so that a list of them tells a blind operator no favourite.
    candidates = {name: stored[name] for name in stored if name in (*names, asked.baseline)}
    for candidate in candidates.values() if design.rig.simulated and not rig.simulated else ():
        candidate["policy"]["latency_ms"] = None
    return replace(file, candidates=candidates)


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _refuse_same_starts(earlier: Protocol, keys: Mapping[str, Any]) -> None:
    """The starts that chose a shortlist would flatter it."""
    first, cause = str(keys.get("first_seed")), "The shortlist was chosen on these same starts."
    if earlier.first_seed is not None and first.isdecimal():
        if int(first) < (fresh := earlier.first_seed + earlier.blocks):
            raise InputError(f"{cause} Add first_seed={fresh}.")
    elif str(keys.get("seed")) == str(earlier.seed):
        raise InputError(f"{cause} Give another seed.")

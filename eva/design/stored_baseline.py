"""`baseline=CAMPAIGN/CANDIDATE`: a candidate of an earlier campaign joins this one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.design.locked import Candidate, Design, Rig
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.store import Store, matching


@dataclass(frozen=True)
class StoredBaseline:
    """A candidate of a campaign that has run all its trials."""

    campaign: Campaign
    candidate: str

    @property
    def name(self) -> str:
        """In the new campaign. It leads back here, however either campaign is renamed."""
        return f"{self.campaign.id[-6:]}/{self.candidate}"

    @property
    def config(self) -> Candidate:
        return Design.of(self.campaign).candidates[self.candidate]

    @classmethod
    def of(cls, design: Design, store: Store) -> "StoredBaseline | None":
        """That of a design, if its baseline is one and the campaign is still in the store."""
        key, _, candidate = (name := design.protocol.baseline or "").partition("/")
        for campaign in store.campaigns() if candidate and name in design.candidates else ():
            if campaign.id[-6:] == key and candidate in Design.of(campaign).candidates:
                found = cls(campaign, candidate)
                return found if found.config == design.candidates[name] else None
        return None


def with_stored_baseline(
    candidates: dict[str, Candidate],
    keys: dict[str, Any],
    protocol: Mapping[str, Any],
    rig: Rig,
    given: Mapping[str, object],
) -> tuple[dict[str, Candidate], dict[str, Any], Mapping[str, object]]:
    """The candidates, top-level keys and policy objects, with such a baseline filled in.

    A rig that repeats takes that campaign's seeds, unless this command or its protocol sets one.
    """
    wanted = keys.get("baseline") or protocol.get("baseline")
    if not isinstance(wanted, str) or wanted in candidates or "/" not in wanted:
        return candidates, keys, given
    stored = _find(Store(keys.get("store")), wanted, list(candidates))
    design = Design.of(stored.campaign)
    if design.rig.options["robot"] != rig.options["robot"]:
        raise InputError(
            f"baseline={wanted} ran on {design.rig.options['robot']}, and this is "
            f"{rig.options['robot']}. Give its policy as a candidate of this campaign instead."
        )
    if stored.config.was_an_object:
        if given.get(stored.candidate) is None or len(candidates) == 1:
            raise InputError(
                f"baseline={wanted} was a Python object, which eva needs for one trial. Give it "
                f"to eva.evaluate as {stored.candidate!r}, beside the new candidate."
            )
        candidates = {name: each for name, each in candidates.items() if name != stored.candidate}
        given = {stored.name if name == stored.candidate else name: p for name, p in given.items()}
    seeds = {key: getattr(design.protocol, key) for key in ("seed", "first_seed")}
    chosen = any(each.get(key) is not None for each in (keys, protocol) for key in seeds)
    taken = seeds if rig.copyable and not chosen else {}
    keys = keys | taken | {"baseline": stored.name}
    return {stored.name: stored.config, **candidates}, keys, given


def _find(store: Store, wanted: str, candidates: list[str]) -> StoredBaseline:
    """Of several with one name, the newest that has finished: tonight's may have that name too."""
    campaigns = store.campaigns()
    splits = [(wanted[:at], wanted[at + 1 :]) for at, mark in enumerate(wanted) if mark == "/"]
    named = [(each, name) for key, name in splits for each in matching(campaigns, key)]
    finished = [(c, name) for c, name in named if c.ledger.of_kind(events.Finished)]
    for campaign, name in finished:
        if campaign.kind.scheduled and name in Design.of(campaign).candidates:
            return StoredBaseline(campaign, name)
    if not named:
        raise InputError(
            f"baseline is not a candidate, and {store.root} holds no campaign {splits[0][0]!r}. "
            f"{choices(wanted, candidates)}"
        )
    if not finished:
        raise InputError(f"baseline={wanted} needs a campaign that eva has run to its end.")
    campaign, name = finished[0]
    known = "eva report lists them."  # which refuses while the campaign is blind
    raise InputError(f"baseline={wanted}: {campaign.id} has no candidate {name!r}. {known}")

"""Where the cameras changed, within campaigns and from one to the next."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from eva.core.drift import Drift, findings
from eva.core.errors import StoreError
from eva.stats.cameras import compare_cameras
from eva.store.campaign import Campaign
from eva.store.events import CamerasReferenced
from eva.store.snapshots import Snapshot, reference_folder


@dataclass(frozen=True)
class RigChange:
    """Trials from here on saw another rig than those before."""

    campaign: Campaign
    trial: int
    text: str


def rig_changes(campaigns: Sequence[Campaign]) -> list[RigChange]:
    """Of one rig's campaigns, oldest first."""
    found, before, faults = [], None, set[tuple[str, str]]()
    for campaign in campaigns:
        taken = {each.from_trial: each for each in campaign.ledger.of_kind(CamerasReferenced)}
        for trial in campaign.ledger.trials.values():
            if event := taken.get(trial.number):
                folder = reference_folder(campaign, event.digest)
                assert folder
                if before and before.name != folder.name:
                    faults = set()
                    if text := _difference(before, folder):
                        found.append(RigChange(campaign, trial.number, f"New reference: {text}"))
                before = folder
            now = set(_faults(trial.cameras, faults))
            if now != faults:
                text = findings(trial.cameras) or "The cameras are as in their reference again."
                found.append(RigChange(campaign, trial.number, text))
            faults = now
    return found


def _faults(drifts: Mapping[str, Drift], known: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """A camera of which nothing can be said keeps the faults that it had."""
    unsaid = (pair for pair in known if pair[0] not in drifts or drifts[pair[0]].unknown)
    yield from unsaid
    yield from ((name, fault) for name, drift in drifts.items() for fault in drift.faults)


@lru_cache(maxsize=1024)  # a reference's folder is named after its pictures
def _difference(earlier: Path, later: Path) -> str:
    with suppress(StoreError):
        before, after = Snapshot.read(earlier), Snapshot.read(later)
        return findings(compare_cameras(before.pictures, after.pictures, after.carried_rad(before)))
    return ""

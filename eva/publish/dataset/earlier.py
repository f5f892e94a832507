"""The episodes of an earlier export, held against what the store now has of them."""

from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from eva.core.errors import InputError, StoreError
from eva.episodes.catalog import Catalog
from eva.episodes.source import Source
from eva.publish.dataset.episode import identity
from eva.publish.dataset.formats import EPISODES, INFO, ORIGIN
from eva.publish.dataset.joining import provenance
from eva.results.wording import counted
from eva.store.campaign import HEADER, Campaign
from eva.store.ledger import Trial
from eva.store.store import Store
from eva.store.tables import read_parquet

type Facts = Mapping[str, Any]

_CORRECTABLE = ("status", "success", "score")


class StoredTrials:
    """Finds the trial behind an episode, where this store has it."""

    def __init__(self, store: Store) -> None:
        self._campaigns = {each.id: each for each in (*store.campaigns(), *store.discarded())}

    def is_corrected(self, facts: Facts) -> bool:
        """Whether the trial has been scored anew, or voided, since the episode was written."""
        trial = _trial(self._campaigns.get(facts.get("campaign", "")), facts)
        return bool(trial and any(facts.get(k) != getattr(trial, k) for k in _CORRECTABLE))

    def check_loses_nothing(self, out: Path, included: Catalog | None) -> None:
        """Refuse to replace an episode that neither the store nor `included` can give again."""
        if inside := next((p for p in out.resolve().parents if _is_campaign(p)), None):
            raise InputError(
                f"{out} lies in campaign {inside.name}, and would be deleted with it. "
                "Name a folder elsewhere."
            )
        if not (earlier := _export_in(out)):
            return
        elsewhere = set()
        if included and len(included.cameras) >= len(earlier.cameras):
            elsewhere = {_key(included, record) for record in included.records()}
        lost = [
            record
            for record in earlier.records()
            if _key(earlier, record) not in elsewhere
            and not _can_remake(self._campaigns.get(record.get("campaign", "")), record, earlier)
        ]
        if lost:
            origin = lost[0].get("campaign") or lost[0].get("source")
            raise InputError(
                f"{out} is left as it is: this store cannot make {counted(len(lost), 'episode')} "
                f"of it again, such as those from {origin}. Name a new folder, and add "
                f"--with {out} to keep them. Or delete this one."
            )


def only_copies(
    campaign: Campaign, folder: Path, *, videos: bool = True, staying: Container[int] = ()
) -> int:
    """How many episodes of the campaign's own dataset have outlived their trials' files.

    Videos that were pruned, or all without `videos`, are meant to go. The episodes of the trials
    that are `staying` are in no danger.
    """

    def lost(dataset: Catalog) -> Iterator[bool]:
        listed = read_parquet(folder / EPISODES).select(["trial", "started_at"]).to_pylist()
        for record in (record for record in listed if record["trial"] not in staying):
            trial = _trial(campaign, record)
            filmed = videos and bool(dataset.cameras) and not campaign.is_pruned(record["trial"])
            yield not (trial and campaign.has_recording(trial.number, videos=filmed))

    return sum(lost(dataset)) if (dataset := _export_in(folder)) else 0


def _export_in(folder: Path) -> Catalog | None:
    if not all((folder / name).exists() for name in (INFO, ORIGIN)):
        return None
    return Catalog(Source(str(folder.absolute()), None, "dataset", "OUT", (), str(folder)))


def _is_campaign(folder: Path) -> bool:
    return (folder / HEADER).is_file() and (folder / "log.jsonl").is_file()


def _key(catalog: Catalog, record: Facts) -> tuple[Any, ...]:
    """The same for an episode in each dataset that it has been taken into."""
    facts = provenance(catalog, record)
    if facts.get("campaign"):
        return *identity(facts), facts.get("first_frame"), record.get("length")
    return facts.get("source"), facts.get("source_episode"), record.get("length")


def _can_remake(campaign: Campaign | None, facts: Facts, dataset: Catalog) -> bool:
    trial, videos = _trial(campaign, facts), bool(dataset.cameras)
    return bool(campaign and trial and campaign.has_recording(trial.number, videos=videos))


def _trial(campaign: Campaign | None, facts: Facts) -> Trial | None:
    with suppress(LookupError, StoreError):
        trial = campaign.ledger.trials[facts["trial"]] if campaign else None
        if trial and trial.started_at == facts["started_at"]:
            return trial
    return None

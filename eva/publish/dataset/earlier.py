"""The trials in an earlier export, held against what the store now says of them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from eva.core.errors import InputError, StoreError
from eva.episodes.catalog import Catalog
from eva.episodes.source import Source
from eva.publish.dataset.episode import identity
from eva.publish.dataset.formats import INFO, ORIGIN
from eva.publish.dataset.selection import Choice
from eva.results.wording import counted
from eva.store.store import Store

type Facts = Mapping[str, Any]

_CORRECTABLE = ("status", "success", "score")


class StoredTrials:
    """Finds the trial behind an episode, where this store has it."""

    def __init__(self, store: Store) -> None:
        self._campaigns = {each.id: each for each in (*store.campaigns(), *store.discarded())}

    def is_corrected(self, facts: Facts) -> bool:
        """Whether the trial has been scored anew, or voided, since the episode was written."""
        found = self._find(facts)
        return bool(found and any(facts.get(k) != getattr(found[1], k) for k in _CORRECTABLE))

    def check_loses_no_video(self, out: Path, included: Catalog | None) -> None:
        """Refuse to replace an export that has pictures which the store no longer has."""
        if not all((out / name).exists() for name in (INFO, ORIGIN, "videos")):
            return
        earlier = Catalog(Source(str(out), None, "dataset", "OUT", (), str(out)))
        if lost := {*self._pruned_in(earlier)} - {*(self._pruned_in(included) if included else ())}:
            raise InputError(
                f"{out} is left as it is: it has the videos of {counted(len(lost), 'pruned trial')}"
                f". Name a new folder, and add --with {out} to keep them."
            )

    def _pruned_in(self, catalog: Catalog) -> Iterator[tuple[Any, ...]]:
        for record in catalog.records():
            if (found := self._find(record)) and found[0].is_pruned(found[1].number):
                yield identity(record)

    def _find(self, facts: Facts) -> Choice | None:
        with suppress(LookupError, StoreError):
            campaign = self._campaigns[facts["campaign"]]
            trial = campaign.ledger.trials[facts["trial"]]
            if trial.started_at == facts["started_at"]:
                return campaign, trial
        return None

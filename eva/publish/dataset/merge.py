"""A campaign merged into a v3.0 dataset that lies elsewhere, touching as few files as can be."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from eva.core.errors import EvaError, InputError
from eva.publish.dataset import stats
from eva.publish.dataset.card import Origin, revision
from eva.publish.dataset.episode import FACTS, Episode, facts, outcome_labels
from eva.publish.dataset.export import Recipe, read_episodes
from eva.publish.dataset.folder import link_or_copy
from eva.publish.dataset.formats import (
    CHUNK,
    EPISODES,
    ORIGIN,
    TASKS,
    episodes_schema,
)
from eva.publish.dataset.layout import LABELS, video_key
from eva.publish.dataset.selection import is_usable, usable
from eva.publish.dataset.writer import DatasetWriter
from eva.store.campaign import Campaign
from eva.store.ledger import Trial
from eva.store.tables import matrix, read_parquet

type Fetch = Callable[[str], Path]  # a file of the dataset, by its name there
type Row = Mapping[str, Any]


@dataclass
class Changes:
    """What a merge did. Its folder has the files that are new or rewritten."""

    added: int = 0
    relabelled: int = 0
    withdrawn: int = 0
    kept: set[str] = field(default_factory=set)  # the files of the earlier episodes that remain

    def __bool__(self) -> bool:
        return bool(self.added or self.relabelled or self.withdrawn)

    def __str__(self) -> str:
        counts = {"added": self.added, "relabelled": self.relabelled, "withdrawn": self.withdrawn}
        return ", ".join(f"{n} {what}" for what, n in counts.items() if n) or "none changed"


class Published:
    """The dataset as it stands."""

    def __init__(self, name: str, fetch: Fetch) -> None:
        self._fetch = fetch
        try:
            self.origin = Origin.model_validate_json(fetch(ORIGIN).read_bytes())
            self._listing = read_parquet(fetch(EPISODES))
            self.tasks: list[str] = read_parquet(fetch(TASKS))["task"].to_pylist()
            intact = self._listing.schema.names == episodes_schema(self.origin.layout).names
        except (ValueError, LookupError):
            intact = False
        if not intact:
            raise InputError(
                f"{name} was last written by another program or version of eva. "
                "Push to another repository."
            )

    def rows(self) -> Iterator[Row]:
        for batch in self._listing.to_batches(100):
            yield from batch.to_pylist()

    def episode(self, row: Row, path: str, trial: Trial | None, known: Row) -> Episode:
        """One of its episodes, with the outcome of `trial` if that is at hand."""
        table, layout = read_parquet(self._fetch(path)), self.origin.layout
        columns = {key: matrix(table[key]).astype("float32") for key in layout.vectors}
        columns |= {key: table[key].to_numpy() for key in LABELS}
        if trial:
            columns |= outcome_labels(trial, len(table), layout.fps)
        tasks = [self.tasks[number] for number in table["task_index"].to_pylist()]
        pictures = {key: _stats(row, key) for key in map(video_key, layout.cameras)}
        return Episode(layout, known, columns, tasks, {}, pictures)


def merge(
    campaign: Campaign,
    published: Published | None,
    root: Path,
    repo_id: str,
    warn: Callable[[str], None],
) -> Changes:
    """Append new trials, relabel corrected ones and withdraw voids.

    Other campaigns' episodes keep their frames and files. Those after a withdrawn one are
    renumbered, since LeRobot allows no gap.
    """
    changes, slot = Changes(), 0
    waiting = {
        _identity(facts(campaign, trial)): (campaign, trial) for _, trial in usable(campaign)
    }
    if published:
        _check_newer(campaign, published.origin, repo_id)
        origin = published.origin
        writer = DatasetWriter(root, origin.layout, tasks=published.tasks, copy=link_or_copy)
        for row in published.rows():
            slot = _slot(row) + 1
            waiting.pop(_identity(row), None)
            _carry(row, campaign, published, writer, changes)
    episodes = read_episodes(waiting.values(), Recipe(), warn)
    if not published:
        if (first := next(episodes, None)) is None:
            raise EvaError(f"{campaign.id} has no trial to push yet.")
        origin, episodes = Origin(layout=first.layout), chain([first], episodes)
        writer = DatasetWriter(root, origin.layout, copy=link_or_copy)
    for episode in episodes:
        if difference := episode.layout.difference(origin.layout):
            raise InputError(
                f"{campaign.id} and the episodes in {repo_id} differ in {difference}. "
                "Push to another repository."
            )
        writer.add(episode, slot + changes.added)
        changes.added += 1
    writer.finish()
    origin.including([campaign]).write(writer, "v3.0", repo_id)
    return changes


def _carry(
    row: Row, campaign: Campaign, published: Published, writer: DatasetWriter, changes: Changes
) -> None:
    trial, slot = campaign.ledger.trials.get(row["trial"]), _slot(row)
    if trial and _identity(facts(campaign, trial)) != _identity(row):
        trial = None
    if trial and not is_usable(campaign, trial):
        changes.withdrawn += 1
        return
    listed = {name: row[name] for name in FACTS.names}
    known = facts(campaign, trial) if trial else listed
    changes.relabelled += known != listed
    data, videos = writer.format.data_path(slot), list(map(video_key, writer.layout.cameras))
    changes.kept |= {data, *(writer.format.video_path(slot, key) for key in videos)}
    if known != listed or row["episode_index"] != writer.episodes:
        writer.add(published.episode(row, data, trial, known), slot)
    else:
        found = {key: _stats(row, key) for key in (*writer.layout.schema.names, *videos)}
        writer.enter(slot, {"tasks": row["tasks"], "length": row["length"], **listed}, found, {})


def _check_newer(campaign: Campaign, origin: Origin, repo_id: str) -> None:
    source = origin.campaigns.get(campaign.id)
    if source and source.revision > revision(campaign):
        raise InputError(
            f"{repo_id} has trials or corrections of {campaign.id} that this copy lacks. "
            "Push from the newest copy."
        )


def _identity(row: Row) -> tuple[Any, ...]:
    """Two copies of a campaign that both went on have given one number to different trials."""
    return row["campaign"], row["trial"], row["started_at"]


def _slot(row: Row) -> int:
    return int(row["data/chunk_index"] * CHUNK + row["data/file_index"])


def _stats(row: Row, key: str) -> stats.Stats:
    return stats.from_lists({name: row[f"stats/{key}/{name}"] for name in stats.NAMES})

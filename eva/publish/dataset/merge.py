"""A campaign merged into a v3.0 dataset that lies elsewhere, touching as few files as can be."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from eva.core.errors import InputError
from eva.publish.dataset import stats
from eva.publish.dataset.card import Origin, revision
from eva.publish.dataset.cuts import stretches
from eva.publish.dataset.episode import FACTS, TrialEpisode, facts, identity, outcome_labels
from eva.publish.dataset.export import read_episodes
from eva.publish.dataset.folder import link_or_copy
from eva.publish.dataset.formats import CHUNK, EPISODES, ORIGIN, TASKS, episodes_schema
from eva.publish.dataset.layout import LABELS, Layout
from eva.publish.dataset.selection import Choice, Choices, choose_again, with_videos
from eva.publish.dataset.writer import DatasetWriter
from eva.store.campaign import Campaign
from eva.store.ledger import Trial
from eva.store.tables import read_parquet, read_table

type Fetch = Callable[[str], Path]  # a file of the dataset, by its name there
type Row = Mapping[str, Any]

MOST_IN_PLACE = 50  # tables that are rewritten under their names, all in the list's own commit
_SINCE_0_1 = {"source": "eva", "source_episode": None, "first_frame": 0}  # what 0.1.0 did not list


@dataclass
class Changes:
    """What a merge did. Its folder has the files that are new or rewritten."""

    added: int = 0
    relabelled: int = 0
    withdrawn: int = 0
    kept: set[str] = field(default_factory=set)  # the files of the earlier episodes that remain
    trials: list[Choice] = field(default_factory=list)  # the campaign's that the dataset takes

    def __bool__(self) -> bool:
        return bool(self.added or self.relabelled or self.withdrawn)

    def __str__(self) -> str:
        counts = {"added": self.added, "relabelled": self.relabelled, "withdrawn": self.withdrawn}
        return ", ".join(f"{n} {what}" for what, n in counts.items() if n) or "none changed"


def read_origin(name: str, fetch: Fetch) -> Origin:
    try:
        origin = Origin.model_validate_json(fetch(ORIGIN).read_bytes())
    except ValueError:
        raise _foreign(name) from None
    if origin.form_of:
        raise InputError(f"{name} was exported --like or --with. Push to another repository.")
    return origin


class Published:
    """The dataset as it stands."""

    def __init__(self, name: str, fetch: Fetch) -> None:
        self.fetch, self.origin = fetch, read_origin(name, fetch)
        self._listing = read_parquet(fetch(EPISODES))
        tasks, listed = read_parquet(fetch(TASKS)), {*self._listing.column_names, *_SINCE_0_1}
        layout = self.origin.layout
        if (
            not layout
            or listed != {*episodes_schema(layout.spec()).names}
            or "task" not in tasks.column_names
        ):
            raise _foreign(name)
        self.layout: Layout = layout
        self.tasks: list[str] = tasks["task"].to_pylist()
        self.campaigns = set(self._listing["campaign"].to_pylist())

    def rows(self) -> Iterator[Row]:
        for batch in self._listing.to_batches(100):
            yield from (_SINCE_0_1 | row for row in batch.to_pylist())


def merge(
    campaign: Campaign,
    published: Published | None,
    root: Path,
    repo_id: str,
    warn: Callable[[str], None],
    choices: Choices,
) -> Changes:
    """Append the chosen trials, relabel corrected ones, and withdraw those no longer chosen.

    Where there is no episode and never was one, `root` gets only the choices.
    """
    merger = _Merger(campaign, published, choices, repo_id)
    episodes = read_episodes(with_videos(merger.missing, choices.recipe), choices.recipe, warn)
    first = next(episodes, None)
    layout = first.layout if first else None
    if published and (merger.any_stays or not first):
        layout = published.layout
    origin = (published.origin if published else Origin()).model_copy(
        update={"layout": layout, "choices": choices}
    )
    if layout is None:
        origin.save(root)
        return merger.changes
    tasks = published.tasks if published else ()
    with DatasetWriter(root, layout.spec(), link_or_copy, tasks) as writer:
        if published:
            merger.carry(published, writer)
        for episode in chain([first] if first else [], episodes):
            if difference := layout.difference(episode.layout):
                raise InputError(
                    f"The episodes in {repo_id} and {campaign.id} differ in {difference}. "
                    "Push to another repository."
                )
            writer.add(episode, merger.take_slot())
            merger.changes.added += 1
        writer.finish()
    origin.including([campaign], choices.recipe).write(writer, repo_id=repo_id)
    return merger.changes


class _Merger:
    """Decides what becomes of each published episode.

    LeRobot allows no gap, so the episodes after a withdrawn one are renumbered. Their tables get
    new names, and can be uploaded in many commits while the old ones are still in use.
    """

    def __init__(
        self, campaign: Campaign, published: Published | None, choices: Choices, repo_id: str
    ) -> None:
        self._campaign, self._recipe = campaign, choices.recipe
        self.changes = Changes(trials=choose_again(campaign, choices))
        self._chosen = {trial.number for _, trial in self.changes.trials}
        source = published and published.origin.campaigns.get(campaign.id)
        if source and source.revision > revision(campaign):
            raise InputError(
                f"{repo_id} has trials or corrections of {campaign.id} that this copy lacks. "
                "Push from the newest copy."
            )
        self._recut = bool(source and source.recipe != choices.recipe)
        rechosen = self._recut or bool(published and published.origin.choices != choices)
        filmed = bool(published and published.layout.cameras)
        self._slot, self.any_stays, present = 0, False, set()
        for row in published.rows() if published else ():
            self._slot = max(self._slot, _slot(row, "data") + 1)
            trial = self._own_trial(row)
            if self._stays(trial):
                self.any_stays = True
                present.add(trial and trial.number)
            elif rechosen and trial and _is_only_there(campaign, trial, videos=filmed):
                raise InputError(
                    f"{repo_id} has the only copy of trial {trial.number} of {campaign.id}, which "
                    "was pruned or is damaged here, and these choices would remove it. "
                    "Push to another repository."
                )
        self.missing = [each for each in self.changes.trials if each[1].number not in present]

    def take_slot(self) -> int:
        """One that no published file has."""
        self._slot += 1
        return self._slot - 1

    def carry(self, published: Published, writer: DatasetWriter) -> None:
        changes, videos = self.changes, writer.spec.videos
        for row in published.rows():
            if not self._stays(trial := self._own_trial(row)):
                changes.withdrawn += 1
                continue
            listed = {name: row[name] for name in FACTS.names}
            known = listed | facts(self._campaign, trial) if trial else listed
            changes.relabelled += known != listed
            slot = _slot(row, "data")
            video_slot = _slot(row, f"videos/{videos[0]}") if videos else slot
            changes.kept |= {writer.format.video_path(video_slot, key) for key in videos}
            data = writer.format.data_path(slot)
            moves = changes.withdrawn or changes.relabelled > MOST_IN_PLACE
            if not moves:
                changes.kept.add(data)
            if moves or known != listed:
                episode = self._episode(
                    published, row, data, trial if known != listed else None, known
                )
                writer.add(episode, self.take_slot() if moves else slot, video_slot)
            else:
                found = {key: _stats(row, key) for key in writer.spec.features}
                entry = {"tasks": row["tasks"], "length": row["length"], **listed}
                writer.keep(slot, video_slot, entry, found)

    def _episode(
        self, published: Published, row: Row, path: str, corrected: Trial | None, known: Row
    ) -> TrialEpisode:
        table, layout = read_parquet(published.fetch(path)), published.layout
        keys = (*layout.vectors, *LABELS, *layout.further_labels)
        columns = {key: np.array(table[key].to_pylist()) for key in keys}
        if corrected:
            kept, length = np.arange(len(table)), len(table)
            if self._recipe.corrections or self._recipe.trim:
                folder = self._campaign.trial_path(corrected.number)
                frames = read_table(folder, "frames")
                found = stretches(folder, frames, layout, self._recipe)
                kept, length = next(f for f in found if f[0] == row["first_frame"]), len(frames)
            columns |= outcome_labels(corrected, kept, length, layout.fps)
        tasks = [published.tasks[number] for number in table["task_index"].to_pylist()]
        pictures = {key: _stats(row, key) for key in layout.spec().videos}
        return TrialEpisode(layout, known, columns, tasks, {}, pictures)

    def _own_trial(self, row: Row) -> Trial | None:
        campaign = self._campaign
        trial = campaign.ledger.trials.get(row["trial"])
        own = trial and identity(row) == (campaign.id, trial.number, trial.started_at)
        return trial if own else None

    def _stays(self, trial: Trial | None) -> bool:
        return trial is None or (trial.number in self._chosen and not self._recut)


def _is_only_there(campaign: Campaign, trial: Trial, *, videos: bool) -> bool:
    """A void is meant to go."""
    return trial.status != "void" and not campaign.has_recording(trial.number, videos=videos)


def _foreign(name: str) -> InputError:
    return InputError(
        f"{name} was last written by another program or version of eva. Push to another repository."
    )


def _slot(row: Row, folder: str) -> int:
    return int(row[f"{folder}/chunk_index"] * CHUNK + row[f"{folder}/file_index"])


def _stats(row: Row, key: str) -> stats.Stats:
    return stats.from_lists({name: row[f"stats/{key}/{name}"] for name in stats.NAMES})

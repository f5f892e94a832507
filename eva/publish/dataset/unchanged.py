"""What a campaign's own dataset can take over from its last writing, without reading a trial."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from eva.core.errors import StoreError
from eva.publish.dataset.folder import Draft
from eva.publish.dataset.formats import EPISODES, INFO, episodes_schema
from eva.publish.dataset.selection import Choice
from eva.publish.dataset.stats import FrameSample
from eva.publish.dataset.writer import DatasetWriter
from eva.store.campaign import Campaign
from eva.store.disk import read_json
from eva.store.ledger import Trial
from eva.store.tables import read_parquet

STATE = "meta/eva_update.npz"  # each episode's stamp, and the frames behind the quantiles


class Shifted(Exception):
    """The episodes that were to be taken over no longer fit where they were."""


class Unchanged:
    """The episodes in `folder` that are still right, and still have their numbers.

    LeRobot allows no gap, so those after a trial that came or went are written again. So is the
    first, which gives the dataset its features. With no folder, nothing is taken over.
    """

    def __init__(self, chosen: Sequence[Choice], folder: Path | None) -> None:
        self._stamps = {trial.number: _stamp(campaign, trial) for campaign, trial in chosen}
        self.places: dict[int, int] = {}  # by trial
        self._written: list[int] = []
        if folder:
            with suppress(OSError, StoreError, LookupError, ValueError, BadZipFile):
                self._read(folder)
        self._waiting = list(self.places)

    def _read(self, folder: Path) -> None:
        with np.load(folder / STATE) as file:
            self._state = dict(file)
        self._listing, self._info = read_parquet(folder / EPISODES), read_json(folder / INFO)
        if str(self._state["version"]) != version("eva"):
            return
        listed = zip(self._listing["trial"].to_pylist(), self._stamps, strict=False)
        numbers = [number for number, _ in takewhile(lambda pair: pair[0] == pair[1], listed)]
        stamps = self._state["stamps"].tolist()
        self.places = {n: i for i, n in enumerate(numbers) if i and stamps[i] == self._stamps[n]}

    def precede(self, writer: DatasetWriter, draft: Draft, trial: int) -> None:
        """Take over those that come before a trial which is about to be written."""
        self._take_over(writer, draft, list(takewhile(lambda n: n < trial, self._waiting)))
        self._written.append(trial)

    def conclude(self, writer: DatasetWriter, draft: Draft) -> None:
        """Take over the rest, and leave what the next writing needs."""
        self._take_over(writer, draft, self._waiting)
        state: dict[str, Any] = {
            "version": version("eva"),
            "stamps": [self._stamps[n] for n in self._written],
        }
        for key, sample in writer.samples().items():
            state |= {f"rows {key}": sample.rows, f"stride {key}": sample.stride}
        np.savez(draft.root / STATE, allow_pickle=False, **state)

    def _take_over(self, writer: DatasetWriter, draft: Draft, trials: list[int]) -> None:
        if not trials:
            return
        spec, first, last = writer.spec, self.places[trials[0]], self.places[trials[-1]]
        rows = self._listing[first : last + 1]
        if (
            len(rows) != len(trials)
            or (writer.episodes, writer.frames) != (first, rows["dataset_from_index"][0].as_py())
            or not rows.schema.equals(episodes_schema(spec))
            or (self._info["fps"], self._info["features"])
            != (spec.fps, json.loads(json.dumps(spec.features)))
        ):
            raise Shifted
        for slot in range(first, last + 1):
            draft.keep(writer.format.data_path(slot))
            for key in spec.videos:
                draft.keep(writer.format.video_path(slot, key))
        samples = {
            key: FrameSample(self._state[f"rows {key}"], int(self._state[f"stride {key}"]))
            for key in spec.features
        }
        writer.keep_listed(rows, samples)
        self._written += trials
        self._waiting = self._waiting[len(trials) :]


def _stamp(campaign: Campaign, trial: Trial) -> int:
    """Changes with what the log says of a trial, and with any of its files."""
    files = []
    with suppress(OSError), os.scandir(campaign.trial_path(trial.number)) as entries:
        files = sorted((e.name, e.stat().st_size, e.stat().st_mtime_ns) for e in entries)
    digest = hashlib.sha256(repr((campaign.id, vars(trial), files)).encode())
    return int.from_bytes(digest.digest()[:7])

"""One episode of a LeRobot dataset, for a policy or a transport to play. It needs no torch."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from eva.core.errors import InputError
from eva.core.settings import choices
from eva.core.values import Floats
from eva.episodes.catalog import Catalog, Record, numbers
from eva.episodes.features import is_depth, names_of
from eva.episodes.names import ACTION, STATE
from eva.episodes.pictures import Reel, Stills, Video, depth_refusal
from eva.episodes.source import Source


class Episode:
    """Its table and its videos are read when they are asked for.

    `group` is the config group whose keys the errors name.
    """

    def __init__(self, path: str, revision: str | None, number: int, group: str) -> None:
        self.source = source = Source(path, revision, "dataset", group, ["meta/*"])
        self._catalog, self._group = Catalog(source), group
        self._record = self._find_record(number)
        self.name, self.commit, self.fps = source.name, source.commit, self._catalog.fps
        self.cameras = self._catalog.cameras
        self.columns = [name for name in self._catalog.features if name not in self.cameras]

    def __len__(self) -> int:
        return len(self._table)

    @property
    def instructions(self) -> list[str]:
        """Each frame's own."""
        return self._catalog.instructions(self._record, self._table)

    def check_units(self, units: str) -> None:
        """Refuse an export of eva's in other units. No other dataset says what its own are."""
        with self._catalog.reading("meta/eva.json"):
            layout = self._catalog.metadata("meta/eva.json").get("layout") or {}
            recorded = dict(layout).get("units", units)
        if recorded != units:
            raise InputError(
                f"{self.name} is in {recorded}, and the robot in {units}. eva converts neither. "
                "Record it again, or choose the robot and the units that recorded it."
            )

    def vectors(self, column: str, setting: str, width: int | None = None) -> Floats:
        """(frames, width) finite values. `setting` is the key that named the column."""
        subject = f"{self._group}.{setting} is {column}"
        if column not in self.columns or column not in self._table.column_names:
            valid = [name for name in self.columns if name in self._table.column_names]
            raise InputError(f"{subject}, which the dataset lacks. {choices(column, valid)}")
        try:
            values = numbers(self._table[column].to_pylist()).reshape(len(self), -1)
        except (TypeError, ValueError):
            raise InputError(f"{subject}, which holds no rows of numbers. Name another.") from None
        if width not in (None, values.shape[1]):
            raise InputError(
                f"{subject}, which has {values.shape[1]} values where {width} are needed. "
                "Name another column, or choose the robot that recorded it."
            )
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise InputError(
                f"{subject}, which is not finite in frame {finite.argmin()}. Try another episode."
            )
        return values

    def picked(self, column: str, role: str, parts: Sequence[str | int], width: int) -> Floats:
        """The `parts` of a column, or all of it. `role` is `state` or `action`, as in the keys."""
        values, key = self.vectors(column, f"{role}_column"), f"{self._group}.{role}_parts"
        if not parts and values.shape[1] <= width:
            return self.vectors(column, f"{role}_column", width)
        named = self._named_parts(column, values.shape[1])
        known = {str(n): [n] for n in range(values.shape[1])} | named
        offer = f"Its parts are numbered 0 to {values.shape[1] - 1}"
        offer += f", or named {', '.join(named)}." if named else "."
        if unknown := [part for part in map(str, parts) if part not in known]:
            raise InputError(f"{key} has {unknown[0]}, which {column} lacks. {offer}")
        picks = [index for part in parts for index in known[str(part)]]
        if len(picks) != width:
            raise InputError(
                f"{column} gives {len(picks) or values.shape[1]} values where {width} are needed. "
                f"List the robot's joints, in its own order, as {key}=[...]. {offer}"
            )
        return values[:, picks]

    def reel(self, camera: str) -> Reel:
        """The pictures of one of `cameras`."""
        name, feature = f"{self.name}: {camera}", self._catalog.features[camera]
        if is_depth(feature):
            raise depth_refusal(name)
        if camera in self._table.column_names and feature["dtype"] == "image":
            return Stills(self._table[camera], name)
        file, start_s = self._catalog.video_file(self._record, camera)
        return Video(self._catalog.source.file(file), start_s, self.fps, name)

    @cached_property
    def _table(self) -> pa.Table:
        return self._catalog.table(self._record)

    def _named_parts(self, column: str, width: int) -> dict[str, list[int]]:
        """The column's own names, and the ranges that GR00T's modality.json gives names to."""
        names = names_of({**self._catalog.features[column], "shape": [width]})
        parts = {name: [index] for index, name in enumerate(names) if name != str(index)}
        modality = self._catalog.metadata("meta/modality.json")
        with self._catalog.reading("meta/modality.json"):
            for role, default in (("state", STATE), ("action", ACTION)):
                for name, part in dict(modality.get(role, {})).items():
                    if (dict(part).get("original_key") or default) == column:
                        parts[name] = list(range(width))[part["start"] : part["end"]]
        return parts

    def _find_record(self, number: int) -> Record:
        count = 0
        for count, record in enumerate(self._catalog.records(), 1):  # noqa: B007
            if record["episode_index"] == number:
                return record
        raise InputError(
            f"{self._group}.episode is {number}, but the dataset has {count} episodes. "
            "They count from 0."
        )

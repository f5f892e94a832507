"""Trials in the form of another dataset, and that dataset's own episodes beside them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eva.core.errors import InputError
from eva.episodes.catalog import Catalog, Record
from eva.episodes.features import Feature, names_of, picture_size, width_of
from eva.episodes.names import ACTION, STATE, camera_of
from eva.episodes.pictures import Reel, Stills, Video
from eva.episodes.source import Source
from eva.publish.dataset import stats
from eva.publish.dataset.episode import FACTS, TrialEpisode, count_frames
from eva.publish.dataset.formats import MODALITY, ORIGIN
from eva.publish.dataset.layout import IS_SUCCESS, modality
from eva.publish.dataset.matching import INSTRUCTION, Matching, TargetDataset
from eva.publish.dataset.spec import POSITIONS, Spec, scalar_features
from eva.publish.dataset.units import check_units
from eva.publish.dataset.videos import ENCODERS, VideoSpan, encoding_of, histogram
from eva.results.wording import counted

SAMPLE_PICTURES = 8  # of an episode for which the dataset lists no statistics
# `--with` keeps these whether or not the other dataset has them, so that failures stay marked.
KEPT = (IS_SUCCESS, "next.success", "next.reward", "intervention")


def open_target(target: TargetDataset, out: Path) -> Catalog:
    name = f"{target.flag} {target.path}"
    source = Source(target.path, None, "dataset", target.flag, ["meta/*"], name)
    if out.resolve().is_relative_to(source.root) or source.root.is_relative_to(out.resolve()):
        raise InputError(f"{name} is never changed, so {out} must lie apart. Name another folder.")
    return Catalog(source)


def provenance(catalog: Catalog, record: Record) -> dict[str, Any]:
    """Where an episode first came from, and what eva knew of its trial."""
    if (catalog.source.root / ORIGIN).is_file() and (
        record.get("campaign") or record.get("source")
    ):
        return {"source": "eva"} | {key: record[key] for key in FACTS.names if key in record}
    return {"source": catalog.source.public_name, "source_episode": record["episode_index"]}


class Joining:
    """Raises InputError where the trials, of which `sample` has the first, do not fit."""

    def __init__(
        self,
        catalog: Catalog,
        target: TargetDataset,
        sample: Sequence[TrialEpisode],
        version: str | None,
    ) -> None:
        self._catalog, self._target, self._layout = catalog, target, sample[0].layout
        self._matching = matching = Matching(catalog, self._layout, target)
        if not target.same_units:
            check_units(catalog, matching, sample)
        self._other_rates: set[float] = set()
        self._measured: set[str] = set()  # the cameras whose first picture has been looked at
        self._version = version or ("v3.0" if target.included else catalog.version)
        # lerobot-train takes the state and the action from these two keys, and from no others.
        trainable = target.included and self._version == "v3.0"
        self._keys = {
            key: matching.features[key] if trainable and key in matching.columns else key
            for key in catalog.features
            if key in matching.features
        }
        taken = {*matching.features.values(), *self._keys.values()}
        self._added = [key for key in KEPT if target.included and key not in taken]
        self._unmarked = 0  # episodes that are no successes, and whose frames cannot say so
        self._assumed = 0  # the dataset's own that were taken for demonstrations
        self.name = catalog.source.public_name
        self.spec = self._spec()
        self._count_frames = lru_cache(32)(count_frames)  # a file's episodes follow each other

    @property
    def notes(self) -> list[str]:
        """Whatever did not stay as it was, in the episodes converted so far."""
        catalog, layout, notes = self._catalog, self._layout, []
        dropped = [key for key in self._matching.only_ours if key not in self._added]
        sides = {self.name: self._matching.only_theirs, "the trials": dropped}
        notes += [
            f"Dropped from {side}: {', '.join(lost)}." for side, lost in sides.items() if lost
        ]
        notes += [f"{key} is now {new}." for key, new in self._keys.items() if key != new]
        if self._assumed:
            notes.append(
                f"{counted(self._assumed, 'episode')} of {self.name} had no outcome, and got that "
                "of a successful demonstration."
            )
        if self._unmarked:
            notes.append(
                f"{self.name} has no column that marks a failure, and {self._unmarked} of these "
                "episodes did not succeed. --with marks them, and --successes leaves them out."
            )
        for fps in sorted(self._other_rates):
            notes.append(f"Trials are resampled from {fps:g} to {catalog.fps:g} fps.")
        for key in self.spec.cameras:
            ours = layout.cameras[camera_of(self._matching.features[key])]
            if ours != (theirs := picture_size(catalog.features[key])):
                sizes = "{1}x{0} to {3}x{2}".format(*ours, *theirs)
                verb = "scaled" if ours[0] * theirs[1] == ours[1] * theirs[0] else "stretched"
                notes.append(f"The trials' {camera_of(key)} is {verb} from {sizes}.")
        return notes

    def converted(self, episode: TrialEpisode) -> TrialEpisode:
        """A trial's episode, in the dataset's form."""
        if (fps := episode.layout.fps) != self.spec.fps:
            if episode.layout.units == "native":
                raise InputError(
                    f"{self._catalog.name} has {self.spec.fps:g} fps and the trials {fps:g}. "
                    "An environment's actions may be steps, which hold at one rate only."
                )
            self._other_rates.add(fps)
            episode = _resampled(episode, self.spec.fps)
        columns = {key: episode.columns[key] for key in self._added}
        annotations, videos, pictures = {}, {}, {}
        if not {*KEPT[:3]} & {*self._added, *self._matching.features.values()}:
            self._unmarked += not episode.facts["success"]
        for key, new in self._keys.items():
            own = self._matching.features[key]
            if own == INSTRUCTION:
                annotations[new] = episode.tasks
            elif own in episode.videos:
                clip, feature = episode.videos[own], self.spec.features[new]
                fits = _form(feature) == _form(self._recorded[own])
                videos[new] = clip if fits else replace(clip, as_is=False)
                pictures[new] = episode.pictures[own]
            elif pairs := self._matching.columns.get(key):
                columns[new] = episode.columns[own][:, [pair.ours for pair in pairs]]
            else:
                columns[new] = episode.columns[own]
        return replace(
            episode, columns=columns, annotations=annotations, videos=videos, pictures=pictures
        )

    def included(self) -> Iterator[TrialEpisode]:
        """The dataset's own episodes, with the features that the trials have too."""
        catalog, videos = self._catalog, self.spec.videos
        if (listed := sum(1 for _ in catalog.records())) < (catalog.total_episodes or 0):
            raise InputError(
                f"{catalog.name} lists only {listed} of its {catalog.total_episodes} episodes. "
                "Copy it again, or correct total_episodes in meta/info.json."
            )
        if catalog.source.commit:
            names = {catalog.data_file(record) for record in catalog.records()}
            names |= {catalog.video_file(r, key)[0] for r in catalog.records() for key in videos}
            catalog.source.fetch(names)
        for record in catalog.records(stats=bool(self.spec.cameras)):
            table = catalog.table(record)
            with catalog.reading(f"episode {record['episode_index']}"):
                episode = self._episode(record, table)
            yield episode

    @cached_property
    def _recorded(self) -> dict[str, Feature]:
        return self._layout.features()

    def _episode(self, record: Record, table: pa.Table) -> TrialEpisode:
        catalog, columns, annotations, videos, stills = self._catalog, {}, {}, {}, {}
        if "timestamp" in table.column_names:
            columns["timestamp"] = _numbers(table["timestamp"], 1)
            if abs(first := columns["timestamp"][0, 0]) > 1:  # readers find pictures by them
                raise ValueError(f"its timestamps start at {first:g}, and not at 0")
        for key, new in self._keys.items():
            if self._matching.features[key] == INSTRUCTION:
                annotations[new] = catalog.instructions(record, table, key)
            elif key in self.spec.videos:
                videos[key] = self._clip(record, key, len(table))
            elif key in self.spec.cameras:
                stills[key] = table[key].to_pylist()
            else:
                columns[new] = _numbers(table[key], width_of(catalog.features[key]))
                if pairs := self._matching.columns.get(key):
                    columns[new] = columns[new][:, [pair.theirs for pair in pairs]]
        pictures = {key: self._picture_stats(record, table, key) for key in self.spec.cameras}
        facts, tasks = provenance(catalog, record), catalog.instructions(record, table)
        if self._added:
            columns |= self._labels(facts, columns, len(table))
        return TrialEpisode(
            self._layout, facts, columns, tasks, videos, pictures, annotations, stills
        )

    def _labels(
        self, facts: Mapping[str, Any], columns: Mapping[str, NDArray[Any]], length: int
    ) -> dict[str, NDArray[Any]]:
        """For one of the dataset's episodes. With no outcome, it is a demonstration."""
        own = {self._matching.features[key]: new for key, new in self._keys.items()}
        if told := [own[key] for key in (IS_SUCCESS, "next.success") if key in own]:
            success = bool(columns[told[0]].any())
        elif facts.get("campaign"):
            success = bool(facts.get("success"))
        else:
            success, self._assumed = True, self._assumed + 1
        at_the_end = (np.arange(length) == length - 1) & success
        values = np.full(length, success), at_the_end, at_the_end, np.zeros(length, np.bool_)
        return {key: each for key, each in zip(KEPT, values, strict=True) if key in self._added}

    def _clip(self, record: Record, key: str, length: int) -> VideoSpan:
        """v3.0 joins episodes in one file, which only v3.0 can take over."""
        catalog = self._catalog
        file, start_s = catalog.video_file(record, key)
        path, shared = catalog.source.file(file), catalog.version == "v3.0"
        # A fragmented file gives no count.
        if (
            0
            < (found := self._count_frames(path))
            < (needed := round(start_s * catalog.fps) + length)
        ):
            raise ValueError(f"{file} has {found} frames where {needed} are needed")
        if key not in self._measured:
            self._measured.add(key)
            with closing(Video(path, start_s, catalog.fps, f"{catalog.name}: {key}")) as video:
                size = video.picture(0).shape[:2]
            if size != (declared := picture_size(catalog.features[key])):
                raise ValueError(f"{key} has pictures of {size}, and info.json says {declared}")
        as_is = not shared or self._version == "v3.0" or found == length
        return VideoSpan(
            path, catalog.fps, np.arange(length), as_is, start_s, shared and found != length
        )

    def _picture_stats(self, record: Record, table: pa.Table, key: str) -> stats.Stats:
        if listed := stats.of_listed_pictures(record["stats"].get(key, {}), len(table)):
            return listed
        catalog, name = self._catalog, f"{self._catalog.name}: {key}"
        if key in self.spec.videos:
            file, start_s = catalog.video_file(record, key)
            reel: Reel = Video(catalog.source.file(file), start_s, catalog.fps, name)
        else:
            reel = Stills(table[key], name)
        frames = np.unique((np.arange(SAMPLE_PICTURES) + 0.5) * len(table) // SAMPLE_PICTURES)
        with closing(reel):
            counts = np.sum([histogram(reel.picture(int(frame))) for frame in frames], axis=0)
        return stats.of_pictures(counts, len(table))

    def _spec(self) -> Spec:
        catalog, matching, layout = self._catalog, self._matching, self._layout
        features = {k: f for k, f in catalog.features.items() if k in self._keys or k in POSITIONS}
        _check_positions(catalog)
        spreads, parts = {}, {}
        for key, pairs in matching.columns.items():
            own, names = matching.features[key], names_of(features[key])
            if len(pairs) < len(names):
                kept = [names[pair.theirs] for pair in pairs]
                features[key] = {**features[key], "shape": [len(kept)], "names": kept}
            spreads[self._keys[key]] = layout.least_spreads[own][[pair.ours for pair in pairs]]
            parts[own] = self._keys[key], [layout.parts(own)[pair.ours] for pair in pairs]
        for key in self._keys.keys() - matching.columns.keys():
            if (own := matching.features[key]) in layout.least_spreads:
                spreads[key] = layout.least_spreads[own]
            if features[key]["dtype"] == "video" and encoding_of(features[key])[0] not in ENCODERS:
                raise InputError(
                    f"{catalog.name} has {key} in {encoding_of(features[key])[0]:.50}, and eva "
                    f"writes only {', '.join(ENCODERS)}. Convert the dataset's videos."
                )
        unchanged = all(features[key] is catalog.features[key] for key in features)
        features = {self._keys.get(key, key): feature for key, feature in features.items()}
        features |= {key: self._recorded[key] for key in self._added}
        if self._target.included:
            features |= {k: f for k, f in scalar_features(POSITIONS).items() if k not in features}
        theirs = self._their_modality(features) if unchanged else None
        ours = modality(parts, [key for key in catalog.cameras if key in features])
        return Spec(
            self._version, catalog.robot_type, catalog.fps, features, spreads, theirs or ours
        )

    def _their_modality(self, features: dict[str, Feature]) -> dict[str, Any]:
        """The dataset's own modality.json, less the parts of features that were dropped."""
        defaults = {"state": STATE, "action": ACTION, "video": "{}", "annotation": "annotation.{}"}
        with self._catalog.reading(MODALITY):
            return {
                section: {
                    name: part
                    for name, part in dict(parts).items()
                    if (dict(part).get("original_key") or defaults[section].format(name))
                    in features
                }
                for section, parts in self._catalog.metadata(MODALITY).items()
                if section in defaults
            }


def _check_positions(catalog: Catalog) -> None:
    """The trials' frames are numbered in the dataset's own types."""
    for key in POSITIONS.keys() & catalog.features.keys():
        feature = catalog.features[key]
        fitting = ("float32", "float64", *(() if key == "timestamp" else ("int32", "int64")))
        if feature["dtype"] not in fitting or width_of(feature) != 1:
            raise InputError(
                f"{catalog.name} declares {key} as {feature['dtype']:.30} {feature.get('shape')}, "
                f"where LeRobot has one {POSITIONS[key]}. Correct meta/info.json."
            )


def _form(feature: Feature) -> tuple[Any, ...]:
    return feature["dtype"], picture_size(feature), encoding_of(feature)


def _numbers(column: pa.ChunkedArray, width: int) -> NDArray[Any]:
    values = column.combine_chunks()
    flat = values.flatten() if pa.types.is_nested(values.type) else values
    found: NDArray[Any] = flat.to_numpy(zero_copy_only=False).reshape(len(column), width)
    if not np.isfinite(found).all():
        raise ValueError("it holds a value that is not finite")
    return found


def _resampled(episode: TrialEpisode, fps: float) -> TrialEpisode:
    """Joints are interpolated, so that their steps stay even. All else is the nearest frame's."""
    last, layout = len(episode.tasks) - 1, episode.layout
    places = np.arange(int(last * fps / layout.fps + 1e-6) + 1) * layout.fps / fps
    nearest = np.round(places).astype(np.int64).clip(0, last)
    columns = {key: values[nearest] for key, values in episode.columns.items()}
    for key in layout.columns:
        for joint in {*range(layout.vectors[key])} - layout.gripper_columns(key).keys():
            columns[key][:, joint] = np.interp(
                places, range(last + 1), episode.columns[key][:, joint]
            )
    for key in ("next.reward", "next.success", "next.done"):
        columns[key][-1] = episode.columns[key][-1]
    videos = {
        key: replace(clip, frames=clip.frames[nearest], as_is=False)
        for key, clip in episode.videos.items()
    }
    tasks = [episode.tasks[frame] for frame in nearest]
    return replace(episode, columns=columns, tasks=tasks, videos=videos)

"""A trial as an episode: its frames with their labels, its videos, and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eva.core.errors import StoreError
from eva.core.values import Floats
from eva.episodes.names import ACTION, ENVIRONMENT, STATE
from eva.publish.dataset import stats
from eva.publish.dataset.cuts import Frames, Recipe, stretches
from eva.publish.dataset.layout import INFO, IS_SUCCESS, REWARD, Layout, video_key
from eva.publish.dataset.videos import VideoSpan
from eva.publish.report.text import shareable
from eva.store.campaign import PRUNED, Campaign
from eva.store.completeness import is_whole_video
from eva.store.disk import read_json
from eva.store.ledger import Trial
from eva.store.tables import matrix, read_table

_CONVENTIONS = ("robot", "names", "state_names", "units", "groups", "grippers", "fps")
_TEXT = pa.string()
_OF_TRIAL = pa.schema(
    {
        "campaign": _TEXT,
        "trial": pa.int64(),
        "block": pa.int64(),
        **dict.fromkeys(("started_at", "kind", "candidate", "condition", "instruction"), _TEXT),
        **dict.fromkeys(("ending", "status", "tag"), _TEXT),
        **dict.fromkeys(("success", "assisted", "simulated"), pa.bool_()),
        "score": pa.float64(),
        "milestones": pa.list_(_TEXT),
        "marks_s": pa.list_(pa.float64()),
        "flags": pa.list_(_TEXT),
    }
)
# `source` is `eva`, or the dataset that the episode was taken from, as its `source_episode`.
_OF_EPISODE = {"source": _TEXT, "source_episode": pa.int64(), "first_frame": pa.int64()}
FACTS = pa.schema([*_OF_TRIAL, *_OF_EPISODE.items()])


@dataclass(frozen=True)
class TrialEpisode:
    """It has no place in a dataset yet."""

    layout: Layout
    facts: Mapping[str, Any]  # the columns of FACTS
    columns: Mapping[str, NDArray[Any]]  # the layout's vectors, and LABELS
    tasks: list[str]  # what each frame was asked to do
    videos: Mapping[str, VideoSpan]  # by feature; none if they are in place already
    pictures: Mapping[str, stats.Stats]  # by feature
    annotations: Mapping[str, list[str]] = field(default_factory=dict)  # more columns like `tasks`
    stills: Mapping[str, list[Any]] = field(default_factory=dict)  # pictures for the table


def facts(campaign: Campaign, trial: Trial) -> dict[str, Any]:
    """With every correction applied."""
    return {name: getattr(trial, name, None) for name in _OF_TRIAL.names} | {
        "campaign": campaign.id,
        "trial": trial.number,
        "candidate": shareable(trial.candidate),
        "kind": campaign.kind,
        "assisted": trial.assisted_s is not None,
        "simulated": campaign.simulated,
        "marks_s": _marks_s(trial),
    }


def identity(facts: Mapping[str, Any]) -> tuple[Any, ...]:
    """Two copies of a campaign that both went on have given one number to different trials."""
    return facts["campaign"], facts["trial"], facts["started_at"]


def read_trial(campaign: Campaign, trial: Trial, recipe: Recipe) -> list[TrialEpisode]:
    """The episodes that a trial gives. Raises StoreError if it is damaged or empty."""
    folder = campaign.trial_path(trial.number)
    try:
        frames = read_table(folder, "frames")
        if not len(frames):
            raise StoreError("It ended before its first frame.")
        layout, columns, pictures = _read_recording(folder, frames, recipe)
        found, tasks = stretches(folder, frames, layout, recipe), frames["instruction"].to_pylist()
    except (LookupError, TypeError, ValueError) as error:
        raise StoreError(f"The files in {folder} are not as eva wrote them: {error!r}") from error
    return [
        TrialEpisode(
            layout,
            facts(campaign, trial) | {"source": "eva", "first_frame": int(kept[0])},
            {key: values[kept] for key, values in columns.items()}
            | outcome_labels(trial, kept, len(frames), layout.fps),
            [tasks[frame] for frame in kept.tolist()],
            {
                video_key(name): VideoSpan(
                    folder / f"{name}.mp4", layout.fps, kept, len(kept) == len(frames)
                )
                for name in layout.cameras
            },
            pictures,
        )
        for kept in found
    ]


def outcome_labels(trial: Trial, kept: Frames, length: int, fps: float) -> dict[str, NDArray[Any]]:
    """The columns that a correction can change, for the `kept` of a trial's `length` frames.

    `next.*` tells what a frame's action led to.
    """
    done = kept == kept[-1]
    success = np.zeros_like(done)
    if trial.success_s is not None:
        success = done | ((kept + 1) / fps >= trial.success_s - 1e-4)
    return {
        "next.reward": success.astype(np.float32),
        "next.success": success,
        "next.done": done,
        IS_SUCCESS: np.full(len(kept), bool(trial.success)),
        "eva.progress": _progress(trial, np.arange(length) / fps)[kept].astype(np.float32),
        "eva.scored": np.full(len(kept), trial.status == "scored"),
    }


def count_frames(path: Path) -> int:
    """Raises ValueError if the file is no whole video."""
    try:
        # Reading the index needs no decoder, and starting one takes ten times as long.
        with av.open(f"file:{path}", format="mp4", options={"codec_whitelist": "none"}) as file:
            found = file.streams.video[0].frames
    except (av.FFmpegError, IndexError) as error:
        raise ValueError(f"Cannot read {path}: it is missing, or is no whole video.") from error
    if not is_whole_video(path):  # FFmpeg overlooks a missing end
        raise ValueError(f"{path} has been cut short.")
    return found


def _read_recording(
    folder: Path, frames: pa.Table, recipe: Recipe
) -> tuple[Layout, dict[str, NDArray[Any]], dict[str, stats.Stats]]:
    """The layout, the columns that no correction changes, and the pictures' statistics."""
    conventions = read_json(folder / "trial.json")
    vectors = {STATE: "state", ACTION: "action"}
    if recipe.environment and not frames["environment_state"].null_count:
        vectors[ENVIRONMENT] = "environment_state"
    columns: dict[str, NDArray[Any]] = {
        key: matrix(frames[name]).astype(np.float32) for key, name in vectors.items()
    }
    if not all(np.isfinite(values).all() for values in columns.values()):
        raise StoreError("Its frames hold a value that is not finite.")
    names = conventions["cameras"] if recipe.cameras else ()
    if names and (folder / PRUNED).exists():
        raise StoreError("Its videos were pruned. Pass --no-cameras to export the rest.")
    described = read_json(folder / "videos.json") if names else {}
    for name in names:
        _check_video(folder / f"{name}.mp4", len(frames))
    told, keys = _told_by_environment(frames)
    layout = Layout(
        **{key: conventions[key] for key in _CONVENTIONS if conventions.get(key) is not None},
        cameras={name: (described[name]["height"], described[name]["width"]) for name in names},
        environment=columns[ENVIRONMENT].shape[1] if ENVIRONMENT in columns else 0,
        marked=True,
        rewarded=REWARD in told,
        info=keys,
    )
    if any(columns[key].shape != (len(frames), width) for key, width in layout.vectors.items()):
        raise StoreError("Its frames do not have the columns that trial.json names.")
    pictures = {
        video_key(name): stats.of_pictures(np.array(described[name]["histogram"]), len(frames))
        for name in names
    }
    columns["intervention"] = frames["intervention"].to_numpy()
    columns["eva.captured_s"] = frames["captured_s"].to_numpy()
    return layout, columns | told, pictures


def _told_by_environment(frames: pa.Table) -> tuple[dict[str, NDArray[Any]], tuple[str, ...]]:
    """Each frame's reward and info, where it has them, and the keys of that info."""
    if "reward" not in frames.column_names or frames["reward"].null_count:
        return {}, ()
    rewards = {REWARD: frames["reward"].to_numpy()}
    if frames["info"].null_count:
        return rewards, ()
    rows = [dict(row) for row in frames["info"].to_pylist()]
    return rewards | {INFO: np.array([[*row.values()] for row in rows])}, tuple(rows[0])


def _check_video(path: Path, frames: int) -> None:
    try:
        found = count_frames(path)
    except ValueError as error:
        raise StoreError(str(error)) from error
    if found != frames:
        raise StoreError(f"{path} has {found} frames, but its table has {frames}.")


def _progress(trial: Trial, times_s: Floats) -> Floats:
    """Rises evenly from each milestone to the next, and stays at the last that was reached."""
    marks_s = np.minimum([0, *_marks_s(trial)], times_s[-1])
    return np.interp(times_s, marks_s, np.arange(len(marks_s)) / max(len(trial.milestones), 1))


def _marks_s(trial: Trial) -> list[float]:
    """Milestones that were granted without a time are spread over the rest of the trial."""
    reached = len(trial.marks_s) if trial.reached is None else trial.reached
    known = trial.marks_s[:reached]
    rest = np.linspace(max(known, default=0), trial.duration_s, reached - len(known) + 1)
    return [*map(float, known), *rest[1:].tolist()]

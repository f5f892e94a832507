"""A trial as an episode: its frames with their labels, its videos, and where it came from."""

from collections.abc import Mapping
from dataclasses import dataclass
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
from eva.publish.dataset.layout import Layout, video_key
from eva.publish.dataset.text import shareable
from eva.store.campaign import Campaign
from eva.store.disk import read_json
from eva.store.ledger import Trial
from eva.store.tables import matrix, read_table

_CONVENTIONS = ("robot", "names", "state_names", "units", "groups", "grippers", "fps")
_TEXT = pa.string()
FACTS = pa.schema(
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


@dataclass(frozen=True)
class Episode:
    """It has no place in a dataset yet."""

    layout: Layout
    facts: Mapping[str, Any]  # the columns of FACTS
    columns: Mapping[str, NDArray[Any]]  # the layout's vectors, and LABELS
    tasks: list[str]  # what each frame was asked to do
    videos: Mapping[str, Path]  # by feature; none if they are in place already
    pictures: Mapping[str, stats.Stats]  # by feature


def facts(campaign: Campaign, trial: Trial) -> dict[str, Any]:
    """With every correction applied."""
    return {name: getattr(trial, name, None) for name in FACTS.names} | {
        "campaign": campaign.id,
        "trial": trial.number,
        "candidate": shareable(trial.candidate),
        "kind": campaign.kind,
        "assisted": trial.assisted_s is not None,
        "simulated": campaign.header["design"]["rig"]["simulated"],
        "marks_s": _marks_s(trial),
    }


def read_episode(
    campaign: Campaign, trial: Trial, *, cameras: bool = True, environment: bool = True
) -> Episode:
    """Raises StoreError if the trial is damaged or empty."""
    folder = campaign.trial_path(trial.number)
    try:
        conventions, frames = read_json(folder / "trial.json"), read_table(folder, "frames")
        if not len(frames):
            raise StoreError("It ended before its first frame.")
        vectors = {STATE: "state", ACTION: "action"}
        if environment and not frames["environment_state"].null_count:
            vectors[ENVIRONMENT] = "environment_state"
        columns = {key: matrix(frames[name]).astype(np.float32) for key, name in vectors.items()}
        if not all(np.isfinite(values).all() for values in columns.values()):
            raise StoreError("Its frames hold a value that is not finite.")
        names = conventions["cameras"] if cameras else ()
        described = read_json(folder / "videos.json") if names else {}
        videos = {video_key(name): folder / f"{name}.mp4" for name in names}
        for path in videos.values():
            _check_video(path, len(frames))
        layout = Layout(
            **{key: conventions[key] for key in _CONVENTIONS if conventions.get(key) is not None},
            cameras={name: (described[name]["height"], described[name]["width"]) for name in names},
            environment=columns[ENVIRONMENT].shape[1] if ENVIRONMENT in columns else 0,
        )
        pictures = {
            video_key(name): stats.of_pictures(np.array(described[name]["histogram"]), len(frames))
            for name in names
        }
        columns |= _recorded_labels(frames, layout.fps)
        tasks = frames["instruction"].to_pylist()
    except (LookupError, TypeError, ValueError) as error:
        raise StoreError(f"The files in {folder} are not as eva wrote them: {error!r}") from error
    columns |= outcome_labels(trial, len(frames), layout.fps)
    return Episode(layout, facts(campaign, trial), columns, tasks, videos, pictures)


def outcome_labels(trial: Trial, length: int, fps: float) -> dict[str, NDArray[Any]]:
    """The columns that a correction can change. `next.*` tells what a frame's action led to."""
    index = np.arange(length)
    done = index == length - 1
    success = np.zeros_like(done)
    if trial.success_s is not None:
        success = done | ((index + 1) / fps >= trial.success_s - 1e-4)
    return {
        "next.reward": success.astype(np.float32),
        "next.success": success,
        "next.done": done,
        "eva.progress": _progress(trial, index / fps).astype(np.float32),
        "eva.scored": np.full(length, trial.status == "scored"),
    }


def _check_video(path: Path, frames: int) -> None:
    try:
        # Reading the index needs no decoder, and starting one takes ten times as long.
        with av.open(f"file:{path}", format="mp4", options={"codec_whitelist": "none"}) as file:
            found = file.streams.video[0].frames
    except (av.FFmpegError, IndexError) as error:
        raise StoreError(f"Cannot read {path}: it is missing, or is no whole video.") from error
    if found != frames:
        raise StoreError(f"{path} has {found} frames, but its table has {frames}.")
    if _declared_bytes(path) != path.stat().st_size:  # FFmpeg overlooks a missing end
        raise StoreError(f"{path} has been cut short.")


def _declared_bytes(path: Path) -> int:
    """An MP4 is a row of boxes, each of which starts with its own size."""
    total = 0
    with path.open("rb") as file:
        while header := file.read(16):
            size = int.from_bytes(header[:4])
            total += max(8, int.from_bytes(header[8:]) if size == 1 else size)
            file.seek(total)
    return total


def _recorded_labels(frames: pa.Table, fps: float) -> dict[str, NDArray[Any]]:
    index = np.arange(len(frames))
    return {
        "intervention": frames["intervention"].to_numpy(),
        "eva.captured_s": frames["captured_s"].to_numpy().astype(np.float32),
        "timestamp": (index / fps).astype(np.float32),
        "frame_index": index,
    }


def _progress(trial: Trial, times_s: Floats) -> Floats:
    """Rises evenly from each milestone to the next, and stays at the last that was reached."""
    marks_s = np.minimum([0, *_marks_s(trial)], times_s[-1])
    return np.interp(times_s, marks_s, np.arange(len(marks_s)) / len(trial.milestones))


def _marks_s(trial: Trial) -> list[float]:
    """Milestones that were granted without a time are spread over the rest of the trial."""
    reached = len(trial.marks_s) if trial.reached is None else trial.reached
    known = trial.marks_s[:reached]
    rest = np.linspace(max(known, default=0), trial.duration_s, reached - len(known) + 1)
    return [*map(float, known), *rest[1:].tolist()]

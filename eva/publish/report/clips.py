"""How each candidate usually fails, as a video small enough to travel inside a page."""

from base64 import b64encode
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory

import av
import numpy as np

from eva.results.results import Results
from eva.store.video import VideoWriter

MOST_CLIPS = 8
LAST_S = 5
WIDTH = 320


@dataclass(frozen=True)
class FailureClip:
    candidate: str
    caption: str
    base64: str  # of an MP4 file


def failure_clips(results: Results) -> Iterator[FailureClip]:
    """Of the failures that missed the commonest milestone, the latest, from the first camera."""
    design = results.design
    if not (design.rig.record.video and design.body.camera_names and results.has_success):
        return
    for figures in [f for f in results.candidates if f.successes < len(f.trials)][:MOST_CLIPS]:
        failures = [trial for trial in reversed(figures.trials) if not trial.success]
        usual = mode(trial.reached for trial in failures)
        trial = next(trial for trial in failures if trial.reached == usual)
        video = results.campaign.trial_path(trial.trial) / f"{design.body.camera_names[0]}.mp4"
        caption = f"trial {trial.trial}, {usual} of {len(trial.milestones)} milestones"
        with suppress(av.FFmpegError, IndexError):  # a missing or damaged video
            yield FailureClip(
                figures.name,
                caption,
                b64encode(_ending(video, design.fps(trial.candidate))).decode(),
            )


def _ending(path: Path, fps: int) -> bytes:
    with av.open(f"file:{path}", format="mp4") as video:
        video.seek(max(0, (video.duration or 0) - LAST_S * av.time_base))
        small = (
            frame.reformat(WIDTH, WIDTH * frame.height // frame.width, "rgb24")
            for frame in video.decode(video=0)
        )
        pictures = deque((np.asarray(f.to_ndarray(), np.uint8) for f in small), LAST_S * fps)
    with TemporaryDirectory() as folder:
        clip = Path(folder, "clip.mp4")
        writer = VideoWriter(clip, pictures[0], fps, "veryfast")
        for picture in pictures:
            writer.write(picture)
        writer.close()
        return clip.read_bytes()

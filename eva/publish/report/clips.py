"""How each candidate fails, as videos small enough to travel inside a page."""

from base64 import b64encode
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, groupby, takewhile, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from eva.core.text import tell
from eva.diagnosis.explanation import explanation_of
from eva.results.results import Results
from eva.rollout.filming import NotFilmed, film_trials
from eva.store.video import VideoWriter

MOST_CLIPS = 8
CLIP_S = 5
WIDTH = 320


@dataclass(frozen=True)
class FailureClip:
    candidate: str
    caption: str
    base64: str  # of an MP4 file


def failure_clips(results: Results) -> Iterator[FailureClip]:
    """A typical one of each kind, from the first camera. Each candidate's commonest comes first."""
    design = results.design
    if results.kind.demonstrated or not (design.rig.record.video and design.body.camera_names):
        return
    by_candidate = groupby(explanation_of(results).how, key=lambda group: group.candidate)
    ranks = zip_longest(*([*groups] for _, groups in by_candidate))
    for group in [*filter(None, chain(*ranks))][:MOST_CLIPS]:
        number, at_s = group.typical
        try:
            film_trials(results.campaign, [results.campaign.ledger.trials[number]])
        except NotFilmed as error:
            tell(str(error))
        video = results.campaign.trial_path(number) / f"{design.body.camera_names[0]}.mp4"
        with suppress(av.FFmpegError, IndexError):  # a missing or damaged video
            yield FailureClip(
                group.candidate,
                f"{group.kind}: trial {number}, at {at_s:.1f} s",
                b64encode(_around(video, design.fps(group.candidate), at_s)).decode(),
            )


def _around(path: Path, fps: int, at_s: float) -> bytes:
    with av.open(f"file:{path}", format="mp4") as video:
        length_s = (video.duration or 0) / av.time_base
        start_s = max(0, min(at_s - CLIP_S / 2, length_s - CLIP_S))
        video.seek(int(start_s * av.time_base))
        small = (
            frame.reformat(WIDTH, WIDTH * frame.height // frame.width, "rgb24")
            for frame in takewhile(lambda f: f.time < start_s + CLIP_S, video.decode(video=0))
        )
        pictures = deque((np.asarray(f.to_ndarray(), np.uint8) for f in small), CLIP_S * fps)
    with TemporaryDirectory() as folder:
        clip = Path(folder, "clip.mp4")
        writer = VideoWriter(clip, pictures[0], fps, "veryfast")
        for picture in pictures:
            writer.write(picture)
        writer.close()
        return clip.read_bytes()

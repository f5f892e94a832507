"""A camera's pictures on their way into a dataset, where they cannot be copied as they are."""

import io
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from threading import Event
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from eva.core.errors import EvaError
from eva.episodes.features import Feature, picture_size, video_info
from eva.episodes.pictures import Video

SAMPLE_EVERY = 10  # frames, for the pictures' statistics
# With B-frames, x265 may give random timestamps to a video of one or two frames.
_X265 = "pools=1:log-level=error:bframes=0"
# By the codec's name in info.json. Each takes one core, since there is a video for every core.
ENCODERS: dict[str, tuple[str, dict[str, str]]] = {
    "h264": ("libx264", {"g": "10", "crf": "23", "preset": "veryfast", "bf": "0"}),
    "av1": ("libsvtav1", {"g": "2", "crf": "30", "preset": "12", "svtav1-params": "lp=1"}),
    "hevc": ("libx265", {"g": "2", "crf": "28", "preset": "veryfast", "x265-params": _X265}),
    "mpeg4": ("mpeg4", {"g": "10", "qmax": "4"}),
}


@dataclass(frozen=True)
class VideoSpan:
    """The frames of a video file that an episode shows."""

    path: Path
    fps: float
    frames: NDArray[np.int64]  # for each row of the episode, counted from `start_s`
    as_is: bool  # the file itself can go into the dataset
    start_s: float = 0.0
    shared: bool = False  # the file holds other episodes too


def encoding_of(feature: Feature) -> tuple[str, str]:
    """The codec and the pixel format."""
    info = video_info(feature)
    codec = str(info.get("video.codec") or "h264")
    named = next((name for name, (encoder, _) in ENCODERS.items() if encoder == codec), codec)
    return named, str(info.get("video.pix_fmt") or "yuv420p")


def encode(
    clip: VideoSpan, feature: Feature, fps: float, target: Path, stop: Event
) -> NDArray[Any]:
    """Write a video as `feature` describes it, and return its (3, 256) counts of pixel values."""
    os.environ.setdefault("SVT_LOG", "1")  # or that encoder prints its settings for each video
    (codec, pixels), (height, width) = encoding_of(feature), picture_size(feature)
    encoder, defaults = ENCODERS[codec]
    info, rate = video_info(feature), Fraction(fps).limit_denominator(1001)
    theirs = {key: str(v) for key in ("g", "crf") if (v := info.get(f"video.{key}")) is not None}
    counts, scaler, sampler = np.zeros((3, 256), np.int64), VideoReformatter(), VideoReformatter()
    try:
        with av.open(f"file:{target}", "w", format="mp4") as file:
            options = {**defaults, **theirs, "threads": "1"}
            stream: Any = file.add_stream(
                encoder, rate, options, width=width, height=height, pix_fmt=pixels
            )
            for number, decoded in enumerate(_decoded(clip, stop)):
                if number % SAMPLE_EVERY == 0:
                    counts += histogram(sampler.reformat(decoded, format="rgb24").to_ndarray())
                frame = scaler.reformat(decoded, width, height, pixels)
                frame.pts, frame.time_base, frame.pict_type = number, 1 / rate, PictureType.NONE
                file.mux(stream.encode(frame))
            file.mux(stream.encode())
    except (av.FFmpegError, ValueError) as error:
        raise EvaError(
            f"Cannot encode {clip.path} as {codec} ({pixels}, {width}x{height}): {error}."
        ) from error
    return counts


def stills(clip: VideoSpan, feature: Feature, stop: Event) -> tuple[list[Any], NDArray[Any]]:
    """The cells of a column of PNG pictures, and their counts of pixel values."""
    height, width = picture_size(feature)
    cells, counts, scaler = [], np.zeros((3, 256), np.int64), VideoReformatter()
    for decoded in _decoded(clip, stop):
        frame, data = scaler.reformat(decoded, width, height, "rgb24"), io.BytesIO()
        frame.to_image().save(data, "PNG", compress_level=1)  # type: ignore[no-untyped-call]
        cells.append({"bytes": data.getvalue(), "path": None})
        counts += histogram(frame.to_ndarray())
    return cells, counts


def histogram(picture: NDArray[Any]) -> NDArray[Any]:
    """Of every eighth pixel each way."""
    return np.array([np.bincount(picture[::8, ::8, c].ravel(), minlength=256) for c in range(3)])


def _decoded(clip: VideoSpan, stop: Event) -> Iterator[av.VideoFrame]:
    with closing(Video(clip.path, clip.start_s, clip.fps, str(clip.path))) as video:
        last = None
        for number in clip.frames.tolist():
            if stop.is_set():
                return
            if number != last:
                frame, last = video.frame(number), number
            yield frame

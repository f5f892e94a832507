"""One camera's video: H.264 at a constant rate, which browsers and LeRobot read as it is."""

from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from eva.core.values import Image

# Frames from one keyframe to the next, at up to 30 fps. It keeps seeking quick, and bounds what a
# kill can lose. A faster video mostly repeats its pictures, and has as many keyframes a second.
KEYFRAME_EVERY = 10
# Readable up to the last keyframe after a kill, and a plain MP4 once it is closed.
CONTAINER = {"movflags": "frag_keyframe+hybrid_fragmented", "flush_packets": "1"}


class VideoWriter:
    """Takes its size from the first picture, less an odd last row or column."""

    def __init__(self, path: Path, first: Image, fps: int, preset: str) -> None:
        self._height, self._width = (side & ~1 for side in first.shape[:2])
        self._file = av.open(f"file:{path}", "w", format="mp4", options=CONTAINER)
        options = {"preset": preset, "tune": "zerolatency", "crf": "23", "threads": "1"}
        self._keyframe_every = int(KEYFRAME_EVERY * max(fps, 30) / 30)
        self._stream = self._file.add_stream(
            "libx264",
            rate=fps,
            width=self._width,
            height=self._height,
            pix_fmt="yuv420p",
            options={**options, "g": str(self._keyframe_every), "bf": "0"},
        )
        self._converter = VideoReformatter()
        self._frames = 0
        self._histogram = np.zeros((3, 256), np.int64)

    def write(self, picture: Image) -> None:
        even = np.ascontiguousarray(picture[: len(picture) & ~1, : picture.shape[1] & ~1])
        rgb = av.VideoFrame.from_numpy_buffer(even, format="rgb24")
        frame = self._converter.reformat(rgb, self._width, self._height, "yuv420p")
        frame.pts = self._frames
        self._file.mux(self._stream.encode(frame))
        if self._frames % self._keyframe_every == 0:
            for channel, counts in enumerate(self._histogram):
                counts += np.bincount(picture[::8, ::8, channel].ravel(), minlength=256)
        self._frames += 1

    def close(self) -> dict[str, Any]:
        """Finish the file, and describe it, so that an export has nothing to decode."""
        with self._file:
            self._file.mux(self._stream.encode())
        return {
            "height": self._height,
            "width": self._width,
            "frames": self._frames,
            "histogram": self._histogram.tolist(),
        }

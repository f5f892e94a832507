"""One camera's pictures in a recorded episode."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import av
import numpy as np
import PIL.Image
import pyarrow as pa

from eva.core.errors import InputError
from eva.core.limits import MAX_IMAGE_SIDE
from eva.core.values import Image
from eva.episodes.source import first_line

_SEEK_PAST_S = 1.0  # a picture that is nearer than this is reached by decoding on


class Reel(Protocol):
    def picture(self, frame: int) -> Image: ...

    def close(self) -> None: ...


class Video:
    """An episode that begins `start_s` into a video file. Reading in order is fastest."""

    def __init__(self, path: Path, start_s: float, fps: float, name: str) -> None:
        self._start_s, self._fps, self._name = start_s, fps, name
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._last_s = np.inf
        try:
            # Told its format, FFmpeg cannot take the file for a playlist of other files or URLs.
            self._file = av.open(str(path), format="mp4")
            self._stream = self._file.streams.video[0]
        except (av.FFmpegError, IndexError) as error:
            raise _damaged(name, first_line(error)) from None
        pixels = self._stream.codec_context.format
        if pixels and len(pixels.components) == 1 and pixels.components[0].bits > 8:
            self._file.close()
            raise depth_refusal(name)
        self._stream.codec_context.options = {"max_pixels": str(MAX_IMAGE_SIDE**2)}

    def picture(self, frame: int) -> Image:
        return np.ascontiguousarray(self.frame(frame).to_ndarray(format="rgb24"), np.uint8)

    def frame(self, frame: int) -> av.VideoFrame:
        wanted_s, half_s = self._start_s + frame / self._fps, 0.5 / self._fps
        try:
            if not half_s < wanted_s - self._last_s < _SEEK_PAST_S:
                self._file.seek(round(wanted_s * av.time_base))
                self._frames = self._file.decode(self._stream)
            found = next((f for f in self._frames if f.time > wanted_s - half_s), None)
        except av.FFmpegError as error:
            raise _damaged(self._name, first_line(error)) from None
        if found is None or found.time > wanted_s + half_s:
            raise _damaged(self._name, f"it has no frame {frame}")
        self._last_s = found.time
        return found

    def close(self) -> None:
        self._file.close()


class Stills:
    """Encoded pictures in a column of the episode's table."""

    def __init__(self, column: pa.ChunkedArray, name: str) -> None:
        self._column, self._name = column, name

    def picture(self, frame: int) -> Image:
        try:
            data = io.BytesIO(self._column[frame].as_py()["bytes"])
            picture = PIL.Image.open(data, formats=("PNG", "JPEG"))
            if picture.mode.startswith(("I", "F")):
                raise depth_refusal(self._name)
            return np.array(picture.convert("RGB"))
        except (OSError, KeyError, TypeError, PIL.Image.DecompressionBombError) as error:
            raise _damaged(self._name, first_line(error)) from None

    def close(self) -> None:
        pass


def depth_refusal(name: str) -> InputError:
    return InputError(
        f"{name} holds depth, which eva cannot give a policy as a colour picture. "
        "Use another of the dataset's cameras."
    )


def _damaged(name: str, cause: str) -> InputError:
    return InputError(f"{name} is damaged ({cause}). Restore it, or choose another episode.")

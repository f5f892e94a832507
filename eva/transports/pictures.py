"""Pictures as nodes send them, turned into RGB. FFmpeg does it, without holding the GIL."""

from collections.abc import Mapping
from typing import Any

import av
import numpy as np

from eva.core.limits import MAX_IMAGE_SIDE
from eva.core.values import Image

# ROS's name for an encoding: FFmpeg's name, and the bytes in a pixel.
_RAW = {
    "rgb8": ("rgb24", 3),
    "bgr8": ("bgr24", 3),
    "rgba8": ("rgba", 4),
    "bgra8": ("bgra", 4),
    "mono8": ("gray", 1),
    "mono16": ("gray16le", 2),
    "rgb16": ("rgb48le", 6),
    "bgr16": ("bgr48le", 6),
    "yuv422": ("uyvy422", 2),
    "uyvy": ("uyvy422", 2),
    "yuv422_yuy2": ("yuyv422", 2),
    "yuyv": ("yuyv422", 2),
    **{f"bayer_{tile}8": (f"bayer_{tile}8", 1) for tile in ("rggb", "bggr", "gbrg", "grbg")},
}
_COMPRESSED = {"jpeg": "mjpeg", "png": "png"}
_CHANNEL_AXES = ((), (1,), (3,), (4,))  # grey in two forms, colour, and colour with alpha


def from_array(pixels: Any, channels: str) -> Image:
    """A grey array, or one whose first channels are `bgr` or `rgb`. Raises ValueError."""
    if not isinstance(pixels, np.ndarray):
        raise ValueError("it is no array, not uint8 (height, width, 3)")
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in _CHANNEL_AXES:
        raise ValueError(f"it is {pixels.dtype} {pixels.shape}, not uint8 (height, width, 3)")
    _check_size(*pixels.shape[:2])
    if pixels.shape[2:] in ((), (1,)):
        return np.atleast_3d(pixels).repeat(3, axis=2)
    packed: Image = np.ascontiguousarray(pixels[..., :3])
    if channels == "rgb":
        return packed
    return from_frame(av.VideoFrame.from_numpy_buffer(packed, format="bgr24"))


def from_encoded(picture: Mapping[str, Any]) -> Image:
    """The fields of a ROS Image or CompressedImage. Raises ValueError."""
    encoding = picture["encoding"]
    try:
        if encoding in _COMPRESSED:
            pixels = from_frame(_decompress(_COMPRESSED[encoding], picture["data"]))
            return from_array(pixels, "bgr") if picture.get("swapped") else pixels
        if encoding in _RAW:
            return _from_rows(picture, *_RAW[encoding])
    except av.FFmpegError as error:
        raise ValueError(f"its {encoding} data is damaged: {error.strerror}") from None
    known = ", ".join([*_RAW, *_COMPRESSED])
    raise ValueError(f"its encoding is {encoding!r:.60}, which is none of {known}")


def from_frame(frame: av.VideoFrame) -> Image:
    _check_size(frame.height, frame.width)
    return np.ascontiguousarray(frame.to_ndarray(format="rgb24"), np.uint8)


def _check_size(height: int, width: int) -> None:
    if not (0 < height <= MAX_IMAGE_SIDE and 0 < width <= MAX_IMAGE_SIDE):
        raise ValueError(f"it is {width}x{height}, and a side must be 1 to {MAX_IMAGE_SIDE} pixels")


def _decompress(codec: str, data: bytes) -> av.VideoFrame:
    decoder: Any = av.CodecContext.create(codec, "r")
    decoder.options = {"max_pixels": str(MAX_IMAGE_SIDE**2)}
    decoder.thread_count = 1
    frames: list[av.VideoFrame] = decoder.decode(av.Packet(data))
    if not frames:
        raise ValueError("its data holds no picture")
    return frames[0]


def _from_rows(picture: Mapping[str, Any], pixel_format: str, pixel_bytes: int) -> Image:
    height, width, step, data = (picture[key] for key in ("height", "width", "step", "data"))
    _check_size(height, width)
    used = width * pixel_bytes
    if step < used or len(data) != height * step:
        raise ValueError(f"its {len(data)} bytes are not {height} rows of {width} pixels")
    rows = np.frombuffer(data, np.uint8).reshape(height, step)[:, :used]
    if pixel_format in ("rgb24", "bgr24"):  # the usual two, which this spares a copy
        return from_array(rows.reshape(height, width, 3), pixel_format[:3])
    if pixel_format.startswith("bayer") and (height % 2 or width % 2):
        raise ValueError(f"it is {width}x{height}, and a Bayer picture's sides must be even")
    if picture.get("big_endian"):
        pixel_format = pixel_format.replace("16le", "16be").replace("48le", "48be")
    frame = av.VideoFrame(width, height, pixel_format)
    np.frombuffer(memoryview(frame.planes[0]), np.uint8).reshape(height, -1)[:, :used] = rows
    return from_frame(frame)

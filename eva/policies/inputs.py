"""Where a frame's pictures and state go in a request, and in what shape."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, TypeGuard

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt

from eva.core.errors import InputError
from eva.core.limits import MAX_CHUNK_ROWS, MAX_IMAGE_SIDE
from eva.core.values import Floats, Frame, Image
from eva.robots.body import Body
from eva.robots.description import Robot

MAX_FRAMES = 64  # in one request

Offset = Annotated[int, Field(ge=-MAX_CHUNK_ROWS, le=0)]  # ticks before now
History = Annotated[tuple[Offset, ...], Field(min_length=1, max_length=MAX_FRAMES)]
Side = Annotated[int, Field(gt=0, le=MAX_IMAGE_SIDE)]
Size = tuple[Side, Side]  # height, width
Resize = Literal["pad", "stretch"]
Spans = dict[str, tuple[NonNegativeInt, NonNegativeInt]]  # for each key, columns [start, stop)


def camera_map(
    wanted: Mapping[str, str | None] | None, body: Body, optional: Collection[str] = ()
) -> dict[str, str]:
    """The rig's camera for each of the server's keys. With no map, the names are the same.

    A key that maps to None is left out, and so is an `optional` one that has no camera.
    """
    if wanted is None:
        return {name: name for name in body.camera_names}
    known = body.cameras if isinstance(body, Robot) else {}  # those that are switched off too
    cameras = {key: name for key, name in wanted.items() if name is not None}
    # A camera that nothing uses may be the missing one under another name.
    all_used = set(body.camera_names) <= set(cameras.values())
    for key in cameras.keys() & set(optional):
        if cameras[key] not in body.camera_names and (all_used or cameras[key] in known):
            del cameras[key]
    if missing := sorted(set(cameras.values()) - set(body.camera_names)):
        remedy = "Give one of these for each key, or null for a key that can be left out."
        if missing[0] in known:
            remedy = f"Set robot.cameras.{missing[0]}.enabled=true."
        pairs = ", ".join(f"{key}: {name}" for key, name in cameras.items())
        raise InputError(
            f"policy.cameras is {{{pairs}}}, but {body.name}'s cameras are "
            f"[{', '.join(body.camera_names)}]. {remedy}"
        )
    return cameras


def check_spans(spans: Spans, width: int, setting: str) -> None:
    for key, (start, stop) in spans.items():
        if not start < stop <= width:
            raise InputError(
                f"policy.{setting}.{key} is [{start}, {stop}], but there are {width} columns. "
                f"Give [start, stop] with start < stop <= {width}."
            )


def split(state: Floats, spans: Spans) -> dict[str, NDArray[np.float32]]:
    return {key: state[start:stop].astype(np.float32) for key, (start, stop) in spans.items()}


def is_size(sides: Any) -> TypeGuard[list[int]]:
    """Whether a server's value is the size of a picture that eva would make."""
    pair = isinstance(sides, list) and len(sides) == 2
    return pair and all(isinstance(side, int) and 0 < side <= MAX_IMAGE_SIDE for side in sides)


def fit(image: Image, size: tuple[int, int] | None, resize: Resize) -> Image:
    """Resize to (height, width). Padding repeats openpi's arithmetic, truncation included."""
    if size is None or image.shape[:2] == size:
        return image
    height, width = size
    if resize == "pad":
        ratio = max(image.shape[1] / width, image.shape[0] / height)
        height, width = (max(1, int(side / ratio)) for side in image.shape[:2])
    top, left = (size[0] - height) // 2, (size[1] - width) // 2
    canvas = np.zeros((*size, 3), np.uint8)
    resized = PIL.Image.fromarray(image).resize((width, height), PIL.Image.Resampling.BILINEAR)
    canvas[top : top + height, left : left + width] = np.asarray(resized)
    return canvas


def fit_cameras(
    frame: Frame, cameras: Mapping[str, str], size: tuple[int, int] | None, resize: Resize
) -> dict[str, Image]:
    """The picture for each key of a camera map, all at one size."""
    return {key: fit(frame.images[name], size, resize) for key, name in cameras.items()}

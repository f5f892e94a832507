"""An environment's pictures at one step."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from eva.core.errors import RigFault
from eva.core.values import Image
from eva.transports.gym_description import RENDER, as_picture, is_drawn, leaves_of, pick
from eva.transports.gym_link import Misreported


class StepPictures(Mapping[str, Image]):
    """Those that are not in the observation are drawn on the first look-up of any.

    An environment can only draw its present state, so they expire at its next step.
    """

    def __init__(
        self, paths: Mapping[str, str], observation: Any, render: Callable[[], Any]
    ) -> None:
        self._paths, self._observation = paths, observation
        self._render: Callable[[], Any] | None = render
        self._drawn: dict[str, Any] = {}

    def keep(self) -> None:
        if not self._drawn and any(map(is_drawn, self._paths.values())):
            if self._render is None:
                raise RigFault("A picture was looked up after the environment had moved on.")
            self._drawn[RENDER] = self._render()

    def expire(self) -> None:
        self._render = None

    def __getitem__(self, camera: str) -> Image:
        if drawn := is_drawn(path := self._paths[camera]):
            self.keep()
        try:
            given = pick(self._drawn if drawn else self._observation, path)
        except (LookupError, TypeError, ValueError):
            given = None
        views = [_picture(value, f"{path}.{key}".strip(".")) for key, value in leaves_of(given)]
        return views[0] if len(views) == 1 else _side_by_side(views or [_picture(None, path)])

    def __contains__(self, camera: object) -> bool:
        return camera in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def _picture(value: Any, path: str) -> Image:
    if (picture := as_picture(value)) is not None:
        return picture
    found = f"{value!r:.40}"
    if isinstance(value, np.ndarray):
        found = f"{value.dtype} of shape {value.shape}"
    raise Misreported(
        f"The environment gave {found} at {path}, where an RGB picture is expected: bytes, or "
        "floats from 0 to 1. Choose the cameras with transport.images, which may be {}."
    )


def _side_by_side(views: list[Image]) -> Image:
    """`render()` may give one for each camera."""
    height = max(map(len, views))
    return np.hstack([np.pad(view, ((0, height - len(view)), (0, 0), (0, 0))) for view in views])

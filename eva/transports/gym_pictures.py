"""An environment's pictures at one step."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from eva.core.errors import RigFault
from eva.core.values import Image
from eva.transports.gym_description import RENDER, is_drawn, is_picture, pick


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
            picture: Image = pick(self._drawn if drawn else self._observation, path)
        except (LookupError, TypeError, ValueError):
            raise RigFault(f"The environment gave no picture at {path}.") from None
        if not is_picture(picture):
            raise RigFault(f"The environment's {path} is not a uint8 array of (height, width, 3).")
        return picture

    def __contains__(self, camera: object) -> bool:
        return camera in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)

"""Pictures that are drawn or fetched only if somebody looks at them."""

from __future__ import annotations

from typing import Any, Callable, Dict, Iterable, Iterator, MutableMapping

_UNSEEN = object()


class LazyPictures(MutableMapping[str, Any], Dict[str, Any]):  # type: ignore[misc]
    """A dict by camera. A copy or a pickle of it is a plain dict that holds every picture."""

    def __init__(self, cameras: Iterable[str], look_up: Callable[[str], Any]) -> None:
        dict.__init__(self, dict.fromkeys(cameras, _UNSEEN))
        self._look_up = look_up

    def __getitem__(self, camera: str) -> Any:
        if dict.__getitem__(self, camera) is _UNSEEN:
            self[camera] = self._look_up(camera)
        return dict.__getitem__(self, camera)

    def __iter__(self) -> Iterator[str]:
        # With an iterator of its own, `dict(self)` and `{**self}` go through `__getitem__`.
        return dict.__iter__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    __setitem__, __delitem__ = dict.__setitem__, dict.__delitem__
    __len__, __contains__ = dict.__len__, dict.__contains__

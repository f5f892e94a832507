"""Pictures that are drawn or fetched only if somebody looks at them."""

from __future__ import annotations

from typing import Any, Callable, Dict, Iterable, Iterator, MutableMapping

_UNSEEN = object()
_MIXINS: Any = MutableMapping


class LazyPictures(Dict[str, Any]):
    """A dict by camera. A copy or a pickle of it is a plain dict that holds every picture."""

    # dict's own would pass `__getitem__` by.
    get, items, values = _MIXINS.get, _MIXINS.items, _MIXINS.values
    popitem, setdefault = _MIXINS.popitem, _MIXINS.setdefault

    def __init__(self, cameras: Iterable[str], look_up: Callable[[str], Any]) -> None:
        super().__init__(dict.fromkeys(cameras, _UNSEEN))
        self._look_up = look_up

    def __getitem__(self, camera: str) -> Any:
        if super().__getitem__(camera) is _UNSEEN:
            self[camera] = self._look_up(camera)
        return super().__getitem__(camera)

    def __iter__(self) -> Iterator[str]:
        # With an iterator of its own, `dict(self)` and `{**self}` go through `__getitem__`.
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def pop(self, camera: str, *default: Any) -> Any:
        self.get(camera)
        return super().pop(camera, *default)

"""A user's function as a source of chunks."""

from __future__ import annotations

import inspect
from typing import Any, Iterator, Mapping

import numpy as np

from ..digests import digest_object
from ..host import ask, find


def own_copy(raw: Any) -> Any:
    """An observation as it was before it crossed a pipe: arrays writable, and tuples as tuples."""
    if isinstance(raw, np.ndarray):
        return raw.copy()
    if isinstance(raw, dict):
        return {key: own_copy(value) for key, value in raw.items()}
    return tuple(map(own_copy, raw)) if isinstance(raw, list) else raw


class FunctionHost:
    """Runs in eva's process or in the function's own."""

    def load(self, function: str | None, factory: str | None, args: Mapping[str, Any]) -> Any:
        return self.adopt(find(factory)(**args) if factory else find(str(function)))

    def adopt(self, function: Any) -> Any:
        """Return its identity: the one that it gives, or else a digest."""
        if not callable(function):
            raise TypeError(f"a {type(function).__name__} cannot be called")
        self._function = function
        given = getattr(function, "identity", None)
        return {"sha256": digest_object(function)} if given is None else {"given": str(given)}

    def reset(self, seed: int) -> None:
        if reset := getattr(self._function, "reset", None):
            reset(**({"seed": seed} if "seed" in inspect.signature(reset).parameters else {}))

    def batched(self) -> bool:
        return bool(getattr(self._function, "batched", False))

    def act(self, observations: list[dict[str, Any]]) -> list[Any]:
        """(rows, columns) for each. A function that is not `batched` gets one at a time."""
        for observation in observations:
            observation["state"] = np.array(observation["state"])  # the function may change it
        if not self.batched():
            return [_rows(self._function(observation)) for observation in observations]
        answers = self._function(observations)
        if len(answers) != len(observations):
            raise ValueError(f"it gave {len(answers)} answers to {len(observations)} observations")
        return [_rows(answer) for answer in answers]

    def act_apart(self, observations: list[dict[str, Any]]) -> list[Any]:
        """In a process of its own. Where `images` holds only names, each is fetched on request."""
        fetched = []
        for place, observation in enumerate(observations):
            if "raw" in observation:
                observation["raw"] = own_copy(observation["raw"])
            if isinstance(cameras := observation["images"], list):
                observation["images"] = _Fetched(place, cameras)
                fetched.append(observation["images"])
        try:
            return self.act(observations)
        finally:
            for images in fetched:
                images.place = None


class _Fetched(Mapping[str, Any]):
    def __init__(self, place: int, cameras: list[str]) -> None:
        self.place: int | None = place  # in the running call's batch
        self._images: dict[str, Any] = dict.fromkeys(cameras)

    def __getitem__(self, camera: str) -> Any:
        if self._images[camera] is None and self.place is not None:
            self._images[camera] = ask([self.place, camera])
        if self._images[camera] is None:
            raise RuntimeError(f"{camera} must be looked up during the call that it came with")
        return self._images[camera]

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)


def _rows(answer: Any) -> Any:
    """From one row or a chunk, with or without a batch axis of 1."""
    if hasattr(answer, "detach"):  # a torch tensor, on any device and of any precision
        answer = answer.detach().cpu().double().numpy()
    rows = np.atleast_2d(np.array(answer))
    if rows.dtype.kind not in "fiub":
        raise TypeError(f"it returned {answer!r:.60}, where numbers are expected")
    return (rows[0] if rows.ndim == 3 and len(rows) == 1 else rows).astype(np.float64)

"""A user's function as a source of chunks."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any, Mapping

import numpy as np

from ..digests import digest_code
from ..host import ask, find
from ..pictures import LazyPictures


class BadAnswer(Exception):
    """What the function did wrong without raising. The message has no subject."""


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
        """Return its identity: the one that it gives, or else a digest of its code."""
        if not callable(function):
            raise TypeError(f"a {type(function).__name__} cannot be called")
        self._function = function
        given = getattr(function, "identity", None)
        return {"code": digest_code(function)} if given is None else {"given": str(given)}

    def reset(self, seed: int) -> None:
        if reset := _reset_of(self._function):
            reset(**({"seed": seed} if "seed" in inspect.signature(reset).parameters else {}))

    def batched(self) -> bool:
        """Whether several trials may share it. One that has a `reset` keeps a trial's state."""
        return self._takes_lists() and not _reset_of(self._function)

    def act(self, observations: list[dict[str, Any]]) -> list[Any]:
        """(rows, columns) for each. A function that is not `batched` gets one at a time."""
        observations = [_own(observation) for observation in observations]
        if not self._takes_lists():
            return [_rows(self._function(observation)) for observation in observations]
        count, answers = len(observations), self._function(observations)
        if isinstance(answers, (tuple, Mapping)) or not hasattr(answers, "__len__"):
            raise BadAnswer(f"returned {answers!r:.60}, where a list of answers is expected")
        if len(answers) != count:
            raise BadAnswer(f"gave {len(answers)} answers to {count} observations")
        return [_rows(answer) for answer in answers]

    def act_apart(self, observations: list[dict[str, Any]]) -> list[Any]:
        """In a process of its own. Where `images` holds only names, each is fetched on request."""
        running = True

        def fetch(place: int, camera: str) -> Any:
            if not running or (picture := ask([place, camera])) is None:
                raise RuntimeError(f"{camera} must be looked up during the call that it came with")
            return picture

        for place, observation in enumerate(observations):
            if isinstance(cameras := observation["images"], list):
                observation["images"] = LazyPictures(cameras, partial(fetch, place))
        try:
            return self.act(observations)
        finally:
            running = False

    def _takes_lists(self) -> bool:
        if (batched := getattr(self._function, "batched", False)) not in (True, False, None):
            raise BadAnswer(f"has batched={batched!r:.60}, where True or False is expected")
        return bool(batched)


def _reset_of(function: Any) -> Any:
    """Its own, or that of the object whose method it is, as with `model.select_action`."""
    if (reset := getattr(function, "reset", None)) is not None:
        if not callable(reset):
            raise BadAnswer(f"has reset={reset!r:.60}, where a function is expected")
        return reset
    if isinstance(function, partial):
        return _reset_of(function.func)
    reset = getattr(getattr(function, "__self__", None), "reset", None)
    return reset if inspect.ismethod(reset) and _needs_only_a_seed(reset) else None


def _needs_only_a_seed(function: Any) -> bool:
    return all(
        p.name == "seed" or p.default is not p.empty or p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        for p in inspect.signature(function).parameters.values()
    )


def _own(observation: dict[str, Any]) -> dict[str, Any]:
    """A copy that the function may change, even if it is asked about this moment again."""
    images = observation["images"]
    own = {key: own_copy(value) for key, value in observation.items() if key != "images"}
    return {**own, "images": LazyPictures(images, lambda camera: np.array(images[camera]))}


def _rows(answer: Any) -> Any:
    """From one row or a chunk, with or without a batch axis of 1."""
    # In (action, state) or (action, value), the second would be run as a row.
    if isinstance(answer, tuple) and any(getattr(item, "ndim", 0) for item in answer):
        raise BadAnswer("returned a tuple of arrays. Return the actions alone")
    if hasattr(answer, "detach"):  # a torch tensor, on any device and of any precision
        answer = answer.detach().cpu().double().numpy()
    try:
        rows = np.atleast_2d(np.array(answer))
    except ValueError:
        raise BadAnswer(f"returned {answer!r:.60}, whose rows differ in length") from None
    if rows.dtype.kind not in "fiub" and rows.dtype.name != "bfloat16":  # JAX's
        raise BadAnswer(f"returned {answer!r:.60}, where numbers are expected")
    return (rows[0] if rows.ndim == 3 and len(rows) == 1 else rows).astype(np.float64)

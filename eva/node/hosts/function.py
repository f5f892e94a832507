"""A user's function as a source of chunks."""

from __future__ import annotations

import inspect
from typing import Any, Mapping

import numpy as np

from ..digests import digest_object
from ..host import find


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

    def act(self, observation: dict[str, Any]) -> Any:
        """(rows, columns), from one row or a chunk, with or without a batch axis of 1."""
        observation["state"] = np.array(observation["state"])  # the function may change it
        answer = self._function(observation)
        if hasattr(answer, "detach"):  # a torch tensor, on any device and of any precision
            answer = answer.detach().cpu().double().numpy()
        rows = np.atleast_2d(np.array(answer))
        if rows.dtype.kind not in "fiub":
            raise TypeError(f"it returned {answer!r:.60}, where numbers are expected")
        return (rows[0] if rows.ndim == 3 and len(rows) == 1 else rows).astype(np.float64)

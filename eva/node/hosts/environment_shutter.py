"""robosuite takes pictures part of the way through a step. This draws those pictures later."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from robosuite.utils.observables import sensor

_PLACEMENTS = [f"{kind}_x{part}" for kind in ("geom", "site", "cam") for part in ("pos", "mat")] + [
    "light_xpos",
    "light_xdir",
]


class Shutter:
    """Its `sensor` stands in for a camera's, and only notes where everything was."""

    def __init__(self, sim: Any) -> None:
        self._sim = sim
        self._seen = self._placements()

        def note(obs_cache: Any) -> Any:
            self._seen = self._placements()
            return np.zeros(1)

        self.sensor = sensor(modality="image")(note)

    def draw(self, cameras: Sequence[str], size: int) -> dict[str, Any]:
        """By camera, with the lowest row first."""
        now = self._placements()
        self._place(self._seen)
        pictures = {c: self._sim.render(camera_name=c, width=size, height=size) for c in cameras}
        self._place(now)
        return pictures

    def _placements(self) -> dict[str, Any]:
        return {name: getattr(self._sim.data, name).copy() for name in _PLACEMENTS}

    def _place(self, placements: dict[str, Any]) -> None:
        for name, values in placements.items():
            getattr(self._sim.data, name)[:] = values

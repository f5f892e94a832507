"""What a judge is shown. It crosses to the judge's own process as plain values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Recording:
    """A trial, or one moment of it. Nothing in it tells which candidate ran."""

    instruction: str
    milestones: list[str]  # their names, in order
    criteria: list[str]  # one for each, perhaps empty
    duration_s: float
    states: NDArray[np.float64]  # (frames, columns), in the rig's own units
    times_s: NDArray[np.float64]  # (frames,)
    pictures: dict[str, NDArray[np.uint8]]  # by camera: (n, height, width, 3), RGB
    picture_times_s: NDArray[np.float64]  # (n,): evenly spread, and ending on the last frame
    environment: NDArray[np.float64] | None = None  # (frames, columns): a simulator's true state

    def __getitem__(self, field: str) -> Any:
        """It can be read as a policy's function reads its observation."""
        return vars(self)[field]

"""Which of a trial's frames are worth learning from."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from eva.core.settings import Settings
from eva.core.values import Floats
from eva.episodes.names import ACTION, STATE
from eva.publish.dataset.layout import Layout
from eva.robots.description import PER_RADIAN
from eva.store.tables import matrix, read_table

type Frames = NDArray[np.int64]  # numbers of a trial's frames, rising

LEAD_IN_S = 1.0  # of the policy's own driving before a correction
STILL_RAD = 0.005  # a joint that stays this near to where it starts, or ends, is idle
STILL_GRIPPER = 0.02  # likewise, as a share of the gripper's travel


class Recipe(Settings):
    """What is taken from each trial."""

    cameras: bool = True
    environment: bool = True
    corrections: bool = False
    trim: bool = False


def stretches(folder: Path, frames: pa.Table, layout: Layout, recipe: Recipe) -> list[Frames]:
    """The frames of each episode that a trial gives. It may give none."""
    every, driven = np.arange(len(frames)), frames["intervention"].to_numpy()
    wanted = driven | ~_waiting(folder, frames) if recipe.trim else np.ones(len(frames), bool)
    parts = np.split(every, np.flatnonzero(np.diff(driven)) + 1) if recipe.corrections else [every]
    found, before = [], every[:0]
    for part in parts:
        kept = part[wanted[part]]
        if recipe.corrections and not driven[part[0]]:
            before = kept[-max(1, round(LEAD_IN_S * layout.fps)) :]
        elif len(kept := _without_idle_ends(kept, frames, layout) if recipe.trim else kept):
            found.append(np.concatenate([before, kept]))
    return found


def _waiting(folder: Path, frames: pa.Table) -> NDArray[np.bool_]:
    """Whether each frame fell in a tick in which the robot held, for want of a chunk."""
    ticks = read_table(folder, "ticks")
    held = np.append(False, ticks["target"].is_null().to_numpy())  # a person's driving has no ticks
    tick = np.searchsorted(ticks["time_s"].to_numpy(), frames["time_s"].to_numpy(), "right")
    return np.asarray(held[tick], bool)


def _without_idle_ends(kept: Frames, frames: pa.Table, layout: Layout) -> Frames:
    """From the last frame before anything moves, to the first in which all has come to rest."""
    if not len(kept):
        return kept
    names = {STATE: "state", ACTION: "action"}
    values = np.hstack([matrix(frames[names[key]])[kept] for key in layout.columns])
    still = np.concatenate([_still(layout, key) for key in layout.columns])

    def differing(row: Floats) -> NDArray[Any]:
        return np.flatnonzero((abs(values - row) > still).any(axis=1))

    started, unsettled = differing(values[0]), differing(values[-1])
    if not len(started):
        return kept[:0]
    return kept[started[0] - 1 : max([started[0] - 1, *unsettled[-1:]]) + 2]


def _still(layout: Layout, key: str) -> Floats:
    """In units that eva does not know, any change is motion."""
    still = np.full(len(layout.columns[key]), STILL_RAD * PER_RADIAN.get(layout.units, 0.0))
    for column, gripper in layout.gripper_columns(key).items():
        still[column] = STILL_GRIPPER * abs(gripper.open - gripper.closed)
    return still

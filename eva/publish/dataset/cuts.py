"""Which of a trial's frames are worth learning from."""

from collections.abc import Iterator
from itertools import groupby, pairwise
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
    every, helped = np.arange(len(frames)), frames["intervention"].to_numpy()
    if recipe.corrections:
        parts = list(_corrections(_driven_by(folder, frames), helped, layout.fps))
    else:
        parts = [(every[:0], every[helped | ~_waiting(folder, frames)] if recipe.trim else every)]
    if recipe.trim:
        parts = [(lead_in, _without_idle_ends(kept, frames, layout)) for lead_in, kept in parts]
    return [np.concatenate([lead_in, kept]) for lead_in, kept in parts if len(kept)]


def _corrections(
    driven_by: NDArray[np.str_], helped: NDArray[np.bool_], fps: float
) -> Iterator[tuple[Frames, Frames]]:
    """Each takeover from the policy that was not abandoned: its lead-in, and its own frames.

    Frames in which the robot held are left out. It goes on from where it stood, so nothing jumps.
    """
    moving = np.flatnonzero(driven_by != "nobody").tolist()
    turns = [(who, np.array([*turn])) for who, turn in groupby(moving, driven_by.__getitem__)]
    for ((first, before), (second, own)), (third, _) in zip(
        pairwise(turns), [*turns[2:], ("nobody", None)], strict=False
    ):
        if (first, second) == ("policy", "person") and third != "eva":
            last_locked = before[helped[before]].max(initial=-1)
            yield before[before > last_locked][-max(1, round(LEAD_IN_S * fps)) :], own


def _driven_by(folder: Path, frames: pa.Table) -> NDArray[np.str_]:
    """As recorded. For an older recording, a policy's commands are those that name a chunk."""
    if "driven_by" in frames.column_names and not frames["driven_by"].null_count:
        return np.array(frames["driven_by"].to_pylist())
    commands = read_table(folder, "commands")
    at = np.searchsorted(commands["time_s"].to_numpy(), frames["time_s"].to_numpy(), "right")
    chunks = np.array([-1, *map(len, commands["chunks"].to_pylist())])[at]  # -1: no command yet
    person = frames["intervention"].to_numpy() & (chunks <= 0)
    neither = ~person & (chunks == 0)
    moved = (abs(np.diff(matrix(frames["action"]), axis=0)) > 0).any(axis=1)
    eva = np.append(False, moved & neither[1:] & neither[:-1])
    return np.select([person, eva, neither], ["person", "eva", "nobody"], "policy")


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

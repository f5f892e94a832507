"""Where rays from one origin meet a box, a cylinder or a capsule.

Everything is in the shape's own frame, with MuJoCo's sizes. Rays are (3, n) unit vectors. Each
function gives (n,) distances, which are NaN or infinite for a miss, and (3, n) normals.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.sim.shapes import BOX, CAPSULE, CYLINDER

type Singles = NDArray[np.floating[Any]]  # single precision, which halves the cost
type Hits = tuple[Singles, Singles]


def _box(size: Singles, origin: Singles, rays: Singles) -> Hits:
    entries, exits = _slabs(size, origin, rays)
    entry = entries.max(axis=0)
    return np.where(entry <= exits.min(axis=0), entry, np.inf), np.copysign(entries == entry, -rays)


def _cylinder(size: Singles, origin: Singles, rays: Singles) -> Hits:
    side_entry, side_exit = _round(size[0], origin[:2], rays[:2])
    cap_entry, cap_exit = _slabs(size[1], origin[2], rays[2])
    entry = np.maximum(side_entry, cap_entry)
    on_cap = cap_entry > side_entry
    normals = (origin + rays * entry) * (~on_cap / size[0])
    normals[2] = np.copysign(on_cap, -rays[2])
    return np.where(entry <= np.minimum(side_exit, cap_exit), entry, np.inf), normals


def _capsule(size: Singles, origin: Singles, rays: Singles) -> Hits:
    # It is a ball, slid along the axis to where the ray meets the endless cylinder.
    side_entry, _ = _round(size[0], origin[:2], rays[:2])
    from_ball = origin.repeat(rays.shape[1], axis=1)
    from_ball[2] -= (origin[2] + rays[2] * side_entry).clip(-size[1], size[1])
    entry, _ = _round(size[0], from_ball, rays)
    return entry, (from_ball + rays * entry) / size[0]


def _slabs(half: Singles, origin: Singles, rays: Singles) -> tuple[Singles, Singles]:
    """Where rays enter and leave the space between two planes, on each axis given."""
    ahead = np.copysign(half, rays)
    return (-origin - ahead) / rays, (ahead - origin) / rays


def _round(radius: Singles, origin: Singles, rays: Singles) -> tuple[Singles, Singles]:
    """Where rays enter and leave a ball or, given two axes, an endless cylinder."""
    squares = (rays * rays).sum(axis=0)
    nearest = (origin * rays).sum(axis=0) / -squares
    offsets = origin + rays * nearest
    half_chord = np.sqrt((radius**2 - (offsets * offsets).sum(axis=0)) / squares)
    return nearest - half_chord, nearest + half_chord


MEET: dict[int, Callable[[Singles, Singles, Singles], Hits]] = {
    int(BOX): _box,
    int(CYLINDER): _cylinder,
    int(CAPSULE): _capsule,
}

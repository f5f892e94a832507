"""The shapes that the world is built from, and how each takes part in pictures and contacts."""

from enum import IntEnum
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

type Colour = tuple[float, float, float]

BOX = mujoco.mjtGeom.mjGEOM_BOX
CAPSULE = mujoco.mjtGeom.mjGEOM_CAPSULE
CYLINDER = mujoco.mjtGeom.mjGEOM_CYLINDER

TO_LIGHT = np.array([0.3, -0.35, 0.887])  # a unit vector

# Contact masks. Things touch hands and one another; hands pass through hands.
THING = {"contype": 1, "conaffinity": 3}
HAND = {"contype": 2, "conaffinity": 0}


class Layer(IntEnum):
    """A geom's group. MuJoCo's own renderer shows the first three."""

    GROUND = 0  # never moves, and shadows fall on it
    SOLID = 1  # casts a shadow
    PAINT = 2  # a flat box that lies on the ground: rays pass through it
    HIDDEN = 3


def add_shape(
    body: Any, kind: Any, size: ArrayLike, colour: Colour, layer: Layer = Layer.SOLID, **more: Any
) -> None:
    """Add a geom that has no mass and touches nothing, unless `more` says otherwise."""
    inert = {"contype": 0, "conaffinity": 0, "mass": 0}
    size = np.resize(size, 3)
    body.add_geom(type=kind, size=size, rgba=(*colour, 1), group=layer, **inert | more)

"""The shapes that the world is built from, and how each takes part in pictures and contacts."""

from enum import IntEnum
from itertools import product
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from eva.core.values import Floats

type Colour = tuple[float, float, float]

BOX = mujoco.mjtGeom.mjGEOM_BOX
CAPSULE = mujoco.mjtGeom.mjGEOM_CAPSULE
CYLINDER = mujoco.mjtGeom.mjGEOM_CYLINDER

TO_LIGHT = np.array([0.4, 0.1, 0.911])  # a unit vector
SKY: Colour = (0.80, 0.84, 0.89)
CORNERS = np.array(list(product((-1, 1), repeat=3)))

# Contact masks: each kind touches the two others, and never its own.
FIXTURE: dict[str, Any] = {"contype": 1, "conaffinity": 6}
HAND: dict[str, Any] = {"contype": 2, "conaffinity": 5}
PROP: dict[str, Any] = {"contype": 4, "conaffinity": 3}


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


def corners(model: Any, data: Any, geoms: NDArray[np.intp]) -> Floats:
    """(geoms, 8, 3): where the corners of each one's bounding box are."""
    turns = data.geom_xmat[geoms].reshape(-1, 3, 3)
    local = CORNERS * model.geom_aabb[geoms, None, 3:]
    return np.asarray(local @ turns.mT + data.geom_xpos[geoms, None])


def pose(model: Any, data: Any, positions: Floats) -> None:
    """Put every geom, camera and light where these joint positions leave it."""
    data.qpos = positions
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_camlight(model, data)
    if model.nflex:
        mujoco.mj_flex(model, data)


def sheets(model: Any, data: Any) -> tuple[Floats, Floats]:
    """The (n, 3, 3) corners and the (n, 3) colours of the triangles of every flat flex."""
    corners, colours = [np.empty((0, 3, 3))], [np.empty((0, 3))]
    for flex in np.flatnonzero(model.flex_dim == 2):
        count, start = model.flex_elemnum[flex], model.flex_elemdataadr[flex]
        points = model.flex_vertadr[flex] + model.flex_elem[start : start + 3 * count]
        corners.append(data.flexvert_xpos[points].reshape(-1, 3, 3))
        colours.append(np.tile(model.flex_rgba[flex, :3], (count, 1)))
    return np.concatenate(corners), np.concatenate(colours)

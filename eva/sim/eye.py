"""What one camera sees from one pose. Importing this loads Numba."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats, Image
from eva.sim import rays
from eva.sim.rays import FAR, Canvas
from eva.sim.shadows import to_map
from eva.sim.shapes import SKY, TO_LIGHT

type Mask = NDArray[np.bool_]


class Eye:
    """It looks along its -z, and starts with a copy of a `backdrop`, or else with the sky."""

    def __init__(self, model: Any, data: Any, camera: int, backdrop: Canvas | None = None) -> None:
        self._model = model
        self._place, self._turn = data.cam_xpos[camera], data.cam_xmat[camera].reshape(3, 3)
        width, height = tuple(map(int, model.cam_resolution[camera]))
        self._focal = _focal_length(height, model.cam_fovy[camera])
        self._rays = pixel_rays(width, height, model.cam_fovy[camera])
        depths, colours, texels = backdrop or _sky(width, height)
        self.canvas = Canvas(depths.copy(), colours.copy(), texels.copy())

    def add_ground(self, data: Any, chosen: Mask) -> None:
        self.add(data, chosen)
        rays.place_on_map(self.canvas, self._rays, to_map(self._place, self._turn))

    def add(self, data: Any, chosen: Mask) -> None:
        model, geoms = self._model, np.flatnonzero(chosen)
        back = data.geom_xmat[geoms].reshape(-1, 3, 3).mT  # into each geom's frame
        origins = (back @ (self._place - data.geom_xpos[geoms])[..., None])[..., 0]
        looks = model.geom_size[geoms], model.geom_aabb[geoms, 3:], model.geom_rgba[geoms, :3] * 255
        shapes = np.stack([*looks, origins, back @ TO_LIGHT], axis=1)
        for shape in zip(model.geom_type[geoms].tolist(), shapes, back @ self._turn, strict=True):
            rays.add_shape(self.canvas, self._rays, self._focal, *shape)

    def add_triangles(self, triangles: Floats, tints: Floats) -> None:
        """They hide each other in the order of their heights, as the layers of a cloth do."""
        order = triangles[..., 2].sum(axis=1).argsort()
        local, sun = (triangles[order] - self._place) @ self._turn, tuple(TO_LIGHT @ self._turn)
        rays.add_triangles(self.canvas, self._rays, self._focal, local, tints[order], sun)

    def picture(self, light: NDArray[np.uint8]) -> Image:
        """`light` is the shadow map."""
        rays.develop(self.canvas, light, picture := np.empty_like(self.canvas.colours))
        return picture


@cache
def _sky(width: int, height: int) -> Canvas:
    colours = np.full((height, width, 3), np.multiply(SKY, 255), np.uint8)
    shape = height, width
    return Canvas(np.full(shape, FAR, np.float32), colours, np.zeros(shape, np.uint32))


def _focal_length(height: int, fov_deg: float) -> float:
    return float(height / 2 / np.tan(np.radians(fov_deg) / 2))


@cache
def pixel_rays(width: int, height: int, fov_deg: float) -> Floats:
    """(3, height, width) unit vectors in the camera's frame."""
    x, y = np.meshgrid(*(np.arange(side) + (1 - side) / 2 for side in (width, height)))
    along = np.stack([x, -y, np.full_like(x, -_focal_length(height, fov_deg))])
    return np.asarray(along / np.linalg.norm(along, axis=0))

"""What one camera sees from one pose. Importing this loads Numba."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture
from PIL import ImageDraw

from eva.core.values import Floats, Image
from eva.sim import rays
from eva.sim.rays import AMBIENT, FAR, LAMP, NEAR, SUN, Canvas
from eva.sim.shadows import to_map
from eva.sim.shapes import SKY, TO_LIGHT

type Mask = NDArray[np.bool_]

_BACK = 0.65  # the back of a sheet is darker, so that a fold shows


class Eye:
    """It looks along its -z, and starts with a copy of a `backdrop`, or else with the sky."""

    def __init__(self, model: Any, data: Any, camera: int, backdrop: Canvas | None = None) -> None:
        self._model = model
        self._place, self._turn = data.cam_xpos[camera], data.cam_xmat[camera].reshape(3, 3)
        self._size = width, height = tuple(map(int, model.cam_resolution[camera]))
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

    @np.errstate(divide="ignore", invalid="ignore")  # those seen edge on
    def add_triangles(self, triangles: Floats, tints: Floats) -> None:
        """They hide each other in the order of their heights, as the layers of a cloth do."""
        local = (triangles - self._place) @ self._turn
        normals = np.cross(local[:, 1] - local[:, 0], local[:, 2] - local[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        offsets = (normals * local[:, 0]).sum(axis=1)  # negative if the front is seen
        facing = normals * -np.sign(offsets)[:, None]
        light = AMBIENT + SUN * (facing @ (TO_LIGHT @ self._turn)).clip(min=0)
        light = (light + LAMP * abs(facing[:, 2])) * np.where(offsets < 0, 1, _BACK)
        size = self._size
        pixels = local[..., :2] / local[..., 2:] * (-self._focal, self._focal) + np.divide(size, 2)
        numbers = Picture.new("I", (size[0], size[1]), -1)
        pen, order = ImageDraw.Draw(numbers), triangles[..., 2].sum(axis=1).argsort()
        in_view = ((pixels.max(axis=1) >= -1) & (pixels.min(axis=1) <= size)).all(axis=1)
        order = order[(in_view & (local[..., 2] < -NEAR).all(axis=1))[order]]
        for number, outline in zip(
            order.tolist(), pixels[order].reshape(-1, 6).tolist(), strict=True
        ):
            pen.polygon(outline, number)
        colours = (255 * tints * light[:, None]).astype(np.uint8)
        planes = normals / offsets[:, None]
        rays.add_planes(self.canvas, self._rays, np.asarray(numbers), planes, colours)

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

"""Cameras that need no GL library.

Each shape is cast only in the rectangle that it covers, and the shapes that have not moved since
the scene was staged are cast once for each camera that has not moved either. A picture depends on
its own state and the staged one, never on what was drawn in between.
"""

import threading
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image as Picture
from PIL import ImageDraw

from eva.core.errors import InputError
from eva.core.values import Floats, Image
from eva.sim.rays import MEET, Singles
from eva.sim.shadows import ShadowMap, texels
from eva.sim.shapes import CORNERS, SKY, TO_LIGHT, Layer, corners, pose, sheets

type Mask = NDArray[np.bool_]

_STILL = 1e-4  # a change of position (m) or of a rotation matrix below this is no movement
_NEAR, _FAR = 0.005, 100  # metres; a camera sees only what lies between
# A sun, and a lamp on the camera so that no side of a shape is flat.
_AMBIENT, _SUN, _LAMP = 0.42, 0.38, 0.2
_BACK = 0.65  # the back of a sheet is darker, so that a fold shows
_EDGES = np.array(
    [e for e in combinations(range(8), 2) if (CORNERS[e[0]] != CORNERS[e[1]]).sum() == 1]
).T


@dataclass
class _Canvas:
    """What each pixel shows, before shadows fall."""

    depths: Singles  # (height, width)
    colours: NDArray[np.uint16]  # (3, height, width), up to 255
    texels: NDArray[np.intp]  # (height, width), in the shadow map

    def copy(self) -> "_Canvas":
        return _Canvas(self.depths.copy(), self.colours.copy(), self.texels.copy())


class RayCaster:
    """Draws any state of one model. Safe to call from several threads."""

    def __init__(self, model: Any, staged: Floats) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._start, self._now = mujoco.MjData(model), mujoco.MjData(model)
        pose(self._model, self._start, staged)
        self._posed: Floats | None = None
        self._shadows = ShadowMap(model)
        self._backdrops: dict[int, tuple[bytes, _Canvas]] = {}  # by camera, for one set of shapes
        self._ground = model.geom_group == Layer.GROUND
        self._solid = model.geom_group == Layer.SOLID
        if not set(model.geom_type[self._ground | self._solid].tolist()) <= MEET.keys():
            raise InputError(
                "transport.renderer=rays draws only boxes, cylinders and capsules, and the task "
                "has another shape. A very short capsule makes a ball; or set the renderer to gl."
            )

    def draw(self, positions: Floats, camera: str) -> Image:
        start, now = self._start, self._now
        with self._lock:
            if positions is not self._posed:
                pose(self._model, now, positions)
                self._moved = _differ(
                    now.geom_xpos - start.geom_xpos, now.geom_xmat - start.geom_xmat
                )
                self._posed, self._light = positions, self._shadows.draw(start, now, self._moved)
            canvas = self._view(self._model.camera(camera).id)
            light = self._light.take(canvas.texels)
        return _soften(canvas.colours * light >> 8)

    def _view(self, camera: int) -> _Canvas:
        start, now = self._start, self._now
        if _differ(now.cam_xpos - start.cam_xpos, now.cam_xmat - start.cam_xmat)[camera]:
            eye = _Eye(self._model, now, camera)
            canvas = eye.see(now, self._ground, self._solid)
        else:
            eye, still = _Eye(self._model, start, camera), self._solid & ~self._moved
            if camera not in self._backdrops or self._backdrops[camera][0] != still.tobytes():
                self._backdrops[camera] = still.tobytes(), eye.see(start, self._ground, still)
            canvas = self._backdrops[camera][1].copy()
            eye.add(canvas, now, self._solid & self._moved)
        if self._model.nflex:
            eye.add_triangles(canvas, *sheets(self._model, now))
        return canvas


class _Eye:
    """One camera at one pose. It looks along its -z."""

    def __init__(self, model: Any, data: Any, camera: int) -> None:
        self._model = model
        self._place, self._turn = data.cam_xpos[camera], data.cam_xmat[camera].reshape(3, 3)
        self._width, self._height = map(int, model.cam_resolution[camera])
        self._focal = _focal_length(self._height, model.cam_fovy[camera])
        self._rays = pixel_rays(self._width, self._height, model.cam_fovy[camera])

    def see(self, data: Any, ground: Mask, solid: Mask) -> _Canvas:
        shape = self._height, self._width
        colours = np.empty((3, *shape), np.uint16)
        colours[:] = np.reshape(SKY, (3, 1, 1)) * 255
        canvas = _Canvas(np.full(shape, _FAR, np.float32), colours, np.zeros(shape, np.intp))
        self.add(canvas, data, ground)
        canvas.texels = texels(self._place, self._turn, self._rays * canvas.depths)
        self.add(canvas, data, solid)
        return canvas

    @np.errstate(divide="ignore", invalid="ignore")  # misses
    def add(self, canvas: _Canvas, data: Any, chosen: Mask) -> None:
        model, geoms = self._model, np.flatnonzero(chosen)
        back = data.geom_xmat[geoms].reshape(-1, 3, 3).mT  # into each geom's frame
        origins = _single(back @ (self._place - data.geom_xpos[geoms])[..., None])
        turns, suns = _single(back @ self._turn), _single(back @ TO_LIGHT * _SUN)
        sizes, tints = _single(model.geom_size[geoms, :, None]), model.geom_rgba[geoms, :3] * 255
        for at, (left, top, right, bottom) in enumerate(self._rectangles(data, geoms).tolist()):
            if left >= right or top >= bottom:
                continue
            window = np.s_[..., top:bottom, left:right]
            rays = turns[at] @ self._rays[window].reshape(3, -1)
            depths, normals = MEET[model.geom_type[geoms[at]]](sizes[at], origins[at], rays)
            depths = depths.reshape(bottom - top, -1)
            seen = (depths > _NEAR) & (depths < canvas.depths[window])
            if seen.any():
                light = np.maximum(suns[at] @ normals, 0) - _LAMP * (normals * rays).sum(axis=0)
                colours = tints[at, :, None, None] * (_AMBIENT + light.reshape(depths.shape))
                np.copyto(canvas.colours[window], colours.astype(np.uint16), where=seen)
                np.copyto(canvas.depths[window], depths, where=seen)
                np.copyto(canvas.texels[window], 0, where=seen)

    @np.errstate(divide="ignore", invalid="ignore")  # those seen edge on
    def add_triangles(self, canvas: _Canvas, triangles: Floats, tints: Floats) -> None:
        """They hide each other in the order of their heights, as the layers of a cloth do."""
        local = (triangles - self._place) @ self._turn
        normals = np.cross(local[:, 1] - local[:, 0], local[:, 2] - local[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        offsets = (normals * local[:, 0]).sum(axis=1)  # negative if the front is seen
        facing = normals * -np.sign(offsets)[:, None]
        light = _AMBIENT + _SUN * (facing @ (TO_LIGHT @ self._turn)).clip(min=0)
        light = (light + _LAMP * abs(facing[:, 2])) * np.where(offsets < 0, 1, _BACK)
        size = self._width, self._height
        pixels = local[..., :2] / local[..., 2:] * (-self._focal, self._focal) + np.divide(size, 2)
        numbers = Picture.new("I", size, -1)
        pen, order = ImageDraw.Draw(numbers), triangles[..., 2].sum(axis=1).argsort()
        order = order[(local[order, :, 2] < -_NEAR).all(axis=1)]
        for number, outline in zip(
            order.tolist(), pixels[order].reshape(-1, 6).tolist(), strict=True
        ):
            pen.polygon(outline, number)
        rows, columns = np.nonzero((shown := np.asarray(numbers)) >= 0)
        shown = shown[rows, columns]
        depths = offsets[shown] / (normals[shown] * self._rays[:, rows, columns].T).sum(axis=1)
        seen = (depths > _NEAR) & (depths < canvas.depths[rows, columns])
        rows, columns = rows[seen], columns[seen]
        canvas.colours[:, rows, columns] = (255 * tints * light[:, None])[shown[seen]].T
        canvas.depths[rows, columns], canvas.texels[rows, columns] = depths[seen], 0

    def _rectangles(self, data: Any, geoms: NDArray[np.intp]) -> NDArray[np.intp]:
        """(geoms, 4): the left, top, right and bottom of what each one's bounding box covers."""
        points = (corners(self._model, data, geoms) - self._place) @ self._turn * (1, -1, -1)
        one, other = points[:, _EDGES[0]], points[:, _EDGES[1]]
        share = (_NEAR - one[..., 2:]) / (other - one)[..., 2:]
        points = np.hstack([points, one + share * (other - one)])  # where edges pass the lens
        in_front = np.hstack([points[:, :8, 2:] > _NEAR, (share >= 0) & (share <= 1)])
        size = np.array([self._width, self._height])
        pixels = points[..., :2] / points[..., 2:] * self._focal + size / 2
        low = pixels.min(axis=1, where=in_front, initial=np.inf).clip(0, size)
        high = pixels.max(axis=1, where=in_front, initial=0).clip(0, size)
        return np.hstack([low, np.ceil(high)]).astype(np.intp)


def _single(values: Floats) -> Singles:
    return values.astype(np.float32)


def _differ(places: Floats, turns: Floats) -> Mask:
    return np.asarray(np.abs(np.hstack([places, turns])).max(axis=1) > _STILL)


def _soften(planes: NDArray[Any]) -> Image:
    """Average each pixel with three neighbours, which takes the steps off edges."""
    rows = np.concatenate([planes[:, :-1] + planes[:, 1:], 2 * planes[:, -1:]], axis=1)
    sums = np.concatenate([rows[..., :-1] + rows[..., 1:], 2 * rows[..., -1:]], axis=2)
    return np.stack(list((sums >> 2).astype(np.uint8)), axis=-1)


def _focal_length(height: int, fov_deg: float) -> float:
    return float(height / 2 / np.tan(np.radians(fov_deg) / 2))


@cache
def pixel_rays(width: int, height: int, fov_deg: float) -> Singles:
    """(3, height, width) unit vectors in the camera's frame."""
    x, y = np.meshgrid(*(np.arange(side) + (1 - side) / 2 for side in (width, height)))
    rays = np.stack([x, -y, np.full_like(x, -_focal_length(height, fov_deg))])
    return _single(rays / np.linalg.norm(rays, axis=0))

"""Cameras that need no GL library: MuJoCo casts the rays, and numpy shades what they hit.

Each camera's view of the staged scene is cast once. While the camera stays where it was, later
pictures cast rays only into the tiles that a moved shape covers, or covered at the start. So a
picture depends on its own state and the staged one, never on what was drawn in between.
"""

import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image as Pillow
from PIL import ImageChops, ImageFilter

from eva.core.values import Floats, Image
from eva.sim.shadows import ShadowMap, texels
from eva.sim.shapes import BOX, TO_LIGHT, Layer

_TILE = 4  # pixels a side
_STILL = 1e-4  # a change of position (m) or of a rotation matrix below this is no movement
_SKY = (0.80, 0.84, 0.89)
_SEEN = np.isin(np.arange(mujoco.mjNGROUP), [Layer.GROUND, Layer.SOLID]).astype(np.uint8)


@dataclass(frozen=True)
class _Surfaces:
    """What some pixels show, before shadows fall."""

    colours: NDArray[np.uint32]  # RGBX
    texels: NDArray[np.intp]  # in the shadow map


@dataclass(frozen=True)
class _Lens:
    """Unit directions in the camera's frame, in which it looks along -z."""

    rays: Floats  # (pixels, 3)
    tiles: NDArray[np.float32]  # (3, tiles), through their centres
    tile_of_pixel: NDArray[np.intp]
    tile_radius: float  # radians


class RayCaster:
    """Draws any state of one model. Safe to call from several threads."""

    def __init__(self, model: Any, staged: Floats) -> None:
        self._model, self._staged = model, staged
        self._lock = threading.Lock()
        self._start, self._now = mujoco.MjData(model), mujoco.MjData(model)
        self._pose(self._start, staged)
        self._posed: Floats | None = None
        self._shadows = ShadowMap(model)
        self._balls = _Balls(model)
        self._first_views: dict[int, _Surfaces] = {}
        # The last row is for a ray that hits nothing, whose geom is -1.
        self._colours = np.vstack([model.geom_rgba[:, :3], _SKY]).astype(np.float32).T * 255
        self._ground = np.append(model.geom_group == Layer.GROUND, False)

    def draw(self, positions: Floats, camera: str) -> Image:
        index = self._model.camera(camera).id
        width, height = map(int, self._model.cam_resolution[index])
        with self._lock:
            if positions is not self._posed:
                self._pose(self._now, positions)
                self._posed, self._light = positions, self._shadows.draw(self._now)
            surfaces = self._view(index, _lens(width, height, self._model.cam_fovy[index]))
            light = self._light.take(surfaces.texels)
        colours = Pillow.frombytes("RGB", (width, height), surfaces.colours, "raw", "RGBX")
        shade = Pillow.fromarray(light.reshape(height, width)).convert("RGB")
        return np.asarray(ImageChops.multiply(colours, shade).filter(ImageFilter.SMOOTH))

    def _pose(self, data: Any, positions: Floats) -> None:
        data.qpos = positions
        mujoco.mj_kinematics(self._model, data)
        mujoco.mj_comPos(self._model, data)
        mujoco.mj_camlight(self._model, data)

    def _view(self, camera: int, lens: _Lens) -> _Surfaces:
        now, start = self._now, self._start
        if _moved(now.cam_xpos, start.cam_xpos, now.cam_xmat, start.cam_xmat)[camera]:
            return self._cast(now, camera, lens.rays)
        if camera not in self._first_views:
            self._first_views[camera] = self._cast(start, camera, lens.rays)
        first = self._first_views[camera]
        pixels = np.flatnonzero(self._changed_tiles(camera, lens).take(lens.tile_of_pixel))
        if not len(pixels):
            return first
        patch = self._cast(now, camera, lens.rays.take(pixels, axis=0))
        view = _Surfaces(first.colours.copy(), first.texels.copy())
        view.colours[pixels], view.texels[pixels] = patch.colours, patch.texels
        return view

    def _changed_tiles(self, camera: int, lens: _Lens) -> NDArray[np.bool_]:
        now, start = self._now, self._start
        moved = _moved(now.geom_xpos, start.geom_xpos, now.geom_xmat, start.geom_xmat)
        balls = np.flatnonzero(moved[self._balls.geoms])
        centres = np.vstack([self._balls.centres(data)[balls] for data in (start, now)])
        centres = (centres - now.cam_xpos[camera]) @ now.cam_xmat[camera].reshape(3, 3)
        distances = np.linalg.norm(centres, axis=1, keepdims=True)
        sines = np.tile(self._balls.radii[balls], 2)[:, None] / distances
        angles = np.where(sines < 1, np.arcsin(sines.clip(max=1)) + lens.tile_radius, np.pi)
        cosines = (centres / distances).astype(np.float32) @ lens.tiles
        return np.asarray((cosines >= np.cos(angles, dtype=np.float32)).any(axis=0))

    def _cast(self, data: Any, camera: int, rays: Floats) -> _Surfaces:
        origin, count = data.cam_xpos[camera], len(rays)
        rays = rays @ data.cam_xmat[camera].reshape(3, 3).T
        geoms, distances = np.empty(count, np.int32), np.empty(count)
        normals = np.zeros((count, 3))
        mujoco.mj_multiRay(
            self._model, data, origin, rays.ravel(), _SEEN, 1, -1,
            geoms, distances, normals.ravel(), count, mujoco.mjMAXVAL,
        )  # fmt: skip
        # A sun, and a lamp on the camera so that no side of a shape is flat.
        facing = -np.einsum("ij,ij->i", normals, rays)
        light = 0.42 + 0.42 * (normals @ TO_LIGHT).clip(min=0) + 0.24 * facing
        light = np.where(geoms < 0, 1, light.clip(0, 1)).astype(np.float32)
        colours = np.zeros((count, 4), np.uint8)
        for channel, values in enumerate(self._colours):
            colours[:, channel] = values.take(geoms) * light
        on_ground = texels(origin + rays * distances[:, None]) * self._ground.take(geoms)
        return _Surfaces(colours.view(np.uint32).ravel(), on_ground)


class _Balls:
    """Rows of balls that together enclose each solid geom."""

    def __init__(self, model: Any) -> None:
        geoms, offsets, radii = [], [], []
        for geom in np.flatnonzero(model.geom_group == Layer.SOLID):
            half = model.geom_aabb[geom, 3:]
            *across, along = np.argsort(half)
            radius = np.hypot(*half[across]) if model.geom_type[geom] == BOX else half[across[1]]
            if model.geom_type[geom] != BOX and along != 2:  # a disc
                radius = np.hypot(*half[across])
            count = int(np.ceil(1.5 * half[along] / radius))
            for place in (2 * np.arange(count) + 1) / count - 1:
                geoms.append(geom)
                offsets.append(np.eye(3)[along] * place * half[along])
                radii.append(np.hypot(radius, half[along] / count))
        self.geoms, self.radii, self._offsets = np.array(geoms), np.array(radii), np.array(offsets)

    def centres(self, data: Any) -> Floats:
        turns = data.geom_xmat[self.geoms].reshape(-1, 3, 3)
        return np.asarray(data.geom_xpos[self.geoms] + np.matvec(turns, self._offsets))


def _moved(place: Floats, old_place: Floats, turn: Floats, old_turn: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.abs(np.hstack([place - old_place, turn - old_turn])).max(1) > _STILL)


@cache
def _lens(width: int, height: int, fovy_deg: float) -> _Lens:
    pixel = 2 * np.tan(np.radians(fovy_deg) / 2) / height

    def directions(step: int) -> Floats:
        x, y = np.meshgrid(*(np.arange(0, n, step) + (step - n) / 2 for n in (width, height)))
        rays = np.stack([x * pixel, -y * pixel, -np.ones_like(x)], axis=-1).reshape(-1, 3)
        return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))

    rows, columns = np.indices((height, width)) // _TILE
    return _Lens(
        rays=directions(1),
        tiles=np.ascontiguousarray(directions(_TILE).T, np.float32),
        tile_of_pixel=(rows * (columns.max() + 1) + columns).ravel(),
        tile_radius=pixel * _TILE / np.sqrt(2),
    )

"""Shadows and paint, drawn on a map of the table so that they cost no rays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from eva.sim.shapes import BOX, TO_LIGHT, Layer

_SIDE = 1024  # texels
_TEXELS_PER_M = 512
_SHADOW, _PAINT = 165, 120  # the light that is left, out of 255
_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
_FACES = [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]]
_ALONG_LIGHT = np.vstack([np.eye(2), -TO_LIGHT[:2] / TO_LIGHT[2]]) * _TEXELS_PER_M


def texels(points: NDArray[Any]) -> NDArray[np.intp]:
    """Where (n, 3) points lie in the map. Texel 0, for those off it, is always lit."""
    u, v = _project(points).astype(np.intp).T
    return np.where((u > 0) & (u < _SIDE) & (v > 0) & (v < _SIDE), v * _SIDE + u, 0)


class ShadowMap:
    def __init__(self, model: Any) -> None:
        solid, box = model.geom_group == Layer.SOLID, model.geom_type == BOX
        self._paint = np.flatnonzero(model.geom_group == Layer.PAINT)
        self._boxes, self._rods = np.flatnonzero(solid & box), np.flatnonzero(solid & ~box)
        self._size = model.geom_size

    def draw(self, data: Any) -> NDArray[np.uint8]:
        """The light that reaches each texel."""
        image = Image.new("L", (_SIDE, _SIDE), 255)
        pen = ImageDraw.Draw(image)
        for face in self._faces(data, self._boxes).reshape(-1, 8).tolist():
            pen.polygon(face, _SHADOW)
        rods = self._rods
        half = data.geom_xmat[rods, 2::3] * self._size[rods, 1:2]
        starts, ends = (_project(data.geom_xpos[rods] + way).tolist() for way in (-half, half))
        radii = (self._size[rods, 0] * _TEXELS_PER_M).tolist()
        for start, end, radius in zip(starts, ends, radii, strict=True):
            pen.line(start + end, _SHADOW, round(2 * radius))
            pen.circle(start, radius, _SHADOW)
            pen.circle(end, radius, _SHADOW)
        for face in self._faces(data, self._paint)[:, -1].reshape(-1, 8).tolist():
            pen.polygon(face, _PAINT)
        pen.point((0, 0), 255)
        return np.frombuffer(image.tobytes(), np.uint8)

    def _faces(self, data: Any, boxes: NDArray[np.intp]) -> NDArray[Any]:
        """(boxes, 6, 4, 2) on the map. The top face comes last."""
        turns = data.geom_xmat[boxes].reshape(-1, 3, 3)
        corners = (_CORNERS * self._size[boxes, None]) @ turns.mT + data.geom_xpos[boxes, None]
        return _project(corners)[:, _FACES]


def _project(points: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(points @ _ALONG_LIGHT + _SIDE / 2)

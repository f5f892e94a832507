"""Shadows and paint, drawn on a map of the table so that they cost no rays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from eva.core.values import Floats
from eva.sim.shapes import BOX, TO_LIGHT, Layer, corners

SIDE = 768  # texels
_TEXELS_PER_M = 512
_SHADOW, _PAINT = 178, 120  # the light that is left, out of 255
_FACES = [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]]
_TOP = _FACES[-1]
_ALONG_LIGHT = np.vstack([np.eye(2), -TO_LIGHT[:2] / TO_LIGHT[2]]) * _TEXELS_PER_M


def to_map(place: Floats, turn: Floats) -> Floats:
    """(2, 4): from a camera's frame to the map, whose border is always lit."""
    return np.ascontiguousarray(np.column_stack([_ALONG_LIGHT.T @ turn, _project(place)]))


class ShadowMap:
    def __init__(self, model: Any) -> None:
        self._model = model
        self._solid, self._box = model.geom_group == Layer.SOLID, model.geom_type == int(BOX)
        self._paint = np.flatnonzero(model.geom_group == Layer.PAINT)
        self._still: tuple[bytes, Image.Image] | None = None  # for one set of shapes

    def draw(
        self, start: Any, now: Any, moved: NDArray[np.bool_], triangles: Floats
    ) -> NDArray[np.uint8]:
        """The light that reaches each texel, with the `moved` geoms where they are now."""
        still = self._solid & ~moved
        if self._still is None or self._still[0] != still.tobytes():
            self._still = still.tobytes(), Image.new("L", (SIDE, SIDE), 255)
            self._shade(ImageDraw.Draw(self._still[1]), start, still)
        image = self._still[1].copy()
        pen = ImageDraw.Draw(image)
        self._shade(pen, now, self._solid & moved)
        for triangle in _project(triangles).reshape(-1, 6).tolist():
            pen.polygon(triangle, _SHADOW)
        tops = _project(corners(self._model, now, self._paint))[:, _TOP]
        for top in tops.reshape(-1, 8).tolist():
            pen.polygon(top, _PAINT)
        pen.rectangle((0, 0, SIDE - 1, SIDE - 1), outline=255)
        return np.frombuffer(image.tobytes(), np.uint8)

    def _shade(self, pen: ImageDraw.ImageDraw, data: Any, chosen: NDArray[np.bool_]) -> None:
        boxes, rods = np.flatnonzero(chosen & self._box), np.flatnonzero(chosen & ~self._box)
        for face in _project(corners(self._model, data, boxes))[:, _FACES].reshape(-1, 8).tolist():
            pen.polygon(face, _SHADOW)
        sizes = self._model.geom_size[rods]
        half = data.geom_xmat[rods, 2::3] * sizes[:, 1:2]
        starts, ends = (_project(data.geom_xpos[rods] + way).tolist() for way in (-half, half))
        radii = (sizes[:, 0] * _TEXELS_PER_M).tolist()
        for start, end, radius in zip(starts, ends, radii, strict=True):
            pen.line(start + end, _SHADOW, round(2 * radius))
            pen.circle(start, radius, _SHADOW)
            pen.circle(end, radius, _SHADOW)


def _project(points: Floats) -> Floats:
    return np.asarray(points @ _ALONG_LIGHT + SIDE / 2)

"""Cameras that need no GL library.

Each shape is cast only in the rectangle that it covers, and the shapes that have not moved since
the scene was staged are cast once for each camera that has not moved either. A picture depends on
its own state and the staged one, never on what was drawn in between.
"""

import threading
from typing import TYPE_CHECKING, Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from eva.core.errors import InputError
from eva.core.values import Floats, Image
from eva.sim.shadows import ShadowMap
from eva.sim.shapes import BOX, CAPSULE, CYLINDER, Layer, pose, sheets

if TYPE_CHECKING:
    from eva.sim.eye import Eye
    from eva.sim.rays import Canvas

_STILL = 1e-4  # a change of position (m) or of a rotation matrix below this is no movement
_KINDS = {int(BOX), int(CYLINDER), int(CAPSULE)}


class RayCaster:
    """Draws any state of one model. Safe to call from several threads."""

    def __init__(self, model: Any, staged: Floats) -> None:
        self._model = model
        self._lock = threading.Lock()
        self._start, self._now = mujoco.MjData(model), mujoco.MjData(model)
        pose(self._model, self._start, staged)
        self._posed: Floats | None = None
        self._shadows = ShadowMap(model)
        self._backdrops: dict[int, tuple[bytes, Canvas]] = {}  # by camera, for one set of shapes
        self._ground = model.geom_group == Layer.GROUND
        self._solid = model.geom_group == Layer.SOLID
        if not set(model.geom_type[self._ground | self._solid].tolist()) <= _KINDS:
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
                self._posed, self._sheets = positions, sheets(self._model, now)
                self._light = self._shadows.draw(start, now, self._moved, self._sheets[0])
            return self._view(self._model.camera(camera).id).picture(self._light)

    def _view(self, camera: int) -> "Eye":
        from eva.sim.eye import Eye  # only now: a trial without pictures needs no compiler

        model, start, now = self._model, self._start, self._now
        if _differ(now.cam_xpos - start.cam_xpos, now.cam_xmat - start.cam_xmat)[camera]:
            eye = Eye(model, now, camera)
            eye.add_ground(now, self._ground)
            eye.add(now, self._solid)
        else:
            still = self._solid & ~self._moved
            if camera not in self._backdrops or self._backdrops[camera][0] != still.tobytes():
                eye = Eye(model, start, camera)
                eye.add_ground(start, self._ground)
                eye.add(start, still)
                self._backdrops[camera] = still.tobytes(), eye.canvas
            eye = Eye(model, start, camera, self._backdrops[camera][1])
            eye.add(now, self._solid & self._moved)
        if model.nflex:
            eye.add_triangles(*self._sheets)
        return eye


def _differ(places: Floats, turns: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.abs(np.hstack([places, turns])).max(axis=1) > _STILL)

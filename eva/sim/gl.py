"""Finer pictures, from MuJoCo's OpenGL renderer.

A GL context belongs to the thread that made it, so one thread draws for the whole process.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mujoco
import numpy as np

from eva.core.errors import InputError
from eva.core.values import Floats, Image
from eva.sim.shapes import pose

_THREAD = ThreadPoolExecutor(1, "gl")
_current = threading.local()  # so that the context is also freed on that thread


class GlRenderer:
    """Draws any state of one model. Safe to call from several threads."""

    def __init__(self, model: Any) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        try:
            _THREAD.submit(self._renderer, 16, 16).result()
        except Exception as error:  # each backend fails in its own way
            raise InputError(
                f"transport.renderer=gl found no OpenGL ({type(error).__name__}). With no display, "
                "set MUJOCO_GL=egl or osmesa; or use transport.renderer=rays."
            ) from error

    def draw(self, positions: Floats, camera: str) -> Image:
        return _THREAD.submit(self._draw, positions, camera).result()

    def _draw(self, positions: Floats, camera: str) -> Image:
        renderer = self._renderer(*self._model.cam_resolution[self._model.camera(camera).id])
        pose(self._model, self._data, positions)
        renderer.update_scene(self._data, camera)
        return np.asarray(renderer.render())

    def _renderer(self, width: int, height: int) -> Any:
        if getattr(_current, "model", None) is not self._model:
            _current.model, _current.renderers = self._model, {}
        if (width, height) not in _current.renderers:
            buffer = self._model.vis.global_
            buffer.offwidth, buffer.offheight = width, height
            _current.renderers[width, height] = mujoco.Renderer(self._model, height, width)
        return _current.renderers[width, height]

"""Where the cameras stand, and pictures that are drawn only when somebody looks."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from eva.core.errors import InputError
from eva.core.values import Image
from eva.sim.scenes import Point
from eva.sim.settings import CameraView

_OUTSIDE = CameraView(
    position=(0.72, 0.5, 0.58), look_at=(-0.1, -0.06, 0.17), fov_deg=42, size=(320, 240)
)
_ON_HAND = CameraView(position=(-0.06, 0, -0.06), look_at=(0, 0, 0.035), fov_deg=70, size=(128, 96))


def add_camera(
    world: Any,
    hands: Mapping[str, Any],
    name: str,
    view: CameraView | None,
    framing: tuple[float, Point],
) -> None:
    """`hands` are the hands' bodies, by arm. With no view, the camera's name decides."""
    view = view or CameraView(arm=_arm_named_in(name, list(hands)))
    if view.arm is not None and view.arm not in hands:  # that arm is switched off
        view = CameraView(size=view.size or _ON_HAND.size)
    body, default, up = (
        (hands[view.arm], _ON_HAND, (-1, 0, 0)) if view.arm else (world, _OUTSIDE, (0, 0, 1))
    )
    values = default.model_dump() | view.model_dump(exclude_none=True)
    back = np.subtract(values["position"], values["look_at"])
    if not back.any():
        raise InputError(f"robot.sim.cameras.{name}.look_at is its position. Move one of them.")
    right = np.cross(up, back) if back[:2].any() else np.array([0, -1, 0])
    scale, shift = (1, (0, 0, 0)) if view.arm else framing
    body.add_camera(
        name=name,
        pos=np.multiply(values["position"], scale) + shift,
        xyaxes=[*right, *np.cross(back, right)],
        fovy=values["fov_deg"],
        resolution=values["size"],
    )


def _arm_named_in(camera: str, arms: list[str]) -> str | None:
    if not arms or not ("wrist" in camera or "hand" in camera):
        return None
    sides = [side for side in ("left", "right") if side in camera]
    return next((arm for arm in arms if any(side in arm for side in sides)), arms[0])


class Pictures(Mapping[str, Image]):
    """Draws each picture on its first look-up, on the thread that asks."""

    def __init__(self, cameras: tuple[str, ...], draw: Callable[[str], Image]) -> None:
        self._cameras, self._draw = cameras, draw
        self._drawn: dict[str, Image] = {}
        self._lock = threading.Lock()

    def __getitem__(self, camera: str) -> Image:
        if camera not in self:
            raise KeyError(camera)
        with self._lock:
            if camera not in self._drawn:
                self._drawn[camera] = self._draw(camera)
            return self._drawn[camera]

    def __contains__(self, camera: object) -> bool:
        return camera in self._cameras

    def __iter__(self) -> Iterator[str]:
        return iter(self._cameras)

    def __len__(self) -> int:
        return len(self._cameras)

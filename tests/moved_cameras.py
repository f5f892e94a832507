"""Pairs of pictures in which it is known what happened to the camera."""

import io
from functools import cache

import av
import numpy as np
import PIL.Image
import PIL.ImageDraw
from scipy.spatial.transform import Rotation

from eva.core.clock import VirtualClock
from eva.sim.raycast import RayCaster
from eva.transports.sim import SimTransport
from tests.configs import load_robot

CAMERAS = "cam_high", "cam_left_wrist", "cam_right_wrist"
SIZE = 640, 480
# The objects in the recording's first frame, as left, top, right and bottom.
OBJECTS = {
    "cam_high": [
        *[(80, 145, 128, 195), (190, 146, 230, 195), (42, 200, 128, 295), (180, 230, 225, 338)],
        *[(310, 200, 462, 322), (28, 340, 125, 480), (135, 345, 235, 462)],
    ],
    "cam_right_wrist": [(0, 132, 218, 290)],
}


@cache
def room(seed=0):
    """A made-up view, full of things."""
    rng, image = np.random.default_rng(seed), PIL.Image.new("RGB", (1280, 960), "grey")
    for _ in range(60):
        circle = (*rng.uniform(0, (1280, 960)), rng.uniform(40, 140))
        PIL.ImageDraw.Draw(image).regular_polygon(
            circle, int(rng.integers(3, 6)), rng.uniform(0, 90), tuple(rng.integers(30, 230, 3))
        )
    return np.asarray(image.reduce(2))


def exposed(picture, rng, light=None):
    """Under other light, which also falls off to one side, and with a sensor's noise."""
    height, width, _ = picture.shape
    x, y = np.linspace(-1, 1, width), np.linspace(-1, 1, height)[:, None]
    slope = rng.uniform(-0.12, 0.12, 2)
    field = (light or rng.uniform(0.6, 1.3)) * (1 + slope[0] * x + slope[1] * y)
    lit = picture * field[..., None].astype(np.float32) * rng.uniform(0.94, 1.06, 3).astype("f")
    noise = rng.standard_normal((height, width, 1), np.float32) * rng.uniform(1, 4)
    return (lit + noise).clip(0, 255).astype(np.uint8)


def compressed(picture):
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, "JPEG", quality=85)
    return np.asarray(PIL.Image.open(file))


def warped(picture, shift=0j, roll_deg=0.0, zoom=1.0, margin=16):
    """The scene moves right and down by `shift`, and turns clockwise. The margin is cut off."""
    height, width, _ = picture.shape
    back = 1 / (zoom * np.exp(1j * np.radians(roll_deg)))
    size = width - 2 * margin, height - 2 * margin
    corner = complex(width, height) / 2 - back * (complex(*size) / 2 + shift)
    terms = back.real, -back.imag, corner.real, back.imag, back.real, corner.imag
    image = PIL.Image.fromarray(picture)
    return np.asarray(image.transform(size, PIL.Image.AFFINE, terms, PIL.Image.BILINEAR))


class RecordedRig:
    """Real frames. The left arm works in them, so its own camera stands still only at the end."""

    def __init__(self, dataset, every=4):
        self.frames = {}
        for name in CAMERAS:
            path = dataset / f"videos/chunk-000/observation.images.{name}/episode_000000.mp4"
            with av.open(path) as file:
                first = 330 if name == "cam_left_wrist" else 0
                self.frames[name] = [
                    frame.to_ndarray(format="rgb24")
                    for n, frame in enumerate(file.decode(video=0))
                    if n >= first and n % every == 0
                ]

    def pictures(self, rng, cameras=CAMERAS, **motion):
        found = {}
        for name in cameras:
            frame = self.frames[name][rng.integers(len(self.frames[name]))]
            found[name] = warped(_rearranged(frame, OBJECTS.get(name, []), rng), **motion)
        return found


def _rearranged(frame, boxes, rng):
    """Most objects are cut out and put down up to 40 pixels away."""
    result = frame.copy()
    moved = [box for box in boxes if rng.random() < 0.7]
    for left, top, right, bottom in moved:
        table = frame[top:bottom, right : right + 3].mean(axis=1, keepdims=True)
        _paste(result, np.broadcast_to(table, (bottom - top, right - left, 3)), left, top)
    for left, top, right, bottom in moved:
        x = np.clip(left + rng.integers(-40, 41), 0, 640 - (right - left))
        y = np.clip(top + rng.integers(-40, 41), 140, 480 - (bottom - top))
        _paste(result, frame[top:bottom, left:right], x, y)
    return result


def _paste(picture, patch, x, y):
    height, width, _ = patch.shape
    ramps = [np.minimum(np.arange(n), np.arange(n)[::-1]).clip(max=5) / 5 for n in (height, width)]
    alpha, under = np.outer(*ramps)[..., None], picture[y : y + height, x : x + width]
    under[:] = alpha * patch + (1 - alpha) * under


class SimulatedRig:
    """Cameras that really turn and slide, over a table whose objects are drawn anew each time."""

    def __init__(self, size=SIZE):
        robot = load_robot("piper")
        self._size, self._sim = size, SimTransport(robot, VirtualClock())

    def pictures(self, rng, cameras=CAMERAS, shift=0j, roll_deg=0.0, slide_m=0j):
        self._sim.stage({"task": "pick_place"}, int(rng.integers(2**31)))
        model, positions = self._sim.world.model, self._sim.world.data.qpos.copy()
        for name in cameras:
            camera = model.camera(name)
            model.cam_resolution[camera.id] = self._size
            focal = self._size[1] / 2 / np.tan(np.radians(camera.fovy[0]) / 2)
            turn = [shift.imag / focal, shift.real / focal, np.radians(roll_deg)]
            stood = Rotation.from_quat(camera.quat, scalar_first=True)
            camera.pos += stood.apply([-slide_m.real, slide_m.imag, 0])
            camera.quat = (stood * Rotation.from_rotvec(turn)).as_quat(scalar_first=True)
        renderer = RayCaster(model, positions)
        return {name: renderer.draw(positions, name) for name in cameras}

"""The ray caster's loops over pixels, which Numba compiles on first use and then keeps on disk.

A shape is met in its own frame, with MuJoCo's sizes, by a unit ray. That gives a distance, which
is NaN or infinite for a miss, and a normal. Numba cannot type a `:=` here.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats, Image
from eva.sim.shadows import SIDE
from eva.sim.shapes import BOX, CAPSULE, CYLINDER

type Triple = tuple[float, float, float]
type Hit = tuple[float, Triple]

NEAR, FAR = 0.005, 100  # metres; a camera sees only what lies between
# A sun, and a lamp on the camera so that no side of a shape is flat.
AMBIENT, SUN, LAMP = 0.42, 0.38, 0.2
_BACK = 0.65  # the back of a sheet is darker, so that a fold shows
_BOX, _CYLINDER, _CAPSULE = int(BOX), int(CYLINDER), int(CAPSULE)


class Canvas(NamedTuple):
    """What each pixel shows, before shadows fall."""

    depths: NDArray[np.float32]  # (height, width)
    colours: Image
    texels: NDArray[np.uint32]  # (height, width), in the shadow map, whose first is always lit


def compiled[F: Callable[..., Any]](function: F) -> F:
    kernel = numba.njit(function, nogil=True, error_model="numpy", forceinline=True)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
        kernel.enable_caching()
    return cast(F, kernel)


@compiled
def add_shape(
    canvas: Canvas, rays: Floats, focal: float, kind: int, shape: Floats, turn: Floats
) -> None:
    """The rows of `shape` are its size, its bounding box, its tint, the camera and the sun."""
    depths, colours, texels = canvas
    half, tint, origin = _row(shape, 1), _row(shape, 2), _row(shape, 3)
    left, top, right, bottom = _rectangle(half, origin, turn, focal, *depths.shape)
    met, lights = np.empty(max(right - left, 0)), np.empty(max(right - left, 0))
    for y in range(top, bottom):
        row = rays[0, y, left:], rays[1, y, left:], rays[2, y, left:]
        if kind == _BOX:  # with the kind as a constant, several rays are cast at once
            _cast(_BOX, shape, turn, row, met, lights)
        elif kind == _CYLINDER:
            _cast(_CYLINDER, shape, turn, row, met, lights)
        else:
            _cast(_CAPSULE, shape, turn, row, met, lights)
        nearest, painted, shaded = depths[y, left:], colours[y, left:], texels[y, left:]
        for at in range(right - left):
            if NEAR < met[at] < nearest[at]:
                nearest[at], shaded[at] = met[at], 0
                for channel in range(3):
                    painted[at, channel] = tint[channel] * lights[at]


@compiled
def add_triangles(
    canvas: Canvas, rays: Floats, focal: float, triangles: Floats, tints: Floats, sun: Triple
) -> None:
    """In the camera's frame. A later triangle hides an earlier one, whichever is nearer."""
    depths, colours, texels = canvas
    shown = np.full(depths.shape, -1, np.int32)
    planes, paints = np.empty((len(triangles), 3)), np.empty((len(triangles), 3), np.uint8)
    for number, corners in enumerate(triangles):
        a, b, c = _row(corners, 0), _row(corners, 1), _row(corners, 2)
        if max(a[2], b[2], c[2]) < -NEAR:
            normal = _normal(a, b, c)
            offset = _dot(normal, a)  # negative if the front is seen
            light = AMBIENT + SUN * max(-math.copysign(1.0, offset) * _dot(normal, sun), 0.0)
            light = (light + LAMP * abs(normal[2])) * (1.0 if offset < 0 else _BACK)
            for axis in range(3):
                planes[number, axis] = normal[axis] / offset
                paints[number, axis] = 255 * tints[number, axis] * light
            _fill(shown, number, corners, focal)
    for y in range(depths.shape[0]):
        for x in range(depths.shape[1]):
            number = shown[y, x]
            if number >= 0:
                ray = rays[0, y, x], rays[1, y, x], rays[2, y, x]
                depth = 1 / _dot(_row(planes, number), ray)
                if NEAR < depth < depths[y, x]:
                    depths[y, x], texels[y, x] = depth, 0
                    for channel in range(3):
                        colours[y, x, channel] = paints[number, channel]


@compiled
def place_on_map(canvas: Canvas, rays: Floats, to_map: Floats) -> None:
    """Let shadows fall on all that is drawn so far. `to_map` is (2, 4), from the camera's frame."""
    depths, _, texels = canvas
    across, down, last = _row(to_map, 0), _row(to_map, 1), SIDE - 1.0
    for y in range(depths.shape[0]):
        for x in range(depths.shape[1]):
            ray = rays[0, y, x], rays[1, y, x], rays[2, y, x]
            u = min(max(_dot(across, ray) * depths[y, x] + to_map[0, 3], 0.0), last)
            v = min(max(_dot(down, ray) * depths[y, x] + to_map[1, 3], 0.0), last)
            texels[y, x] = int(v) * SIDE + int(u)


@compiled
def develop(canvas: Canvas, light: NDArray[np.uint8], picture: Image) -> None:
    """Let the shadows fall, and average each pixel with three neighbours, to soften edges."""
    _, colours, texels = canvas
    height, width = texels.shape
    lit, below = np.empty(3 * width + 3, np.uint16), np.empty(3 * width + 3, np.uint16)
    for y in range(height + 1):
        lit, below, row = below, lit, min(y, height - 1)
        for x in range(width):
            share = np.uint16(light[texels[row, x]])
            for channel in range(3):
                below[3 * x + channel] = colours[row, x, channel] * share >> 8
        for at in range(3 * width, 3 * width + 3):
            below[at] = below[at - 3]
        if y:
            line = picture[y - 1].reshape(-1)
            for at in range(3 * width):
                line[at] = (lit[at] + lit[at + 3] + below[at] + below[at + 3]) >> 2


@compiled
def _cast(
    kind: int, shape: Floats, turn: Floats, rays: tuple[Floats, ...], met: Floats, lights: Floats
) -> None:
    """Fill in each ray's distance to the shape, and how well that place is lit."""
    size, origin, sun = _row(shape, 0), _row(shape, 3), _row(shape, 4)
    axes = _row(turn, 0), _row(turn, 1), _row(turn, 2)  # the shape's, in the camera's frame
    xs, ys, zs = rays
    for at in range(len(met)):
        seen = xs[at], ys[at], zs[at]
        ray = _dot(axes[0], seen), _dot(axes[1], seen), _dot(axes[2], seen)
        if kind == _BOX:
            met[at], normal = _box(size, origin, ray)
        elif kind == _CYLINDER:
            met[at], normal = _cylinder(size, origin, ray)
        else:
            met[at], normal = _capsule(size, origin, ray)
        lights[at] = AMBIENT + SUN * max(_dot(sun, normal), 0.0) - LAMP * _dot(normal, ray)


@compiled
def _fill(shown: NDArray[np.int32], number: int, corners: Floats, focal: float) -> None:
    """Number the pixels whose centres lie in a triangle that is in front of the camera."""
    height, width = shown.shape
    xs = corners[:, 0] / corners[:, 2] * -focal + (width - 1) / 2
    ys = corners[:, 1] / corners[:, 2] * focal + (height - 1) / 2
    for y in range(max(math.ceil(ys.min()), 0), min(math.floor(ys.max()) + 1, height)):
        left, right = math.inf, -math.inf
        for one, other in ((0, 1), (1, 2), (2, 0)):
            if (ys[one] <= y) != (ys[other] <= y):
                x = xs[one] + (y - ys[one]) / (ys[other] - ys[one]) * (xs[other] - xs[one])
                left, right = min(left, x), max(right, x)
        if left <= right and right >= 0:
            shown[y, max(math.ceil(left), 0) : math.floor(right) + 1] = number


@compiled
def _normal(a: Triple, b: Triple, c: Triple) -> Triple:
    u, v = _along(b, a, -1.0), _along(c, a, -1.0)
    x, y, z = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
    length = math.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@compiled
def _rectangle(
    half: Triple, origin: Triple, turn: Floats, focal: float, height: int, width: int
) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of what a bounding box covers."""
    left, top, right, bottom = float(width), float(height), 0.0, 0.0
    for corner in range(8):
        one = _corner(corner, half, origin, turn)
        for axis in range(3):
            x, y, z = one
            if z <= NEAR:  # then take the place where its edge passes the lens
                other = _corner(corner ^ (1 << axis), half, origin, turn)
                if other[2] <= NEAR:
                    continue
                share = (NEAR - z) / (other[2] - z)
                x, y, z = x + share * (other[0] - x), y + share * (other[1] - y), NEAR
            x, y = x / z * focal + width / 2, y / z * focal + height / 2
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    right, bottom = min(right, float(width)), min(bottom, float(height))
    return int(max(left, 0.0)), int(max(top, 0.0)), math.ceil(right), math.ceil(bottom)


@compiled
def _corner(number: int, half: Triple, origin: Triple, turn: Floats) -> Triple:
    """To the right of the camera, below it, and in front of it."""
    x = y = z = 0.0
    for axis in range(3):
        reach = (half[axis] if number >> axis & 1 else -half[axis]) - origin[axis]
        x, y, z = x + reach * turn[axis, 0], y - reach * turn[axis, 1], z - reach * turn[axis, 2]
    return x, y, z


@compiled
def _box(size: Triple, origin: Triple, ray: Triple) -> Hit:
    in_x, out_x = _slab(size[0], origin[0], ray[0])
    in_y, out_y = _slab(size[1], origin[1], ray[1])
    in_z, out_z = _slab(size[2], origin[2], ray[2])
    entry = max(in_x, in_y, in_z)
    normal = (
        math.copysign(1.0 * (in_x == entry), -ray[0]),
        math.copysign(1.0 * (in_y == entry), -ray[1]),
        math.copysign(1.0 * (in_z == entry), -ray[2]),
    )
    return entry if entry <= min(out_x, out_y, out_z) else math.inf, normal


@compiled
def _cylinder(size: Triple, origin: Triple, ray: Triple) -> Hit:
    in_side, out_side = _round(size[0], (origin[0], origin[1], 0.0), (ray[0], ray[1], 0.0))
    in_cap, out_cap = _slab(size[1], origin[2], ray[2])
    if in_side < in_cap <= out_side:
        return in_cap, (0.0, 0.0, math.copysign(1.0, -ray[2]))
    x, y, _ = _along(origin, ray, in_side)
    return in_side if in_cap <= in_side <= out_cap else math.inf, (x / size[0], y / size[0], 0.0)


@compiled
def _capsule(size: Triple, origin: Triple, ray: Triple) -> Hit:
    # It is a ball, slid along the axis to where the ray meets the endless cylinder.
    in_side, _ = _round(size[0], (origin[0], origin[1], 0.0), (ray[0], ray[1], 0.0))
    slid = min(max(origin[2] + ray[2] * in_side, -size[1]), size[1])
    from_ball = origin[0], origin[1], origin[2] - slid
    entry, _ = _round(size[0], from_ball, ray)
    x, y, z = _along(from_ball, ray, entry)
    return entry, (x / size[0], y / size[0], z / size[0])


@compiled
def _slab(half: float, origin: float, ray: float) -> tuple[float, float]:
    """Where a ray enters and leaves the space between two planes."""
    ahead, pace = math.copysign(half, ray), 1 / ray
    return (-origin - ahead) * pace, (ahead - origin) * pace


@compiled
def _round(radius: float, origin: Triple, ray: Triple) -> tuple[float, float]:
    """Where a ray enters and leaves a ball or, if neither has a height, an endless cylinder."""
    square, toward = _dot(ray, ray), -_dot(origin, ray)
    spread = toward * toward - square * (_dot(origin, origin) - radius * radius)
    half_chord, pace = math.sqrt(spread), 1 / square
    return (toward - half_chord) * pace, (toward + half_chord) * pace


@compiled
def _along(origin: Triple, ray: Triple, depth: float) -> Triple:
    return origin[0] + ray[0] * depth, origin[1] + ray[1] * depth, origin[2] + ray[2] * depth


@compiled
def _dot(one: Triple, other: Triple) -> float:
    return one[0] * other[0] + one[1] * other[1] + one[2] * other[2]


@compiled
def _row(table: Floats, row: int) -> Triple:
    return table[row, 0], table[row, 1], table[row, 2]

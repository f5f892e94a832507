"""Capsules around a URDF's collision shapes."""

import re
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from eva.core.values import Floats

MAX_MESH_BYTES = 64 * 2**20
FATTEST_M = 0.3  # a capsule around a table or a wall would swallow the space that the arm works in

_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
_TEXT_VERTEX = re.compile(rb"^\s*v(?:ertex)?[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", re.MULTILINE)


def link_capsules(link: Element, folder: Path) -> list[dict[str, Any]] | None:
    """One for each shape. None unless the link has shapes, and all of them can be used."""
    capsules = []
    for collision in link.findall("collision"):
        shape = collision.find("geometry/*")
        if shape is None or (found := _points(shape, folder)) is None:
            return None
        points, padding = found
        start, end, radius = _enclosing(_placed(points, collision.find("origin")))
        if not 0 < (radius := np.ceil(1000 * (radius + padding) - 1e-6) / 1000) <= FATTEST_M:
            return None
        ends = {"start": start.round(4).tolist(), "end": end.round(4).tolist()}
        capsules.append(ends | {"radius": float(radius)})
    return capsules or None


def _points(shape: Element, folder: Path) -> tuple[Floats, float] | None:
    """The shape lies within a distance of the hull of these points."""
    if shape.tag == "box":
        return np.array(list(product((-0.5, 0.5), repeat=3))) * _numbers(shape, "size", 3), 0.0
    if shape.tag == "sphere":
        return np.zeros((1, 3)), _numbers(shape, "radius", 1)[0]
    if shape.tag in ("cylinder", "capsule"):
        ends = np.outer((-0.5, 0.5), (0, 0, _numbers(shape, "length", 1)[0]))
        return ends, _numbers(shape, "radius", 1)[0]
    if shape.tag == "mesh" and (path := _find_mesh(shape.get("filename", ""), folder)):
        points = _vertices(path.read_bytes()) * _numbers(shape, "scale", 3, "1 1 1")
        return (points, 0.0) if len(points) and np.isfinite(points).all() else None
    return None


def _numbers(element: Element, key: str, count: int, default: str = "") -> Floats:
    values = np.array(element.get(key, default).split(), np.float64)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise ValueError(f"<{element.tag}> needs {count} numbers as {key}")
    return values


def _placed(points: Floats, origin: Element | None) -> Floats:
    if origin is None:
        return points
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_euler("xyz", _numbers(origin, "rpy", 3, "0 0 0")).as_matrix()
    return points @ turn.T + _numbers(origin, "xyz", 3, "0 0 0")


def _find_mesh(name: str, folder: Path) -> Path | None:
    """An STL or OBJ file. A ROS package is taken to be one of the folders that hold the URDF."""
    if name.startswith("package://"):
        inside = name.removeprefix("package://").partition("/")[2]
        places = [parent / inside for parent in (folder, *folder.parents)]
    else:
        places = [folder / name.removeprefix("file://")]
    for path in places:
        if path.suffix.lower() in (".stl", ".obj") and path.is_file():
            return path if path.stat().st_size <= MAX_MESH_BYTES else None
    return None


def _vertices(data: bytes) -> Floats:
    if len(data) == 84 + _STL_FACE.itemsize * int.from_bytes(data[80:84], "little"):
        return np.frombuffer(data, _STL_FACE, offset=84)["corners"].reshape(-1, 3).astype(float)
    return np.array(_TEXT_VERTEX.findall(data), np.float64).reshape(-1, 3)


def _enclosing(points: Floats) -> tuple[Floats, Floats, float]:
    """The smallest of the capsules that lie along the points' own axes or the link's."""
    centred, found = points - points.mean(axis=0), []
    for axes, shift in product((np.linalg.eigh(centred.T @ centred)[1].T, np.eye(3)), range(3)):
        frame = np.roll(axes, shift, axis=0)
        along, *across = frame @ points.T
        middle = [(each.min() + each.max()) / 2 for each in across]
        squares = (across[0] - middle[0]) ** 2 + (across[1] - middle[1]) ** 2
        cap = np.sqrt(squares.max() - squares)
        low, high = sorted([(along + cap).min(), (along - cap).max()])
        radius = float(np.sqrt(squares.max()))
        ends = np.array([[low, *middle], [high, *middle]]) @ frame
        found.append((radius**2 * (high - low + 4 / 3 * radius), ends[0], ends[1], radius))
    return min(found, key=lambda each: each[0])[1:]

"""The ways in which a policy may write a rotation. Angles are in radians here."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from eva.core.errors import UnsafeAction
from eva.core.values import Floats
from eva.robots.conventions import ToolPose
from eva.robots.mixing import heaviest

_SHORTEST = 0.1  # a network's unit vectors are only roughly so, but below this they are noise


def from_wxyz(wxyz: Floats) -> Rotation:
    return Rotation.from_quat(wxyz, scalar_first=True)


def to_wxyz(rotation: Rotation) -> Floats:
    return rotation.as_quat(scalar_first=True)


def read_rotations(values: Floats, convention: ToolPose) -> Floats:
    """(n, 3, 4 or 6) values as (n, 4) wxyz."""
    match convention.rotation:
        case "quaternion_wxyz":
            return _unit(values)
        case "quaternion_xyzw":
            return np.roll(_unit(values), 1, axis=-1)
        case "euler":
            return to_wxyz(Rotation.from_euler(str(convention.euler_axes), values))
        case "rotation_vector":
            return to_wxyz(Rotation.from_rotvec(values))
    first, rough = _unit(values[:, :3]), values[:, 3:]
    second = _unit(rough - first * np.sum(first * rough, axis=-1, keepdims=True))
    axes = first, second, np.cross(first, second)
    return to_wxyz(
        Rotation.from_matrix(np.stack(axes, 1 if convention.rotation == "6d_rows" else 2))
    )


def write_rotations(wxyz: Floats, convention: ToolPose) -> Floats:
    """(..., 4) wxyz in the policy's form. Angles take their principal values."""
    match convention.rotation:
        case "quaternion_wxyz":
            return wxyz
        case "quaternion_xyzw":
            return np.roll(wxyz, -1, axis=-1)
        case "euler":
            axes: Any = convention.euler_axes
            return from_wxyz(wxyz).as_euler(axes, suppress_warnings=True)
        case "rotation_vector":
            return from_wxyz(wxyz).as_rotvec()
    matrices = from_wxyz(wxyz).as_matrix()
    rows = matrices if convention.rotation == "6d_rows" else matrices.swapaxes(-1, -2)
    return rows[..., :2, :].reshape(*wxyz.shape[:-1], 6)


def mix_rotations(wxyz: Floats, weights: Floats) -> Floats:
    """The mean of (k, n, 4) rotations, taken about the heaviest. For two, this is slerp."""
    anchor = heaviest(wxyz, weights)
    start = from_wxyz(np.tile(anchor, (len(wxyz), 1)))
    turns = (start.inv() * from_wxyz(wxyz.reshape(-1, 4))).as_rotvec().reshape(len(wxyz), -1, 3)
    mean = from_wxyz(anchor) * Rotation.from_rotvec((weights[..., None] * turns).sum(axis=0))
    unanimous = ((wxyz == anchor) | (weights[..., None] == 0)).all(axis=(0, 2))
    return np.where(unanimous[:, None], anchor, to_wxyz(mean))


def continuing(wxyz: Floats, first: Floats) -> Floats:
    """The same (n, 4) rotations, each with the sign nearest to the one before."""
    flips = np.sum(wxyz * np.vstack([first, wxyz])[:-1], axis=1) < 0
    return np.where(flips.cumsum()[:, None] % 2, -wxyz, wxyz)


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    for row, _ in np.argwhere(lengths < _SHORTEST)[:1]:
        raise UnsafeAction(
            f"Row {row} holds no rotation. Check policy.actions.rotation and policy.actions.order."
        )
    unit: Floats = vectors / lengths
    return unit

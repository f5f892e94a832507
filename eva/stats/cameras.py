"""Whether cameras still show what their references do."""

import math
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import numpy as np

from eva.core.drift import Drift, Fault
from eva.core.values import Image
from eva.stats.registration import (
    DECISIVE,
    EdgeMap,
    Fit,
    Mask,
    best_fit,
    unmoved,
    working_size,
)

type _Pair = tuple[EdgeMap, EdgeMap]  # a reference, and a picture

# Each pair is what is flagged, and what is large.
_SHIFT_PX, _LARGE_SHIFT = 3.0, 0.02  # the second is a share of the picture's longer side
_ROLL_DEG = 0.3, 1.5
_ZOOM = 0.01, 0.04
_LIGHT = 0.45, 0.25
_BLUR = 1.1, 2.0  # working pixels

_SMALLEST_SIDE = 48
_LEAST_SHARE = 0.2  # of the edges. Unrelated pictures reach about half of this by chance
_NOTHING_IN_PLACE = 0.06
_LEAST_FIRMNESS = 0.15
_LEAST_CELLS = 6
_LEAST_SPREAD = 0.35  # of half the diagonal. What lies closer together may be one object
_FOCAL = 1.5  # of the longer side: that of a narrow lens, in which a turn moves the picture most
_SAME_POSE_RAD = 0.05
_PLAY_RAD = (
    0.01  # in an arm's joints, beyond what they measure. It may flag a trial, but stops none
)
_OTHER_POSE = "the robot may stand in another pose than in its reference"


def compare_cameras(
    references: Mapping[str, Image],
    pictures: Mapping[str, Image],
    carried_rad: Mapping[str, float] | None = None,
    familiar: Collection[str] = (),
) -> dict[str, Drift]:
    """Each camera that has both a reference and a picture.

    `carried_rad` is how far the robot's own joints may have turned a camera since its reference.
    A `familiar` camera is known to see things that stay put, so it is a fault if none is there.
    """

    @cache
    def edge_map(name: str, size: tuple[int, int], *, live: bool) -> EdgeMap:
        return EdgeMap((pictures if live else references)[name], size)

    def pair(reference: str, name: str) -> _Pair | None:
        before, after = references[reference], pictures[name]
        size = working_size(before, after)
        if abs(_aspect(before) / _aspect(after) - 1) > 0.01 or min(size) < _SMALLEST_SIDE:
            return None
        return edge_map(reference, size, live=False), edge_map(name, size, live=True)

    found = {}
    for name in (name for name in pictures if name in references):
        picture, carried = pictures[name], (carried_rad or {}).get(name, 0.0)
        if own := pair(name, name):
            drift = _compare(*own, max(picture.shape[:2]), carried, familiar=name in familiar)
        else:
            sizes = [f"{each.shape[1]}x{each.shape[0]}" for each in (picture, references[name])]
            drift = Drift(unknown=f"{sizes[0]} cannot be compared with its reference's {sizes[1]}")
        found[name] = drift
    shares = {name: drift.matched or 0 for name, drift in found.items()}
    for name in found:
        if shows := _other_view(name, {each: pair(each, name) for each in references}, shares):
            found[name] = Drift(faults=("swapped",), large=True, shows=shows)
    return found


def _other_view(
    name: str, pairs: Mapping[str, _Pair | None], shares: Mapping[str, float]
) -> str | None:
    """Whose reference fits it better than its own does, and about as well as that camera does.

    Two wrists see the same fingers, so a fair match with its own does not rule a swap out.
    """
    likeness = own[0].likeness(own[1]) if (own := pairs[name]) else 0
    best, shows = max(shares[name] + 0.1, _LEAST_SHARE), None
    for other, maps in pairs.items():
        if maps and other != name and maps[0].likeness(maps[1]) > likeness:
            fit = best_fit(*maps)
            if fit.share > max(best, shares.get(other, 0) - 0.1) and _is_spread(fit, fit.matched):
                best, shows = fit.share, other
    return shows


def _compare(
    reference: EdgeMap, picture: EdgeMap, side_px: int, carried_rad: float, *, familiar: bool
) -> Drift:
    scale = side_px / max(reference.grey.shape)
    textured = _is_firm(unmoved(reference, reference))
    sizes, figures = _quality(reference, picture, scale, textured=textured)
    unknown: str | None = "it shows too little texture"
    if textured and picture.softness is not None:
        still = unmoved(reference, picture)
        fit, unknown = _motion(best_fit(reference, picture), still, scale)
        figures["matched"] = round(fit.share, 2)
        if unknown and carried_rad > _SAME_POSE_RAD:
            unknown = _OTHER_POSE
        elif unknown:
            lost = familiar and still.share < _NOTHING_IN_PLACE and not any(sizes.values())
            sizes["unrecognised"] = 2 * lost
        elif _size(fit, scale, 0) and not _size(fit, scale, carried_rad):
            unknown = _OTHER_POSE
        else:
            sizes["moved"] = _size(fit, scale, carried_rad)
            figures["right_px"] = round(fit.shift.real * scale, 1)
            figures["down_px"] = round(fit.shift.imag * scale, 1)
            figures["roll_deg"] = round(float(np.angle(fit.turn, deg=True)), 2)
            figures["zoom"] = round(abs(fit.turn), 4)
    faults = tuple(fault for fault, size in sizes.items() if size)
    return Drift(faults=faults, large=2 in sizes.values(), unknown=unknown, **figures)


def _quality(
    reference: EdgeMap, picture: EdgeMap, scale: float, *, textured: bool
) -> tuple[dict[Fault, int], dict[str, Any]]:
    """Darkness and blur: the size of each, as in `_size`, and their figures."""
    if reference.brightness < 16:
        return {}, {}
    light = picture.brightness / reference.brightness
    figures = {"brightness": round(light, 2)}
    if dark := sum(light < limit for limit in _LIGHT):
        return {"dark": dark}, figures
    if not textured or reference.softness is None:
        return {}, figures
    if picture.softness is None:
        return {"blurred": 2}, figures
    blur = math.sqrt(max(0, picture.softness**2 - reference.softness**2))
    figures["blur_px"] = round(blur * scale, 1)
    return {"blurred": sum(blur > limit for limit in _BLUR)}, figures


def _motion(fit: Fit, still: Fit, scale: float) -> tuple[Fit, str | None]:
    """The camera's own motion, or else the best fit and why it cannot be taken for that."""
    edges = fit.edges
    # Only an edge that the motion carries off itself can tell it from standing still.
    telling = abs((fit.flow * edges.normals.conj()).real) > 0.6
    gone, stayed = telling & fit.matched & ~still.matched, telling & still.matched & ~fit.matched
    ayes, noes = edges.votes[gone].sum(), edges.votes[stayed].sum()
    believed = ayes > DECISIVE * noes and _is_spread(fit, gone)
    # A zoom about a corner keeps that corner's lines in place, and is free to follow one object.
    believed &= abs(abs(fit.turn) - 1) < _ZOOM[0] or ayes > fit.support / 2
    if _is_firm(fit) and (believed or not _size(fit, scale, 0)):
        return fit, None
    if _is_firm(still) and noes >= ayes / 2:
        return still, None
    if _is_firm(fit):
        return fit, "what has moved may be an object"
    return fit, "too little of its reference is in view"


def _size(fit: Fit, scale: float, carried_rad: float) -> int:
    """0, or 1 if the motion is flagged, or 2 if it is large, beyond what the joints explain."""
    side = 1.6 * fit.radius
    flagged = max(_SHIFT_PX / scale, 0.75)
    shifts = flagged, max(flagged, _LARGE_SHIFT * side)
    slacks = carried_rad, carried_rad and carried_rad + _PLAY_RAD
    return sum(
        bool(
            abs(fit.shift) > shift + _FOCAL * side * slack
            or abs(np.angle(fit.turn)) > math.radians(roll) + slack
            or abs(abs(fit.turn) - 1) > zoom + 2 * slack
        )
        for shift, roll, zoom, slack in zip(shifts, _ROLL_DEG, _ZOOM, slacks, strict=True)
    )


def _is_firm(fit: Fit) -> bool:
    firm = fit.share >= _LEAST_SHARE and fit.firmness >= _LEAST_FIRMNESS
    return firm and _is_spread(fit, fit.matched)


def _is_spread(fit: Fit, chosen: Mask) -> bool:
    if (np.bincount(fit.edges.cells[chosen]) > 1).sum() < _LEAST_CELLS:
        return False
    points = fit.edges.points[chosen]
    middle = complex(np.median(points.real), np.median(points.imag))
    return bool(np.quantile(abs(points - middle), 0.9) >= _LEAST_SPREAD * fit.radius)


def _aspect(picture: Image) -> float:
    return float(picture.shape[1] / picture.shape[0])

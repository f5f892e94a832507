"""How one picture lies on another, read from their edges.

Phase correlation of tiles proposes motions, and each is refined until the reference's edges lie on
the picture's. Edges serve where tiles alone fail: a bare table has lines, and few corners.

Pictures are shrunk to at most `WORKING_SIDE` pixels first, and all lengths here are in those.
Points are complex numbers, x + iy from the picture's centre, with y down.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import PIL.Image
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from eva.core.values import Floats, Image

type Points = NDArray[np.complex128]
type Grey = NDArray[np.float32]
type Mask = NDArray[np.bool_]
type _Passes = tuple[tuple[int, tuple[float, ...]], ...]

WORKING_SIDE = 320
DECISIVE = 3  # a motion is believed if so many times more edges speak for it than against it
_MAX_EDGES = 900
_CELLS = 16  # across. A cell's edges share one vote, so a patterned object cannot outvote a room
_FAINTEST = 1.5  # grey levels a pixel, in a picture whose mean is brought to 128
_ON_EDGE = 0.45  # a point this near to an edge lies on it
_TILES = ((1, 48), (2, 56))  # how far the picture is shrunk again, and a tile's side
_PEAK_SD = 5
_DRAWS = 400
_CHANCE = 0.12  # the share of their edges in which unrelated pictures may agree
_ROUGH = 4  # pixels to a cell, where whole pictures are overlaid
_ROLLS_DEG = 0, -5, 5, -10, 10, -16, 16, 180
# For each pass of refinement: how far an edge is looked for, and the misses at which weights end.
_FINISH = ((2, (1, 0.7, 0.7)),)
_CLOSE = (5, (4, 3)), (3, (2, 1.4)), *_FINISH
_FAR = (9, (9, 7)), (6, (5, 4)), *_CLOSE[1:]
_STIFFNESS = np.array([0, 0, 0, 0, 20, 20, 3, 3])
_FINE, _COARSE = 1.0, 5.0  # the variances of the two blurs that tell an edge's width


def working_size(*pictures: Image) -> tuple[int, int]:
    """The width and height at which pictures of one shape are compared."""
    height, width = min(picture.shape[:2] for picture in pictures)
    scale = min(1, WORKING_SIDE / max(height, width))
    return max(1, round(width * scale)), max(1, round(height * scale))


@dataclass(frozen=True)
class Edges:
    """Points on a picture's edges."""

    points: Points
    normals: Points  # of length 1, towards the brighter side
    votes: Floats
    cells: NDArray[np.intp]  # the number of each point's cell


class EdgeMap:
    """A picture, made ready to be compared."""

    def __init__(self, picture: Image, size: tuple[int, int]) -> None:
        whole = PIL.Image.fromarray(picture).convert("L").convert("F")
        grey = np.asarray(whole.resize(size, PIL.Image.Resampling.BOX))
        self.brightness = float(grey.mean())
        self.grey: Grey = grey * np.float32(128 / max(self.brightness, 8))
        self.centre = complex(size[0] - 1, size[1] - 1) / 2
        self.radius = abs(self.centre)
        self._smooth = _blurred(self.grey)
        self._slopes = _slopes(self._smooth)
        strength = abs(self._slopes)
        # Most of a picture is flat, so its lower quartile measures the noise.
        self.floor = max(_FAINTEST, 6 * float(np.quantile(strength[::2, ::2], 0.25)))
        self.floor = min(self.floor, 4 * _FAINTEST)
        self._strong = strength > self.floor
        self._thumbnail = np.asarray(PIL.Image.fromarray(self.grey).resize((16, 12))).ravel()

    def likeness(self, other: "EdgeMap") -> float:
        """The correlation of two thumbnails, which is a quick first look."""
        first, second = (each - each.mean() for each in (self._thumbnail, other._thumbnail))
        return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))

    def slope(self, points: Points) -> Points:
        """The gradient there, which is zero outside the picture."""
        return _sampled(self._slopes, points + self.centre)

    def shows(self, points: Points) -> Mask:
        return (abs(points.real) < self.centre.real - 3) & (abs(points.imag) < self.centre.imag - 3)

    @cached_property
    def edges(self) -> Edges:
        rows, columns = np.nonzero(self._strong)
        points, slopes = columns + 1j * rows - self.centre, self._slopes[rows, columns]
        normals = (slopes / abs(slopes)).astype(np.complex128)
        behind, here, ahead = (
            abs(self.slope(points + side * normals)).astype(np.float64) for side in (-1, 0, 1)
        )
        crest = np.flatnonzero((here > behind) & (here >= ahead) & self.shows(points))
        crest = np.random.default_rng(0).permutation(crest)[:_MAX_EDGES]
        sure = (here[crest] / (3 * self.floor)).clip(max=1) ** 2  # a faint edge may be a shadow's
        points, normals = points[crest], normals[crest]
        points = points + normals * _vertex(behind[crest], here[crest], ahead[crest])
        scaled = points / (max(self.grey.shape) / _CELLS)
        corners = np.floor(scaled.real) + 1j * np.floor(scaled.imag)
        _, cell, counts = np.unique(corners, return_inverse=True, return_counts=True)
        full = np.median(counts[cell]) if len(cell) else 1
        sure *= 0.4 + abs(points) / self.radius  # objects lie in the middle, and the room around
        return Edges(points, normals, sure / np.maximum(counts[cell], full), cell)

    @cached_property
    def softness(self) -> float | None:
        """The width of the sharper edges, as the SD of a blur. None if there are no edges."""
        points = self.edges.points
        if len(points) < 30:
            return None
        coarse = self._smooth
        for _ in range(round(_COARSE - _FINE)):
            coarse = _blurred(coarse)
        wide = abs(_sampled(_slopes(coarse), points + self.centre))
        clear = wide >= np.median(wide)  # thin lines and noise fade, and would pass for sharp
        ratio = float(np.quantile(abs(self.slope(points[clear])) / wide[clear], 0.6)) ** 2
        return float(np.sqrt(max(0, (_COARSE - ratio * _FINE) / max(ratio - 1, 0.02))))


@dataclass(frozen=True)
class Fit:
    """A motion of the reference's edges, and which of them it brings onto the picture's."""

    terms: Floats  # of `_basis`
    radius: float
    edges: Edges
    matched: Mask
    visible: Mask

    @property
    def shift(self) -> complex:
        """Of the picture's centre."""
        return complex(*self.terms[:2])

    @property
    def turn(self) -> complex:
        """Its angle is the roll, clockwise, and its length is the zoom."""
        return 1 + complex(*self.terms[2:4]) / self.radius

    @property
    def flow(self) -> Points:
        """How far each edge has moved."""
        return np.asarray(_basis(self.edges.points / self.radius) @ self.terms)

    @property
    def support(self) -> float:
        return float(self.edges.votes[self.matched].sum())

    def beyond(self, other: "Fit") -> float:
        """The votes of the edges that only this motion accounts for."""
        return float(self.edges.votes[self.matched & ~other.matched].sum())

    @property
    def share(self) -> float:
        """Of the edges still in view. A motion gains nothing by pushing most of them out."""
        votes = self.edges.votes
        return self.support / max(votes[self.visible].sum(), votes.sum() / 2, 1e-9)

    @property
    def firmness(self) -> float:
        """The votes that hold the motion in its loosest direction. One straight line has none."""
        edges, kept = self.edges, self.matched
        rows = _across(_basis(edges.points[kept] / self.radius)[:, :4], edges.normals[kept, None])
        return float(np.linalg.eigvalsh(rows.T @ (rows * edges.votes[kept, None]))[0])


def unmoved(reference: EdgeMap, picture: EdgeMap) -> Fit:
    """The edges that are just where they were."""
    return _fitted(reference, picture, np.zeros(8))


def best_fit(reference: EdgeMap, picture: EdgeMap) -> Fit:
    """The simplest motion that no other clearly beats, since a larger one may follow an object."""
    best = _refined(reference, picture, _nudge(reference, picture), _FINISH)
    for shift, turn in _proposals(reference, picture):
        if best.share > 0.75:
            break
        bend = (turn - 1) * best.radius
        terms = np.array([shift.real, shift.imag, bend.real, bend.imag, 0, 0, 0, 0])
        fit = _refined(reference, picture, terms, _FAR if abs(shift) + abs(bend) > 8 else _CLOSE)
        gained, lost = fit.beyond(best), best.beyond(fit)
        # Between two motions that both leave a nudge far behind, neither is the simpler.
        odds = 1 if best.share < _CHANCE or np.linalg.norm(best.terms) > 12 else DECISIVE
        if gained > odds * lost + 0.5:
            best = fit
    return best


def _nudge(reference: EdgeMap, picture: EdgeMap) -> Floats:
    """By RANSAC on single edges: the best shift and roll of a few pixels."""
    edges, terms, free = reference.edges, np.zeros(8), [0, 1, 3]
    gaps = _gaps(picture, edges.points, edges.normals, 6)
    near = ~np.isnan(gaps)
    if near.any():
        rows = _across(_basis(edges.points / reference.radius)[:, free], edges.normals[:, None])
        rows, gaps, votes = rows[near], gaps[near], edges.votes[near]
        drawn = np.random.default_rng(0).choice(len(gaps), (_DRAWS, 3), p=votes / votes.sum())
        some = rows[drawn]
        tried = np.linalg.solve(some.mT @ some + 1e-3 * np.eye(3), some.mT @ gaps[drawn, None])
        tried[0] = 0
        misses = (tried[..., 0] @ rows.T - gaps).astype(np.float32)
        terms[free] = tried[((1 - (misses / 0.6) ** 2).clip(min=0) @ votes).argmax(), :, 0]
    return terms


def _proposals(reference: EdgeMap, picture: EdgeMap) -> Iterator[tuple[complex, complex]]:
    """Shifts and turns, the smallest first."""
    yield 0, 1
    for step, side in _TILES:
        before, after = (_shrunk(each.grey, step) for each in (reference, picture))
        if min(before.shape) >= side:
            corners, shifts = _tile_shifts(before, after, side)
            points = step * (corners + (side / 2) * (1 + 1j)) - (0.5 + 0.5j) - reference.centre
            yield from _consensus(points, points + step * shifts, 1.5 * step)
    yield from _overlays(reference, picture)


def _overlays(reference: EdgeMap, picture: EdgeMap) -> Iterator[tuple[complex, complex]]:
    """The best two ways to lay the whole reference on the picture, roughly, at a few rolls."""
    height, width = (side // _ROUGH for side in picture.grey.shape)
    shape = round(1.5 * height), round(1.5 * width)

    def spectrum(of: EdgeMap, turn: complex) -> Points:
        places = (of.edges.points * turn + of.centre) / _ROUGH
        at = places.imag.astype(int) % shape[0], places.real.astype(int) % shape[1]
        field = np.zeros(shape, np.complex64)
        np.add.at(field, at, of.edges.normals * turn * of.edges.votes)
        return np.fft.fft2(field)

    cycles = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))
    target, found = spectrum(picture, 1) * np.exp(-((cycles / 0.25) ** 2) / 2), []
    for turn in np.exp(1j * np.radians(_ROLLS_DEG)):
        surface = np.fft.ifft2(target * spectrum(reference, turn).conj()).real
        found.append((surface.max(), _ROUGH * complex(_peaks(surface[None])[0]), turn))
    for _, shift, turn in sorted(found, key=lambda each: -each[0])[:2]:
        yield shift, turn


def _tile_shifts(before: Grey, after: Grey, side: int) -> tuple[Points, Points]:
    """The corners of half-overlapping tiles with a clear peak, and how far each has moved."""
    rows, columns = (
        np.linspace(0, length - side, round(2 * length / side) - 1).astype(int)
        for length in before.shape
    )
    rows, columns = (each.ravel() for each in np.meshgrid(rows, columns))
    tiles = [sliding_window_view(each, (side, side))[rows, columns] for each in (before, after)]
    textured = (tiles[0].std(axis=(1, 2)) > 3) & (tiles[1].std(axis=(1, 2)) > 3)
    if not textured.any():
        return np.zeros(0, complex), np.zeros(0, complex)
    shifts, peaks = _correlate(tiles[0][textured], tiles[1][textured])
    return (columns + 1j * rows)[textured][peaks > _PEAK_SD], shifts[peaks > _PEAK_SD]


def _correlate(before: Grey, after: Grey) -> tuple[Points, Floats]:
    """For stacks of tiles: the whole shift of each, and the height of its peak in SDs."""
    _, height, width = before.shape
    window = np.outer(np.hanning(height), np.hanning(width)).astype(np.float32)
    first, second = (
        np.fft.rfft2((each - each.mean(axis=(1, 2), keepdims=True)) * window)
        for each in (before, after)
    )
    cross = second * first.conj()
    cycles = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    low_pass = np.exp(-((cycles / 0.15) ** 2) / 2).astype(np.float32)
    surface = np.fft.irfft2(cross * (low_pass / (abs(cross) + 1e-3)), (height, width))
    return _peaks(surface), surface.max(axis=(1, 2)) / (surface.std(axis=(1, 2)) + 1e-9)


def _peaks(surfaces: Floats) -> Points:
    """The shift that the highest point of each circular correlation stands for."""
    count, height, width = surfaces.shape
    rows, columns = np.divmod(surfaces.reshape(count, -1).argmax(axis=1), width)
    x, y = (columns + width // 2) % width - width // 2, (rows + height // 2) % height - height // 2
    return np.asarray(x + 1j * y)


def _consensus(before: Points, after: Points, slack: float) -> Iterator[tuple[complex, complex]]:
    """By RANSAC: the similarity that most tiles agree with, and then that of the others."""
    for _ in range(2):
        if len(before) < 3:
            return
        a, b = np.random.default_rng(0).integers(len(before), size=(2, _DRAWS))
        span = before[a] - before[b]
        turns = np.divide(after[a] - after[b], span, out=np.ones(_DRAWS, complex), where=span != 0)
        misses = after[a, None] + turns[:, None] * (before - before[a, None]) - after
        agree = (abs(misses) <= slack) & (abs(turns - 1) < 0.4)[:, None]
        kept = agree[agree.sum(axis=1).argmax()]
        if kept.sum() < 3:
            return
        terms = np.column_stack([np.ones(kept.sum()), before[kept]])
        shift, turn = np.linalg.lstsq(terms, after[kept])[0]
        yield complex(shift), complex(turn)
        before, after = before[~kept], after[~kept]


def _refined(reference: EdgeMap, picture: EdgeMap, terms: Floats, passes: _Passes) -> Fit:
    """Robust least squares on each edge's distance from the nearest one like it."""
    edges, radius = reference.edges, reference.radius
    turn = 1 + complex(*terms[2:4]) / radius
    basis, normals = _basis(edges.points / radius), edges.normals * turn / abs(turn)
    rows = _across(basis, normals[:, None])
    for reach, scales in passes:
        gaps = _gaps(picture, edges.points + basis @ terms, normals, reach)
        wanted = rows @ terms + np.nan_to_num(gaps, nan=1e3)
        for scale in scales:
            misses = wanted - rows @ terms
            weights = edges.votes * (1 - (misses / scale) ** 2).clip(min=0) ** 2
            # Perspective and parallax grow with the shift, and are held at zero without one.
            stiffness = _STIFFNESS / (0.1 + np.hypot(*terms[:2])) ** 2
            normal = rows.T @ (rows * weights[:, None]) + np.diag(stiffness + 0.02)
            terms = terms + np.linalg.solve(normal, rows.T @ (weights * misses) - stiffness * terms)
    return _fitted(reference, picture, terms)


def _fitted(reference: EdgeMap, picture: EdgeMap, terms: Floats) -> Fit:
    edges, radius = reference.edges, reference.radius
    turn = 1 + complex(*terms[2:4]) / radius
    points = edges.points + _basis(edges.points / radius) @ terms
    gaps = _gaps(picture, points, edges.normals * turn / abs(turn), 2)
    slack = _ON_EDGE + min(0.03 * float(np.hypot(*terms[:2])), 0.6)
    return Fit(terms, radius, edges, abs(gaps) < slack, picture.shows(points))


def _gaps(picture: EdgeMap, points: Points, normals: Points, reach: int) -> Floats:
    """How far along each normal the nearest edge that faces the same way is, or NaN."""
    steps = np.arange(-reach, reach + 1)
    slopes = picture.slope(points[:, None] + normals[:, None] * steps)
    along = _across(slopes, normals[:, None])
    behind, here, ahead = along[:, :-2], along[:, 1:-1], along[:, 2:]
    crest = (here > behind) & (here >= ahead) & (here > 0.6 * picture.floor)
    crest &= here > 0.9 * abs(slopes[:, 1:-1])
    nearest = np.arange(len(points)), np.where(crest, abs(steps[1:-1]), reach).argmin(axis=1)
    gaps = steps[1:-1][nearest[1]] + _vertex(behind[nearest], here[nearest], ahead[nearest])
    return np.where(crest[nearest], gaps, np.nan)


def _basis(points: Points) -> Points:
    """(n, 8) flows: two shifts, zoom and roll, and then two shears and two perspectives."""
    one, mirrored = np.ones_like(points), points.conj()
    similar = [one, 1j * one, points, 1j * points]
    return np.column_stack(
        [*similar, mirrored, 1j * mirrored, points * points.real, points * points.imag]
    )


def _across(vectors: Points, normals: Points) -> Floats:
    return np.asarray(vectors.real * normals.real + vectors.imag * normals.imag)


def _vertex(behind: Floats, here: Floats, ahead: Floats) -> Floats:
    """Where the parabola through three samples peaks."""
    return np.asarray((ahead - behind) / np.maximum(2 * (2 * here - behind - ahead), 1e-6))


def _blurred(grey: Grey) -> Grey:
    """By a binomial kernel of variance 1."""
    grey = np.pad(grey, 2, mode="edge")
    for _ in range(4):
        grey = grey[1:] + grey[:-1]
        grey = grey[:, 1:] + grey[:, :-1]
    return grey / np.float32(256)


def _slopes(grey: Grey) -> Points:
    slopes = np.zeros(grey.shape, np.complex64)
    slopes.real[1:-1, 1:-1] = (grey[1:-1, 2:] - grey[1:-1, :-2]) / 2
    slopes.imag[1:-1, 1:-1] = (grey[2:, 1:-1] - grey[:-2, 1:-1]) / 2
    return slopes  # type: ignore[return-value]


def _shrunk(grey: Grey, step: int) -> Grey:
    return np.asarray(PIL.Image.fromarray(grey).reduce(step))


def _sampled(field: Points, places: Points) -> Points:
    """Bilinear, at places counted from the corner."""
    height, width = field.shape
    x, y = places.real.clip(0, width - 1.001), places.imag.clip(0, height - 1.001)
    left, top = x.astype(np.intp), y.astype(np.intp)
    x, y = (x - left).astype(np.float32), (y - top).astype(np.float32)
    flat, first = field.ravel(), top * width + left
    upper = flat[first] * (1 - x) + flat[first + 1] * x
    lower = flat[first + width] * (1 - x) + flat[first + width + 1] * x
    return np.asarray(upper * (1 - y) + lower * y)

"""The statistics by which LeRobot normalises: of one episode, and of a whole dataset."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eva.core.values import Floats

type Stats = dict[str, NDArray[Any]]  # by the statistic's name; a value for each column

RANKS = {"min": 0.0, "q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99, "max": 1.0}
NAMES = (*RANKS, "mean", "std", "count")
SAMPLE_ROWS = 2**16
_RANKS = np.array([*RANKS.values()])


def of_rows(rows: NDArray[Any]) -> Stats:
    values = rows.reshape(len(rows), -1).astype(np.float64)
    # As np.quantile, whose overhead on short columns would be a quarter of an export's time.
    ordered, places = np.sort(values, axis=0), (len(values) - 1) * _RANKS
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return {
        **dict(zip(RANKS, below + (above - below) * (places % 1)[:, None], strict=True)),
        "mean": values.mean(0),
        "std": values.std(0),
        "count": np.array([len(values)]),
    }


def of_features(columns: Mapping[str, NDArray[Any]]) -> dict[str, Stats]:
    """As `of_rows` for each of these (frames, width) arrays, at the cost of one."""
    whole, found, start = of_rows(np.hstack([*columns.values()], dtype=np.float64)), {}, 0
    count = whole.pop("count")
    for key, rows in columns.items():
        span = slice(start, start := start + rows.shape[1])
        found[key] = {name: values[span] for name, values in whole.items()} | {"count": count}
    return found


def pooled(episodes: Stats) -> Stats:
    """The exact figures of several episodes together, from theirs as (episodes, width)."""
    shares = episodes["count"] / episodes["count"].sum()
    mean = (shares * episodes["mean"]).sum(0)
    variance = (shares * (episodes["std"] ** 2 + (episodes["mean"] - mean) ** 2)).sum(0)
    extremes = {"min": episodes["min"].min(0), "max": episodes["max"].max(0)}
    return extremes | {"mean": mean, "std": np.sqrt(variance), "count": episodes["count"].sum(0)}


def of_pictures(histogram: NDArray[Any], frames: int) -> Stats:
    """From (3, 256) counts of pixel values, on a scale of 0 to 1."""
    levels = np.linspace(0, 1, 256)
    shares = histogram / histogram.sum(1, keepdims=True)
    mean = shares @ levels
    ranks = np.clip(_RANKS, 1e-12, 1 - 1e-12)
    found = np.array([levels[np.searchsorted(row, ranks)] for row in shares.cumsum(1)])
    return {
        **dict(zip(RANKS, found.T, strict=True)),
        "mean": mean,
        "std": np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(1)),
        "count": np.array([frames]),
    }


def of_listed_pictures(listed: Mapping[str, Any], frames: int) -> Stats | None:
    """As another dataset gives them, if they can be right. v2.1 lists no quantiles."""
    found = {name: np.ravel(listed[name]) for name in NAMES if listed.get(name) is not None}
    needed = [found.get(name, np.empty(0)) for name in ("min", "max", "mean", "std")]
    if not all(len(v) == 3 and 0 <= v.min() <= v.max() <= 1 for v in needed) or not all(needed[3]):
        return None
    least, most, mean, std = needed
    for name in RANKS.keys() - found.keys():
        found[name] = np.clip(mean + std * NormalDist().inv_cdf(RANKS[name]), least, most)
    return found | {"count": np.array([frames])}


def widened(stats: Stats, least: Floats) -> Stats:
    """Give a column that never moved a spread, since a policy divides by it."""
    stats = {**stats, "std": np.maximum(stats["std"], least)}
    for low, high in (("min", "max"), ("q01", "q99"), ("q10", "q90")):
        lack = np.maximum(least - (stats[high] - stats[low]) / 2, 0)
        stats[low], stats[high] = stats[low] - lack, stats[high] + lack
    return stats


def as_lists(stats: Stats, *, picture: bool) -> dict[str, Any]:
    """LeRobot wants a picture's statistics as (3, 1, 1)."""
    shape = (3, 1, 1) if picture else (-1,)
    return {name: stats[name].reshape(-1 if name == "count" else shape).tolist() for name in NAMES}


def from_lists(lists: Mapping[str, Any]) -> Stats:
    return {name: np.ravel(lists[name]) for name in NAMES}


class FrameSample(NamedTuple):
    """A feature at each frame of a dataset whose index is a multiple of `stride`."""

    rows: NDArray[np.float32]
    stride: int


class Total:
    """One feature over many episodes, in bounded memory.

    Mean, spread and range are exact. Quantiles come from every n-th frame, where n doubles
    whenever the sample passes SAMPLE_ROWS.
    """

    def __init__(self) -> None:
        self._count = 0
        self._mean: Any = 0.0
        self._squares: Any = 0.0  # summed squared distances from the mean
        self._min: Any = np.inf
        self._max: Any = -np.inf
        self._sample: list[NDArray[np.float32]] = []
        self._stride = 1

    def add(self, stats: Stats, rows: NDArray[Any] | None) -> None:
        """Without the episode's rows, a curve through its own quantiles stands in for them."""
        count = int(stats["count"][0])
        rows = _likely_rows(stats, count) if rows is None else rows.reshape(count, -1)
        self._sample.append(rows[-self._count % self._stride :: self._stride].astype(np.float32))
        self._merge(stats, count)

    def add_sampled(self, stats: Stats, earlier: FrameSample) -> None:
        """Frames that had these same indices in the dataset from which `earlier` was drawn."""
        while self._stride < earlier.stride:
            self._thin()
        count, first = int(stats["count"][0]), self._count + -self._count % self._stride
        indices = np.arange(first, self._count + count, self._stride)
        self._sample.append(earlier.rows[indices // earlier.stride])
        self._merge(stats, count)

    def sample(self) -> FrameSample:
        return FrameSample(np.concatenate(self._sample), self._stride)

    def _merge(self, stats: Stats, count: int) -> None:
        shift, share = stats["mean"] - self._mean, count / (self._count + count)
        self._squares = self._squares + count * stats["std"] ** 2 + self._count * share * shift**2
        self._mean = self._mean + share * shift
        self._min = np.minimum(self._min, stats["min"])
        self._max = np.maximum(self._max, stats["max"])
        self._count += count
        while self._count > SAMPLE_ROWS * self._stride:
            self._thin()

    def _thin(self) -> None:
        self._sample, self._stride = [np.concatenate(self._sample)[::2].copy()], 2 * self._stride

    def stats(self) -> Stats:
        return of_rows(np.concatenate(self._sample)) | {
            "min": self._min,
            "max": self._max,
            "mean": self._mean,
            "std": np.sqrt(self._squares / self._count),
            "count": np.array([self._count]),
        }


def _likely_rows(stats: Stats, count: int) -> Floats:
    knots = np.array([stats[name] for name in RANKS])
    ranks = (np.arange(count) + 0.5) / count
    return np.stack([np.interp(ranks, _RANKS, column) for column in knots.T], axis=1)

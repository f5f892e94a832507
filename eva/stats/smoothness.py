"""How smoothly a tool moved. Both measures are negative, and higher is smoother.

They were made for single movements and fall with each further sub-movement, so compare them only
within one task, and between trials that got equally far.
"""

import math
from dataclasses import dataclass

import numpy as np

from eva.core.values import Floats

RATE_HZ = 30.0  # every path is resampled to this, so that control rates can be compared

_REST_SHARE = 0.05  # of the peak speed
_STILL_M_PER_S = 1e-6  # a peak below this is rounding error
_CUTOFF_HZ = 10.0
_SPECTRUM_FLOOR = 0.05


@dataclass(frozen=True)
class Smoothness:
    """Each is None where the path is too short or too still to have one."""

    sparc: float | None
    log_dimensionless_jerk: float | None


def path_smoothness(times_s: Floats, path_m: Floats) -> Smoothness:
    """Of one arm's measured (n, 3) tool positions, without the rest before and after the motion."""
    speed = _speed(times_s, path_m)
    peak = speed.max(initial=0.0)
    if peak < _STILL_M_PER_S:
        return Smoothness(None, None)
    moving = np.flatnonzero(speed >= _REST_SHARE * peak)
    speed = speed[moving[0] : moving[-1] + 1]
    return Smoothness(sparc(speed, RATE_HZ), log_dimensionless_jerk(speed, RATE_HZ))


def sparc(speed: Floats, rate_hz: float) -> float | None:
    """The spectral arc length of an evenly sampled speed. A minimum-jerk move gives -1.40."""
    if len(speed) < 3 or not speed.any():
        return None
    padded = 2 ** (math.ceil(math.log2(len(speed))) + 4)
    spectrum = np.abs(np.fft.rfft(speed, padded))
    spectrum /= spectrum.max()
    kept = (np.fft.rfftfreq(padded, 1 / rate_hz) <= _CUTOFF_HZ) & (spectrum >= _SPECTRUM_FLOOR)
    last = np.flatnonzero(kept).max(initial=0)
    return -float(np.hypot(1 / last, np.diff(spectrum[: last + 1])).sum()) if last else None


def log_dimensionless_jerk(speed: Floats, rate_hz: float) -> float | None:
    """Of an evenly sampled speed. A minimum-jerk move gives about -5.3."""
    jerk = np.diff(speed, 2) * rate_hz**2
    if not jerk.any():
        return None
    duration_s = len(speed) / rate_hz
    return -math.log(duration_s**3 / np.abs(speed).max() ** 2 * np.sum(jerk**2) / rate_hz)


def _speed(times_s: Floats, path_m: Floats) -> Floats:
    """The speed at `RATE_HZ`. A reading that repeats a timestamp is the same reading."""
    from scipy.interpolate import CubicHermiteSpline

    times_s, firsts = np.unique(times_s, return_index=True)
    if len(times_s) < 3:
        return np.empty(0)
    times_s = times_s - times_s[0]
    grid = np.arange(int(times_s[-1] * RATE_HZ + 1e-6) + 1) / RATE_HZ
    # The corners that straight lines would leave between readings would be measured as jerk.
    velocity = np.gradient(path_m[firsts], times_s, axis=0, edge_order=2)
    path = CubicHermiteSpline(times_s, path_m[firsts], velocity)(grid)
    speed: Floats = np.linalg.norm(np.diff(path, axis=0), axis=1) * RATE_HZ
    return speed

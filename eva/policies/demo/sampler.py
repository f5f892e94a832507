"""Flow matching on a Gaussian mixture over chunks, with real-time chunking's guidance.

A mixture's flow field and that field's Jacobian have closed forms, so this is the sampler of
Black, Galliker and Levine (arXiv 2506.07339) with no network to train. Flow time `tau` runs from
0 (noise) to 1 (actions).
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from eva.core.values import Floats

Mask = Literal["exp", "linear", "ones", "zeros"]

_JITTER = 0.001  # white noise that keeps the covariance invertible


@dataclass(frozen=True)
class Mixture:
    """Plans in normalised units, where different ways of doing a job lie about 1 apart."""

    plans: Floats  # (k, horizon, columns)
    log_weights: Floats  # (k,), up to a constant


@dataclass(frozen=True)
class Guide:
    """What a sample should agree with."""

    rows: Floats  # (horizon, columns)
    weights: Floats  # (horizon,)
    max_gain: float


def prefix_weights(delay: int, end: int, horizon: int, schedule: Mask) -> Floats:
    """How much each row must agree with a prefix: fully before `delay`, not at all from `end`."""
    delay = min(delay, end)
    row = np.arange(horizon)
    ramp = np.clip((end - row) / (end - delay + 1), 0, 1)
    between = {"exp": ramp * np.expm1(ramp) / np.expm1(1), "linear": ramp, "ones": 1, "zeros": 0}
    return np.where(row < delay, 1.0, np.where(row < end, between[schedule], 0.0))


def guidance_gain(tau: float, max_gain: float) -> float:
    return min(max_gain, (tau**2 + (1 - tau) ** 2) / (tau * (1 - tau))) if tau else max_gain


class FlowSampler:
    """Each column strays from its plan by `spread`, smoothly over about `smooth_rows` rows."""

    def __init__(self, horizon: int, spread: float, smooth_rows: float, steps: int) -> None:
        row, eye = np.arange(horizon), np.eye(horizon)
        covariance = spread**2 * np.exp(-((row[:, None] - row) ** 2) / (2 * smooth_rows**2))
        covariance += _JITTER**2 * eye
        self._steps: list[tuple[float, Floats, Floats]] = []
        for tau in (step / steps for step in range(steps)):
            precision = np.linalg.inv(tau**2 * covariance + (1 - tau) ** 2 * eye)
            self._steps.append((tau, precision, tau * covariance @ precision))

    def sample(self, mixture: Mixture, noise: Floats, guide: Guide | None = None) -> Floats:
        """Carry (horizon, columns) standard normal noise to a chunk."""
        x = noise
        for tau, precision, slope in self._steps:
            errors = x - tau * mixture.plans
            scores = precision @ errors
            logits = mixture.log_weights - (errors * scores).sum((1, 2)) / 2
            shares = np.exp(logits - logits.max())
            shares /= shares.sum()
            estimates = mixture.plans + slope @ errors
            estimate = np.einsum("k,khc->hc", shares, estimates)
            velocity = (estimate - x) / (1 - tau)
            if guide:
                # The pull, times the estimate's Jacobian. The second term steers between plans.
                pull = guide.weights[:, None] * (guide.rows - estimate)
                leanings = shares * ((estimates - estimate) * pull).sum((1, 2))
                correction = slope.T @ pull - np.einsum("k,khc->hc", leanings, scores)
                velocity += guidance_gain(tau, guide.max_gain) * correction
            x = x + velocity / len(self._steps)
        return x

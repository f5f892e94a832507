"""An expert, a test of success and a tiny learner for Gymnasium's Reacher-v5.

docs/reference/training.md uses them.
`python examples/reacher.py DATASET WEIGHTS.npz [SEED]` trains.
"""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

UPPER, LOWER = 0.1, 0.11  # the arm's links, in metres
HIDDEN, RIDGE = 512, 0.01


def arrived(state: np.ndarray, info: Mapping[str, Any]) -> bool:
    """The fingertip is within 2 cm of the target."""
    return bool(np.hypot(*state[8:10]) < 0.02)


def expert(observation: Mapping[str, Any]) -> np.ndarray:
    """Pulls each joint towards the pose that reaches the target."""
    state = observation["state"]
    angles, (x, y), speeds = np.arctan2(state[2:4], state[:2]), state[4:6], state[6:8]
    elbow = np.arccos(np.clip((x * x + y * y - UPPER**2 - LOWER**2) / (2 * UPPER * LOWER), -1, 1))
    shoulder = np.arctan2(y, x) - np.arctan2(LOWER * np.sin(elbow), UPPER + LOWER * np.cos(elbow))
    turn = (shoulder - angles[0] + np.pi) % (2 * np.pi) - np.pi
    return np.clip(0.5 * np.array([[turn, elbow - angles[1]]]) - 0.07 * speeds, -1, 1)


def train(dataset: str | Path, weights: str | Path, seed: int = 0) -> None:
    """Behaviour cloning: one random hidden layer, and a ridge regression on it."""
    import pyarrow.parquet as pq

    frames, rng = pq.read_table(Path(dataset, "data")), np.random.default_rng(seed)
    states, actions = (np.array(frames[key].to_pylist()) for key in ("observation.state", "action"))
    first = rng.normal(0, 0.1, (states.shape[1], HIDDEN)) / states.std(axis=0)[:, None]
    bias = rng.normal(0, 0.5, HIDDEN) - states.mean(axis=0) @ first
    hidden = np.tanh(states @ first + bias)
    second = np.linalg.solve(hidden.T @ hidden + RIDGE * np.eye(HIDDEN), hidden.T @ actions)
    np.savez(weights, first=first, bias=bias, second=second)


def load(weights: str) -> Callable[[Mapping[str, Any]], np.ndarray]:
    first, bias, second = (np.load(weights)[key] for key in ("first", "bias", "second"))
    return lambda seen: np.clip(np.tanh(seen["state"] @ first + bias) @ second, -1, 1)[None]


if __name__ == "__main__":
    train(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))

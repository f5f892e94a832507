"""A training script that evaluates its own model between epochs.

    python examples/train_and_evaluate.py

The model is a small linear one, fitted to the demo policy's first trials, so expect it to fail the
task. Put your own in its place.
"""

import argparse

import numpy as np
import pandas as pd

import eva

HORIZON = 10
SETTINGS = {"campaign": "pick_place", "record": {"video": False}, "operator": "sim"}


class Model:
    """From the joints and the scene's true state to the next few joint offsets."""

    def __init__(self, inputs, width):
        self.mean, self.spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-2
        self.weights = np.zeros((inputs.shape[1] + 1, HORIZON * width))

    def features(self, inputs):
        return np.c_[(inputs - self.mean) / self.spread, np.ones(len(inputs))]

    def train_one_epoch(self, inputs, offsets):
        features = self.features(inputs)
        for _ in range(200):
            error = features @ self.weights - offsets
            self.weights -= 0.02 * features.T @ error / len(features)
        return float(np.mean(error**2))

    def __call__(self, observation):
        inputs = np.r_[observation["state"], observation["environment"]][None]
        return observation["state"] + (self.features(inputs) @ self.weights).reshape(HORIZON, -1)


def demonstrations(blocks, overrides):
    """Inputs and offsets, from trials of the demo policy."""
    results = eva.evaluate(name="demonstrations", blocks=blocks, overrides=overrides, **SETTINGS)
    inputs, offsets = [], []
    for number in results.trials["trial"]:
        frames = pd.read_parquet(results.campaign.trial_path(number) / "frames.parquet")
        state, scene, action = (
            np.stack(frames[k]) for k in ("state", "environment_state", "action")
        )
        for row in range(len(frames) - HORIZON):
            inputs.append(np.r_[state[row], scene[row]])
            offsets.append((action[row : row + HORIZON] - state[row]).ravel())
    return np.array(inputs), np.array(offsets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--blocks", type=int, default=5)
    parser.add_argument("overrides", nargs="*", help="for every campaign, such as store=runs")
    arguments = parser.parse_args()
    inputs, offsets = demonstrations(arguments.blocks, arguments.overrides)
    model = Model(inputs, offsets.shape[1] // HORIZON)
    for epoch in range(1, arguments.epochs + 1):
        loss = model.train_one_epoch(inputs, offsets)
        results = eva.evaluate(
            {"model": model},
            name=f"epoch {epoch}",
            blocks=arguments.blocks,
            seed=1,  # every epoch meets the same scenes
            overrides=["policy.rate_hz=30", *arguments.overrides],
            **SETTINGS,
        )
        print(f"Epoch {epoch}: loss {loss:.5f}, mean score {results.trials['score'].mean():.2f}")


if __name__ == "__main__":
    main()

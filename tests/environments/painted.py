"""An environment whose pictures show its state, and which can change behind eva's back."""

import os

import numpy as np

from tests.environments.lab import Slider


class Painted(Slider):
    def __init__(self, noisy=None):
        super().__init__(gain=float(os.environ.get("PAINTED_GAIN", 1)))
        self.noisy, self.colour = noisy, int(os.environ.get("PAINTED_COLOUR", 0))

    def step(self, action):
        observation, reward, *rest = super().step(action)
        late_noise = self.noisy == "rewards" and self.steps == 8
        return observation, reward + late_noise * np.random.default_rng().uniform(), *rest

    def render(self):
        picture = np.full((16, 16, 3), int(100 * self.x) % 256, np.uint8)
        self.aim = getattr(self, "aim", int(255 * self.x))  # as Gymnasium's MuJoCo camera does
        picture[0, 0, self.colour], picture[2] = 255, self.aim
        if self.noisy == "pictures" and self.steps:
            picture[1] = np.random.default_rng().integers(256, size=(16, 3))
        return picture


def blind(observation):
    return np.array([0.1, 0.0])


def sighted(observation):
    (picture,) = observation["images"].values()
    return np.array([picture.mean() / 2550, 0.0])

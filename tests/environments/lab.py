"""A lab's own environment and policies. They import only numpy, so that a process starts fast."""

import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np


class Slider:
    """A point on a line that is to pass `goal`. Its observation repeats the last action."""

    metadata = {"render_fps": 10, "max_episode_steps": 8}
    render_mode = "rgb_array"
    action_space = SimpleNamespace(
        low=-np.ones(2), high=np.ones(2), shape=(2,), dtype=np.dtype("f4")
    )

    def __init__(self, key="is_success", seeds="kept", fault=None, notes=None, gain=1, rate=10):
        self.key, self.seeds, self.fault, self.gain = key, seeds, fault, gain
        self.notes = notes and Path(notes)
        self.control_freq = rate

    def reset(self, seed=None, options=None):
        seed = {"kept": seed, "ignored": None, "one": 0}[self.seeds]
        self.x, self.goal = np.random.default_rng(seed).uniform(), (options or {}).get("goal", 3)
        self.steps, self.last = 0, np.zeros(2, np.float32)
        return self.observation(), {}

    def step(self, action):
        if action[1] == 13 and self.steps == 2 and not (self.notes / "broke").exists():
            (self.notes / "broke").touch()
            {"crash": lambda: os._exit(3), "hang": lambda: time.sleep(60), "raise": {}.popitem}[
                self.fault
            ]()
        self.x, self.last, self.steps = (
            self.x + self.gain * float(action[0]),
            action,
            self.steps + 1,
        )
        info = {"halfway": self.x > self.goal / 2, self.key: self.goal < self.x < self.goal + 2}
        return self.observation(), -abs(self.goal - self.x), False, self.steps == 8, info

    def observation(self):
        return {"x": np.array([self.x]), "last": {"action": self.last}, "pair": (self.steps, "a")}

    def render(self):
        if self.notes:
            with (self.notes / "drawn").open("a") as file:
                file.write(".")
        return np.full((16, 16, 3), 25 * self.steps, np.uint8)


class Odd(Slider):
    """A slider whose every value passes through an expression, in which it is `v`."""

    def __init__(self, **changes):
        super().__init__()
        self.changes = changes
        vars(self).update(self.changed("attributes", {}))

    def changed(self, name, value):
        return eval(self.changes.get(name, "v"), {"v": value, "np": np, "env": self})

    def reset(self, seed=None, options=None):
        observation, _ = super().reset(seed, options)
        self.seed = seed
        given = self.changed("observation", observation), self.changed("start", {})
        return self.changed("reset", given)

    def step(self, action):
        names = "observation", "reward", "terminated", "truncated", "info"
        return self.changed("step", tuple(map(self.changed, names, super().step(action))))

    def render(self):
        return self.changed("render", super().render())


def past_two(observation, info):
    return observation["x"][0] > 2


def forward(observation):
    return [1, 0]


def still(observation):
    return [0, 0]


def glance(observation):
    """It looks at the picture on the third step alone, and acts on what it shows."""
    steps, _ = pair = observation["raw"]["pair"]
    hash(pair)
    observation["raw"]["x"] += 0
    return [0, observation["images"]["render"][0, 0, 0] if steps == 3 else 0]


def together(observations):
    """Its second number says how many it was asked at once, and a far start breaks it."""
    if any(each["raw"]["x"][0] < -0.9 for each in observations):
        raise ValueError("too far")
    time.sleep(0.01)
    return [
        [-1 if each["instruction"] == "back" else 0.5, len(observations)] for each in observations
    ]


together.batched = True

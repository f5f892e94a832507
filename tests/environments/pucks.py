"""A task of one step, seen by two cameras, and policies with known weaknesses."""

from types import SimpleNamespace

import numpy as np


class Puck:
    """Name the puck's place. `front` shows it as a brightness, and `side` shows nothing."""

    metadata = {"render_fps": 10, "max_episode_steps": 3}
    action_space = SimpleNamespace(
        low=-np.ones(1), high=np.ones(1), shape=(1,), dtype=np.dtype("f4")
    )

    def reset(self, seed=None, options=None):
        self.puck, self.steps = np.random.default_rng(seed).uniform(-1, 1, 2), 0
        self.puck[0] = (options or {}).get("place", self.puck[0])
        return self.observation(), {}

    def step(self, action):
        self.steps += 1
        miss = abs(float(action[0]) - self.puck[0])
        info = {"is_success": bool(miss < 0.05), "miss": miss, "step": self.steps}
        info |= {"failure": "wide of the puck"} if miss >= 0.05 else {}
        return self.observation(), 0.5 * self.steps, False, self.steps == 3, info

    def observation(self):
        front = np.full((16, 16, 3), round(127 * (self.puck[0] + 1)), np.uint8)
        return {"puck": self.puck.copy(), "front": front, "side": np.full_like(front, 90)}


def expert(observation):
    return [observation["state"][:1]]


def blind_on_the_left(observation):
    return [[max(observation["state"][0], 0.2)]]


def looks_ahead(observation):
    return [[observation["images"]["front"].mean() / 127 - 1]]


def reads_raw(observation):
    return [observation["raw"]["puck"][:1]]

"""gym-aloha, drawing its camera only on request. By itself it draws three at every step."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gym_aloha.env import AlohaEnv


class Aloha(gymnasium.Wrapper):  # type: ignore[misc]
    """`task` is transfer_cube or insertion. `render` gives the picture of its observations."""

    control_freq = 50

    def __init__(self, task: str) -> None:
        super().__init__(aloha := AlohaEnv(task, obs_type="pixels_agent_pos"))
        self._scene = scene = aloha._env.task
        self._physics = aloha._env.physics
        unseen = {"top": np.zeros(0)}
        scene.get_observation = lambda physics: {"qpos": scene.get_qpos(physics), "images": unseen}

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        observation, info = self.env.reset(seed=seed)
        return self._observation(observation), info

    def step(self, action: Any) -> Any:
        observation, *rest = self.env.step(action)
        return (self._observation(observation), *rest)

    def _observation(self, observation: Any) -> dict[str, Any]:
        objects = self._scene.get_env_state(self._physics)
        return {"agent_pos": observation["agent_pos"], "environment_state": objects}

"""gym-pusht, drawing its picture only on request. Importing this registers it."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

import cv2
import gymnasium
import numpy as np
from gym_pusht.envs import PushTEnv


class PushT(PushTEnv):  # type: ignore[misc]
    """`render` gives the picture that its observations would have had."""

    metadata = {**PushTEnv.metadata, "versions": {"gym_pusht": version("gym_pusht")}}

    def get_obs(self) -> Any:
        if self.obs_type == "pixels_agent_pos":
            return {"agent_pos": np.array(self.agent.position)}
        return super().get_obs()

    def render(self) -> Any:
        """gym-pusht reorders all of its large drawing before it shrinks it, which takes long."""
        screen, size = self._draw(), (self.observation_width, self.observation_height)
        pixels = np.frombuffer(screen.get_buffer(), np.uint8).reshape(*screen.get_size()[::-1], -1)
        channels = [shift // 8 for shift in screen.get_shifts()[:3]]
        return np.ascontiguousarray(cv2.resize(pixels, size)[..., channels])


gymnasium.register(
    "eva/PushT-v0",
    f"{__name__}:PushT",
    max_episode_steps=gymnasium.spec("gym_pusht/PushT-v0").max_episode_steps,
)

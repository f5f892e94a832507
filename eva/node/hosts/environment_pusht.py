"""gym-pusht, with the same pictures in half the time. Importing this registers it."""

from __future__ import annotations

from importlib.metadata import version
from typing import Any

import cv2
import gymnasium
import numpy as np
from gym_pusht.envs import PushTEnv


class PushT(PushTEnv):  # type: ignore[misc]
    """With `obs_type="agent_pos"` its observations lack their picture, and `render` gives that."""

    metadata = {**PushTEnv.metadata, "versions": {"gym_pusht": version("gym_pusht")}}

    def __init__(self, obs_type: str = "state", **settings: Any) -> None:
        self._on_request = obs_type == "agent_pos"
        super().__init__("pixels_agent_pos" if self._on_request else obs_type, **settings)

    def get_obs(self) -> Any:
        if self._on_request:
            return {"agent_pos": np.array(self.agent.position)}
        return super().get_obs()

    def render(self) -> Any:
        return self._render(visualize=not self._on_request)

    def _get_img(self, screen: Any, width: int, height: int, render_action: bool = False) -> Any:
        """gym-pusht reorders all of its large drawing, and only then shrinks it."""
        if render_action or screen.get_bytesize() != 4:
            return super()._get_img(screen, width, height, render_action)
        pixels = np.frombuffer(screen.get_buffer(), np.uint8).reshape(screen.get_height(), -1, 4)
        channels = [shift // 8 for shift in screen.get_shifts()[:3]]
        return np.ascontiguousarray(cv2.resize(pixels, (width, height))[..., channels])


gymnasium.register(
    "eva/PushT-v0",
    f"{__name__}:PushT",
    max_episode_steps=gymnasium.spec("gym_pusht/PushT-v0").max_episode_steps,
)

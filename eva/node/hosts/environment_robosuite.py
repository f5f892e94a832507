"""A robosuite task with Gymnasium's interface, as robomimic evaluates it."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
import robosuite
from robosuite.utils.binding_utils import MjRenderContextOffscreen
from robosuite.utils.observables import Observable

from .environment_shutter import Shutter

CAMERAS = ("agentview", "robot0_eye_in_hand")


class Robosuite(gymnasium.Env):  # type: ignore[misc]
    """Only robosuite's constructor takes a seed, so each reset makes the task anew."""

    render_mode = "rgb_array"

    def __init__(self, task: str, size: int = 84, robots: str = "Panda", **settings: Any) -> None:
        self._size = size
        self._env: Any = None
        self._settings = dict(settings, env_name=task, robots=robots)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.close()
        self._env = robosuite.make(
            **self._settings,
            seed=seed,
            ignore_done=True,
            use_camera_obs=False,
            has_offscreen_renderer=False,
        )
        observation = self._env.reset()
        self.control_freq, self._shutter = self._env.control_freq, Shutter(self._env.sim)
        pictures = Observable("shutter", self._shutter.sensor, sampling_rate=self.control_freq)
        pictures.update(self._env.model_timestep, {}, force=True)  # as reset has done to the others
        pictures.set_active(False)  # which keeps it out of the observation
        self._env.add_observable(pictures)
        self.action_space = gymnasium.spaces.Box(*self._env.action_spec, dtype=np.float64)
        return observation, {}

    def step(self, action: Any) -> Any:
        observation, reward, _, info = self._env.step(action)
        return observation, reward, False, False, {**info, "success": self._env._check_success()}

    def render(self) -> Any:
        """By camera, and upright: OpenGL's first row is the lowest."""
        sim = self._env.sim
        if sim._render_context_offscreen is None:
            context = MjRenderContextOffscreen(sim, device_id=self._env.render_gpu_device_id)
            context.vopt.geomgroup[0] = 0  # the shapes that only collide
        return {name: rows[::-1] for name, rows in self._shutter.draw(CAMERAS, self._size).items()}

    def close(self) -> None:
        if self._env is not None:
            self._env.close()
            self._env = None

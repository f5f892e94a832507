"""A ManiSkill task on the CPU, whose cameras are drawn only on request."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import gymnasium
import mani_skill.envs  # noqa: F401  (it registers the tasks)
import sapien


@lru_cache(maxsize=None)
def _keep_renderer() -> Any:
    """With no material left, SAPIEN would compile its shaders anew for each block's task."""
    return sapien.render.RenderMaterial()


class ManiSkill(gymnasium.Wrapper):  # type: ignore[misc]
    """The observation is its own flat state, as a batch of one."""

    render_mode = "rgb_array"

    def __init__(self, task: str, control_mode: str, size: int = 128, **settings: Any) -> None:
        if "delta" not in control_mode:  # transport=maniskill holds the arm with zeros
            raise ValueError(
                f"{control_mode} has no deltas. For it, use transport=gym "
                f"transport.installed=maniskill transport.id=mani_skill.envs:{task}"
            )
        settings.update(control_mode=control_mode, sensor_configs={"width": size, "height": size})
        try:
            super().__init__(gymnasium.make(task, obs_mode="state", **settings))
        except RuntimeError as error:
            if "vk::" not in str(error):
                raise
            raise RuntimeError(
                f"{error}. Install a Vulkan driver, or point VK_ICD_FILENAMES at lavapipe's file"
            ) from None
        _keep_renderer()

    def render(self) -> Any:
        cameras = self.unwrapped.get_sensor_images()
        return {name: pictures["rgb"][0] for name, pictures in cameras.items()}

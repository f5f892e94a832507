"""An SO101-Nexus task, whose cameras are drawn only on request."""

from __future__ import annotations

from typing import Any

import gymnasium
import so101_nexus.mujoco  # noqa: F401  (it registers the tasks)
from so101_nexus.config import SO101_JOINT_NAMES
from so101_nexus.observations import OverheadCamera, WristCamera

from ..host import find


class So101Nexus(gymnasium.Wrapper):  # type: ignore[misc]
    """The observation is its own flat state. The cameras are those that it gives LeRobot."""

    render_mode = "rgb_array"

    def __init__(self, task: str, size: int = 224, **settings: Any) -> None:
        configure = find(gymnasium.spec(task).entry_point).default_config_cls
        cameras = [kind(width=size, height=size) for kind in (WristCamera, OverheadCamera)]
        config = configure(observations=[*configure().observations, *cameras])
        super().__init__(gymnasium.make(task, config=config, disable_env_checker=True, **settings))
        own = self.unwrapped
        # Otherwise it draws both cameras at every step.
        self._draw, own._get_obs = own._get_obs, own._compute_obs_components
        self.control_timestep = own.control_dt
        self.metadata = {
            **own.metadata,
            "hold": "zero" if "delta" in own.control_mode else "repeat",
        }
        self.metadata["state_names"] = list(SO101_JOINT_NAMES)
        if "joint" in own.control_mode:
            self.metadata["action_names"] = list(SO101_JOINT_NAMES)

    def render(self) -> Any:
        return {name: picture for name, picture in self._draw().items() if name != "state"}

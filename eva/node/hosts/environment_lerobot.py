"""One task of a `lerobot-env-server`, with Gymnasium's interface."""

from __future__ import annotations

from typing import Any

import gymnasium
from lerobot.env_server.client import EnvClient, RemoteVectorEnv

STATE = "observation.state"


class LeRobotServer(gymnasium.Env):  # type: ignore[misc]
    """Its observation has LeRobot's keys."""

    def __init__(self, address: str, suite: str | None = None, task: int | None = None) -> None:
        self._served = RemoteVectorEnv(EnvClient(address), 1, suite, task)
        self.action_space = self._served.single_action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        observation, info = self._served.reset(seed=seed, options=options)
        described = self._served.descriptor  # only an open task knows its limit and instruction
        self.control_freq = described.fps
        self.metadata = {
            "render_fps": described.fps,
            "max_episode_steps": described.max_episode_steps,
            "instruction": info["task"][0] or None,
            "action_names": described.action_feature.names,
            "state_names": next((f.names or () for f in described.features if f.name == STATE), ()),
            "hold": "zero" if described.control_mode == "delta" else "repeat",
            "versions": {"server": f"{described.sim_type} {described.semantics}"},
        }
        return _only(observation), {"task": info["task"][0]}

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self._served.step(action[None])
        reported = {**_only(info["metrics"]), "is_success": info["is_success"][0]}
        return _only(observation), reward[0], terminated[0], truncated[0], reported

    def close(self) -> None:
        self._served.close()


def _only(batch: Any) -> dict[str, Any]:
    return {key: values[0] for key, values in batch.items()}

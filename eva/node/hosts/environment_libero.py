"""A LIBERO task as openpi, OpenVLA and LeRobot evaluate it, with Gymnasium's interface."""

from __future__ import annotations

import os
import pickle
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

# Otherwise LIBERO takes its paths from ~/.libero, which may point to another copy of it.
os.environ.setdefault("LIBERO_CONFIG_PATH", str(Path(sys.prefix, "libero-config")))

from libero.libero import get_libero_path
from libero.libero.envs import OffScreenRenderEnv
from robosuite.utils.errors import RandomizationError

from .environment_shutter import Shutter

CAMERAS = ("agentview", "robot0_eye_in_hand")
SETTLING_STEPS, OPEN_AND_STILL = 10, [0.0] * 6 + [-1.0]  # the stored objects start in mid-air


class Libero(gymnasium.Env):  # type: ignore[misc]
    """Seed n takes stored start n, modulo the 50, and also places the furniture."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}
    control_freq = 20
    render_mode = "rgb_array"
    action_space = gymnasium.spaces.Box(-1, 1, (7,), np.float64)

    def __init__(self, suite: str, task: str, size: int = 256) -> None:
        problem = Path(get_libero_path("bddl_files"), suite, f"{task}.bddl")
        # The package's own file, which torch saved. It holds one numpy array, so it needs no torch.
        starts = Path(get_libero_path("init_states"), suite, f"{task}.pruned_init")
        with zipfile.ZipFile(starts) as archive:
            self._starts = pickle.loads(archive.read("archive/data.pkl"))
        self._size = size
        self._env = OffScreenRenderEnv(
            bddl_file_name=str(problem), camera_heights=size, camera_widths=size, ignore_done=True
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._env.seed(seed or 0)
        placed = None
        while placed is None:  # LIBERO's own loop would go on for ever after any other error
            with suppress(RandomizationError):
                placed = self._env.env.reset()
        self._shutter = Shutter(self._env.sim)
        for camera in CAMERAS:
            self._env.env.modify_observable(f"{camera}_image", "sensor", self._shutter.sensor)
        self._env.set_init_state(self._starts[(seed or 0) % len(self._starts)])
        for _ in range(SETTLING_STEPS):
            observation, *_ = self._env.step(OPEN_AND_STILL)
        return _with_state(observation), {}

    def step(self, action: Any) -> Any:
        observation, reward, done, _ = self._env.step(action.tolist())
        return _with_state(observation), reward, done, False, {"is_success": done}

    def render(self) -> Any:
        """By camera, turned by 180 degrees as in the training data."""
        pictures = self._shutter.draw(CAMERAS, self._size)
        return {camera: picture[::-1, ::-1] for camera, picture in pictures.items()}

    def close(self) -> None:
        self._env.close()


def _with_state(observation: Any) -> dict[str, Any]:
    """Its own keys but the pictures, and `state`: the tool's pose and the two fingers."""
    *axis, cosine = observation["robot0_eef_quat"]
    cosine = np.clip(cosine, -1, 1)
    sine = np.sqrt(1 - cosine * cosine)
    # The angle runs to 2 pi, as in the training data. The shorter way round would flip the axis.
    rotation = np.array(axis) * 2 * np.arccos(cosine) / sine if sine else np.zeros(3)
    state = [observation["robot0_eef_pos"], rotation, observation["robot0_gripper_qpos"]]
    own = {key: value for key, value in observation.items() if not key.endswith("_image")}
    return {**own, "state": np.concatenate(state)}

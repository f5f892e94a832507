"""A Meta-World task whose seed picks its goal. Meta-World's own `reset` ignores the seed."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import gymnasium
import metaworld

GOALS_SEED = 42  # draws each task's 50 goals
CAMERA, CAMERA_POSITION = "corner2", (0.75, 0.075, 0.7)  # as in LeRobot's Meta-World dataset


@lru_cache(maxsize=None)
def _benchmark(task: str) -> Any:
    return metaworld.MT1(task, seed=GOALS_SEED)


class MetaWorld(gymnasium.Wrapper):  # type: ignore[misc]
    """Seed n starts from goal n, modulo the 50."""

    def __init__(self, task: str, size: int = 480) -> None:
        self._goals = _benchmark(task).train_tasks
        self._task = _benchmark(task).train_classes[task](
            render_mode="rgb_array", camera_name=CAMERA, width=size, height=size
        )
        self._task.model.camera(CAMERA).pos = CAMERA_POSITION
        super().__init__(self._task)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._task.set_task(self._goals[(seed or 0) % len(self._goals)])
        return self._task.reset()

    def render(self) -> Any:
        return self._task.render()[::-1, ::-1]  # that camera is upside down

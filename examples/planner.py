"""A planner for the simulated `pick_place` task. From the repository's root:

    PYTHONPATH=examples eva-debug campaign=pick_place operator=web \\
        control.subgoals.source=planner control.subgoals.planner._target_=planner.CubePlanner

It reads the simulator's true state. A real one would show `situation.observation.images` to a
vision-language model; it may take its time, since the robot goes on with the last sub-goal.
"""

import math

from pydantic import PositiveFloat

from eva.runtime.subgoals import Situation
from eva.sim.scenes import Environment


class CubePlanner:
    """Further keys beside `_target_` arrive as arguments, checked by their annotations."""

    def __init__(self, near_m: PositiveFloat = 0.04) -> None:
        self._near_m = near_m

    def plan(self, situation: Situation) -> str:
        if situation.observation.environment is None:
            raise ValueError("CubePlanner needs transport=sim.")
        scene = Environment(*situation.observation.environment)
        cube = scene.cube_x, scene.cube_y, scene.cube_z
        if math.dist(cube[:2], (scene.tray_x, scene.tray_y)) < self._near_m:
            return "put the cube down on the tray"
        if math.dist(cube, (scene.fingers_x, scene.fingers_y, scene.fingers_z)) < self._near_m:
            return "carry the cube round the post"
        return "reach for the cube"

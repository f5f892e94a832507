"""A judge for the simulated `pick_place` task, as docs/recipes/run-overnight.md uses it.

It reads the simulator's true state. On a robot, look at `recording.pictures` instead.
"""

import math
from typing import Any

from eva.sim import ENVIRONMENT_NAMES


def on_the_tray(recording: Any) -> bool:
    """The cube ends within 4 cm of the tray's centre. It cannot see a touch of the post."""
    last = dict(zip(ENVIRONMENT_NAMES, recording.environment[-1], strict=True))
    return math.dist((last["cube_x"], last["cube_y"]), (last["tray_x"], last["tray_y"])) < 0.04

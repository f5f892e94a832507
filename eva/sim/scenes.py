"""What a protocol may ask of the simulator, and the true state that a policy may read.

Positions are in the work frame, in metres: its origin lies on the table at the middle of the work
area, x points away from the robot and z points up.
"""

from typing import Literal, NamedTuple

from eva.core.settings import Settings

type Point = tuple[float, float, float]

CUBE_SIDE = 0.03
GRIPPER_SPAN = 0.07  # between the open fingers
# The fingers reach everywhere in this box while pointing down, on any robot that can do the tasks.
REACH = ((-0.085, -0.14, 0.015), (0.085, 0.14, 0.085))
READY = (0.0, -0.08, 0.08)  # where they wait


class Scene(Settings):
    """A protocol's `scene`. A task adds its own keys."""

    task: str | None = None  # None is a bare table
    start: Literal["ready", "home"] = "ready"  # the working arms: over the table, or at robot.home


class Environment(NamedTuple):
    """`Observation.environment` at a bare table or with a cube. What a scene lacks is 0."""

    conveyor: float = 0.0  # 1 in that task
    pick_place: float = 0.0
    fingers_x: float = 0.0  # the point between the working arm's fingertips
    fingers_y: float = 0.0
    fingers_z: float = 0.0
    cube_x: float = 0.0
    cube_y: float = 0.0
    cube_z: float = 0.0
    belt_speed: float = 0.0  # along y
    post_x: float = 0.0
    post_y: float = 0.0
    tray_x: float = 0.0
    tray_y: float = 0.0

"""The `sim` key of a robot's file. What it leaves out is derived from the robot."""

from typing import Annotated

from pydantic import Field

from eva.core.errors import InputError
from eva.core.settings import Settings, choices, parse
from eva.robots.chain import Vector
from eva.robots.description import Robot

type _Side = Annotated[int, Field(ge=16, le=2048, multiple_of=2)]  # video needs even sizes


class WorkArea(Settings):
    """Where the work frame lies in the robot's world, and the arm that works there."""

    arm: str
    xyz: Vector
    yaw_deg: float = 0
    ready: tuple[float, ...] | None = None  # radians: near the arm's pose over the work area


class CameraView(Settings):
    """A camera, in the work frame or, if it rides on an arm, in that arm's hand frame."""

    arm: str | None = None
    position: Vector | None = None
    look_at: Vector | None = None
    fov_deg: Annotated[float, Field(ge=5, le=120)] | None = None  # vertical
    size: tuple[_Side, _Side] | None = None  # width, height


class SimSettings(Settings):
    work_area: WorkArea | None = None
    stiffness: float = Field(400, gt=0, le=1e5)  # of each joint, in N m/rad
    lag_s: float = Field(0.1, ge=0.02, le=0.3)  # how far a moving joint trails its command
    cameras: dict[str, CameraView] = {}


def sim_settings(robot: Robot) -> SimSettings:
    settings = parse(SimSettings, robot.sim, "robot.sim.")
    area, groups = settings.work_area, list(robot.groups)
    names = [("work_area.arm", area.arm if area else None, groups)]
    for name, view in settings.cameras.items():
        names += [("cameras", name, list(robot.cameras)), (f"cameras.{name}.arm", view.arm, groups)]
    for key, found, valid in names:
        if found is not None and found not in valid:
            raise InputError(f"robot.sim.{key}: the robot has no {found}. {choices(found, valid)}")
    if area and area.ready and len(area.ready) != (wanted := len(robot.groups[area.arm].joints)):
        raise InputError(f"robot.sim.work_area.ready needs {wanted} values, one for each joint.")
    return settings

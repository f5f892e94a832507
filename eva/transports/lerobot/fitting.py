"""A robot's file, fitted to one real arm: its calibration, its units and its cameras."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from eva.core.errors import InputError
from eva.core.settings import parse
from eva.robots.description import PER_RADIAN, Group, Robot
from eva.transports.lerobot.devices import Device, Motor

_DECIMALS = 4  # so that fitting a robot twice changes nothing


def fit(robot: Robot, device: Device, units: str, cameras: Collection[str]) -> Robot:
    """Its limits are the narrower of the file's and the calibration's."""
    if not all(group.features for group in robot.groups.values()):
        raise InputError(
            f"robot={robot.name} does not name LeRobot's features. Choose robot=so101, or write a "
            f"file with: eva init --robot {device.type}"
        )
    motors = device.motors()
    if not motors and (units != robot.units or device.folder.name == "so_follower"):
        ids = ", ".join(sorted(path.stem for path in device.folder.glob("*.json"))) or "none"
        raise InputError(
            f"transport.id={device.id} has no calibration in {device.folder}, which has: {ids}. "
            "Choose one, or run lerobot-calibrate."
        )
    values = robot.model_dump()
    for name, group in robot.groups.items():
        if motors and not group.velocity:
            values["groups"][name] |= _fitted(robot, group, motors, units)
    values["cameras"] = {name: values["cameras"].get(name, {}) for name in cameras}
    if views := robot.sim.get("cameras"):
        values["sim"]["cameras"] = {name: views[name] for name in cameras if name in views}
    return parse(Robot, values | {"units": units}, "robot.")


def _fitted(robot: Robot, group: Group, motors: Mapping[str, Motor], units: str) -> dict[str, Any]:
    count = len(group.joints)
    grippers = [name for name in group.features[count:] if name in motors]  # some have no servo
    for name in (*group.features[:count], *grippers):
        if name not in motors or motors[name].reach_deg <= 0:
            raise InputError(
                f"The calibration has no range for {name}. Check robot= and transport.type, or "
                "run lerobot-calibrate."
            )
    reach = np.radians([motors[name].reach_deg for name in group.features[:count]])
    scale = 100 / reach if units == "normalized" else np.full(count, PER_RADIAN[units])
    factor = scale / robot.scale_of(group)
    lower = np.maximum(group.limits.lower * factor, -reach * scale)
    upper = np.minimum(group.limits.upper * factor, reach * scale)
    limits = {"lower": lower, "upper": upper, "speed": group.limits.speed * factor}
    home = [*(group.home[:count] * factor).clip(lower, upper), *group.home[count:]]
    return {
        "limits": {key: row.round(_DECIMALS).tolist() for key, row in limits.items()},
        "home": np.round(home, _DECIMALS).tolist(),
        "scale": scale.tolist() if units == "normalized" else (),
    }

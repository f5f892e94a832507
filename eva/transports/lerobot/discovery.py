"""Finds the arms and cameras on this computer, and describes a robot that has no file."""

from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from eva.core.errors import InputError, MissingExtra
from eva.core.hosted_part import HostedPart
from eva.core.hosting import HostedError
from eva.transports.lerobot.devices import DEGREES_A_STEP, SIDES, Device, LeaderDevice

BUILT_IN = {"so101": "so101_follower", "so101_dual": "bi_so_follower"}
_LEADERS = {"lekiwi": "so101_leader"}
# LeKiwi's features, in m/s and degrees/s: a limit that eva chooses, and the scale.
_BASE = {"x.vel": (0.3, 1.0), "y.vel": (0.3, 1.0), "theta.vel": (90.0, 180 / np.pi)}
_SERVO_SPEED = 260  # degrees a second
_SURVEY_S = 300.0


@dataclass(frozen=True)
class Discovery:
    """What `eva init` writes."""

    transport: dict[str, Any]  # the settings that differ from the shipped file's
    robot: dict[str, Any] | None  # a description, unless the robot is built in


def serial_ports(dev: Path = Path("/dev")) -> list[str]:
    """USB serial ports. On Linux, by names that stay the same when they are plugged in again."""
    lasting = {path.resolve(): path for path in dev.glob("serial/by-id/*")}
    found = (path for name in ("ttyACM*", "ttyUSB*", "tty.usb*") for path in dev.glob(name))
    return sorted(str(lasting.get(path, path)) for path in found)


def discover(
    robot: str, ports: Sequence[str], options: Mapping[str, Any], python: str | None, cameras: bool
) -> Discovery:
    """`robot` is a built-in one, or one of LeRobot's types. Nothing is written to any servo."""
    if not (python or find_spec("lerobot")):
        raise MissingExtra("eva init --robot", "lerobot")
    target = "eva.node.lerobot.survey:Survey"
    with closing(HostedPart(target, "LeRobot", python, explain=_refusal)) as host:
        host.start()
        ask = partial(host.call, timeout_s=_SURVEY_S)
        return survey(ask, robot, ports, options, cameras)


def _refusal(error: HostedError) -> InputError:
    return InputError(error.text.strip().partition("\n")[0])


def survey(
    ask: Any, robot: str, ports: Sequence[str], options: Mapping[str, Any], cameras: bool
) -> Discovery:
    """`ask(method, *arguments)` calls `eva.node.lerobot.survey.Survey`."""
    kind = BUILT_IN.get(robot, robot)
    facts = ask("describe", kind, dict(options))
    settings: dict[str, Any] = {"type": kind, "options": dict(options), "port": None, "id": None}
    if Device(type=kind).folder != Path(facts["folder"]):
        settings["calibration_dir"] = facts["folder"]
    if facts["servos"]:
        settings |= _follower(ask, Device(**settings), ports, facts["features"])
        settings["units"] = facts["units"]
        free = [port for port in ports if port not in _device(settings).ports]
        leader = LeaderDevice(type=_LEADERS.get(kind, kind.replace("follower", "leader")))
        if len(leaders := _find(ask, leader, free)) == 1:
            settings["leader"] = {"type": leader.type, **_place(leaders[0])}
    size = {"width": 640, "height": 480, "fps": 30}
    settings["cameras"] = {
        f"camera_{number}": {"type": "opencv", "index_or_path": place, **size}
        for number, place in enumerate(ask("cameras") if cameras else (), 1)
    }
    return Discovery(settings, None if robot in BUILT_IN else _description(kind, facts, settings))


def _follower(
    ask: Any, device: Device, ports: Sequence[str], features: Sequence[str]
) -> dict[str, Any]:
    found = _find(ask, device, ports)
    if not found:
        unusable = [f"{name}.json" for name, usable in _calibrations(device).items() if not usable]
        raise InputError(
            f"No {device.type} with a calibration from {device.folder} answers on: "
            f"{', '.join(ports) or 'no USB serial port'}. Check its power and that you may open "
            "the port, give --port, or run lerobot-calibrate."
            + f" These are not in LeRobot's present format: {', '.join(unusable)}."
            * bool(unusable)
        )
    if len(found) > 1:
        places = " and ".join(str(_place(each)["port"]) for each in found)
        raise InputError(f"There is a {device.type} on {places}. Choose one with --port.")
    place, arms = _place(found[0]), found[0]
    if not all(arm["steps"] for arm in arms):  # it is powered, so it may be anywhere
        return place
    prefixes = device.model_copy(update=place).files
    steps = {
        f"{prefix}{motor}.pos": value
        for prefix, arm in zip(prefixes, arms, strict=True)
        for motor, value in arm["steps"].items()
    }
    motors, rest = device.model_copy(update=place).motors(), []
    for name in features:
        if name not in steps:  # a velocity
            rest.append(0.0)
            continue
        low, high = motors[name].range_min, motors[name].range_max
        along = min(max(steps[name], low), high) - low
        if _is_gripper(name):
            rest.append(along / (high - low))
        else:
            rest.append(np.radians(along * DEGREES_A_STEP - motors[name].reach_deg))
    return place | {"rest": np.round(rest, 3).tolist()}


def _find(ask: Any, device: Device, ports: Sequence[str]) -> list[list[dict[str, Any]]]:
    """The arms of each such device that answers: one, or the left and the right."""
    ids = [name for name, usable in _calibrations(device).items() if usable]
    single = device.type.removeprefix("bi_").replace("so_", "so101_")
    settings = {"type": single, "calibration_dir": str(device.folder)}
    arms = ask("find", settings, device.role == LeaderDevice.role, list(ports), ids) if ids else []
    if not device.type.startswith("bi_"):
        return [[arm] for arm in {arm["port"]: arm for arm in reversed(arms)}.values()]
    return [
        [left, right]
        for left in arms
        for right in arms
        if left["id"].endswith("_left")
        and right["id"] == f"{left['id'].removesuffix('_left')}_right"
        and left["port"] != right["port"]
    ]


def _calibrations(device: Device) -> dict[str, bool]:
    """Each id in its folder, and whether that file can be used."""
    usable = dict.fromkeys(sorted(path.stem for path in device.folder.glob("*.json")), False)
    for name in usable:
        with suppress(InputError):
            usable[name] = bool(device.model_copy(update={"id": name, "port": None}).motors())
    return usable


def _place(arms: list[dict[str, Any]]) -> dict[str, Any]:
    if len(arms) == 1:
        return {"port": arms[0]["port"], "id": arms[0]["id"]}
    ports = {side: arm["port"] for side, arm in zip(SIDES, arms, strict=True)}
    return {"port": ports, "id": arms[0]["id"].removesuffix("_left")}


def _device(settings: Mapping[str, Any]) -> Device:
    return Device(**{key: settings[key] for key in Device.model_fields if key in settings})


def _description(
    kind: str, facts: Mapping[str, Any], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """What neither the features nor a calibration say is left as ???, for the user to give."""
    members: dict[str, list[str]] = {}
    for name in facts["features"]:
        if not name.endswith(".pos") and name not in _BASE:
            raise InputError(
                f"{kind} takes {name}. eva drives positions, and a base's {', '.join(_BASE)}."
            )
        side = next((f"{side}_" for side in SIDES if name.startswith(f"{side}_")), "")
        members.setdefault("base" if name in _BASE else f"{side}arm", []).append(name)
    rest = dict(zip(facts["features"], settings.get("rest", ()), strict=False))
    groups = {
        key: _base(names) if key == "base" else _arm(names, facts["servos"], rest)
        for key, names in members.items()
    }
    units = "degrees" if facts["servos"] else "???"
    named = {"name": kind, "robot_type": facts["name"], "units": units}
    return named | {"groups": groups, "cameras": {}}


def _arm(features: list[str], servos: bool, rest: Mapping[str, float]) -> dict[str, Any]:
    grips = _is_gripper(features[-1])
    joints = [name.removesuffix(".pos") for name in (features[:-1] if grips else features)]
    group = {"joints": joints, "features": features}
    if not servos:
        ends = {"closed": "???", "open": "???"} if grips else None
        limits = dict.fromkeys(("lower", "upper", "speed"), "???")
        return group | {"gripper": ends, "home": "???", "limits": limits}
    home = [
        round(rest[name] * (100 if _is_gripper(name) else 180 / np.pi), 1) if rest else 0
        for name in features
    ]
    # The calibration narrows these each time that the robot is used.
    widest = {"lower": -180, "upper": 180, "speed": _SERVO_SPEED}
    return group | {
        "gripper": {"closed": 0, "open": 100} if grips else None,
        "home": np.clip(home, -180, 180).tolist() if rest else "???",
        "limits": {key: [value] * len(joints) for key, value in widest.items()},
    }


def _base(features: list[str]) -> dict[str, Any]:
    fastest = [_BASE[name][0] for name in features]
    return {
        "joints": [name.removesuffix(".vel") for name in features],
        "features": features,
        "velocity": True,
        "scale": [_BASE[name][1] for name in features],
        "gripper": None,
        "home": [0] * len(features),
        "limits": {"lower": [-speed for speed in fastest], "upper": fastest},
    }


def _is_gripper(feature: str) -> bool:
    return feature.endswith("gripper.pos")

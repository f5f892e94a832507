"""LeRobot's devices, made from the settings that its own commands take. Nothing is connected."""

from __future__ import annotations

import dataclasses
import importlib
import pkgutil
from contextlib import suppress
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any, Mapping

import draccus
from lerobot import cameras, robots, teleoperators
from lerobot.utils.import_utils import register_third_party_plugins


class BadSetting(Exception):
    """Trying again cannot help."""


class DeviceFault(Exception):
    """Something is wrong with the hardware. The message names it, and the remedy."""


def make_robot(settings: Mapping[str, Any], units: str | None) -> Any:
    """It has no cameras, since a stale one would take the joints' reading with it."""
    config = _decode(robots, robots.RobotConfig, settings, "transport")
    _impose(config, cameras={}, disable_torque_on_disconnect=False, max_relative_target=None)
    return _make(robots.make_robot_from_config, config, units, "transport")


def make_leader(settings: Mapping[str, Any], units: str | None) -> Any:
    key = "transport.leader"
    config = _decode(teleoperators, teleoperators.TeleoperatorConfig, settings, key)
    return _make(teleoperators.make_teleoperator_from_config, config, units, key)


def make_camera(name: str, settings: Mapping[str, Any]) -> Any:
    config = _decode(cameras, cameras.CameraConfig, settings, f"transport.cameras.{name}")
    return cameras.make_cameras_from_configs({name: config})[name]


def robot_fields(kind: str) -> set[str]:
    """Of a robot's config, or none for a type that LeRobot lacks."""
    _register(robots, robots.RobotConfig, kind)
    config = robots.RobotConfig.get_known_choices().get(kind)
    return {field.name for field in dataclasses.fields(config)} if config else set()


def parts(device: Any) -> list[Any]:
    """The device itself, or those that it is made of."""
    if hasattr(device, "left_arm") and hasattr(device, "right_arm"):
        return [device.left_arm, device.right_arm]
    if device.name == "composite":
        return [part for member, _ in device.devices for part in parts(member)]
    return [device]


def has_servos(part: Any) -> bool:
    """Whether it is a serial chain of Feetech or Dynamixel servos, whose registers eva knows."""
    return hasattr(getattr(part, "bus", None), "default_baudrate")


def units_of(device: Any) -> str | None:
    """Those of its joints, if its servos say."""
    modes = {
        motor.norm_mode.value
        for part in filter(has_servos, parts(device))
        for motor in part.bus.motors.values()
    }
    if not modes:
        return None
    return "degrees" if "degrees" in modes else "normalized"


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split()).rstrip(".")[:250] or type(error).__name__


def _make(factory: Any, config: Any, units: str | None, key: str) -> Any:
    if units in ("degrees", "normalized"):
        _impose(config, use_degrees=units == "degrees")
    try:
        device = factory(config)
    except Exception as error:
        which = f" with the calibration {config.id}" if config.id else ""
        raise BadSetting(
            f"{key}: LeRobot cannot make {config.type}{which}: {one_line(error)}."
        ) from None
    if units and (found := units_of(device)) not in (None, units):
        raise BadSetting(f"{key}: {config.type} has no {units}. Set transport.units={found}.")
    return device


def _decode(package: Any, base: Any, settings: Mapping[str, Any], key: str) -> Any:
    for kind in _types_in(settings):
        _register(package, base, kind)
    if settings["type"] not in (known := base.get_known_choices()):
        raise BadSetting(
            f"{key}.type={settings['type']} is not one of LeRobot's. "
            f"Choose from: {', '.join(sorted(known))}."
        )
    try:
        return draccus.decode(base, dict(settings))
    except Exception as error:
        raise BadSetting(f"{key}: LeRobot refuses the settings: {one_line(error)}.") from None


def _types_in(settings: Mapping[str, Any]) -> list[str]:
    inner = (value for value in settings.values() if isinstance(value, dict))
    own = [settings["type"]] if "type" in settings else []
    return own + [kind for value in inner for kind in _types_in(value)]


def _register(package: Any, base: Any, kind: str) -> None:
    """A type is known once its module is imported. The likeliest go first, as each takes time."""
    _register_plugins()
    modules = [module.name for module in pkgutil.iter_modules(package.__path__)]
    for name in sorted(modules, key=lambda name: -SequenceMatcher(None, name, kind).ratio()):
        if kind in base.get_known_choices():
            return
        with suppress(ImportError):  # another device's driver
            importlib.import_module(f"{package.__name__}.{name}")


@lru_cache(maxsize=None)
def _register_plugins() -> None:
    register_third_party_plugins()


def _impose(config: Any, **values: Any) -> None:
    """Set those of the fields that it has, and that each of its arms has."""
    for field in dataclasses.fields(config):
        if field.name in values:
            setattr(config, field.name, values[field.name])
        elif dataclasses.is_dataclass(inner := getattr(config, field.name)):
            _impose(inner, **values)

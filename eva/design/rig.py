"""A design's rig, from a composed config and what its transport declares."""

from collections.abc import Mapping
from typing import Any

from eva.core.errors import InputError
from eva.core.rig import Declaration, Signals
from eva.core.settings import check, parse
from eva.design.compose import Composer, assign, resolve
from eva.design.locked import TRANSPORT_CONTEXT, RecordSettings, Rig
from eva.robots.description import Robot
from eva.robots.magnitudes import check_magnitudes
from eva.runtime.settings import GuardSettings

RIG_KEYS = ("robot", "transport", "judge", "reset", "guard", "record")


def make_rig(hydra: Composer, config: dict[str, Any], options: Mapping[str, str]) -> Rig:
    """Where no judge or reset was chosen, the rig's own apply."""
    transport = resolve(config, "transport").get("transport", {})
    cls, settings = check(transport, "transport", TRANSPORT_CONTEXT)
    declared = _declaration(cls, settings)
    signals = declared.signals
    names = {
        "robot": signals.name if signals else options["robot"],
        "transport": options["transport"],
        "judge": options.get("judge", declared.brings_judge),
        "reset": options.get("reset", declared.brings_reset or ("stay" if signals else "home")),
    }
    for group in ("judge", "reset"):
        if group not in options:
            config = config | {group: hydra.option(group, names[group]) | (config.get(group) or {})}
    config = config | {"reset": _with_options(hydra, config["reset"], signals)}
    values = resolve(config, *(key for key in RIG_KEYS if key != "robot" or not signals))
    robot = None if signals else parse(Robot, values.get("robot"), "robot.")
    if robot:
        check_magnitudes(robot)
    if robot and hasattr(cls, "fit"):
        robot = cls.fit(settings, robot)
    return Rig(
        **dict(declared),
        options=names,
        robot=robot.model_dump(mode="json", exclude_defaults=True) if robot else {},
        transport=values["transport"],
        judge=values["judge"],
        reset=values["reset"],
        guard=parse(GuardSettings, values.get("guard", {}), "guard."),
        record=parse(RecordSettings, values.get("record", {}), "record."),
    )


def _with_options(
    hydra: Composer, reset: Mapping[str, Any], signals: Signals | None
) -> dict[str, Any]:
    """A reset's own `policy` and `strategy` build on the options that they name."""
    filled = dict(reset)
    for group in ("policy", "strategy"):
        section = reset.get(group)
        if isinstance(section, str):
            raise InputError(f"reset.{group} has keys. Write reset.{group}.option={section}.")
        if isinstance(section, dict) and "option" in section:
            filled[group] = hydra.option(group, str(section["option"]))
            assign(filled, group, {key: item for key, item in section.items() if key != "option"})
            if signals and signals.rate_hz and filled[group].get("rate_hz") == "???":
                filled[group]["rate_hz"] = signals.rate_hz
    return filled


def _declaration(cls: type, settings: Mapping[str, Any]) -> Declaration:
    declare = getattr(cls, "declare", lambda _: Declaration())
    try:
        declared = declare(settings)
    except ValueError as error:  # pydantic's, from the user's own Declaration
        raise InputError(f"{cls.__name__}.declare: {' '.join(str(error).split()):.300}") from None
    return parse(Declaration, declared, f"{cls.__name__}.declare: ")

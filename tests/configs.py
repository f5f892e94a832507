"""The shipped configs, as tests need them, and how much the long tests do."""

import os
from copy import deepcopy
from functools import cache
from pathlib import Path

from omegaconf import OmegaConf

from eva.core.settings import parse
from eva.design.compose import Composer, assign, remove
from eva.design.overrides import expand
from eva.robots.description import Robot

ROOT = Path(__file__).resolve().parents[1]
FULL = bool(os.environ.get("CI"))  # otherwise, tests that repeat one thing take a smaller sample
BENCHMARKS = sorted(  # the shipped protocols that need `eva env install`
    path.stem for path in ROOT.glob("campaigns/*.yaml") if "first_seed" in path.read_text("utf-8")
)


def option(group, name, *overrides):
    """One option of a config group as a dict. Overrides read `robot.units=degrees`."""
    return deepcopy(_composed(group, name, overrides))


@cache
def _composed(group, name, overrides):
    hydra = Composer()
    config = {group: hydra.option(group, name)}
    for choice in expand(overrides, False, hydra.loader, lambda key: False)[0]:
        if choice.removed:
            remove(config, choice.key)
        else:
            assign(config, choice.key, choice.value)
    if "${" in repr(config):
        config = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
    return config[group]


def load_robot(name="piper", *overrides):
    return parse(Robot, option("robot", name, *overrides), "robot.")

"""Robots and conventions that several tests share."""

import copy
import re
from functools import cache

import numpy as np
import yaml

from eva.core.settings import parse
from eva.robots.description import Robot
from eva.robots.spaces import make_space
from tests.configs import ROOT, option

MODELS = ["piper", "arx_r5", "franka", "ur5e", "r1_lite", "agibot_g2"]
OPTIONS = [*MODELS, "piper_single", "franka_single", "fr3", "panda_single", "yam", "arx_x5"]
UNITS = {"units": "radians", "gripper": {"closed": 0, "open": 1}}
POSE = {"kind": "pose", "frame": "world", "rotation": "quaternion_wxyz", **UNITS}
DELTA = {**POSE, "kind": "pose_delta", "relative_to": "previous", "axes": "frame"}
HALF = np.sqrt(0.5)
READY = np.array([0, 1.497, -0.928, 0, 1.09, 0, 1])  # a Piper that points down

_option = cache(option)

# A lift carries a turntable with an arm of 0.5 m, so poses can be worked out on paper.
# The joints are out of order on purpose.
CRANE_URDF = """<?xml version="1.0"?>
<robot name="crane">
  <link name="floor"/><link name="mast"/><link name="hand"/>
  <link name="boom"><inertial><mass value="1.5"/></inertial></link>
  <joint name="wrist" type="fixed">
    <parent link="boom"/><child link="hand"/><origin xyz="0.5 0 0"/><axis xyz="0 0 0"/>
  </joint>
  <joint name="turn" type="continuous">
    <parent link="mast"/><child link="boom"/><axis xyz="0 0 2"/>
  </joint>
  <joint name="lift" type="prismatic">
    <parent link="floor"/><child link="mast"/><origin xyz="0 0 0.1"/><axis xyz="0 0 1"/>
    <limit lower="0" upper="1" effort="1" velocity="1"/>
  </joint>
  <transmission name="drive"><joint name="lift"/></transmission>
</robot>
"""


def changed(values, changes):
    """A copy with each dotted key set, or removed if its value is `...`."""
    values = copy.deepcopy(values)
    for key, value in changes.items():
        *parents, last = key.split(".")
        node = values
        for parent in parents:
            node = node[parent]
        if value is ...:
            del node[last]
        else:
            node[last] = value
    return values


def shipped(name, changes=None):
    return parse(Robot, changed(_option("robot", name), changes or {}), "robot.")


def crane(folder, changes=None, urdf=CRANE_URDF):
    (folder / "crane.urdf").write_text(urdf)
    arm = {
        "joints": ["lift", "turn"],
        "gripper": {"closed": 0, "open": 1},
        "home": [0, 0, 1],
        "limits": {"lower": [0, -3], "upper": [1, 3], "speed": [1, 1]},
        "tool": "hand",
    }
    values = {
        "name": "crane",
        "units": "radians",
        "chain": {"urdf": str(folder / "crane.urdf")},
        "groups": {"arm": arm},
        "cameras": {},
    }
    return parse(Robot, changed(values, changes or {}), "robot.")


def space_for(robot, actions=None, state=None, rate_hz=30):
    return make_space(robot, actions or {"kind": "robot"}, state or {"kind": "robot"}, rate_hz)


def manual_examples(page):
    text = (ROOT / "docs/reference" / page).read_text()
    return [yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", text, re.S)]

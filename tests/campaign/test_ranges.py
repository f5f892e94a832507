"""Pre-flight's comparison of a robot with a checkpoint's statistics."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from eva.core.errors import InputError
from eva.core.values import PolicyInfo
from eva.robots.spaces import make_space
from eva.rollout.ranges import misfits
from tests.configs import load_robot

OWN = {"kind": "robot"}
IN_DEGREES = [-60, -104, -40, 20, -30, 0], [60, 50, 97, 90, 40, 60]


def warnings(robot, ends, pose):
    client = SimpleNamespace(
        info=PolicyInfo(state_range=ends),
        settings=SimpleNamespace(state=OWN),
        space=make_space(robot, OWN, OWN, 30),
    )
    return misfits(client, robot, {"The pose": robot.from_native(pose)})


def test_only_a_joint_that_is_far_outside_is_named():
    robot = load_robot("so101")
    assert warnings(robot, IN_DEGREES, [75, -105, 90, 65, 0, 2]) == []
    (text,) = warnings(robot, IN_DEGREES, [75, -105, 90, 65, 92, 2])
    assert "training data: arm.wrist_roll is 92 (-30 to 40). Check" in text


def test_a_real_normalized_dataset_is_refused_under_degrees(shared):
    file = shared / "datasets" / "so101_v30_meta_only" / "meta" / "stats.json"
    stats = json.loads(file.read_text())["observation.state"]
    with pytest.raises(InputError, match=r"Set transport.units=normalized"):
        warnings(load_robot("so101"), (stats["min"], stats["max"]), stats["mean"])


def test_degrees_are_refused_on_a_normalized_robot():
    scale = "+robot.groups.arm.scale=[50,54,58,56,32]"
    robot = load_robot("so101", "robot.units=normalized", scale)
    with pytest.raises(InputError, match=r"shoulder_lift reaches 104.*transport.units=degrees"):
        warnings(robot, IN_DEGREES, np.zeros(6))


def test_a_servos_steps_show_degrees_that_stay_under_100():
    steps = np.array([[-700.5, -1130, -400, 200, -300.5, 0], [690.5, 500, 1131, 900, 410.5, 600]])
    ends, pose = (steps * 360 / 4095).astype(np.float32).tolist(), [0, 0, 0, 30, 0, 0]
    assert warnings(load_robot("so101"), ends, pose) == []
    robot = load_robot(
        "so101", "robot.units=normalized", "+robot.groups.arm.scale=[50,54,58,56,32]"
    )
    with pytest.raises(InputError, match=r"Set transport.units=degrees"):
        warnings(robot, ends, pose)

import json

import numpy as np
import pytest

from eva.core.errors import InputError
from eva.core.settings import parse
from eva.robots.description import Robot
from eva.robots.kinematics import tool_poses
from tests.configs import load_robot
from tests.robots import oracles
from tests.robots.examples import CRANE_URDF, MODELS, OPTIONS, crane, manual_examples, shipped


def stored(robot):
    return parse(Robot, json.loads(json.dumps(robot.model_dump(mode="json"))), "robot.")


@pytest.mark.parametrize("name", OPTIONS)
def test_a_stored_robot_reads_back(name):
    robot = shipped(name)
    assert robot.name == name
    assert stored(robot) == robot
    assert bool(robot.doubts) == (name in ("arx_r5", "agibot_g2", "yam", "arx_x5"))
    assert not robot.confirmed


@pytest.mark.parametrize("name", MODELS)
def test_groups_cameras_and_grippers_are_the_makers(shared, name):
    robot, facts = shipped(name), oracles.table(shared, name)
    assert [(group, span.start, span.stop - span.start) for group, span in robot.spans.items()] == [
        (group["name"], group["offset"], group["dof"]) for group in facts["actuator_groups"]
    ]
    assert set(robot.camera_names) == {camera["observation_key"] for camera in facts["cameras"]}
    for value, end in enumerate(["closed", "open"]):
        native = robot.to_native(np.full(robot.width, value))
        assert set(native[robot.grippers]) == {facts["gripper"][end]}


@pytest.mark.parametrize("size", ["", "_single"])
def test_no_franka_passes_the_stops_of_a_model_that_its_map_can_drive(shared, size):
    facts = oracles.table(shared, "franka")
    joints = [joint for joint in facts["joints"] if joint["type"] == "revolute"]
    stops = {
        "panda": [[joint[end] for joint in joints] for end in ("lower", "upper")],
        "fr3": [facts["fr3_limits"][end] for end in ("lower", "upper")],
    }
    lowers, uppers = zip(*stops.values(), strict=True)
    stops["franka"] = [list(np.max(lowers, axis=0)), list(np.min(uppers, axis=0))]
    for model, on_ros in {"panda": "panda", "fr3": "fr3", "franka": "fr3"}.items():
        robot = shipped(model + size)
        for name, group in robot.groups.items():
            assert [list(group.limits.lower), list(group.limits.upper)] == stops[model]
            names = robot.topics["franka_ros2"]["groups"][name]["state"]["names"]
            assert names == [f"{on_ros}_joint{i}" for i in range(1, 8)]


def test_the_command_line_needs_no_plus():
    robot = load_robot(
        "piper",
        "robot.groups.left_arm.enabled=false",
        "robot.groups.right_arm.workspace={lower:[0,0,0],upper:[1,1,1]}",
        "robot.cameras.cam_left_wrist.enabled=false",
        "robot.cameras.cam_high.max_age_s=2",
        "robot.cameras.cam_high.max_frozen_s=3",
        "robot.floor_z=0.01",
        "robot.confirmed=true",
    )
    assert (robot.arms, robot.width) == (("right_arm",), 7)
    assert [step.column for step in robot.path("right_arm").steps] == list(range(6))
    assert robot.camera_names == ("cam_high", "cam_right_wrist")
    assert [camera.max_age_s for camera in robot.cameras.values()] == [2, None, None]
    assert robot.groups["right_arm"].workspace.upper == (1, 1, 1)


def test_degrees_and_a_reversed_gripper(tmp_path):
    robot = crane(
        tmp_path,
        {
            "units": "degrees",
            "chain.held": {"lift": 0.2},
            "groups.arm.joints": ["turn"],
            "groups.arm.gripper": {"closed": 100, "open": 0},
            "groups.arm.home": [90, 25],
            "groups.arm.limits": {"lower": [-90], "upper": [180], "speed": [90]},
        },
    )
    np.testing.assert_allclose(robot.home, [np.pi / 2, 0.75])
    np.testing.assert_allclose(robot.upper, [np.pi, 1])
    np.testing.assert_allclose(tool_poses(robot, robot.home)["arm"].xyz, [0, 0.5, 0.3], atol=1e-12)


def test_a_robot_outlives_its_urdf(tmp_path):
    robot = crane(tmp_path)
    (tmp_path / "crane.urdf").unlink()
    assert stored(robot) == robot
    assert [(joint.name, joint.range, joint.mass) for joint in robot.chain.joints] == [
        ("lift", (0, 1), 0),
        ("turn", None, 1.5),
        ("wrist", None, 0),
    ]


def test_the_manuals_own_robot_loads(tmp_path):
    values, _ = manual_examples("robots.md")
    (tmp_path / "crane.urdf").write_text(CRANE_URDF)
    values["chain"]["urdf"] = tmp_path / "crane.urdf"
    assert parse(Robot, values, "robot.").arms == ("arm",)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"units": ...}, "robot.units is missing"),
        ({"groups.arm.gripper": ...}, "robot.groups.arm.gripper is missing"),
        ({"groups.arm.gripper.open": ...}, "robot.groups.arm.gripper.open is missing"),
        ({"groups.arm.gripper.open": 0}, "closed and open must differ"),
        ({"groups.arm.home": [0, 0]}, "robot.groups.arm: home has 2 values, but needs 3"),
        ({"groups.arm.home": [0, 90, 1]}, "home puts turn at 90"),
        ({"groups.arm.home": [0, 0, 70]}, "home puts gripper at 70"),
        ({"groups.arm.limits.speed": [1]}, "limits.speed has 1 values"),
        ({"groups.arm.limits.lower": [0, 4]}, "limits.lower is above limits.upper for turn"),
        ({"groups.arm.limits.upper": [2, 3]}, "limits of arm.lift pass its range"),
        ({"groups.arm.joints": ["turn", "turn"]}, "each joint once"),
        ({"groups.arm.joints": ["lift", "trun"]}, "groups.arm.joints: trun .* Did you mean turn"),
        ({"groups.arm.tool": "hnad"}, "groups.arm.tool is no link. Did you mean hand"),
        ({"groups.arm.mount": {"wxyz": [1, 1, 0, 0]}}, "mount.wxyz: its length is 1.41"),
        ({"groups.arm.enabled": False}, "groups has none that is enabled"),
        ({"groups.arm.workspace": {"lower": [0, 0, 0], "upper": [1, 0, 1]}}, "arm.workspace: "),
        ({"chain": None, "floor_z": 0}, "floor_z and workspace need a chain"),
        ({"chain.held": {"wrist": 0}}, "held.wrist is no moving joint"),
        ({"chain.urdf": "absent.urdf"}, "robot.chain: urdf absent.urdf cannot be read"),
        ({"cameras": {"state": {}}}, "cameras.state needs another name"),
        ({"units": "degrees"}, "units must be radians, since lift slides"),
    ],
)
def test_a_wrong_robot_is_refused_by_key(tmp_path, changes, message):
    with pytest.raises(InputError, match=message) as caught:
        crane(tmp_path, changes)
    assert "\n" not in str(caught.value)


def test_a_joint_that_nothing_drives_must_be_held():
    with pytest.raises(InputError, match=r"chain\.held\.torso_joint2"):
        shipped("r1_lite", {"chain.held.torso_joint2": ...})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", "cannot be read"),
        (CRANE_URDF, "<mujoco/>", "has no <joint>"),
        ("</robot>", '<x:include xmlns:x="http://ros.org/wiki/xacro"/></robot>', "holds macros"),
        ('<parent link="floor"/>', '<parent link="hand"/>', "one tree"),
        ('<parent link="boom"/>', '<parent link="elsewhere"/>', "one tree"),
        ("0.5 0 0", "0,5 0 0", r"xyz.*0,5"),
        ("0 0 2", "0 0 0", "axis: it has no direction"),
    ],
)
def test_a_wrong_urdf_is_refused(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        crane(tmp_path, urdf=CRANE_URDF.replace(old, new))

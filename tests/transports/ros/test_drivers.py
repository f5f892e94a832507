"""Each shipped topic map, against a node that behaves as its driver is documented to."""

import time

import numpy as np
import pytest
from pytest import approx

from tests.configs import load_robot
from tests.transports.nodes import RED, eventually, picture
from tests.transports.test_pictures import compressed, raw

SIDES = ("left", "right")
SIX = [0.1, 0.2, -0.3, 0.4, 0.5, 0.6]
GOAL = [0.125, 0.25, -0.25, 0.375, 0.5, 0.625]
UR = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]
UR = [f"{name}_joint" for name in UR]


def show_red(world, *topics, reliable=True):
    for topic in topics:
        if topic.endswith("/compressed"):
            fields = {"format": "rgb8; jpeg compressed bgr8", "data": compressed("jpeg")["data"]}
            world.publish(topic, fields, kind="sensor_msgs/CompressedImage", reliable=reliable)
        else:
            world.publish(topic, raw("bgr8"), kind="sensor_msgs/Image", reliable=reliable)


def show_by_name(world, robot):
    show_red(world, *(f"/{name}/color/image_raw" for name in robot.camera_names))


def assert_sees(transport, joints, cameras):
    seen = transport.observe()
    assert seen.joints == approx(joints)
    assert len(seen.images) == cameras
    for image in seen.images.values():
        np.testing.assert_allclose(image, picture(RED), atol=3)


def shuffled(names, values, order):
    return {"name": [names[i] for i in order], "position": [values[i] for i in order]}


@pytest.mark.parametrize("version", [1])
def test_the_puppet_piper_rig_and_its_leader(world):
    names = [f"joint{i}" for i in range(7)]
    show_red(world, *(f"/camera_{c}/color/image_raw" for c in "flr"))
    for side, grip in zip(SIDES, (0.0, 0.035), strict=True):
        world.publish(f"/puppet/joint_{side}", {"position": [*SIX, grip]})
        world.listen(f"/puppet/master_joint_{side}")
        leader = shuffled(names, [*GOAL, 0.07], range(6, -1, -1))
        world.publish(f"/eva/hil/input_joint_state_arm_{side}", leader)
    transport = world.open(load_robot("piper"))
    assert_sees(transport, [*SIX, 0, *SIX, 0.5], cameras=3)
    transport.send(np.array([*GOAL, 1, *SIX, 0]))
    assert world.last("/puppet/master_joint_left")["name"] == names
    assert world.last("/puppet/master_joint_left")["position"] == approx([*GOAL, 0.07])
    assert world.last("/puppet/master_joint_right")["position"] == approx([*SIX, 0])

    transport.engage("absolute")
    eventually(lambda: transport.observe().leader is not None)
    assert transport.observe().leader == approx([*GOAL, 1] * 2)
    assert not transport.leader_drives
    assert len(world.heard["/puppet/master_joint_right"]) == 1  # the bridge relays nothing


@pytest.mark.parametrize(("version", "name"), [(1, "piper_single"), (2, "piper")])
def test_agilexs_piper_driver(world, name):
    robot, names = load_robot(name), [*(f"joint{i}" for i in range(1, 7)), "gripper"]
    if name == "piper":
        show_red(world, *(f"/camera_{c}/color/image_raw" for c in "flr"))
        ends = [(f"/{side}/joint_states_single", f"/{side}/joint_ctrl_single") for side in SIDES]
    else:
        show_by_name(world, robot)
        ends = [("/joint_states_single", "/joint_states")]
    for state, command in ends:
        world.publish(state, {"name": names, "position": [*SIX, 0.07], "velocity": [0.0] * 6})
        world.listen(command, reliable=True)
    transport = world.open(robot)
    assert_sees(transport, [*SIX, 1] * len(ends), cameras=len(robot.cameras))
    transport.send(np.array([*GOAL, 0.5] * len(ends)))
    for _, command in ends:
        message = world.last(command)
        assert (message["name"], message["position"]) == (names, approx([*GOAL, 0.035]))
        assert message["velocity"] == [0] * 6 + [100]
        assert message["effort"][6] == 1


@pytest.mark.parametrize("version", [2])
def test_galaxeas_best_effort_driver(world):
    wrists = (f"/hdas/camera_wrist_{side}/color/image_raw/compressed" for side in SIDES)
    head = "/hdas/camera_head/right_raw/image_raw_color/compressed"
    show_red(world, head, *wrists, reliable=False)
    for side in SIDES:
        world.publish(f"/hdas/feedback_arm_{side}", {"position": [*SIX, 9.0]}, reliable=False)
        world.publish(f"/hdas/feedback_gripper_{side}", {"position": [25.0]}, reliable=False)
        world.listen(f"/motion_target/target_joint_state_arm_{side}", reliable=False)
        world.listen(f"/motion_target/target_position_gripper_{side}", reliable=False)
    world.publish("/eva/hil/input_joint_state_arm_left", {"position": [*SIX, 0.0]})
    world.publish("/eva/hil/input_joint_state_arm_right", {"position": SIX})
    transport = world.open(load_robot("r1_lite"))
    assert_sees(transport, [*SIX, 0.25] * 2, cameras=3)
    # Best effort may lose one, as in a trial, where the next command follows.
    eventually(lambda: transport.send(np.array([*SIX, 1, *GOAL, 0.5])) or len(world.heard) == 4)
    arm = world.last("/motion_target/target_joint_state_arm_right")
    assert (arm["name"], arm["position"]) == ([f"right_arm_joint{i}" for i in range(1, 7)], GOAL)
    assert world.last("/motion_target/target_position_gripper_left")["position"] == [100]
    assert world.last("/motion_target/target_position_gripper_right")["position"] == [50]

    transport.engage("collect")
    eventually(lambda: transport.observe().leader is not None)
    assert transport.observe().leader == approx([*SIX, 0, *SIX, 0.5])


@pytest.mark.parametrize("version", [2])
def test_universal_robots_driver(world):
    robot = load_robot("ur5e")
    show_by_name(world, robot)
    elbow_first = shuffled([*UR, "stray"], [*SIX, 9.0], [2, 1, 0, 6, 3, 4, 5])
    pan_last = shuffled(UR, SIX, [1, 2, 3, 4, 5, 0])
    world.publish("/joint_states", elbow_first, pan_last, {"name": ["rail"], "position": [7.0]})
    world.publish("/gripper/joint_states", {"position": [1.0]})
    trajectory = "/scaled_joint_trajectory_controller/joint_trajectory"
    streaming = "/forward_position_controller/commands"
    world.listen(trajectory, "trajectory_msgs/JointTrajectory")
    for topic in (streaming, "/gripper/commands"):
        world.listen(topic, "std_msgs/Float64MultiArray")

    transport = world.open(robot, topics="trajectory")
    for _ in range(10):
        assert_sees(transport, [*SIX, 1], cameras=2)
        time.sleep(0.02)
    transport.send(np.array([*GOAL, 0.5]))
    message = world.last(trajectory)
    (point,) = message["points"]
    assert (message["joint_names"], point["positions"], point["velocities"]) == (UR, GOAL, [])
    assert list(point["time_from_start"].values()) == approx([0, 1e9 / 30], abs=1)
    assert not any(message["header"]["stamp"].values())
    assert world.last("/gripper/commands")["data"] == [0.5]
    transport.close()

    transport = world.open(robot, topics="streaming")
    goal = np.add(SIX, 0.1)
    transport.send(np.array([*goal, 1]))
    eventually(lambda: world.last(streaming)["data"] == approx(goal))
    steps = np.diff([SIX, *(message["data"] for message in world.heard[streaming])], axis=0)
    assert steps.min() > 0 and np.median(steps) == approx(0.1 / 17, rel=1e-3)


@pytest.mark.parametrize(("version", "name"), [(1, "franka"), (2, "franka_single")])
def test_frankas_driver_gets_gripper_goals_on_change_only(world, name):
    names, seven = [f"fr3_joint{i}" for i in range(1, 8)], [*SIX, 0.7]
    spaces, kind, overrides = ["/left", "/right"], "control_msgs/GripperCommand", []
    if world.version == 2:
        # No wheel holds control_msgs, so another action stands in, through a field map.
        spaces, kind = [""], "test_msgs/NestedMessage"
        key = "robot.topics.franka_ros2.groups.arm.gripper_command"
        fields = "{nested_field.float64_value:gripper}"
        overrides = [f"{key}.type={kind}", f"+{key}.fields={fields}", f"~{key}.constants"]
    robot = load_robot(name, *overrides)
    show_by_name(world, robot)
    for space in spaces:
        world.publish(f"{space}/franka/joint_states", shuffled(names, seven, [0, 2, 5, 6, 1, 3, 4]))
        fingers = {"name": ["fr3_finger_joint1", "fr3_finger_joint2"], "position": [0.01] * 2}
        world.publish(f"{space}/franka_gripper/joint_states", fingers)
        trajectory = f"{space}/fr3_arm_controller/joint_trajectory"
        world.listen(trajectory, "trajectory_msgs/JointTrajectory")
        world.serve(action := f"{space}/franka_gripper/gripper_action", kind)
    transport = world.open(robot, topics="franka_ros2")
    assert_sees(transport, [*seven, 0.25] * len(spaces), cameras=len(robot.camera_names))
    for count, grip in enumerate([1, 1, 0.99, 0, 0], start=1):
        transport.send(np.array([*seven, grip] * len(spaces)))
        eventually(lambda count=count: len(world.heard[trajectory]) == count)
    assert world.last(trajectory)["joint_names"] == names
    assert world.last(trajectory)["points"][0]["positions"] == approx(seven)
    eventually(lambda: len(world.heard[action]) > 1)
    if world.version == 1:
        goals = [goal["command"]["position"] for goal in world.heard[action]]
        assert world.last(action)["command"]["max_effort"] == 20
    else:
        goals = [goal["nested_field"]["float64_value"] for goal in world.heard[action]]
    assert goals == approx([0.04, 0])


@pytest.mark.parametrize("version", [1])
def test_arxs_own_messages(world):
    robot = load_robot("arx_r5")
    show_by_name(world, robot)
    for side in SIDES:
        status = {"joint_pos": [*SIX, 2.5]}
        world.publish(f"/{side}/arm_status", status, kind="arx5_arm_msg/RobotStatus")
        world.listen(f"/{side}/arm_cmd", "arx5_arm_msg/RobotCmd")
    transport = world.open(robot)
    assert_sees(transport, [*SIX, 0.5] * 2, cameras=3)
    transport.send(np.array([*SIX, 0, *GOAL, 1]))
    command = world.last("/right/arm_cmd")
    assert (command["joint_pos"], command["gripper"], command["mode"]) == (GOAL, 5, 5)

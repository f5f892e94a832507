"""Each shipped topic map, against a node that behaves as its driver is documented to."""

import time

import numpy as np
import pytest
from pytest import approx

from tests.configs import load_robot
from tests.transports.nodes import RED, eventually, fault_of, picture
from tests.transports.test_pictures import compressed, raw

SIDES = ("left", "right")
SIX = [0.1, 0.2, -0.3, 0.4, 0.5, 0.6]
GOAL = [0.125, 0.25, -0.25, 0.375, 0.5, 0.625]
UR = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]
UR = [f"{name}_joint" for name in UR]
FR3, SEVEN = [f"fr3_joint{i}" for i in range(1, 8)], [*SIX, 0.7]
FRANKA = "robot.topics.franka_ros2.groups.arm"
TRAJECTORY = "/fr3_arm_controller/joint_trajectory"
MOVE, GRASP = "/franka_gripper/move", "/franka_gripper/grasp"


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


@pytest.mark.parametrize(
    ("version", "name", "year"), [(1, "piper_single", 2024), (2, "piper", 2025)]
)
def test_agilexs_piper_driver(world, name, year):
    robot, names = load_robot(name), [*(f"joint{i}" for i in range(1, 7)), "gripper"]
    reported = [f"joint{i}" for i in range(7)] if year == 2024 else names
    if name == "piper":
        show_red(world, *(f"/camera_{c}/color/image_raw" for c in "flr"))
        ends = [(f"/{side}/joint_states_single", f"/{side}/joint_ctrl_single") for side in SIDES]
    else:
        show_by_name(world, robot)
        ends = [("/joint_states_single", "/joint_states")]
    for state, command in ends:
        world.publish(state, {"name": reported, "position": [*SIX, 0.07], "velocity": [0.0] * 6})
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


def start_franka(world, robot, spaces, kinds=("franka_msgs/Move", "franka_msgs/Grasp")):
    show_by_name(world, robot)
    for space in spaces:
        world.publish(f"{space}/franka/joint_states", shuffled(FR3, SEVEN, [0, 2, 5, 6, 1, 3, 4]))
        fingers = {"name": ["fr3_finger_joint1", "fr3_finger_joint2"], "position": [0.01] * 2}
        world.publish(f"{space}/franka_gripper/joint_states", fingers)
        world.listen(f"{space}{TRAJECTORY}", "trajectory_msgs/JointTrajectory")
        for action, kind in zip((MOVE, GRASP), kinds, strict=True):
            world.serve(f"{space}{action}", kind)
    return world.open(robot, topics="franka_ros2")


def grip(world, transport, *shares, spaces=("",)):
    """Command each opening in turn, and wait until the bridge has passed it on."""
    heard = world.heard[f"{spaces[-1]}{TRAJECTORY}"]
    for count, share in enumerate(shares, start=len(heard) + 1):
        transport.send(np.array([*SEVEN, share] * len(spaces)))
        eventually(lambda count=count: len(heard) == count)


@pytest.mark.parametrize("version", [1])
def test_frankas_hand_grasps_whatever_is_between_its_fingers(world):
    spaces = ["/left", "/right"]
    transport = start_franka(world, load_robot("franka"), spaces)
    moves, grasps = world.heard[f"/right{MOVE}"], world.heard[f"/right{GRASP}"]
    assert_sees(transport, [*SEVEN, 0.25] * 2, cameras=3)
    # To hold it, or to start opening it, must not close it.
    grip(world, transport, 0.25, 0.4, 1, 1, 0.99, spaces=spaces)
    eventually(lambda: moves)
    grip(world, transport, 0.4, spaces=spaces)
    eventually(lambda: grasps)
    grip(world, transport, 0, 0.52, 0.75, spaces=spaces)
    eventually(lambda: len(moves) == 2)
    assert moves == [approx({"width": width, "speed": 0.1}) for width in (0.078, 0.0585)]
    (grasp,) = grasps
    assert (grasp["width"], grasp["force"]) == (0, 20)
    assert grasp["width"] + grasp["epsilon"]["outer"] > 0.081  # wider than the hand opens
    message = world.last(f"/right{TRAJECTORY}")
    assert (message["joint_names"], message["points"][0]["positions"]) == (FR3, approx(SEVEN))


@pytest.mark.parametrize(("version", "action", "share"), [(1, MOVE, 1), (2, GRASP, 0)])
def test_a_hand_that_aborts_a_goal_is_a_rig_fault(world, action, share):
    kinds, overrides = ["franka_msgs/Move", "franka_msgs/Grasp"], []
    if world.version == 2:  # no wheel holds franka_msgs, so another action stands in
        kinds = ["test_msgs/NestedMessage"] * 2
        for key in (f"{FRANKA}.gripper_command", f"{FRANKA}.gripper_grasp"):
            fields = "{nested_field.float64_value:gripper}"
            overrides += [f"{key}.type={kinds[0]}", f"+{key}.fields={fields}", f"~{key}.constants"]
    transport = start_franka(world, load_robot("franka_single", *overrides), [""], kinds)
    world.jam(action)
    grip(world, transport, 1 - share)
    eventually(lambda: world.heard[MOVE] or world.heard[GRASP])
    grip(world, transport, share)
    assert f"A goal for {action} was aborted" in fault_of(transport)


@pytest.mark.parametrize("version", [1])
def test_another_grippers_action_gets_goals_on_change_and_may_abort_them(world, caplog):
    key, kind = f"{FRANKA}.gripper_command", "control_msgs/GripperCommand"
    overrides = [f"{key}.type={kind}", f"~{key}.gripper", f"~{key}.constants"]
    robot = load_robot("franka_single", *overrides, f"~{FRANKA}.gripper_grasp")
    transport = start_franka(world, robot, [""], [kind] * 2)
    grip(world, transport, 1, 1, 0.99)
    eventually(lambda: world.heard[MOVE])
    world.jam(MOVE)
    grip(world, transport, 0, 0)
    eventually(lambda: transport.observe() and caplog.messages)
    assert caplog.messages == [f"A goal for {MOVE} was aborted (jammed)."]
    assert [goal["command"]["position"] for goal in world.heard[MOVE]] == approx([0.04, 0])


@pytest.mark.parametrize("version", [1])
def test_arxs_ros1_driver_as_its_own_launch_file_starts_it(world):
    robot = load_robot("arx_r5")
    show_by_name(world, robot)
    for suffix, opening in (("", 2.5), ("2", 5)):
        status = {"joint_pos": [*SIX, opening, 0]}
        world.publish(f"/joint_information{suffix}", status, kind="arm_control/JointInformation")
        world.listen(f"/joint_control{suffix}", "arm_control/JointControl")
    transport = world.open(robot)
    assert_sees(transport, [*SIX, 0.5, *SIX, 1], cameras=3)
    transport.send(np.array([*SIX, 0, *GOAL, 1]))
    assert world.last("/joint_control2")["joint_pos"] == [*GOAL, 5, 0]


@pytest.mark.parametrize("version", [1])
def test_arxs_own_messages(world):
    robot = load_robot("arx_r5")
    show_by_name(world, robot)
    for side in SIDES:
        status = {"joint_pos": [*SIX, 2.5]}
        world.publish(f"/{side}/arm_status", status, kind="arx5_arm_msg/RobotStatus")
        world.listen(f"/{side}/arm_cmd", "arx5_arm_msg/RobotCmd")
    transport = world.open(robot, topics="arx")
    assert_sees(transport, [*SIX, 0.5] * 2, cameras=3)
    transport.send(np.array([*SIX, 0, *GOAL, 1]))
    command = world.last("/right/arm_cmd")
    assert (command["joint_pos"], command["gripper"], command["mode"]) == (GOAL, 5, 5)

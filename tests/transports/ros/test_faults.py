"""What is said when ROS is wrong, and what is left when something dies."""

import re
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from eva.core.errors import RigFault
from eva.core.values import STATE
from tests.configs import ROOT, load_robot
from tests.transports.nodes import Arms, eventually, fault_of, make, serving
from tests.transports.ros.world import IMAGE, PIPER_JOINTS, World, free_port
from tests.transports.test_pictures import raw

STILL = {"name": PIPER_JOINTS, "position": [0.0] * 7}
KEY = "robot.topics.agilex"
POSE = np.full(7, 0.25)


def piper(*overrides):
    return load_robot("piper_single", *overrides)


def drive_piper(world):
    world.publish("/joint_states_single", STILL)
    world.listen("/joint_states")
    for camera in ("cam_high", "cam_wrist"):
        world.publish(f"/{camera}/color/image_raw", raw("rgb8"), kind=IMAGE)


def assert_refused(transport, *patterns):
    """A busy machine may need a second try to discover all that there is to say."""
    for _ in range(5):
        with pytest.raises(RigFault) as refusal:
            transport.open()
        if all(re.search(pattern, str(refusal.value)) for pattern in patterns):
            break
    else:
        pytest.fail(str(refusal.value))
    assert "\n" not in str(refusal.value)
    assert not bridges()


def bridges():
    children = psutil.Process().children(recursive=True)
    return [
        child
        for child in children
        if "--supervised" in (child.as_dict(["cmdline"])["cmdline"] or ())
    ]


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"python": sys.executable}, "cannot import rospy.*transport.python"),
        ({"python": "/no/python"}, "/no/python.*transport.python"),
        ({"setup": "/no/setup.bash"}, "/no/setup.bash.*transport.setup"),
    ],
)
def test_no_ros(settings, words):
    assert_refused(make("ros1", piper(), **settings), words)


def test_a_robot_node_is_never_sent_a_plan():
    arms = Arms(piper())
    with serving(arms) as node:
        ports = {"observation_port": node.observation_port, "command_port": node.command_port}
        transport = make("ros1", piper(), host="127.0.0.1", timeout_s=0.5, **ports)
        assert_refused(transport, "no ros1 bridge. Use transport=zmq")
        assert node._port.setup is None


def test_a_missing_joint_a_wrong_type_and_a_misnamed_topic(world):
    world.publish("/joint_states_single", {"name": PIPER_JOINTS[:6], "position": [0.0] * 6})
    world.publish("/cam_high/color/image_raw", STILL)
    world.publish("/wrist/image_raw", raw("rgb8"), kind=IMAGE)
    assert_refused(
        world.transport(piper(), timeout_s=2),
        "/joint_states_single lacks the joint gripper; it has joint1, ",
        "/cam_high/color/image_raw is a sensor_msgs/JointState, not a sensor_msgs/Image",
        "Nothing publishes /cam_wrist/color/image_raw. Similar topics: /wrist/image_raw",
        "And 1 more",
    )


@pytest.mark.parametrize("version", [1])
def test_a_silent_topic_an_unsynchronised_clock_and_a_wrong_field(world):
    world.publish("/joint_states_single")
    world.publish("/cam_high/color/image_raw", raw("rgb8"), kind=IMAGE, age_s=60)
    world.publish("/cam_wrist/color/image_raw", raw("rgb8"), kind=IMAGE)
    world.listen("/joint_states")
    robot = piper(f"{KEY}.groups.arm.command.constants.effort=firm")
    assert_refused(
        world.transport(robot, timeout_s=2),
        "/joint_states_single has a publisher, but is silent",
        r"stamped 60.\d s in the past.*transport.stamps=arrival",
        f"JointState cannot be filled.*{KEY}.groups.arm.command",
    )


@pytest.mark.parametrize("version", [2])
def test_qos_mismatches(world):
    world.publish("/cam_high/color/image_raw", raw("rgb8"), kind=IMAGE, reliable=False)
    drive_piper(world)
    robot = piper(
        f"+{KEY}.cameras.cam_high.qos=reliable", f"+{KEY}.groups.arm.command.qos=best_effort"
    )
    assert_refused(
        world.transport(robot, timeout_s=2),
        f"image_raw is published best-effort.*{KEY}.cameras.cam_high.qos",
        "/joint_states is read reliably",
    )


@pytest.mark.parametrize("version", [2])
def test_each_stream_has_its_own_age_and_a_killed_bridge_is_a_fault(world):
    drive_piper(world)
    world.publish("/cam_wrist/color/image_raw", raw("rgb8"), kind=IMAGE, age_s=0.5)
    transport = world.open(piper())

    def lag():
        captured = transport.observe().captured
        return captured[STATE] - captured["cam_wrist"]

    eventually(lambda: 0.45 < lag() < 0.55)
    transport._inbox.plan = "a later run's"  # so the bridge drops everything and subscribes again
    fault_of(transport)
    eventually(lambda: not transport._problems())
    transport.send(POSE)
    world.last("/joint_states")
    bridges()[0].kill()
    eventually(lambda: "bridge ended with code -9" in fault_of(transport))
    transport.send(POSE * 2)
    transport.open()
    assert len(world.heard["/joint_states"]) == 1  # nothing was kept for the new bridge


@pytest.mark.parametrize("version", [1])
def test_a_slow_consumer_never_works_through_old_pictures(world):
    def show(number, **options):
        size = {"width": 640, "height": 480, "step": 1920}
        fields = {"encoding": "rgb8", "data": bytes([number]) * (1920 * 480), **size}
        world.publish("/cam_high/color/image_raw", fields, kind=IMAGE, **options)

    def look():
        time.sleep(1 / 8)
        seen.append(transport.observe().images["cam_high"][0, 0, 0])
        return seen[-1] == 60

    world.publish("/joint_states_single", STILL)
    world.listen("/joint_states")
    show(0)
    transport = world.open(piper("robot.cameras.cam_wrist.enabled=false"), max_skew_s=0)
    world.publish("/cam_high/color/image_raw", kind=IMAGE)
    for number in range(1, 60):
        show(number, repeat=False)
        time.sleep(1 / 24)
    show(60)
    seen = []
    eventually(look)
    assert seen == sorted(seen) and len(set(seen)) < 30


@pytest.mark.parametrize("version", [1])
def test_a_killed_master_ends_the_bridge(world):
    drive_piper(world)
    transport = world.open(piper())
    (bridge,) = bridges()
    world.master.kill()
    eventually(lambda: ended(bridge))
    eventually(lambda: "No ROS master answers" in fault_of(transport))  # once its threads are gone
    assert_refused(transport, "No ROS master answers at http://127.0.0.1.*Start roscore")
    assert not world.heard["/joint_states"]


EVA = """
import sys, numpy
from tests.configs import load_robot
from tests.transports.nodes import make
robot = load_robot("piper_single", "+robot.topics.agilex.groups.arm.command.rate_hz=200")
transport = make(sys.argv[1], robot, python=sys.argv[2], setup=sys.argv[3])
transport.open()
transport.send(numpy.full(7, 0.25))
input()
"""


def test_a_killed_eva_leaves_the_robot_at_its_last_command_and_no_bridge(world):
    drive_piper(world)
    argv = [sys.executable, "-c", EVA, f"ros{world.version}", world.python, world.setup]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, cwd=ROOT) as eva:
        try:
            eventually(lambda: world.heard["/joint_states"], 60)
            (bridge,) = bridges()
        finally:
            eva.kill()
    eventually(lambda: ended(bridge))
    first_joint = [message["position"][0] for message in world.heard["/joint_states"]]
    assert first_joint == sorted(first_joint) and first_joint[-1] == 0.25


def test_a_bridge_that_the_user_runs_from_a_copy(tmp_path, caplog):
    (tmp_path / "node").symlink_to(ROOT / "eva/node")
    (tmp_path / "numpy.py").write_text("raise ImportError('the bridge must do without numpy')")
    ports = {"observation_port": free_port(), "command_port": free_port()}
    addresses = [f"tcp://127.0.0.1:{port}" for port in ports.values()]
    with World(1, tmp_path) as world:
        drive_piper(world.start(isolated=False))
        world.publish("/joint_states")
        arguments = ["ros1", "--observations", addresses[0], "--commands", addresses[1]]
        bridge = world.run("-m", "node.ros", *arguments, cwd=tmp_path)
        world.open(piper(), host="127.0.0.1", **ports).close()
        assert "/joint_states has more than one publisher" in caplog.text
        assert_refused(make("zmq", piper(), timeout_s=0.3, **ports), "Use transport=ros1")

        # A later run brings its own map: here a master arm that publishes on the command topic.
        led = piper(f"+{KEY}.groups.arm.leader={{topic:/joint_states}}")
        transport = world.open(led, host="127.0.0.1", **ports)
        world.publish("/joint_states", {"position": [0.5] * 6 + [0.07]})
        transport.engage("collect")
        eventually(lambda: transport.observe().leader is not None)
        assert transport.observe().leader == pytest.approx([0.5] * 6 + [1])
        assert transport.leader_drives
        bridge.terminate()
        assert bridge.wait() == 0

import pytest

from eva.core.errors import InputError
from tests.configs import load_robot
from tests.transports.nodes import make

MAP = "robot.topics.agilex"
LEFT = f"{MAP}.groups.left_arm"


@pytest.mark.parametrize(
    ("override", "words"),
    [
        (f"+{LEFT}.state.topik=/a", "left_arm.state.topik is not a known key. Did you mean topic"),
        (f"{LEFT}.state.topic='a b'", "left_arm.state.topic"),
        (f"+{LEFT}.command.type=os.system/x", "left_arm.command.type"),
        (f"+{LEFT}.command.type=maker/Cmd", "maker/Cmd needs fields"),
        (f"+{LEFT}.command.type=std_msgs/Float64MultiArray", "no known place for names"),
        (f"+{LEFT}.command.fields={{position:joints}}", "must carry the joints and gripper"),
        (f"+{LEFT}.command.rate_hz=1e6", "left_arm.command.rate_hz"),
        (f"{LEFT}.state.names=[a,b]", "state.names needs 7 different names"),
        (f"{LEFT}.state.names=[a,a,a,a,a,a,a]", "state.names needs 7 different names"),
        (f"+{LEFT}.gripper={{closed:0}}", "gripper.open is missing"),
        (f"~{LEFT}", "groups.left_arm is missing.*enabled=false"),
        (f"~{MAP}.cameras.cam_high", "cameras.cam_high is missing.*transport.cameras.cam_high"),
        (f"+{MAP}.cameras.cam_hihg={{topic:/a}}", "cam_hihg is not part of piper.*cam_high"),
    ],
)
def test_a_wrong_map_is_refused_before_ros_is_touched(override, words):
    with pytest.raises(InputError, match=words):
        make("ros2", load_robot("piper", override))


@pytest.mark.parametrize(("speed", "percent"), [(3, 100), (1.5, 50), (1, 34), (5, 100)])
def test_a_piper_is_asked_for_no_more_speed_than_the_guard_allows(speed, percent):
    robot = load_robot("piper", f"robot.groups.left_arm.limits.speed=[0.5,1,1,1,1,{speed}]")
    left, right = make("ros2", robot)._plan["commands"]
    assert (left["constants"]["velocity"], right["constants"]["velocity"][6]) == (
        [0] * 6 + [percent],
        100,
    )


@pytest.mark.parametrize(
    ("robot", "settings", "words"),
    [
        ("agibot_g2", {}, "use transport=zmq"),
        ("r1_lite", {}, "no default topic map for ROS 1. Choose from: galaxea"),
        ("piper", {"topics": "pupet"}, "Did you mean puppet"),
    ],
)
def test_a_map_must_be_chosen(robot, settings, words):
    with pytest.raises(InputError, match=words):
        make("ros1", load_robot(robot), **settings)


def test_what_is_off_or_read_elsewhere_is_left_out_of_the_plan():
    robot = load_robot(
        "piper", "robot.groups.left_arm.enabled=false", "robot.cameras.cam_left_wrist.enabled=false"
    )
    plan = make("ros1", robot, cameras={"cam_high": {"source": "/dev/video0"}})._plan
    topics = [spec["topic"] for kind in ("state", "commands", "cameras") for spec in plan[kind]]
    assert topics == [
        "/puppet/joint_right",
        "/puppet/master_joint_right",
        "/camera_r/color/image_raw",
    ]
    assert plan["commands"][0]["fields"] == {"position": list(range(7))}

"""XPolicyLab's keys, on one arm and two, for joints and poses."""

import numpy as np
import pytest

from eva.core.errors import InputError, PolicyError
from tests.configs import load_robot, option
from tests.policies import servers
from tests.policies.clients import Client
from tests.robots.examples import POSE
from tests.rollouts import rollout

UNUSED = "127.0.0.1:1"
JOINTS = [f"{s}_{k}_joint_state" for s in ("left", "right") for k in ("arm", "ee")]
POSES = [key.replace("arm_joint_state", "ee_pose") for key in JOINTS]


def client_of(address, robot="piper", **keys):
    return Client("xpolicylab", address, "rate_hz=30", robot=robot, **keys)


def serving(keys):
    server = servers.XPolicyLab()
    server.keys = keys
    return server


@pytest.mark.parametrize("order", [None, ["right_arm", "left_arm"], ["gripper", "joints"]])
def test_each_arm_goes_under_its_own_keys_in_any_order_of_columns(order):
    layout = {"kind": "robot", "order": order}
    with (
        serving(JOINTS) as server,
        client_of(server.address, actions=layout, state=layout) as client,
    ):
        joints = np.r_[0.25, client.robot.home[1:]]
        assert np.allclose(client.space.decode(client.ask(0.25).rows, joints), joints)
    (request,) = server.requests
    assert request["state"].keys() == set(JOINTS)
    assert [request["state"][key][0] for key in JOINTS[::2]] == [0.25, 0]
    assert list(request["vision"]) == ["cam_head", "cam_left_wrist", "cam_right_wrist"]
    assert request["additional_info"] == {"frequency": 30}


@pytest.mark.parametrize("name", ["joint_state", "arm_joint_state"])
def test_one_arm_has_both_of_its_makers_names(name):
    with (
        serving([name, "ee_joint_state"]) as server,
        client_of(server.address, "yam_single") as one,
    ):
        assert one.ask(0.25).rows[0].tolist() == [0.25, 0, 0, 0, 0, 0, 1]


def test_a_pose_is_a_position_and_then_wxyz():
    with (
        serving(POSES) as server,
        client_of(server.address, "arx_x5", actions=POSE, state=POSE) as c,
    ):
        rows = c.ask().rows
    # Folded, the left tool is 0.0977 m ahead of its base and faces along the world's y.
    expected = [-0.2495, 0.0977, 0.1565, np.sqrt(0.5), 0, 0, np.sqrt(0.5)]
    assert server.requests[0]["state"]["left_ee_pose"] == pytest.approx(expected, abs=1e-3)
    assert rows[0, :8] == pytest.approx([*expected, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"actions": POSE | {"rotation": "quaternion_xyzw"}}, "actions.rotation=quaternion_wxyz"),
        ({"state": POSE | {"rotation": "rotation_vector"}}, "state.rotation=quaternion_wxyz"),
        ({"robot": "so101"}, r"so101's are \[front, wrist\]. Set policy.cameras"),
        ({"robot": "agibot_g2", "cameras": {"cam_head": "top_head"}}, "Set policy.state_keys"),
        ({"action_keys": {"left_arm_joint_state": [0, 6]}}, "each of 14 columns once"),
    ],
)
def test_what_the_wire_cannot_mean_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        client_of(UNUSED, **keys)


def test_poses_are_not_taken_for_seven_joints():
    with serving(["ee_pose", "ee_joint_state"]) as server:
        client = client_of(server.address, "franka_single", state=POSE)
        with client, pytest.raises(PolicyError, match=r"\[ee_pose, ee_joint_state\] and no arm_j"):
            client.ask()


@pytest.mark.parametrize(
    ("spoil", "ending"),
    [
        (lambda rows: rows, "timed_out"),
        (lambda rows: np.roll(rows, 7, axis=1), "unsafe_action"),
        (np.degrees, "unsafe_action"),
    ],
    ids=["right", "swapped arms", "degrees"],
)
def test_swapped_arms_and_degrees_never_move_the_robot(spoil, ending):
    with serving(JOINTS) as server:
        server.script = [spoil] * 3  # the warm-up's two replies, and the trial's first
        policy = option("policy", "xpolicylab", "policy.rate_hz=30", "policy.timeouts.reply_s=60")
        policy |= {"address": server.address, "latency_ms": 100}
        trial = rollout(
            load_robot(), policy, option("strategy", "sync"), {"task": "pick_place"}, 0, 0.3
        )
    assert trial.outcome.ending == ending
    assert bool(trial.observations) == (ending == "timed_out")  # the motion never began

"""Each convention against a vector worked out on paper: a round trip hides a symmetric mistake."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eva.core.errors import InputError, UnsafeAction
from tests.configs import ROOT
from tests.robots import oracles
from tests.robots.examples import (
    DELTA,
    HALF,
    OPTIONS,
    POSE,
    UNITS,
    changed,
    crane,
    manual_examples,
    shipped,
    space_for,
)

JOINTS = {"kind": "joint_position", **UNITS}
FACING_Y = np.array([0.3, np.pi / 2, 1])  # the crane's hand is at (0, 0.5, 0.4)
# A third of a turn about (1, -1, 1), which takes x to z and y to -x.
THIRD = [0.5, 0.5, -0.5, 0.5]
SPELLINGS = [
    ({"rotation": "quaternion_wxyz"}, [0.5, 0.5, -0.5, 0.5], THIRD),
    ({"rotation": "quaternion_xyzw"}, [0, 0, HALF, HALF], [HALF, 0, 0, HALF]),
    ({"rotation": "euler", "euler_axes": "xyz"}, [np.pi / 2, 0, np.pi / 2], [0.5, 0.5, 0.5, 0.5]),
    ({"rotation": "euler", "euler_axes": "XYZ", "units": "degrees"}, [90, 0, 90], THIRD),
    ({"rotation": "rotation_vector"}, [0, np.pi / 2, 0], [HALF, 0, HALF, 0]),
    ({"rotation": "rotation_vector", "units": "degrees"}, [0, 0, 90], [HALF, 0, 0, HALF]),
    ({"rotation": "6d_columns"}, [0, 0, 1, -1, 0, 0], THIRD),
    ({"rotation": "6d_rows"}, [0, -1, 0, 0, 0, -1], THIRD),
]


@pytest.fixture
def robot(tmp_path):
    return crane(tmp_path)


@pytest.mark.parametrize("name", OPTIONS)
def test_the_robots_own_commands_come_back_bit_for_bit(name):
    robot = shipped(name)
    space, random = space_for(robot), np.random.default_rng(0)
    joints = [
        robot.lower,
        robot.upper,
        *random.uniform(robot.lower, robot.upper, (500, robot.width)),
    ]
    rows = robot.to_native(np.array(joints)).astype(np.float32)
    commands = space.to_joints(space.decode(rows, robot.home), robot.home)
    assert robot.to_native(commands).astype(np.float32).tobytes() == rows.tobytes()
    np.testing.assert_array_equal(space.state(robot.home), robot.to_native(robot.home))


def test_joint_spaces_load_neither_scipy_nor_jax():
    script = """
import sys
from tests.robots.examples import shipped, space_for
space_for(shipped("piper_single"))
assert not {"scipy", "jax"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)


def test_degrees_and_gripper_polarity():
    robot, own = shipped("piper_single"), {"units": "degrees", "gripper": {"closed": 1, "open": 0}}
    space = space_for(robot, {**JOINTS, **own}, {**JOINTS, **own})
    row = np.array([90, 0, 0, 0, -45, 0, 0.25])
    [target] = space.decode(row[None], robot.home)
    assert_allclose(robot.to_native(target), [np.pi / 2, 0, 0, 0, -np.pi / 4, 0, 0.0525])
    assert_allclose(space.state(target), row)


def test_a_threshold_snaps_to_the_end_on_its_side(robot):
    space = space_for(robot, {**JOINTS, "gripper": {"closed": 1, "open": -1, "threshold": 0.5}})
    rows = np.array([[0, 0, value] for value in (-3, 0.4, 0.6, 3)])
    assert space.decode(rows, robot.home)[:, 2].tolist() == [1, 1, 0, 0]


def test_grippers_after_all_joints():
    robot = shipped("piper")
    space = space_for(robot, {**JOINTS, "order": ["joints", "gripper"]})
    [target] = space.decode(np.arange(14)[None], robot.home)
    assert target.tolist() == [0, 1, 2, 3, 4, 5, 12, 6, 7, 8, 9, 10, 11, 13]


def test_an_order_may_flip_and_pad(robot):
    space = space_for(
        robot, {**JOINTS, "order": ["arm.gripper", "unused", "-arm.turn", "arm.lift"]}
    )
    assert space.columns == ("arm.gripper", "unused", "arm.turn", "arm.lift")
    assert space.decode(np.array([[1, 9, 2, 3]]), robot.home).tolist() == [[3, -2, 1]]
    assert space.encode(np.array([[3, -2, 1]]), robot.home).tolist() == [[1, 0, 2, 3]]


@pytest.mark.parametrize(
    ("relative_to", "turns"), [("previous", [1.1, 1.3]), ("observation", [1.1, 1.2])]
)
def test_joint_deltas(robot, relative_to, turns):
    space = space_for(robot, {**JOINTS, "kind": "joint_delta", "relative_to": relative_to})
    targets = space.decode(np.array([[0, 0.1, 0.5], [0, 0.2, 0.5]]), np.array([0.3, 1, 1]))
    assert_allclose(targets, [[0.3, turn, 0.5] for turn in turns])


def test_a_droid_velocity_of_one_is_a_fifth_of_a_radian_a_tick(robot):
    gripper = {"closed": 0, "open": 10}
    actions = {**JOINTS, "kind": "joint_velocity", "scale": 3, "clip": 1, "gripper": gripper}
    rows = np.array([[0, 0.5, 10], [0, 7, 10], [0, 0, 5]])
    targets = space_for(robot, actions, rate_hz=15).decode(rows, np.array([0.3, 1, 1]))
    assert_allclose(targets, [[0.3, 1.1, 1], [0.3, 1.3, 1], [0.3, 1.3, 0.5]])


@pytest.mark.parametrize(("spelling", "values", "wxyz"), SPELLINGS)
def test_rotations(robot, spelling, values, wxyz):
    space, row = space_for(robot, {**POSE, **spelling}), [1, 2, 3, *values, 0.5]
    target = [1, 2, 3, *wxyz, 0.5]
    decoded = space.decode(np.array([row]), robot.home)[0]
    oracles.assert_same_poses((decoded[:3], decoded[3:7]), (target[:3], wxyz))
    assert_allclose(space.encode(np.array([target]), robot.home), [row], atol=1e-12)


def test_rough_6d_axes_are_straightened(robot):
    space = space_for(robot, {**POSE, "rotation": "6d_columns"})
    target = space.decode(np.array([[0, 0, 0, 0.9, 0, 0, 0.2, 1.1, 0, 1]]), robot.home)
    assert_allclose(target[0, 3:7], [1, 0, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("rotation", "values"),
    [("quaternion_xyzw", [0] * 4), ("6d_rows", [1, 0, 0] * 2), ("rotation_vector", [1e200] * 3)],
)
def test_what_is_no_rotation_is_unsafe(robot, rotation, values):
    space = space_for(robot, {**POSE, "rotation": rotation})
    with pytest.raises(UnsafeAction):
        space.decode(np.array([[0, 0, 0, *values, 1]]), robot.home)


def test_a_prefix_keeps_its_quaternions_sign_through_a_half_turn(robot):
    space, joints = space_for(robot, POSE), np.array([[0, turn, 1] for turn in (3.0, 3.1, 3.2)])
    rows = space.encode(space.from_joints(joints[1:]), joints[0])
    assert_allclose(rows[:, 6], np.sin([1.55, 1.6]))


@pytest.mark.parametrize(
    ("axes", "relative_to", "xyz", "wxyz"),
    [
        ("frame", "observation", [0.1, 0.5, 0.4], [0.5, 0.5, -0.5, 0.5]),
        ("tool", "observation", [0, 0.6, 0.4], [0.5, 0.5, 0.5, 0.5]),
        ("frame", "previous", [0.2, 0.5, 0.4], [0, 0, -HALF, HALF]),
        ("tool", "previous", [-0.1, 0.6, 0.4], [0, 0, HALF, HALF]),
    ],
)
def test_pose_deltas(robot, axes, relative_to, xyz, wxyz):
    """Each row steps 0.1 m along x. The first turns a quarter about z, the second about x."""
    actions = {**DELTA, "rotation": "rotation_vector", "axes": axes, "relative_to": relative_to}
    scales = {"position_scale": 0.1, "rotation_scale": 90, "units": "degrees", "clip": 1}
    rows = np.array([[1, 0, 0, 0, 0, 1, 1], [5, 0, 0, 1, 0, 0, 0.5]])
    last = space_for(robot, actions | scales).decode(rows, FACING_Y)[-1]
    oracles.assert_same_poses((last[:3], last[3:7]), (xyz, wxyz))
    assert last[7] == 0.5


def test_rotations_blend_along_the_short_arc(robot):
    """A quarter of the way from 100 to 220 degrees, with the second's sign flipped."""

    def about_z(degrees):
        return np.array([np.cos(np.radians(degrees / 2)), 0, 0, np.sin(np.radians(degrees / 2))])

    targets = np.array([[[0, 0, 0, *about_z(100), 1]], [[0.4, 0, 0, *-about_z(220), 1]]])
    [mixed] = space_for(robot, POSE).mix(targets, np.array([[0.75], [0.25]]))
    oracles.assert_same_poses((mixed[:3], mixed[3:7]), ([0.1, 0, 0], about_z(130)))


def test_a_state_may_hold_a_pose_joints_and_repeats(robot):
    state = {**POSE, "rotation": "rotation_vector", "gripper": {"closed": 0, "open": 0.04}}
    state |= {"order": ["position", "rotation", "gripper", "-gripper", "joints"]}
    wanted = [0, 0.5, 0.4, 0, 0, np.pi / 2, 0.04, -0.04, 0.3, np.pi / 2]
    assert_allclose(space_for(robot, state=state).state(FACING_Y), wanted, atol=1e-12)


def test_a_named_frame_and_tool():
    """A UR's controller counts from a base that is turned half round, to the flange."""
    robot = shipped("ur5e")
    state = {**POSE, "frame": "base_link_inertia", "tool": "tool0", "position_scale": 0.001}
    assert_allclose(space_for(robot, state=state).state(np.zeros(7))[:3], [-817.2, -232.9, 62.8])


@pytest.mark.parametrize(
    ("base", "changes", "message"),
    [
        (JOINTS, {"kind": "joint_positions"}, "kind must name a kind. Did you mean joint_position"),
        (JOINTS, {"units": ...}, "units is missing"),
        (JOINTS, {"gripper": ...}, "gripper is missing"),
        (JOINTS, {"gripper": None}, "gripper is null, but arm has one"),
        (JOINTS, {"gripper.closed": ...}, "gripper.closed is missing"),
        (JOINTS, {"gripper.threshold": 2}, "gripper: threshold must lie between"),
        (JOINTS, {"kind": "joint_delta"}, "relative_to is missing"),
        (JOINTS, {"kind": "robot"}, "units is not a known key"),
        (JOINTS, {"width": 8}, "width is 8, but this robot gives 3"),
        (JOINTS, {"order": ["joints"]}, "order has arm.gripper 0 times"),
        (JOINTS, {"order": []}, "order"),
        (JOINTS, {"order": ["arm", "arm.turn"]}, "order has arm.turn 2 times"),
        (JOINTS, {"order": ["left_arm"]}, "order: this robot has no 'left_arm'"),
        (POSE, {"frame": ...}, "frame is missing"),
        (POSE, {"frame": "boom"}, "frame is no frame .* Choose from: world, root, floor"),
        (POSE, {"tool": "mast"}, "tool is no link at the end of arm"),
        (POSE, {"rotation": "quaternion"}, "rotation: .*quaternion_wxyz"),
        (POSE, {"rotation": "euler"}, " euler_axes is needed"),
        (POSE, {"rotation": "euler", "euler_axes": "xYz"}, " euler_axes must be"),
        (POSE, {"rotation": "euler", "euler_axes": "xxz"}, " euler_axes must be"),
        (DELTA, {"axes": ...}, "axes is missing"),
        (DELTA, {"rotation_scale": 2}, " rotation_scale means nothing"),
    ],
)
def test_wrong_actions_are_refused_by_key(robot, base, changes, message):
    with pytest.raises(InputError, match=f"^policy.actions[.:]{message}"):
        space_for(robot, changed(base, changes))


def test_a_wrong_state_is_refused_by_key(robot):
    with pytest.raises(InputError, match=r"^policy\.state\.kind"):
        space_for(robot, state=DELTA)


def test_poses_need_a_chain():
    with pytest.raises(InputError, match="Give the robot a chain"):
        space_for(shipped("piper", {"chain": None}), POSE)


def test_the_manuals_examples_fit_a_franka():
    robot = shipped("franka_single")
    spaces = [space_for(robot, **example) for example in manual_examples("action-spaces.md")]
    widths = [(len(space.columns), len(space.state(robot.home))) for space in spaces]
    assert widths == [(8, 8), (7, 17)]

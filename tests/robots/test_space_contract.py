"""What every kind of action space promises."""

import numpy as np
import pytest

from tests.robots.examples import DELTA, POSE, UNITS, shipped, space_for

DEGREES = {"units": "degrees", "gripper": {"closed": 100, "open": -50}}
KINDS = {
    "robot": {"kind": "robot"},
    "position": {"kind": "joint_position", "order": ["gripper", "unused", "-joints"], **DEGREES},
    "velocity": {"kind": "joint_velocity", "scale": 3, **DEGREES},
    "running": {"kind": "joint_delta", "relative_to": "previous", **UNITS},
    "offsets": {"kind": "joint_delta", "relative_to": "observation", **UNITS},
    "pose": POSE,
    "euler": {**POSE, "rotation": "euler", "euler_axes": "ZYZ", "frame": "body_link5", **DEGREES},
    "6d": {**POSE, "rotation": "6d_columns", "position_scale": 0.001},
    "delta": {**DELTA, "rotation": "rotation_vector", "rotation_scale": 0.5},
    "tool_delta": {**DELTA, "rotation": "quaternion_xyzw", "axes": "tool"},
    "tool_offsets": {**DELTA, "rotation": "6d_rows", "axes": "tool", "relative_to": "observation"},
}


@pytest.fixture(scope="module")
def robot():
    return shipped("agibot_g2")  # it has arms, and groups with neither tool nor gripper


@pytest.fixture(params=KINDS)
def space(request, robot):
    return space_for(robot, KINDS[request.param])


@pytest.fixture
def path(robot):
    return np.linspace(robot.home, 0.8 * robot.home + 0.1 * (robot.lower + robot.upper), 11)


def test_decode_undoes_encode(space, path):
    targets = space.from_joints(path[1:])
    rows = space.encode(targets, path[0])
    assert (rows.shape, targets.shape) == ((10, len(space.columns)), (10, len(space.names)))
    np.testing.assert_allclose(space.decode(rows, path[0]), targets, atol=1e-9)


def test_an_empty_prefix_encodes(space, path):
    assert space.encode(np.empty((0, len(space.names))), path[0]).shape == (0, len(space.columns))


def test_one_row_converts_like_many(space, path):
    np.testing.assert_allclose(space.from_joints(path[3]), space.from_joints(path)[3], atol=1e-12)


def test_targets_lead_back_to_their_joints(space, path):
    if "left_arm.x" in space.names:
        pytest.importorskip("pyroki", reason="needs the ik extra")
    targets = space.from_joints(path)
    np.testing.assert_allclose(
        space.from_joints(space.to_joints(targets, path[0])), targets, atol=2e-4
    )


def test_equal_and_lone_rows_mix_exactly(space, path):
    old, new = space.from_joints(path[:5]), space.from_joints(path[5:10])
    thirds, first = np.full((3, 5), 1 / 3), np.repeat([[1.0], [0.0]], 5, axis=1)
    np.testing.assert_array_equal(space.mix(np.stack([old] * 3), thirds, grippers=True), old)
    np.testing.assert_array_equal(space.mix(np.stack([old, new]), first), old)
    np.testing.assert_array_equal(space.mix(np.stack([old, new]), 1 - first), new)


def test_grippers_take_the_newest_unless_asked(space, path):
    column, weights = space.names.index("left_arm.gripper"), np.array([[0.75], [0.25]])
    targets = space.from_joints(path[:2, None]).copy()
    targets[:, 0, column] = 0, 0.4
    assert space.mix(targets, weights)[0, column] == 0.4
    assert space.mix(targets, weights, grippers=True)[0, column] == pytest.approx(0.1)


def test_arguments_are_left_alone(space, path):
    targets = space.from_joints(path)
    rows = space.encode(targets, path[0])
    for array in (path, targets, rows):
        array.flags.writeable = False
    assert space.decode(rows, path[0]).shape == targets.shape
    assert space.encode(targets, path[0]).shape == rows.shape
    assert space.mix(targets[None], np.ones((1, 11))).shape == targets.shape

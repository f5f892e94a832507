"""Each preset builds for its robot, and means what its checkpoint means."""

import numpy as np
import pytest

from eva.core.errors import InputError, UnsafeAction
from tests.policies import servers
from tests.policies.clients import Client

UNUSED = "127.0.0.1:1"
PRESETS = [  # with its robot, its rate, and its value for an open gripper
    ("openpi_aloha", "piper", 50, 1),
    ("openpi_droid", "franka_single", 15, 0),
    ("openpi_droid_position", "franka_single", 15, 0),
    ("openpi_ur5", "ur5e", 20, 0),
    ("groot_droid", "franka_single", 15, 0),
    ("dreamzero", "franka_single", 15, 0),
]


@pytest.mark.parametrize(("name", "robot", "rate_hz", "opened"), PRESETS)
def test_a_preset_states_its_rate_and_its_gripper(name, robot, rate_hz, opened):
    client = Client(name, UNUSED, robot=robot)
    grippers = client.robot.grippers
    rows = np.where(grippers, [[opened], [1 - opened]], 0)
    assert client.settings.rate_hz == rate_hz
    assert (client.space.decode(rows, client.robot.home)[:, grippers] == [[1], [0]]).all()


@pytest.mark.parametrize("name", [preset[0] for preset in PRESETS])
def test_a_preset_refuses_another_robot(name):
    with pytest.raises(InputError, match=r"policy\.actions\.width"):
        Client(name, UNUSED, robot="franka")


@pytest.mark.parametrize(
    ("kind", "name", "robot", "overrides"),
    [
        (servers.OpenPiAloha, "openpi", "piper", ["rate_hz=30"]),
        (servers.OpenPiAloha, "openpi_aloha", "piper", []),
        (servers.OpenPiUr5, "openpi_ur5", "ur5e", []),
    ],
)
def test_openpis_other_layouts_are_accepted(kind, name, robot, overrides):
    with kind() as server, Client(name, server.address, *overrides, robot=robot) as client:
        home = client.robot.home
        assert np.allclose(client.space.decode(client.ask(home[0]).rows, home), home, atol=1e-6)


def test_a_droid_velocity_of_one_moves_a_fifth_of_a_radian_a_tick():
    client = Client("openpi_droid", UNUSED)
    rows, home = np.zeros((3, 8)), client.robot.home
    rows[:, 0] = 5, 1, -0.5
    path = client.space.to_joints(client.space.decode(rows, home), home)
    assert path[:, 0] - home[0] == pytest.approx([0.2, 0.4, 0.3])


def test_clipping_does_not_hide_positions_or_degrees():
    client = Client("openpi_droid", UNUSED)
    home = client.robot.home
    with pytest.raises(UnsafeAction, match="is the arm's pose, where a step is expected"):
        client.space.decode(home[None] + 0.05, home)
    with pytest.raises(UnsafeAction, match="holds 20, where at most 1"):
        client.space.decode(np.full((1, 8), 20), home)


def test_groots_droid_state_has_the_flange_in_its_turned_frame():
    client = Client("groot_droid", UNUSED)
    yaw = 0.3
    joints = np.array([yaw, -np.pi / 4, 0, -3 * np.pi / 4, 0, np.pi / 2, 0, 1])
    # In this pose the flange points straight down, 0.307 m out and 0.590 m up.
    turn = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    rotation = turn @ np.diag([1, -1, -1]) @ np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])
    expected = np.r_[turn @ [0.307, 0, 0.590], rotation[:2].ravel(), 0, joints[:7]]
    assert client.space.state(joints) == pytest.approx(expected, abs=1e-3)

"""Joints that turn without end, and joints that mimic another."""

import numpy as np
import pytest

from eva.core.clock import VirtualClock
from eva.core.errors import InputError
from eva.robots.kinematics import tool_poses
from eva.transports.sim import SimTransport
from tests.fakes import Bench, PerfectRobot, Scripted, make_strategy
from tests.robots.examples import UNITS, crane, space_for

# The wrist is kept level by a linkage. Its offset tips the cup forward.
STACKER_URDF = """<robot name="stacker">
<joint name="raise" type="revolute"><parent link="foot"/><child link="boom"/>
  <origin xyz="0 0 0.3"/><axis xyz="0 1 0"/><limit lower="-1" upper="1"/></joint>
<joint name="level" type="revolute"><parent link="boom"/><child link="wrist"/>
  <origin xyz="0.3 0 0"/><axis xyz="0 1 0"/><limit lower="-0.9" upper="0.9"/>
  <mimic joint="raise" multiplier="-1" offset="0.1"/></joint>
<joint name="stem" type="fixed"><parent link="wrist"/><child link="hand"/>
  <origin xyz="0 0 -0.15"/></joint>
</robot>"""


def wrapped(angles):
    return (angles + np.pi) % (2 * np.pi) - np.pi


class Wrapping(PerfectRobot):
    """Reports its turntable between -π and π."""

    def send(self, joints):
        super().send(joints)
        self.joints = np.array([joints[0], wrapped(joints[1]), joints[2]])


def turntable(folder, limit=3.14, script=None, **settings):
    limits = {"lower": [0, -limit], "upper": [1, limit], "speed": [1, 1]}
    robot = crane(folder, {"groups.arm.limits": limits})
    bench = Bench(Scripted(script), body=robot, arm=Wrapping, latency_ms=100, **settings)
    bench.robot.joints = np.array([0, 3.0, 1])
    return bench


def turned(bench):
    return np.array([3.0, *(joints[1] for joints in bench.robot.sent)])


@pytest.mark.parametrize(
    ("limit", "end"), [(3.14, 2 * np.pi - 3), (10, 2 * np.pi - 3), (3, -3), (3.25, -3)]
)
def test_homing_crosses_the_seam_unless_a_limit_bars_it(tmp_path, limit, end):
    bench = turntable(tmp_path, limit)
    for _ in range(2):
        assert bench.deployment.home(np.array([0, -3.0, 1]), 30, lambda: None).ending == "finished"
    assert turned(bench)[-1] == pytest.approx(end)
    assert abs(np.diff(turned(bench))).sum() == pytest.approx(abs(end - 3))


@pytest.mark.parametrize("name", ["sync", "naive_async", "async_blend", "ensemble", "rtc"])
@pytest.mark.parametrize("kind", ["absolute", "delta"])
def test_a_policy_turns_a_joint_through_the_seam(tmp_path, name, kind):
    def onwards(ask):
        turns = 0.01 * np.arange(1, 51)
        if kind == "absolute":
            turns = wrapped(ask.frame.state[1] + turns)
        elif ask.prefix is not None:
            assert abs(ask.prefix[:, 1]).max() < 0.6
        return np.stack([0 * turns, turns, 0 * turns + 1], axis=1)

    delta = {"actions": {"kind": "joint_delta", "relative_to": "observation", **UNITS}}
    bench = turntable(tmp_path, script=onwards, **delta if kind == "delta" else {})
    bench.robot.age_s = 0.01
    result = bench.run(make_strategy(name), 3, rate_hz=60)
    assert (result.error, {row.clipped for row in result.commands}) == (None, {()})
    assert turned(bench)[-1] > 3.5 and abs(np.diff(turned(bench))).max() < 0.011
    assert max(tick.step_rad for tick in result.ticks) < 0.025
    assert max(abs(frame.action[1] - frame.state[1]) for frame in result.frames) < 0.025


def stacker(folder, urdf=STACKER_URDF, **held):
    arm = {"joints": ["raise"], "gripper": None, "home": [0.3], "tool": "hand"}
    arm["limits"] = {"lower": [-1], "upper": [1], "speed": [1]}
    return crane(folder, {"groups.arm": arm, "chain.held": held}, urdf)


def cup(angle):
    x, z = 0.3 * np.cos(angle) - 0.15 * np.sin(0.1), 0.3 - 0.3 * np.sin(angle) - 0.15 * np.cos(0.1)
    return pytest.approx([x, 0, z], abs=1e-9)


@pytest.mark.parametrize("held", [{}, {"level": 0}])
def test_a_mimic_joint_follows(tmp_path, held):
    assert tool_poses(stacker(tmp_path, **held), np.array([0.6]))["arm"].xyz == cup(0.6)


def test_a_joint_off_the_tools_path_may_drive_one_on_it(tmp_path):
    motor = """<joint name="raise" type="continuous">
    <parent link="foot"/><child link="crank"/></joint>
    <joint name="boom" type="revolute"><mimic joint="raise"/>"""
    urdf = STACKER_URDF.replace('<joint name="raise" type="revolute">', motor)
    robot = stacker(tmp_path, urdf.replace('joint="raise" multiplier', 'joint="boom" multiplier'))
    assert tool_poses(robot, np.array([0.6]))["arm"].xyz == cup(0.6)


@pytest.mark.parametrize("source", ["level", "stem", "nothing"])
def test_a_mimic_of_no_other_moving_joint_is_refused(tmp_path, source):
    with pytest.raises(InputError, match=f"level mimics {source}"):
        stacker(tmp_path, STACKER_URDF.replace('mimic joint="raise"', f'mimic joint="{source}"'))


def test_the_simulator_moves_a_mimic_joint(tmp_path):
    sim = SimTransport(stacker(tmp_path), clock := VirtualClock())
    sim.open()
    assert sim.world.data.joint("arm.raise.level").qpos == pytest.approx(-0.3)
    sim.send(np.array([0.6]))
    clock.sleep_until(2)
    assert sim.observe().joints == pytest.approx(0.6, abs=0.01)
    assert sim.world.data.joint("arm.raise.level").qpos == pytest.approx(-0.6, abs=0.01)


def test_ik_solves_an_arm_with_a_mimic_joint(tmp_path):
    pytest.importorskip("pyroki", reason="the ik extra is not installed")
    pose = {"kind": "pose", "frame": "world", "rotation": "quaternion_wxyz", "units": "radians"}
    space = space_for(stacker(tmp_path), pose | UNITS)
    assert space.to_joints(space.from_joints(np.array([[0.6]])), np.zeros(1)) == pytest.approx(
        0.6, abs=1e-3
    )

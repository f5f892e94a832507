import json
import subprocess
import sys

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from eva.core.clock import VirtualClock
from eva.core.errors import InputError, RigFault
from eva.core.settings import parse
from eva.core.values import Progress
from eva.robots.description import Robot
from eva.sim import ENVIRONMENT_NAMES
from eva.sim.scenes import Environment
from eva.sim.shapes import pose
from eva.sim.tasks.conveyor import BELT_TOP
from eva.sim.workcell import hand_frame, set_up
from eva.transports.sim import SimTransport
from tests.configs import ROOT
from tests.sim.helpers import TASKS, hold, load_robot, option, staged

CONVEYOR, PICK_PLACE = ({"task": task} for task in TASKS)


def scene_of(observation):
    return Environment(*observation.environment)


def reach(sim, clock, point, grip, seconds=0.6):
    """Send the Piper's working hand straight to a point."""
    cell, joints = set_up(load_robot()), sim.observe().joints
    down = cell.hand(cell.ready)[:3, :3]
    joints[:7] = *cell.solve(np.array([point]), down, cell.ready, 20)[0][0], grip
    return hold(sim, clock, joints, seconds)


@pytest.mark.parametrize("name", ["piper", "arx_r5", "franka", "ur5e", "r1_lite", "agibot_g2"])
def test_the_bodys_tools_match_pinocchio(shared, name):
    oracle = json.loads((shared / "robots" / f"{name}.json").read_text())["fk_oracle"]
    robot = load_robot(name)
    world = staged({}, robot=robot)[0].world
    to_world = np.linalg.inv(set_up(robot).from_world)
    assert len(oracle["cases"]) == 10
    for case in oracle["cases"]:
        for joint, value in zip(robot.names, robot.from_native(case["action"]), strict=True):
            world.data.joint(joint).qpos = value
        pose(world.model, world.data, world.data.qpos)
        for arm in robot.arms:
            body, hand = world.data.body(f"{arm}.hand"), np.eye(4)
            hand[:3, :3], hand[:3, 3] = body.xmat.reshape(3, 3), body.xpos
            group, expected = robot.groups[arm], case["tool"][arm]["in_world"]
            tool = to_world @ hand @ np.linalg.inv(hand_frame(group.grasp))
            turn = Rotation.from_quat(expected["wxyz"], scalar_first=True).as_matrix()
            np.testing.assert_allclose(tool[:3, 3], expected["xyz"], atol=1e-6)
            np.testing.assert_allclose(tool[:3, :3], turn, atol=1e-6)


def test_opening_leaves_a_bare_table_with_the_robot_at_home():
    sim = SimTransport(load_robot(), VirtualClock())
    sim.close()
    sim.open()
    assert sim.declare({}).brings_reset == "scene"
    observation = sim.observe()
    assert observation.joints == pytest.approx(load_robot().home)
    assert observation.environment.tolist() == [0] * len(ENVIRONMENT_NAMES)
    assert sim.milestones({}) == ()
    assert not sim.progress().over
    sim.close()
    sim.close()
    with pytest.raises(RigFault, match="closed"):
        sim.observe()


@pytest.mark.parametrize("task", TASKS)
def test_a_protocol_names_the_simulators_milestones(task):
    protocol = yaml.safe_load((ROOT / "campaigns" / f"{task}.yaml").read_text())
    names = tuple(milestone["name"] for milestone in protocol["milestones"])
    assert staged(protocol["scene"])[0].milestones(protocol["scene"]) == names


def test_the_world_stands_still_until_the_first_command_and_then_runs_on():
    sim, clock = staged({**CONVEYOR, "belt_speed": 0.1})
    first = sim.observe()
    clock.sleep_until(5)
    assert np.array_equal(sim.observe().environment, first.environment)
    before, after = scene_of(first), scene_of(hold(sim, clock, first.joints, 1))
    assert 0.09 <= before.belt_speed <= 0.11
    assert after.cube_y - before.cube_y == pytest.approx(before.belt_speed, abs=0.002)


def test_the_belt_waits_for_an_arm_that_starts_at_home():
    sim, clock = staged({**CONVEYOR, "start": "home"})
    first = sim.observe()
    assert first.joints == pytest.approx(load_robot().home)
    later = scene_of(hold(sim, clock, first.joints, 2))
    assert (later.belt_speed, later.cube_y) == pytest.approx((0, scene_of(first).cube_y), abs=1e-4)
    assert scene_of(reach(sim, clock, (0, -0.08, 0.08), 1)).belt_speed > 0


def test_a_seed_repeats_whatever_ran_before_and_however_often_it_is_observed():
    def run(sim, clock, looks):
        sim.stage(CONVEYOR, 7)
        start, goal = clock.now(), sim.observe().joints + 0.1
        sim.send(goal.clip(load_robot().lower, load_robot().upper))
        for look in range(looks):
            clock.sleep_until(start + (look + 1) / looks)
            observation = sim.observe()
        return [*observation.joints, *observation.environment]

    used = staged(PICK_PLACE, seed=3)
    reach(*used, (0, -0.12, 0.02), 0, seconds=0.7123)
    assert run(*used, looks=77) == run(*staged({}), looks=1)
    assert (
        len({staged(PICK_PLACE, seed)[0].observe().environment.tobytes() for seed in (1, 2)}) == 2
    )


@pytest.mark.parametrize("name", ["piper", "agibot_g2"])
def test_a_moving_joint_trails_its_command_by_the_lag(name):
    robot, speed = load_robot(name), 0.3
    sim, clock = staged({}, robot=robot)
    command = robot.home.copy()
    for _ in range(300):
        command[0] += speed / 300
        observation = hold(sim, clock, command, 1 / 300)
    assert (command - observation.joints)[0] / speed == pytest.approx(0.1, abs=0.01)


def test_a_real_clock_catches_up_only_the_end_of_a_long_silence():
    sim, clock = staged(CONVEYOR)
    clock.virtual = False
    hold(sim, clock, sim.observe().joints, 3600)
    assert sim.world.time_s == pytest.approx(0.5)
    hold(sim, clock, sim.observe().joints, 0.1)
    assert sim.world.time_s == pytest.approx(0.6)


def test_a_cube_is_held_by_friction_and_falls_when_released():
    sim, clock = staged(PICK_PLACE)
    scene = scene_of(sim.observe())
    for z, grip in [(0.08, 1), (0.02, 1), (0.02, 0), (0.08, 0)]:
        observation = reach(sim, clock, (scene.cube_x, scene.cube_y, z), grip)
    assert scene_of(observation).cube_z == pytest.approx(0.075, abs=0.003)
    assert observation.joints[6] == pytest.approx(30 / 70, abs=0.05)
    assert (sim.progress().milestones, sim.progress().over) == (1, False)
    observation = reach(sim, clock, (scene.cube_x, scene.cube_y, 0.08), 1)
    assert scene_of(observation).cube_z == pytest.approx(0.015, abs=0.001)
    assert sim.progress().milestones == 1


def test_touching_the_post_loses_the_task():
    sim, clock = staged(PICK_PLACE)
    reach(sim, clock, (0, 0.1, 0.05), 0)
    assert sim.progress() == Progress(0, over=True, failure="hit the post")


def test_a_cube_that_rides_past_is_lost():
    sim, clock = staged(CONVEYOR)
    hold(sim, clock, sim.observe().joints, 1.5)
    assert not sim.progress().over
    scene = scene_of(hold(sim, clock, sim.observe().joints, 3))
    assert (sim.progress().milestones, sim.progress().over) == (0, True)
    assert scene.cube_z == pytest.approx(BELT_TOP + 0.015, abs=0.001)


def test_wild_commands_leave_the_physics_stable():
    robot, rng = load_robot("franka"), np.random.default_rng(0)
    sim, clock = staged(PICK_PLACE, robot=robot)
    for _ in range(30):
        hold(sim, clock, rng.uniform(robot.lower, robot.upper), 0.3)
    assert not sim.world.data.warning.number.any()


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"task": "fold"}, "scene.task.*Choose from: conveyor, "),
        ({"tsak": "conveyor"}, "scene.tsak.*Did you mean task"),
        ({**CONVEYOR, "belt_speed": 9}, "scene.belt_speed"),
    ],
)
def test_a_wrong_scene_is_refused(scene, message):
    with pytest.raises(InputError, match=message):
        staged(scene)


@pytest.mark.parametrize(
    ("sim", "message"),
    [
        ({"lag": 1}, "robot.sim.lag is not a known key. Did you mean lag_s"),
        ({"cameras": {"cam_hihg": {}}}, "robot.sim.cameras.*Did you mean cam_high"),
        ({"cameras": {"cam_high": {"size": [9000, 240]}}}, "robot.sim.cameras.cam_high.size"),
        ({"cameras": {"cam_high": {"position": [0, 0, 1], "look_at": [0, 0, 1]}}}, "look_at"),
        ({"work_area": {"arm": "arm", "xyz": [0, 0, 0]}}, "work_area.arm.*left_arm, right_arm"),
        ({"work_area": {"arm": "left_arm", "xyz": [0, 0, 0], "ready": [0]}}, "needs 6 values"),
        ({"work_area": {"arm": "left_arm", "xyz": [2, 0, 0]}}, "Move it with robot.sim.work_area"),
    ],
)
def test_wrong_settings_are_refused(sim, message):
    robot = parse(Robot, option("robot", "piper") | {"sim": sim}, "robot.")
    with pytest.raises(InputError, match=message):
        staged(CONVEYOR, robot=robot)


def test_a_robot_with_no_chain_moves_at_a_bare_table_and_is_refused_a_task():
    limits = {"lower": [-90], "upper": [90], "speed": [90]}
    arm = {"joints": ["a"], "gripper": {"closed": 0, "open": 9}, "home": [0, 9], "limits": limits}
    values = {"name": "mine", "units": "degrees", "groups": {"arm": arm}, "cameras": {"wrist": {}}}
    sim, clock = staged({}, robot=parse(Robot, values, "robot."))
    observation = hold(sim, clock, np.array([0.5, 0.25]), 1)
    assert observation.joints == pytest.approx([0.5, 0.25], abs=0.001)
    assert observation.images["wrist"].shape == (240, 320, 3)
    with pytest.raises(InputError, match=r"Give robot\.chain"):
        sim.stage(CONVEYOR, 0)


def test_checking_a_config_does_not_load_mujoco():
    code = "import sys, eva.transports.sim, eva.policies.demo; sys.exit('mujoco' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0

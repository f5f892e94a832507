"""Every shipped robot, through the real loop."""

from itertools import islice

import numpy as np
import pytest

from eva.core.settings import parse
from eva.robots.description import Robot
from tests.configs import FULL
from tests.sim.helpers import (
    ROBOTS,
    STRATEGIES,
    TASKS,
    demo_trial,
    hold,
    load_robot,
    option,
    staged,
)

DISTINCT = [name for name in ROBOTS if name != "so101_dual"]  # its left arm works as so101 does
SAMPLE = DISTINCT if FULL else ["piper", "so101"]


@pytest.mark.long
@pytest.mark.parametrize("strategy", ["sync", "rtc"])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", SAMPLE)
def test_with_no_latency_eight_of_ten_trials_succeed(name, task, strategy):
    trials = (
        demo_trial({"task": task}, seed, load_robot(name), strategy, latency_ms=0)
        for seed in range(10)
    )
    assert len(list(islice((trial for trial in trials if trial.success), 8))) == 8


@pytest.mark.parametrize("policy", ["demo", "demo_pose"])
@pytest.mark.parametrize("name", SAMPLE)
def test_every_strategy_grasps_in_joint_space_and_in_pose_space(name, policy):
    if policy == "demo_pose":
        pytest.importorskip("pyroki", reason="poses need the ik extra")
    for strategy in STRATEGIES:
        trial = demo_trial({"task": "pick_place"}, 0, load_robot(name), strategy, policy, 1.6)
        assert (trial.outcome.error, trial.milestones > 0) == (None, True), strategy


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ROBOTS)
def test_a_task_can_be_done_from_home(name, task):
    trial = demo_trial({"task": task, "start": "home"}, robot=load_robot(name))
    assert np.allclose(trial.observations[0].joints, load_robot(name).home)
    assert trial.success


@pytest.mark.parametrize("name", ["piper_single", "franka_single", "r1_lite", "so101"])
def test_a_robot_with_no_settings_gets_a_work_area_that_it_can_reach(name):
    robot = parse(Robot, option("robot", name) | {"sim": {}}, "robot.")
    assert demo_trial({"task": "pick_place"}, robot=robot).success


def test_the_other_arm_works_when_the_first_is_switched_off():
    robot = load_robot("arx_r5", "robot.groups.left_arm.enabled=false")
    trial = demo_trial({"task": "conveyor"}, robot=robot)
    assert trial.success
    assert trial.observations[0].images["cam_left_wrist"].shape == (96, 128, 3)


def test_a_humanoid_with_a_waist_and_branching_hands_simulates(tmp_path):
    rows, groups = [("waist", "hips", "0 0 0.3")], {"waist": {"joints": ["waist"]}}
    for side, y in (("left", 0.2), ("right", -0.2)):
        shoulder, elbow, thumb, finger, tip = (
            f"{side}_{name}" for name in ("shoulder", "elbow", "thumb", "finger", "tip")
        )
        rows += [(shoulder, "waist", f"0 {y} 0.3"), (elbow, shoulder, "0.25 0 0")]
        rows += [
            (thumb, elbow, "0.2 0 0.03"),
            (finger, elbow, "0.25 0 0"),
            (tip, finger, "0.04 0 0"),
        ]
        groups[f"{side}_arm"] = {"joints": [shoulder, elbow], "tool": elbow}
        groups[f"{side}_hand"] = {"joints": [thumb, finger, tip]}
    joints = (
        f'<joint name="{name}" type="continuous"><parent link="{parent}"/><child link="{name}"/>'
        f'<origin xyz="{xyz}"/><axis xyz="0 1 0"/></joint>'
        for name, parent, xyz in rows
    )
    (urdf := tmp_path / "humanoid.urdf").write_text(f"<robot>{''.join(joints)}</robot>")
    for group in groups.values():
        ones = np.ones(len(group["joints"]))
        limits = {"lower": list(-ones), "upper": list(ones), "speed": list(ones)}
        group |= {"gripper": None, "home": list(0 * ones), "limits": limits}
    values = {"name": "humanoid", "units": "radians", "chain": {"urdf": str(urdf)}, "cameras": {}}
    robot = parse(Robot, values | {"groups": groups}, "robot.")
    sim, clock = staged({}, robot=robot)
    pose = np.linspace(-0.5, 0.5, robot.width)
    assert hold(sim, clock, pose, 2).joints == pytest.approx(pose, abs=1e-3)
    for side in ("left", "right"):
        for link in (f"{side}_thumb", f"{side}_tip"):
            place = robot.path(f"{side}_arm", link).matrices(pose)[:3, 3]
            anchor = sim.world.data.joint(f"{side}_hand.{link}").xanchor
            assert anchor == pytest.approx(place, abs=1e-3)

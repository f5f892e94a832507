"""Every shipped robot, through the real loop."""

from itertools import islice

import numpy as np
import pytest

from eva.core.settings import parse
from eva.robots.description import Robot
from tests.sim.helpers import ROBOTS, STRATEGIES, TASKS, demo_trial, load_robot, option


@pytest.mark.parametrize("strategy", ["sync", "rtc"])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ROBOTS)
def test_with_no_latency_eight_of_ten_trials_succeed(name, task, strategy):
    trials = (
        demo_trial({"task": task}, seed, load_robot(name), strategy, latency_ms=0)
        for seed in range(10)
    )
    assert len(list(islice((trial for trial in trials if trial.success), 8))) == 8


@pytest.mark.parametrize("policy", ["demo", "demo_pose"])
@pytest.mark.parametrize("name", ROBOTS)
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


@pytest.mark.parametrize("name", ["piper_single", "franka_single", "r1_lite"])
def test_a_robot_with_no_settings_gets_a_work_area_that_it_can_reach(name):
    robot = parse(Robot, option("robot", name) | {"sim": {}}, "robot.")
    assert demo_trial({"task": "pick_place"}, robot=robot).success


def test_the_other_arm_works_when_the_first_is_switched_off():
    robot = load_robot("arx_r5", "robot.groups.left_arm.enabled=false")
    trial = demo_trial({"task": "conveyor"}, robot=robot)
    assert trial.success
    assert trial.observations[0].images["cam_left_wrist"].shape == (96, 128, 3)

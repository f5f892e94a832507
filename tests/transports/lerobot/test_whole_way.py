"""From two arms to a blind campaign, as docs/reference/so101.md has it, in real processes."""

import json
import os
import re
import shlex
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
import yaml
from typer.testing import CliRunner

from eva.campaign.run import run_campaign
from eva.cli.main import app
from eva.operator.collect import collect
from eva.operator.evaluate import Evaluator
from eva.results.results import Results
from eva.store.kinds import Kind
from tests.configs import ROOT
from tests.consoles.people import PATIENT, Person, table
from tests.stores import cli, make_job, quiet
from tests.transports.lerobot.bench import FOLDED, KIWI, MOTORS, Arm, camera
from tests.transports.lerobot.test_robots import init
from tests.transports.nodes import eventually

TRAIN = """
    --dataset.repo_id=local/demos --dataset.root=demos --output_dir=out --trackio.enable=false
    --policy.push_to_hub=false --policy.type=act --policy.device=cpu --policy.use_vae=false
    --policy.pretrained_backbone_weights=null --policy.dim_model=16 --policy.n_heads=2
    --policy.dim_feedforward=16 --policy.n_encoder_layers=1 --policy.chunk_size=15
    --policy.n_action_steps=10 --batch_size=2 --num_workers=0 --steps=4 --save_freq=2
"""
TASK = "{instruction: turn, milestones: [turned], blocks: 1, time_limit_s: 100}"
KILLED = """
import sys, time
from tests.transports.lerobot.test_robots import runner_for, sound
with runner_for("robot=lekiwi") as runner:
    command = sound(runner).joints
    command[6] = 0.1
    while True:
        runner.transport.send(command)
        time.sleep(0.02)
"""
PLUGIN = """
from lerobot.motors import SerialMotorsBus
SerialMotorsBus.default_timeout = 5000
"""


@pytest.fixture(autouse=True)
def patient_servos(tmp_path, monkeypatch):
    """A third-party package, which LeRobot imports, waits for an emulator that is kept busy."""
    (info := tmp_path / "site" / "lerobot_robot_patient-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: lerobot_robot_patient\nVersion: 1\n")
    (info.parent / "lerobot_robot_patient.py").write_text(PLUGIN)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, (info.parent, ROOT))))


def test_a_killed_eva_leaves_the_arm_holding_the_base_still_and_no_node(
    emulator, in_process, tmp_path, calibrations
):
    file = calibrations / "robots" / "lekiwi" / "kiwi.json"
    with Arm(emulator, tmp_path / "kiwi", file, motors=KIWI) as kiwi:
        init("--robot", "lekiwi", "--port", kiwi.port)
        with subprocess.Popen([sys.executable, "-c", KILLED]) as eva:
            try:
                eventually(lambda: any(kiwi.read("GOAL_VELOCITY")), timeout_s=200)
                (node,) = psutil.Process(eva.pid).children()
                kiwi.bus.writes.clear()
            finally:
                eva.kill()
        eventually(lambda: not node.is_running() or node.status() == psutil.STATUS_ZOMBIE)
        assert not any(kiwi.read("GOAL_VELOCITY"))
        assert (kiwi.read("TORQUE"), kiwi.torque_cuts()) == ([1] * 9, [])


def demonstrate(job, arm, leader):
    person = Person()

    def script():
        for label in ("Yes, the pose is right", "Home the robot", "Record"):
            person.does(label)
        person.sees("run")
        leader.place([2200])
        eventually(lambda: abs(arm.read("POSITION")[0] - 2200) <= 2)
        person.waits(1)
        person.does("End")
        person.does("Keep")

    return attend(person, lambda: collect(replace(job, kind=Kind.COLLECT), person, quiet()), script)


def compare(job, display):
    person = Person()

    def script():
        person.does("Home the robot")
        for marks in (["Mark turned"], []):
            person.does("Start")
            person.sees("run")
            person.waits(1)
            for label in (*marks, "End", "Confirm"):
                person.does(label)

    flow = partial(run_campaign, job, display, Evaluator(person, job))
    return attend(person, flow, script).campaign, person.seen


def attend(person, flow, script):
    """The script waits for the first screen, since torch takes its time on a busy machine."""
    ended = threading.Event()

    def run():
        try:
            return flow()
        finally:
            ended.set()

    def act():
        eventually(lambda: person.seen or ended.is_set(), timeout_s=300)
        if person.seen:
            script()

    return person.attend(run, act)


def test_the_page_leads_from_two_arms_to_a_blind_comparison(arm, leader, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("eva.operator.evaluate.LAST_CALL_S", 0.3)
    page = (ROOT / "docs/reference/so101.md").read_text(encoding="utf-8")
    block = re.search(r"(?s)```sh\n(.*?)```", page)[1].replace("\\\n", "")
    finding, collecting, exporting, comparing, _ = map(shlex.split, block.splitlines())
    comparing[comparing.index("policy.path=A,B")] = "policy.path=act_early,act_later"
    assert init(*finding[2:], "--port", arm.port, "--port", leader.port)["leader"]["id"] == "red"
    Path("campaigns/my_task.yaml").write_text(TASK)
    common = "operator=terminal", "transport.timeout_s=30", "mlflow.uri=none", *PATIENT
    with camera() as (settings, _):
        rig = yaml.safe_load((file := Path("conf/transport/lerobot.yaml")).read_text())
        file.write_text(yaml.safe_dump(rig | {"cameras": {"front": settings}}))
        demonstrate(make_job("eva-runs", *collecting[1:], *common), arm, leader)

        CliRunner().invoke(app, [*exporting[1:], "--store=eva-runs"], catch_exceptions=False)
        info = json.loads(Path("demos/meta/info.json").read_text())
        assert (info["robot_type"], info["fps"]) == ("so_follower", 30)
        for key in ("observation.state", "action"):
            assert info["features"][key]["names"] == [f"{motor}.pos" for motor in MOTORS]
        stats = json.loads(Path("demos/meta/stats.json").read_text())
        assert stats["action"]["max"][0] == pytest.approx(150 * 360 / 4095, abs=0.01)

        trained = cli("lerobot-train", *TRAIN.split())
        assert trained.returncode == 0, trained.stderr
        for name, step in (("act_early", "000002"), ("act_later", "000004")):
            Path(name).symlink_to(f"out/checkpoints/{step}")
        arm.place([*FOLDED[:4], 2500])
        arm.servos["wrist_roll"][arm.emulator.GOAL_POSITION] = 2500
        job = make_job("eva-runs", *comparing[2:], *common, "policy.timeouts.reply_s=60")
        campaign, screens = compare(job, display := quiet())

    trials = campaign.refresh().trials.values()
    assert sorted(trial.candidate for trial in trials) == sorted(job.design.candidates)
    assert [trial.score for trial in trials] == [1, 0]
    assert Results(campaign).comparison.pairs[0].blocks == [1]
    shown = [
        (v.title, v.headline, v.notice, v.facts, [a.label for a in v.actions]) for v in screens
    ]
    assert not any(name in repr(shown) for name in job.design.candidates)
    assert "arm.wrist_roll is 39.8" in " ".join(display.console.file.getvalue().split())
    assert all(any(table(campaign, t.number, "commands")["chunks"]) for t in trials)
    assert np.all(arm.read("TORQUE"))

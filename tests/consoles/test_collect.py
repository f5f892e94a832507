import importlib.util
import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from eva.operator.collect import collect, kept
from eva.publish.dataset.export import Recipe, write_dataset
from eva.publish.dataset.selection import usable
from eva.store import events
from eva.store.campaign import Campaign
from eva.store.kinds import Kind
from tests.consoles.people import Person, Rig, job_in, table, through
from tests.stores import cli, quiet
from tests.transports.nodes import eventually, serving

LOAD = """
import json, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
for root in sys.argv[1:]:
    dataset = LeRobotDataset("local/collected", root=root, video_backend="pyav")
    last = dataset[len(dataset) - 1]
    cameras = [key for key in last if key.startswith("observation.images.")]
    print(json.dumps([dataset.num_episodes, len(dataset), last["task"], len(cameras),
                      last["action"].tolist()]))
"""


def gather(job, script):
    person = Person()
    return person.attend(
        lambda: collect(replace(job, kind=Kind.COLLECT), person, quiet()), lambda: script(person)
    )


@pytest.fixture(scope="module")
def unanswered():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"ws://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(scope="module")
def simulated(tmp_path_factory, unanswered):
    """Two sittings at the keyboard. Nobody listens at the policy's address."""
    policy = "policy=openpi", "policy.rate_hz=30", f"policy.address={unanswered}"
    settings = "episodes=1", "record.video=true", "control.subgoals.source=operator"
    job = job_in(tmp_path_factory.mktemp("sim"), *policy, *settings)

    def first(person):
        for label in ("Home the robot", "Record", "End"):
            person.does(label)
        person.does("Note", "too slow")
        person.does("Quit")

    def second(person):
        for label in ("Yes", "Discard", "Home the robot", "Record"):
            person.does(label)
        eventually(lambda: " at " in person.fact("Joint"))
        for label in ("Joint up", "Mark grasp", "Next sub-goal"):
            person.does(label)
        eventually(lambda: person.fact("Instruction") == "stack")
        person.waits(1)
        assert "(0 of 1 kept)" in person.view.title
        for label in ("End", "Keep"):
            person.does(label)

    begun, campaign = gather(job, first), gather(job, second)
    assert begun.id == campaign.id
    return campaign


@pytest.fixture(scope="module")
def led(tmp_path_factory):
    """One episode through a ZMQ node, whose leader arm moves on once the robot has reached it."""
    rig = Rig()

    def script(person):
        for label in ("Home the robot", "Record"):
            person.does(label)
        eventually(lambda: rig.joints[0] > 0.099)
        rig.lead = rig.lead + 0.05 * np.eye(14)[1]
        eventually(lambda: rig.joints[1] > 0.049)
        person.does("End")
        person.sees("review")
        rig.lead = rig.lead + 0.3
        person.does("Keep")

    with serving(rig) as node:
        overrides = *through(node), "episodes=1", "record.video=true"
        campaign = gather(job_in(tmp_path_factory.mktemp("zmq"), *overrides), script)
    assert max(move[0] for move in rig.moves) == pytest.approx(0.1)  # the leader was let go
    assert rig.joints[0] == pytest.approx(0)  # the last Keep homed, as it said
    return campaign


def test_a_kept_demonstration_is_a_success_and_a_discarded_one_a_void(simulated):
    one, two = simulated.ledger.trials.values()
    assert (one.void_cause, two.success, two.candidate) == ("discarded", True, "keyboard")
    assert one.note == "too slow"  # it was saved just before Quit
    assert (simulated.kind, two.block, len(two.marks_s)) == ("collect", None, 1)
    frames = table(simulated, 2, "frames")
    assert not any(frames["intervention"])
    assert frames["action"][-1, 0] - frames["action"][0, 0] == pytest.approx(0.03, abs=1e-3)


def test_the_robot_joins_a_leader_with_no_jump_and_follows_it(led):
    commands = table(led, 1, "commands")["command"]
    assert abs(np.diff(commands[:, 0])).max() <= 0.6 / 30 + 1e-6
    assert commands[-1, :2] == pytest.approx([0.1, 0.05], abs=1e-3)


def test_eva_score_can_fail_a_demonstration(led, tmp_path):
    shutil.copytree(led.path, tmp_path / led.id)
    Campaign(tmp_path / led.id).log(events.MlflowChosen(uri="none"))
    done = cli("eva", "score", "--store", tmp_path, "--trial", 1, "--fail", "--reason", "jerky")
    assert done.returncode == 0, done.stderr
    assert kept(Campaign(tmp_path / led.id)) == 0


@pytest.mark.skipif(not importlib.util.find_spec("lerobot"), reason="the lerobot extra is absent")
def test_lerobot_loads_both(simulated, led, tmp_path):
    roots = [tmp_path / campaign.id for campaign in (simulated, led)]
    for campaign, root in zip((simulated, led), roots, strict=True):
        write_dataset(usable(campaign), root, Recipe(), pytest.fail)
    argv, env = [sys.executable, "-c", LOAD, *roots], os.environ | {"HF_HUB_OFFLINE": "1"}
    lines = subprocess.run(argv, capture_output=True, check=True, env=env).stdout.splitlines()
    for line, (campaign, number) in zip(lines, ((simulated, 2), (led, 1)), strict=True):
        frames, (*facts, action) = table(campaign, number, "frames"), json.loads(line)
        assert facts == [1, len(frames["frame"]), frames["instruction"][-1], 3]
        assert action == pytest.approx(frames["action"][-1], abs=1e-6)


@pytest.mark.parametrize(
    ("program", "override", "remedy"),
    [
        ("eva-collect", "teleop.source=leader", "teleop.source=keyboard"),
        ("eva-debug", "operator=none", "operator=terminal"),
    ],
)
def test_bad_input_gets_one_line(program, override, remedy, tmp_path):
    done = cli(program, override, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert remedy in done.stderr
    assert not any(tmp_path.iterdir())

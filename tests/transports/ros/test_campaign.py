"""A short campaign over real ROS, with the simulator behind a ROS node."""

import json
import subprocess
import sys
from pathlib import Path

import av
import numpy as np

from eva.core.values import PolicyInfo, Reply
from eva.policies.server import serve_policy
from eva.transports.served import SimulatedDriver
from tests.configs import load_robot
from tests.transports.nodes import RED, make
from tests.transports.ros.world import IMAGE, piper_behind_ros
from tests.transports.test_pictures import BAYER, RED_PAIRS, raw

BIN = Path(sys.executable).parent
PROTOCOL = """
instruction: turn a little
milestones: [{name: turned, criterion: the arm has turned}]
conditions: [only]
time_limit_s: 1
blocks: 1
"""
OVERRIDES = """-m strategy=sync,async_blend robot=piper_single campaign=turn.yaml store=store
operator=none policy=openpi policy.rate_hz=30 policy.image_size=null transport.timeout_s=30
guard.max_age_s=10 guard.max_frozen_s=10 guard.max_stall_s=10 transport.stamps=arrival
robot.topics.agilex.cameras.cam_wrist.topic=/every_encoding"""


class Turn:
    """Turns the first joint to 0.1 rad, and keeps what it is shown."""

    def __init__(self):
        self.frames = []

    def connect(self, timeout_s):
        return PolicyInfo()

    def reset(self, seed, timeout_s):
        pass

    def infer(self, request):
        self.frames.append(request.frame)
        return Reply(np.tile([0.1, 0, 0, 0, 0, 0, 0], (10, 1)))

    def close(self):
        pass


def run(folder, *argv):
    done = subprocess.run([BIN / argv[0], *argv[1:]], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_campaign_moves_the_arm_and_red_stays_red(world, tmp_path):
    robot, policy = load_robot("piper_single"), Turn()
    simulator = make("sim", robot, noise=2)
    simulator.open()
    driver = SimulatedDriver(simulator, robot, {"task": "pick_place"}, 0)
    table = simulator.observe().images["cam_high"].mean(axis=(0, 1))
    world.publish("/every_encoding", *map(raw, [*RED_PAIRS, *BAYER]), kind=IMAGE)
    (tmp_path / "turn.yaml").write_text(PROTOCOL)
    with piper_behind_ros(world, driver), serve_policy(lambda: policy, port=0) as address:
        ros = [f"transport=ros{world.version}", f"transport.python={world.python}"]
        ros += [f"transport.setup={world.setup}", f"policy.address={address}"]
        run(tmp_path, "eva-campaign", *OVERRIDES.split(), *ros)

    query = "select transport, ending from trials"
    trials = json.loads(run(tmp_path, "eva", "sql", query, "--format", "json", "--store", "store"))
    assert trials == [{"transport": f"ros{world.version}", "ending": "timed_out"}] * 2
    assert max(frame.state[0] for frame in policy.frames) > 0.05
    for frame in policy.frames:
        np.testing.assert_allclose(frame.images["cam_wrist"].mean(axis=(0, 1)), RED, atol=3)
        np.testing.assert_allclose(frame.images["cam_high"].mean(axis=(0, 1)), table, atol=5)
    videos = list(tmp_path.glob("store/**/cam_wrist.mp4"))
    assert len(videos) == 2
    for video in videos:
        with av.open(video) as container:
            pixels = [frame.to_ndarray(format="rgb24")[3, 4] for frame in container.decode()]
        np.testing.assert_allclose(pixels, [RED] * 30, atol=8)

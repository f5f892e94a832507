"""One simulated trial through the real loop, kept in memory."""

from collections import defaultdict
from types import SimpleNamespace

from eva.core.clock import VirtualClock
from eva.core.settings import build
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Motion
from eva.runtime.policy_client import PolicyClient, make_policy
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settings import GuardSettings
from tests.configs import option


class Rows:
    """A recorder that keeps rows by their type, and each frame's observation."""

    def __init__(self):
        self.rows, self.observations = defaultdict(list), []

    def add(self, row):
        self.rows[type(row)].append(row)

    def add_frame(self, row, observation):
        self.add(row)
        self.observations.append(observation)


def rollout(robot, policy, strategy, scene, seed, time_limit_s=15, transport=None):
    """`policy`, `strategy` and `transport` are configs, as `tests.configs.option` gives them."""
    clock, guard, recorder = VirtualClock(), RobotGuard(robot, GuardSettings()), Rows()
    sim = build(transport or option("transport", "sim"), "transport", robot=robot, clock=clock)
    link = PolicyClient(*make_policy(policy, robot), clock)
    deployment = Deployment(sim, guard, clock)
    try:
        sim.open()
        link.connect()
        sim.stage(scene, seed)
        link.warm_up("", deployment.observe(), guard)
        link.reset(seed)
        pilot = Autopilot(link, build(strategy, "strategy"), guard, recorder, "")

        def watch(time_s, observation):
            return "finished" if sim.progress().over else None

        deployment.stay()
        outcome = deployment.run(Motion(pilot, watch, time_limit_s, pilot.rate_hz, recorder))
        reached = sim.progress().milestones
        return SimpleNamespace(
            outcome=outcome,
            milestones=reached,
            success=reached == len(sim.milestones(scene)),
            rows=recorder.rows,
            observations=recorder.observations,
        )
    finally:
        link.close()
        sim.close()

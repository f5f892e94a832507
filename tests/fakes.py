"""A perfect robot and a scripted policy, for exact tests of the loop."""

from functools import cache
from types import SimpleNamespace

import numpy as np

from eva.core.clock import VirtualClock
from eva.core.rows import ChunkRow, CommandRow, FrameRow, TickRow
from eva.core.settings import build
from eva.core.values import STATE, Observation, PolicyInfo, Reply
from eva.robots.spaces import make_space
from eva.runtime.autopilot import Autopilot
from eva.runtime.deployment import Deployment
from eva.runtime.loop import Motion
from eva.runtime.policy_client import PolicyClient
from eva.runtime.robot_guard import RobotGuard
from eva.runtime.settings import GuardSettings, PolicySettings
from tests.configs import load_robot, option
from tests.rollouts import Rows

piper = cache(load_robot)
strategy_config = cache(lambda name: option("strategy", name))


def make_strategy(name, **settings):
    return build(strategy_config(name) | settings, "strategy")


def joint_space():
    return make_space(piper(), {"kind": "robot"}, {"kind": "robot"}, 30)


def rows_of(values):
    """A chunk in which the first joint takes these values."""
    rows = np.zeros((len(values), 14))
    rows[:, 0] = values
    return rows


class PerfectRobot:
    """Is wherever it was last told to be. Its readings are `age_s` old."""

    def __init__(self, robot, clock):
        self.robot, self.clock = robot, clock
        self.joints, self.sent, self.age_s = robot.home.copy(), [], 0.0
        self.lost_at, self.frozen_at, self.stuck = {}, {}, False

    def open(self):
        pass

    def observe(self):
        now, cameras = self.clock.now() - self.age_s, self.robot.camera_names
        captured = {name: min(now, self.lost_at.get(name, now)) for name in (STATE, *cameras)}
        changed = {name: min(captured[name], self.frozen_at.get(name, now)) for name in cameras}
        images = dict.fromkeys(cameras, np.full((24, 32, 3), (200, 0, 0), np.uint8))
        return Observation(now, self.joints, images, captured, changed, np.array([now]))

    def send(self, joints):
        self.sent.append(joints)
        self.joints = self.joints if self.stuck else joints

    def close(self):
        pass


class LaggingRobot(PerfectRobot):
    """Is where it was told to be `lag_s` ago, unless it is stuck. It logs each command's lead."""

    def __init__(self, robot, clock, lag_s=0.1):
        super().__init__(robot, clock)
        self.lag_s, self.times, self.leads, self._due = lag_s, [], [], []

    def observe(self):
        while self._due and self._due[0][0] <= self.clock.now() + 1e-9:
            joints = self._due.pop(0)[1]
            self.joints = np.where(self.stuck, self.joints, joints)
        return super().observe()

    def send(self, joints):
        self.sent.append(joints)
        self.times.append(self.clock.now())
        self.leads.append(self.robot.distances(joints, self.joints).max())
        self._due.append((self.clock.now() + self.lag_s, joints))


class Scripted:
    """Answers with `script(request)`."""

    def __init__(self, script, info=PolicyInfo(rtc=True)):  # noqa: B008
        self.script, self.info, self.requests = script, info, []

    def connect(self, timeout_s):
        return self.info

    def reset(self, seed, timeout_s):
        pass

    def infer(self, request):
        self.requests.append(request)
        return Reply(np.asarray(self.script(request)), guided=self.info.rtc)

    def close(self):
        pass


class Bench:
    """A deployment of the perfect robot, with one scripted policy."""

    def __init__(self, policy, clock=None, guard=None, body=None, arm=PerfectRobot, **settings):
        body = body or piper()
        self.clock, self.policy = clock or VirtualClock(), policy
        self.robot = arm(body, self.clock)
        self.guard = RobotGuard(body, GuardSettings(**guard or {}))
        self.deployment = Deployment(self.robot, self.guard, self.clock)
        settings = PolicySettings(**{"rate_hz": 30} | settings)
        self.link = PolicyClient(
            policy,
            make_space(body, settings.actions, settings.state, settings.rate_hz),
            settings,
            self.clock,
        )
        self.link.connect()

    def run(self, strategy, seconds, rate_hz=None, watch=lambda time_s, observation: None):
        recorder = Rows()
        self.link.reset(0)
        pilot = Autopilot(self.link, strategy, self.guard, recorder, "move")
        self.deployment.stay()
        outcome = self.deployment.run(
            Motion(pilot, watch, seconds, rate_hz or pilot.rate_hz, recorder)
        )
        rows = recorder.rows
        return SimpleNamespace(
            **vars(outcome),
            ticks=rows[TickRow],
            chunks=rows[ChunkRow],
            frames=rows[FrameRow],
            commands=rows[CommandRow],
            path=np.array([row.command[0] for row in rows[CommandRow]]),
        )

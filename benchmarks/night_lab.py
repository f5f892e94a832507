"""The lab of `benchmarks.night`: a served simulator that is never redrawn, and three policies.

eva gets joints and pictures. Only the policies, which run here, and the scripted person see the
true scene.
"""

import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from eva.core.clock import MonotonicClock
from eva.core.values import PolicyInfo, Reply
from eva.node.helper import Driver, Node
from eva.policies.demo import DemoPolicy
from eva.policies.server import serve_policy
from eva.robots.spaces import make_space
from eva.sim.scenes import CUBE_SIDE, READY, Environment
from eva.sim.workcell import set_up
from eva.sim.world import Referee
from eva.transports.sim import SimTransport

RATE_HZ = 30
RESET_S = 9
CAMERA_PERIOD_S = 0.1


class Table(Driver):
    """`truth` holds, by the policy's seed, the times at which each trial's milestones came."""

    def __init__(self, robot):
        self.robot, self.cell = robot, set_up(robot)
        self.groups = {name: group.width for name, group in robot.groups.items()}
        self.truth, self.starting = {}, None
        self._marks, self._began, self._drawn = [], 0.0, 0.0
        self._sim = SimTransport(robot, MonotonicClock(), noise=2)
        self._sim.stage({"task": "pick_place"}, 1)
        self._seen = self._sim.observe()
        self.first_scene = self.scene

    @property
    def scene(self):
        return Environment(*map(float, self._seen.environment))

    def state(self):
        world = self._sim.world
        if self.starting is not None:
            world.referee = Referee(world.referee.task, world.referee.physics)
            self._marks, self._began = [], time.monotonic()
            self.truth[self.starting], self.starting = self._marks, None
        self._seen = self._sim.observe()
        if self._sim.progress().milestones > len(self._marks):
            self._marks.append(time.monotonic() - self._began)
        return self.robot.to_native(self._seen.joints)

    def move(self, joints):
        self._sim.send(self.robot.from_native(joints))

    def pictures(self):
        if time.monotonic() - self._drawn < CAMERA_PERIOD_S:
            return {}
        self._drawn = time.monotonic()
        return {"cam_high": np.ascontiguousarray(self._seen.images["cam_high"][..., ::-1])}


class Candidate(DemoPolicy):
    """The demo policy. In a share of its trials it puts the cube just beside the tray."""

    def __init__(self, table, misses):
        space = make_space(table.robot, {"kind": "robot"}, {"kind": "robot"}, RATE_HZ)
        super().__init__(table.robot, space, RATE_HZ, routes="near", spread=0.01)
        self._table, self._misses = table, misses

    def reset(self, seed, timeout_s):
        super().reset(seed, timeout_s)
        self._table.starting = seed
        self._missing = np.random.default_rng([seed, 1]).random() < self._misses

    def infer(self, request):
        scene = self._table.scene
        if self._missing:
            scene = scene._replace(tray_x=scene.tray_x - np.copysign(0.075, scene.tray_x))
        frame = replace(request.frame, environment=np.array(scene))
        return super().infer(replace(request, frame=frame))


class PutBack:
    """Carries the cube from wherever it lies to where it began, in one long chunk."""

    def __init__(self, table):
        self._table = table

    def connect(self, timeout_s):
        return PolicyInfo(identity={"policy": "put back"})

    def reset(self, seed, timeout_s):
        pass

    def close(self):
        pass

    def infer(self, request):
        table, cell = self._table, self._table.cell
        (x, y, z), (to_x, to_y, _) = table.scene[5:8], table.first_scene[5:8]
        high, low, lane = 0.075, CUBE_SIDE / 2 + 0.004, table.scene.post_x - 0.08
        moves = [  # seconds, then x, y, z and the gripper
            (0.0, *READY, 1),
            (0.6, lane, -0.06, high, 1),
            (0.8, lane, min(y, 0.06), high, 1),
            (0.9, x, y, high, 1),
            (0.5, x, y, z + 0.004, 1),
            (0.2, x, y, z + 0.004, 1),
            (0.4, x, y, z + 0.004, 0),
            (0.4, x, y, high, 0),
            (0.9, lane, min(y, 0.06), high, 0),
            (0.8, lane, -0.06, high, 0),
            (0.6, to_x, to_y, high, 0),
            (0.5, to_x, to_y, low, 0),
            (0.2, to_x, to_y, low, 0),
            (0.4, to_x, to_y, low, 1),
            (0.4, to_x, to_y, high, 1),
            (0.4, *READY, 1),
        ]
        seconds, *columns = np.array(moves if np.hypot(x - to_x, y - to_y) > 0.02 else moves[:1]).T
        times = np.arange((RESET_S + 1) * RATE_HZ) / RATE_HZ
        path = np.column_stack([np.interp(times, seconds.cumsum(), each) for each in columns])
        joints, _ = cell.solve(path[:, :3], cell.hand(cell.ready)[:3, :3], cell.ready, 10)
        return Reply(table.robot.to_native(np.column_stack([joints, path[:, 3]])))


@contextmanager
def lab(robot):
    """Yield the table, its node, and the address of each policy."""
    table = Table(robot)
    node = Node(table, observation_port=0, command_port=0)
    makers = {
        "steady": partial(Candidate, table, 0.05),
        "sloppy": partial(Candidate, table, 0.85),
        "reset": partial(PutBack, table),
    }
    with ExitStack() as stack:
        addresses = {k: stack.enter_context(serve_policy(v, port=0)) for k, v in makers.items()}
        serving = threading.Thread(target=node.run)
        serving.start()
        stack.callback(serving.join)
        stack.callback(node.stop)
        yield table, node, addresses

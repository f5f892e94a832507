"""The expert's plans as joint commands for one robot."""

import math

import numpy as np

from eva.core.values import Floats
from eva.policies.demo import expert
from eva.robots.description import Robot
from eva.sim.scenes import REACH, READY, Environment
from eva.sim.settings import sim_settings
from eva.sim.workcell import set_up

_TRANSIT_SPEED = 1.5  # rad/s, from afar to the ready pose
_IDLE_SPEED = 0.15
_SWAY_RADIUS = 0.1  # radians
_NEAR = 0.05  # metres outside the work area
_UPRIGHT = 0.25  # radians from the working orientation, roughly


class TaskMotion:
    """Moves the working arm and its gripper."""

    def __init__(self, robot: Robot, sides: tuple[int, ...], horizon: int, rate_hz: float) -> None:
        self._cell = cell = set_up(robot)
        ready = cell.ready
        self.span = robot.spans[cell.arm]
        self._sides, self._horizon, self._dt = sides, horizon, 1 / rate_hz
        self._down = cell.hand(ready)[:3, :3]
        self._transit_step = np.minimum(0.6 * robot.speed[cell.columns], _TRANSIT_SPEED) / rate_hz
        # The arm trails its command, so each row is where the arm should be this much later.
        self._lead = round(sim_settings(robot).lag_s * rate_hz)
        # The sampler's unit: a turn of the joint with the longest lever moves the hand by 75 mm.
        nudged = cell.hand(ready + 1e-3 * np.eye(len(ready)))[:, :3, 3]
        levers = np.linalg.norm(nudged - READY, axis=1) / 1e-3
        self.scale = np.append(np.full(len(ready), 0.075 / max(levers.max(), 0.25)), 1)

    def plans(self, joints: Floats, scene: Environment) -> tuple[Floats, Floats]:
        """(k, horizon, span) commands, and their log weights."""
        arm, opening = joints[self._cell.columns], float(joints[self._cell.gripper_column])
        ticks = self._horizon + self._lead
        transit = self._transit(arm)[: ticks - 1]
        if len(transit):
            arm, opening = transit[-1], 1.0
        x, y, z = self._cell.hand(arm)[:3, 3].tolist()
        plans = expert.plans(scene, (x, y, z), opening, self._sides, ticks - len(transit), self._dt)
        points = np.concatenate([plan.points for plan in plans])
        paths, _ = self._cell.solve(points, self._down, arm, iterations=6)
        commands = np.empty((len(plans), self._horizon, len(arm) + 1))
        for rows, plan, path in zip(commands, plans, np.split(paths, len(plans)), strict=True):
            rows[:, :-1] = np.vstack([transit, path])[self._lead :]
            rows[:, -1] = np.append(np.ones(len(transit)), plan.grips)[: self._horizon]
        return commands, np.array([plan.log_weight for plan in plans])

    def _transit(self, arm: Floats) -> Floats:
        """Joints, tick by tick, that head for the ready pose until the hand is over the work."""
        count = math.ceil(np.abs((self._cell.ready - arm) / self._transit_step).max())
        path = np.linspace(arm, self._cell.ready, count + 1)
        hands = self._cell.hand(path)
        points, turns = hands[:, :3, 3], hands[:, :3, :3]
        near = np.abs(points - points.clip(*REACH)).max(axis=1) < _NEAR
        upright = np.abs(turns - self._down).max(axis=(1, 2)) < _UPRIGHT
        return path[1 : np.argmax(near & upright) + 1]


class IdleMotion:
    """With no task, the first group sways about its home, and its gripper stays as it is."""

    def __init__(self, robot: Robot, horizon: int, rate_hz: float) -> None:
        name, span = next(iter(robot.spans.items()))
        self.span = slice(span.start, span.start + len(robot.groups[name].joints))
        self.scale = np.full(len(robot.groups[name].joints), 0.05)
        self._robot = robot
        self._times = np.arange(horizon)[:, None] / rate_hz + sim_settings(robot).lag_s

    def plans(self, joints: Floats, scene: Environment) -> tuple[Floats, Floats]:
        # The first and last joints trace a circle, so the pose alone says what comes next.
        pair = [self.span.start, self.span.stop - 1]
        first, last = (joints - self._robot.home)[pair]
        angles = np.arctan2(last, first) + self._times * _IDLE_SPEED / _SWAY_RADIUS
        goals = np.tile(self._robot.home, (len(angles), 1))
        goals[:, pair] += _SWAY_RADIUS * np.hstack([np.cos(angles), np.sin(angles)])
        return self.creep(joints, goals)[None, :, self.span], np.zeros(1)

    def creep(self, joints: Floats, goals: Floats) -> Floats:
        """(horizon, width) commands that make slowly for the goals, and leave the grippers be."""
        limit = _IDLE_SPEED * self._times * ~self._robot.grippers
        return np.asarray(joints + (goals - joints).clip(-limit, limit))

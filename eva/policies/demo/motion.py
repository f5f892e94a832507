"""The expert's plans as joint commands for one robot."""

import math

import numpy as np

from eva.core.errors import PolicyError
from eva.core.values import Floats
from eva.robots.description import Robot
from eva.sim.scenario import Outlook, Scenario
from eva.sim.settings import sim_settings
from eva.sim.workcell import Workcell

_TRANSIT_SPEED = 1.5  # rad/s, from afar to the ready pose
_IDLE_SPEED = 0.15
_SWAY_RADIUS = 0.1  # radians
_NEAR = 0.05  # metres outside the work area
_UPRIGHT = 0.25  # radians from the working orientation, roughly


class TaskMotion:
    """Moves a task's working arms and their grippers."""

    def __init__(
        self,
        robot: Robot,
        task: type[Scenario],
        sides: tuple[int, ...],
        horizon: int,
        rate_hz: float,
    ) -> None:
        self._task, self._arms = task, [_Arm(cell, rate_hz) for cell in task.workcells(robot)]
        self.span = np.r_[*(robot.spans[arm.cell.arm] for arm in self._arms)]
        self.scale = np.concatenate([arm.scale for arm in self._arms])
        self._sides, self._horizon, self._dt = sides, horizon, 1 / rate_hz
        # The arm trails its command, so each row is where the arm should be this much later.
        self._lead = round(sim_settings(robot).lag_s * rate_hz)

    def plans(
        self, joints: Floats, state: list[float], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """(k, horizon, span) commands, and their log weights."""
        arms, ticks = self._arms, self._horizon + self._lead
        transits = [arm.transit(joints[arm.cell.columns])[:ticks] for arm in arms]
        wait = max(map(len, transits)) - 1  # the work starts when every hand is over it
        hands = [
            tuple(arm.cell.hand(transit[-1])[:3, 3].tolist())
            for arm, transit in zip(arms, transits, strict=True)
        ]
        openings = [1.0 if wait else float(joints[arm.cell.gripper_column]) for arm in arms]
        outlook = Outlook(state, hands, openings, ticks - wait, self._dt, self._sides, rng)
        routes = self._task.plans(outlook)
        shape = outlook.ticks, len(arms), 4
        if {np.shape(route.rows) for route in routes} != {shape}:
            raise PolicyError(f"{self._task.__name__}.plans must give routes of shape {shape}.")
        rows, commands = np.array([route.rows for route in routes]), []
        for index, (arm, transit) in enumerate(zip(arms, transits, strict=True)):
            before = transit[np.arange(1, wait + 1).clip(max=len(transit) - 1)]
            paths = arm.follow(rows[:, :, index, :3], transit[-1])
            paths = np.concatenate([np.tile(before, (len(rows), 1, 1)), paths], axis=1)
            grips = np.hstack([np.ones((len(rows), wait)), rows[:, :, index, 3]])
            commands += [paths[:, self._lead :], grips[:, : self._horizon, None]]
        return np.concatenate(commands, axis=2), np.array([route.log_weight for route in routes])


class _Arm:
    def __init__(self, cell: Workcell, rate_hz: float) -> None:
        self.cell, ready = cell, cell.ready
        self._down = cell.hand(ready)[:3, :3]
        self._step = np.minimum(0.6 * cell.robot.speed[cell.columns], _TRANSIT_SPEED) / rate_hz
        # The sampler's unit: a turn of the joint with the longest lever moves the hand by 75 mm.
        nudged = cell.hand(ready + 1e-3 * np.eye(len(ready)))[:, :3, 3]
        levers = np.linalg.norm(nudged - cell.wait, axis=1) / 1e-3
        self.scale = np.append(np.full(len(ready), 0.075 / max(levers.max(), 0.25)), 1)

    def follow(self, points: Floats, start: Floats) -> Floats:
        """The joints for (k, ticks, 3) points."""
        joints, _ = self.cell.solve(points.reshape(-1, 3), self._down, start, iterations=6)
        return joints.reshape(*points.shape[:2], -1)

    def transit(self, start: Floats) -> Floats:
        """`start`, then joints that head for the ready pose until the hand is over the work."""
        count = math.ceil(np.abs((self.cell.ready - start) / self._step).max())
        path = np.linspace(start, self.cell.ready, count + 1)
        hands = self.cell.hand(path)
        points, turns = hands[:, :3, 3], hands[:, :3, :3]
        near = np.abs(points - points.clip(*self.cell.reach)).max(axis=1) < _NEAR
        upright = np.abs(turns - self._down).max(axis=(1, 2)) < _UPRIGHT
        return path[: np.argmax(near & upright) + 1]


class IdleMotion:
    """With no task, the first group sways about its home, and its gripper stays as it is."""

    def __init__(self, robot: Robot, horizon: int, rate_hz: float) -> None:
        name, span = next(iter(robot.spans.items()))
        self.span = slice(span.start, span.start + len(robot.groups[name].joints))
        self.scale = np.full(len(robot.groups[name].joints), 0.05)
        self._robot = robot
        self._times = np.arange(horizon)[:, None] / rate_hz + sim_settings(robot).lag_s

    def plans(
        self, joints: Floats, state: list[float], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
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

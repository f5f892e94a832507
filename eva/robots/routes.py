"""Routes for eva's own motion, which keep clear of the other arm, the body and the floor."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eva.core.errors import UnsafeAction
from eva.core.values import Floats
from eva.robots.clearance import Clearances, clearances
from eva.robots.description import TURN, Robot
from eva.robots.kinematics import outside_workspace

OWN_MARGIN_M = 0.005  # from the floor, and between the links of one arm
# How many poses a search may test. They are counted and not timed, so that a route repeats.
THOROUGH, QUICK = 60_000, 2_500
_SLACK_M = 0.001  # by how much a tested pose may fall short of a gap
_UNSEEN_M = 0.003  # and one between two tested poses
_ROOMY_M = 0.12  # the gap that backing away aims for
_BACK_AWAY_RAD = 0.15  # at a time
_WIDEST_RAD = 1.5  # how far a detour may take a joint beyond its start and its goal


class Obstacle(NamedTuple):
    """What blocks a straight leg, and a pose on the leg that is well short of it."""

    reason: str
    before: Floats


class _Exhausted(Exception):
    """The search has tested as many poses as it may."""


def find_route(robot: Robot, start: Floats, goal: Floats, effort: int = THOROUGH) -> list[Floats]:
    """Poses from `start` to `goal`, with clear straight legs between them, or UnsafeAction.

    Where the straight line is clear, they are only its two ends.
    """
    goal = _short_way(robot, start, goal)
    gauge = clearances(robot)
    if gauge is None:
        if reason := _leaves_workspace(robot, start, goal, (start, goal)):
            raise UnsafeAction(f"On the straight way, {reason} Move the arm clear first.")
        return [start, goal]
    legs = _Legs(gauge, start, goal)
    if (obstacle := legs.obstacle(start, goal)) is None:
        return [start, goal]
    legs.tests_left = effort
    try:
        route = _simple_detour(legs, start, goal) or _searched_detour(legs, start, goal)
    except _Exhausted:
        raise UnsafeAction(
            f"eva finds no clear route. On the straight one, {obstacle.reason} "
            "Move the arm clear first."
        ) from None
    legs.tests_left = effort // 4
    with suppress(_Exhausted):
        _cut_corners(legs, route)
    # Grippers move on the first leg, so that a hand lets go as early as on a straight line.
    return [start, *(np.where(robot.posed, pose, goal) for pose in route[1:])]


def self_collision(robot: Robot, pose: Floats) -> str | None:
    """How a pose puts one part well into another, if it does. Parts may touch."""
    if (gauge := clearances(robot)) is None:
        return None
    gaps = gauge.gaps(pose)
    deep = gaps < gauge.gaps(robot.home).clip(max=0) - gauge.radii / 2
    sure = gauge.apart if robot.pose_doubts else ~gauge.ground
    for pair in np.flatnonzero(deep & sure):
        return f"puts {gauge.describe(pair, gaps[pair])}. Check it, and robot.groups.*.mount."
    return None


def _short_way(robot: Robot, start: Floats, goal: Floats) -> Floats:
    """The goal, in the turn that continuous joints reach first unless a limit bars it."""
    goal = robot.nearest(goal, start)
    if not robot.continuous.any():
        return goal
    barred = np.sign(goal - goal.clip(robot.lower, robot.upper)) * robot.continuous
    return np.asarray(goal - TURN * barred)


def _leaves_workspace(
    robot: Robot, start: Floats, end: Floats, excused: tuple[Floats, ...]
) -> str | None:
    if not robot.fenced:
        return None
    path = np.linspace(start, end, 2 + int(abs(end - start).max() / 0.01))
    return outside_workspace(robot, path, excused)


class _Legs:
    """Tests the straight legs of one motion.

    Parts that are within their margin at the goal may be as close on the way. Those that are at
    the start may come no closer, and must keep what room they have gained.
    """

    def __init__(self, gauge: Clearances, start: Floats, goal: Floats) -> None:
        self.robot = robot = gauge.robot
        self.tests_left: float = np.inf
        self._gauge, self._ends = gauge, (start, goal)
        self._offsets = np.where(gauge.ground, _floor_z(gauge, start, goal), 0.0)
        between_arms = robot.route_margin_m + (robot.min_clearance_m or 0)
        own = np.minimum(OWN_MARGIN_M, gauge.narrows - OWN_MARGIN_M)
        self._wanted = np.minimum(np.where(gauge.apart, between_arms, own), self.gaps(goal))
        self._least = np.minimum(self._wanted, self.gaps(start))
        self.of_arms = np.zeros(robot.width, bool)  # the columns that a detour may move freely
        for arm in robot.arms:
            self.of_arms[robot.spans[arm]] = True
        self.of_arms &= robot.posed

    def gaps(self, pose: Floats) -> Floats:
        self._spend(1)
        return self._gauge.gaps(pose) - self._offsets

    def clear(self, *poses: Floats) -> bool:
        return not any(self.obstacle(*leg) for leg in pairwise(poses))

    def obstacle(self, start: Floats, end: Floats) -> Obstacle | None:
        """Each step is as long as the gaps allow, so that nothing slips between two tests."""
        self._spend(10 * self.robot.fenced)
        if reason := _leaves_workspace(self.robot, start, end, self._ends):
            return Obstacle(reason, start)
        rates = self._gauge.levers @ abs(end - start) + 1e-12
        needed, share, passed = self._least, 0.0, [0.0]
        while True:
            gaps = self.gaps(start + share * (end - start))
            spare = gaps - needed
            if spare[pair := int(spare.argmin())] < -_SLACK_M:
                short = max(each for each in passed if each <= 0.8 * share)
                return Obstacle(self._words(pair, gaps[pair]), start + short * (end - start))
            if share == 1:
                return None
            passed.append(share)
            needed = np.maximum(needed, np.minimum(gaps, self._wanted))
            share = min(1.0, share + ((gaps - needed + _UNSEEN_M) / rates).min())

    def backing_away(self, pose: Floats) -> list[Floats]:
        """The pose, and ever roomier ones that a clear leg joins to it: up, and apart."""
        roomy = np.where(self._gauge.apart | self._gauge.ground, _ROOMY_M, 2 * OWN_MARGIN_M)
        found, nudges = [pose], 1e-3 * np.eye(len(pose))[self.of_arms]
        for _ in range(3):
            gaps, step = self.gaps(last := found[-1]), np.zeros(len(pose))
            lacking = (roomy - gaps).clip(min=0) / roomy
            step[self.of_arms] = [(self.gaps(last + n) - gaps) @ lacking**2 for n in nudges]
            if not step.any():
                break
            further = self.within_limits(last + step * _BACK_AWAY_RAD / abs(step).max())
            if self.obstacle(pose, further):
                break
            found.append(further)
        return found

    def within_limits(self, pose: Floats) -> Floats:
        return pose.clip(self.robot.lower, self.robot.upper)

    def _words(self, pair: int, gap_m: float) -> str:
        words = f"it would bring {self._gauge.describe(pair, gap_m)}"
        if self._gauge.ground[pair]:
            if self.robot.floor_z is None:
                return f"{words}, which is level with the base unless robot.floor_z is set."
            return f"{words} (robot.floor_z={self.robot.floor_z:g})."
        if self._gauge.apart[pair]:
            return f"{words} (robot.route_margin_m={self.robot.route_margin_m:g})."
        return f"{words}."

    def _spend(self, tests: int) -> None:
        self.tests_left -= tests
        if self.tests_left < 0:
            raise _Exhausted


def _floor_z(gauge: Clearances, start: Floats, goal: Floats) -> float:
    """The file's, or else the level that the robot stands on, unless a pose reaches lower."""
    robot = gauge.robot
    if robot.floor_z is not None:
        return robot.floor_z
    level = min(0.0, *(robot.groups[arm].mount.xyz[2] for arm in robot.arms))
    at_home, *at_ends = (
        float((gauge.gaps(pose) + gauge.radii)[gauge.ground].min())
        for pose in (robot.home, start, goal)
    )
    hangs = at_home < level - _ROOMY_M
    return -1e3 if hangs else min(level, at_home, *at_ends)


def _simple_detour(legs: _Legs, start: Floats, goal: Floats) -> list[Floats] | None:
    """One group first or last, after backing away from the start or the goal if need be."""
    robot = legs.robot
    for first, last in _ways_out(legs, start, goal):
        moved = [span for span in robot.spans.values() if robot.distances(first, last)[span].any()]
        corners = [_with(first, last, span) for span in moved] if len(moved) > 1 else []
        corners += [_with(last, first, span) for span in moved] if len(moved) > 2 else []
        for between in ([], *([corner] for corner in corners)):
            if legs.clear(first, *between, last):
                return _without_repeats([start, first, *between, last, goal])
    return None


def _with(pose: Floats, other: Floats, span: slice) -> Floats:
    return np.concatenate([pose[: span.start], other[span], pose[span.stop :]])


def _ways_out(legs: _Legs, start: Floats, goal: Floats) -> Iterator[tuple[Floats, Floats]]:
    yield start, goal
    firsts = legs.backing_away(start)
    yield from ((first, goal) for first in firsts[1:])
    if len(lasts := legs.backing_away(goal)) > 1:
        yield firsts[-1], lasts[-1]


def _searched_detour(legs: _Legs, start: Floats, goal: Floats) -> list[Floats]:
    """RRT-Connect, which looks near the straight line first. Each tree is a list of routes."""
    robot, random = legs.robot, np.random.default_rng(0)
    outward, inward = ([[end]] for end in (start, goal))
    for tree in (outward, inward):
        tree += [[tree[0][0], pose] for pose in legs.backing_away(tree[0][0])[1:]]
    free, rounds = legs.of_arms & ~robot.continuous, 0
    while True:
        rounds += 1
        beyond = free * min(_WIDEST_RAD, 0.2 + 0.01 * rounds)
        low, high = np.minimum(start, goal) - beyond, np.maximum(start, goal) + beyond
        target = legs.within_limits(random.uniform(low, high))
        tree, other = (outward, inward) if rounds % 2 else (inward, outward)
        branch = _nearest(robot, tree, target)
        if random.random() < 0.5:  # where there is little room, few joints can move at once
            target = np.where(random.random(robot.width) < 0.3, target, branch[-1])
        obstacle = legs.obstacle(branch[-1], target)
        reached = obstacle.before if obstacle else target
        if robot.distances(reached, branch[-1]).max() < 0.02:
            continue
        tree.append(grown := [*branch, reached])
        met = _nearest(robot, other, reached)
        there, back = (grown, met) if tree is outward else (met, grown)
        if (obstacle := legs.obstacle(there[-1], back[-1])) is None:
            return there + back[::-1]
        if robot.distances(obstacle.before, there[-1]).max() > 0.1:
            outward.append([*there, obstacle.before])


def _nearest(robot: Robot, tree: list[list[Floats]], pose: Floats) -> list[Floats]:
    tips = np.array([branch[-1] for branch in tree])
    return tree[int(np.linalg.norm((tips - pose) * robot.posed, axis=1).argmin())]


def _cut_corners(legs: _Legs, route: list[Floats]) -> None:
    """Remove each corner that the route can do without."""
    first = 0
    while first < len(route) - 2:
        for last in range(len(route) - 1, first + 1, -1):
            if legs.clear(route[first], route[last]):
                del route[first + 1 : last]
                break
        first += 1


def _without_repeats(route: list[Floats]) -> list[Floats]:
    return [route[0], *(pose for before, pose in pairwise(route) if pose is not before)]

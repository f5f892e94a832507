"""The room that a robot takes up: its links' capsules, each on the joints that move it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise

import numpy as np

from eva.core.values import Floats
from eva.robots.chain import Capsule, Chain, Mount, PathJoint
from eva.robots.description import Group, Robot

THICKNESS = 0.06  # of an arm's length: the radius of a link that the chain gives no capsules
_THINNEST_M = 0.01


@dataclass(frozen=True, eq=False)
class PlacedCapsule:
    """One capsule of one arm, or of the body that several share."""

    link: str
    arms: tuple[str, ...]  # whose part it is
    mount: Mount
    steps: tuple[PathJoint, ...]  # the moving joints from the mount to it
    ends: Floats  # (2, 3) in the frame of the last step, or of the mount
    radius: float

    @property
    def name(self) -> str:
        return f"{self.arms[0]}'s {self.link}" if len(self.arms) == 1 else self.link

    @cached_property
    def carriers(self) -> tuple[str, ...]:
        """A name for each step, which tells it from the same joint of another arm."""
        mount = self.mount.xyz + self.mount.wxyz
        return tuple(f"{step.joint.name} {step.column} {mount}" for step in self.steps)

    def levers(self, robot: Robot, skipped: int) -> Floats:
        """The most metres that it moves for one unit of each column, its first steps aside."""
        levers, reach = np.zeros(robot.width), max(math.hypot(*end) for end in self.ends.tolist())
        for step in reversed(self.steps[skipped:]):
            slides, column = step.joint.type == "prismatic", step.column
            levers[column] += abs(step.gain) * (1 if slides else reach)
            reach += math.hypot(*step.origin[:3, 3].tolist())
            if slides:
                reach += abs(step.gain) * max(-robot.lower[column], robot.upper[column])
        return levers


def place_capsules(robot: Robot) -> list[PlacedCapsule]:
    """A disabled arm stands at its home, and a joint that nothing drives or holds at zero."""
    placed: list[PlacedCapsule] = []
    for arm in robot.limbs:
        assert robot.chain
        chain, group, owners = robot.chain, robot.groups[arm], _owners(robot, arm)
        columns, held = robot.drives(arm)
        held = {name: 0.0 for name, joint in chain.moving.items() if not joint.mimic} | held
        fold = cache(partial(chain.fold, columns=columns, held=held))
        for link, capsule in _capsules(robot, group):
            if owners[link][0] == arm:  # a shared link is placed once
                path = fold(link)
                ends = np.array([capsule.start, capsule.end]) @ path.tip[:3, :3].T + path.tip[:3, 3]
                placed.append(
                    PlacedCapsule(link, owners[link], group.mount, path.steps, ends, capsule.radius)
                )
    return placed


def _owners(robot: Robot, arm: str) -> dict[str, tuple[str, ...]]:
    """For each link under an arm's mount, the arms that it carries, or else its parent's."""
    assert robot.chain
    chain, groups = robot.chain, robot.groups
    twins = {name for pair in robot.unplaced if arm in pair for name in pair} - {arm}
    carrying = {
        name: {joint.child for joint in chain.leading_to(str(groups[name].tool))}
        for name in robot.limbs
        if groups[name].mount == groups[arm].mount and name not in twins
    }
    owners = {chain.root: tuple(carrying)}
    for joint in chain.joints:
        carried = tuple(name for name, links in carrying.items() if joint.child in links)
        owners[joint.child] = carried or owners[joint.parent]
    return owners


def _capsules(robot: Robot, arm: Group) -> Iterator[tuple[str, Capsule]]:
    """The chain's own. A link that has none gets rods to the next joints, and to its fingertips."""
    assert robot.chain
    chain, radius = robot.chain, _radius(robot.chain, arm)
    covered = set(chain.capsules)
    for link, capsules in chain.capsules.items():
        yield from ((link, capsule) for capsule in capsules)
    tools = (group.tool for group in robot.groups.values())
    real = {*(joint.parent for joint in chain.joints), *tools, *chain.capsules}
    for joint in chain.joints:
        fixed = joint.type == "fixed"
        if joint.parent in covered:
            covered |= {joint.child} if fixed else set()
        # Some fixed joints only place the robot in the world, or name a frame.
        elif not fixed or (joint.parent != chain.root and (joint.mass or joint.child in real)):
            yield from _rod(joint.parent, joint.xyz, radius)
    if arm.grasp and arm.tool not in covered:
        yield from _rod(str(arm.tool), arm.grasp.point, radius)


def _rod(link: str, end: tuple[float, ...], radius: float) -> Iterator[tuple[str, Capsule]]:
    if any(end):
        yield link, Capsule.model_construct(start=(0, 0, 0), end=end, radius=radius)


def _radius(chain: Chain, arm: Group) -> float:
    length = float(np.linalg.norm(arm.grasp.point)) if arm.grasp else 0.0
    begun = False
    for before, joint in pairwise(chain.leading_to(str(arm.tool))):
        begun = begun or before.name in arm.joints
        length += begun * float(np.linalg.norm(joint.xyz))
    return max(_THINNEST_M, THICKNESS * length)

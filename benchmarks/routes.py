"""eva's own routes from random poses: how many collide by a second check, and how many it refuses.

python -m benchmarks.routes [--poses 1000] [--back] [ROBOT ...]

The second check shares only the robot's file with eva. It has its own kinematics and distances,
and looks at every command that a route's pilot gives at 30 Hz.
"""

import argparse
import time
from collections import Counter
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from eva.core.errors import UnsafeAction
from eva.robots.routes import QUICK, THOROUGH, find_route
from eva.runtime.pilot import Tick
from eva.runtime.route import RouteFollower
from eva.runtime.settings import GuardSettings
from tests.configs import load_robot

ROBOTS = ["piper", "arx_r5", "franka", "fr3", "panda", "so101_dual", "r1_lite", "agibot_g2"]
ROBOTS += ["arx_x5", "yam"]
GRAZE_M = 0.004  # a gap that is under this at a route's end may shrink by as much
NEIGHBOURS = 2  # joints. The capsules of links this near overlap at a wrist or a shoulder


def frames(robot, arm, poses):
    """For each link of the chain: its rotations and positions, and the joints that move it."""
    chain, mount, count = robot.chain, robot.groups[arm].mount, len(poses)
    angles = {name: np.full(count, value) for name, value in chain.held.items()}
    for name, group in robot.groups.items():
        if name == arm or not group.tool:
            angles |= dict(zip(group.joints, poses[:, robot.spans[name]].T, strict=False))
    turn = Rotation.from_quat(mount.wxyz, scalar_first=True).as_matrix()
    found = {chain.root: (np.tile(turn, (count, 1, 1)), np.tile(mount.xyz, (count, 1)), ())}
    for joint in chain.joints:
        if joint.parent in found and (joint.type == "fixed" or joint.name in angles):
            turn, place, moving = found[joint.parent]
            place = place + turn @ joint.xyz
            turn = turn @ Rotation.from_euler("xyz", joint.rpy).as_matrix()
            if joint.type == "revolute":
                own = Rotation.from_rotvec(np.outer(angles[joint.name], joint.axis))
                turn = turn @ own.as_matrix()
                moving += (joint.name,) if joint.name not in chain.held else ()
            found[joint.child] = turn, place, moving
    return found


def segment_distances(p, u, q, v):
    """Between the segments from p along u and from q along v."""
    w = p - q
    uu, vv, uv, uw, vw = (
        np.einsum("...i,...i", a, b) for a, b in ((u, u), (v, v), (u, v), (u, w), (v, w))
    )
    s = ((uv * vw - vv * uw) / (uu * vv - uv**2 + 1e-18)).clip(0, 1)
    t = ((uv * s + vw) / (vv + 1e-18)).clip(0, 1)
    s = ((uv * t - uw) / (uu + 1e-18)).clip(0, 1)
    return np.linalg.norm(w + s[..., None] * u - t[..., None] * v, axis=-1)


def gaps(robot, poses):
    """(n, pairs): between the capsules of any two links but neighbours, and from each to z = 0."""
    capsules = {}
    for arm in robot.arms:
        mount = robot.groups[arm].mount
        for link, (turn, place, moving) in frames(robot, arm, poses).items():
            for index, each in enumerate(robot.chain.capsules.get(link, ())):
                start, along = place + turn @ each.start, turn @ np.subtract(each.end, each.start)
                capsules[mount, link, index] = start, along, each.radius, mount, {*moving}
    starts, alongs, radii, mounts, moving = zip(*capsules.values(), strict=True)
    starts, alongs, radii = np.stack(starts, 1), np.stack(alongs, 1), np.array(radii)
    a, b = np.transpose(
        [
            (a, b)
            for a, b in combinations(range(len(radii)), 2)
            if (mounts[a] != mounts[b] and moving[a] | moving[b])
            or len(moving[a] ^ moving[b]) > NEIGHBOURS
        ]
    )
    between = segment_distances(starts[:, a], alongs[:, a], starts[:, b], alongs[:, b])
    heights = np.minimum(starts, starts + alongs)[..., 2] - radii
    return np.hstack([between - radii[a] - radii[b], heights[:, [bool(m) for m in moving]]])


def collides(robot, path):
    """Whether capsules overlap that do not at its ends, or overlap more deeply than there."""
    found = gaps(robot, path)
    return bool((found < (found[[0, -1]].min(axis=0) - GRAZE_M).clip(max=0)).any())


def random_poses(robot, count, seed=0):
    """From all within the limits, those in which nothing touches that does not at home."""
    random, allowed, found = np.random.default_rng(seed), gaps(robot, robot.home[None]), []
    while len(found) < count:
        poses = random.uniform(robot.lower, robot.upper, (min(100, 5 * count), robot.width))
        found += list(poses[(gaps(robot, poses) >= allowed.clip(max=0)).all(axis=1)])
    return found[:count]


def commands(robot, poses):
    """What a robot that follows at once is sent."""
    route, sent = RouteFollower(robot, GuardSettings(), poses, 30), [poses[0]]
    while not route.has_arrived(sent[-1]):
        sent.append(route.step(Tick(0, 0, 0, None, sent[-1])).action)
    return np.array(sent)


def measure(robot, motions, effort=THOROUGH):
    counts, times_s = Counter(), []
    for start, goal in motions:
        began = time.process_time()
        try:
            poses = find_route(robot, start, goal, effort)
        except UnsafeAction:
            poses = []
        times_s.append(time.process_time() - began)
        counts["refused" if not poses else "straight" if len(poses) == 2 else "detours"] += 1
        if poses:
            counts["collide"] += collides(robot, commands(robot, poses))
        if len(poses) != 2:
            counts["would have collided"] += collides(robot, np.linspace(start, goal, 100))
    return counts, 1000 * np.percentile(times_s, [50, 99, 100])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", nargs="*", default=ROBOTS)
    parser.add_argument("--poses", type=int, default=1000)
    parser.add_argument("--back", action="store_true", help="drive back, instead of home")
    options = parser.parse_args()
    for name in options.robots:
        robot = load_robot(name)
        poses = random_poses(robot, options.poses)
        motions = takeovers(robot, poses) if options.back else [(p, robot.home) for p in poses]
        find_route(robot, robot.home, robot.home)  # so that loading is not timed
        counts, times_ms = measure(robot, motions, QUICK if options.back else THOROUGH)
        keys = "straight", "detours", "refused", "collide", "would have collided"
        print(f"{name}: " + ", ".join(f"{counts[key]} {key}" for key in keys), end="; ")
        print("CPU ms: median {:.0f}, p99 {:.0f}, most {:.0f}".format(*times_ms), flush=True)


def takeovers(robot, poses):
    """For each pose, one within 1 rad on every joint of the arms, from which to drive back."""
    random, allowed = np.random.default_rng(1), gaps(robot, robot.home[None]).clip(max=0)
    moved = [name.split(".")[0] in robot.arms for name in robot.names]
    for pose in poses:
        while True:
            end = (pose + moved * random.uniform(-1, 1, robot.width)).clip(robot.lower, robot.upper)
            if (gaps(robot, end[None]) >= allowed).all():
                yield end, pose
                break


if __name__ == "__main__":
    main()

"""eva's IK beside mink's, on the same 50-row chunks of one arm of each robot.

Run from the repository's root: python -m benchmarks.ik
"""

import os
import subprocess
import sys
import tempfile
import time

import mink
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from eva.robots.ik import Solver
from eva.robots.kinematics import Pose, tool_poses
from tests.configs import load_robot

ROBOTS = ["piper", "arx_r5", "franka", "ur5e", "r1_lite", "agibot_g2"]
ROWS, CHUNKS, MINK_STEPS = 50, 20, 3
FIRST_SOLVE = """
import time
from tests.configs import load_robot
from eva.robots.spaces import make_space
robot = load_robot("piper")
began = time.perf_counter(), time.process_time()
actions = dict(kind="pose", frame="world", rotation="6d_rows", units="radians",
               gripper=dict(closed=0, open=1))
space = make_space(robot, actions, {"kind": "robot"}, 30)
space.to_joints(space.from_joints(robot.home[None]), robot.home)
print(f"{time.perf_counter() - began[0]:.2f} s ({time.process_time() - began[1]:.2f} s of CPU)")
"""


class Mink:
    """A few QP steps for each row, from the row before, within the same limits."""

    def __init__(self, robot, arm):
        path, span = robot.path(arm), robot.spans[arm]
        spec = mujoco.MjSpec()
        spec.compiler.degree = False
        body, origin, self.columns = spec.worldbody, np.eye(4), []
        for step in path.steps:
            origin = origin @ step.origin
            if not span.start <= step.column < span.stop:  # a torso, which stays at home
                turn = Rotation.from_rotvec(np.multiply(step.joint.axis, robot.home[step.column]))
                origin[:3, :3] = origin[:3, :3] @ turn.as_matrix()
                continue
            pose, origin = Pose.of(origin), np.eye(4)
            body = body.add_body(pos=pose.xyz, quat=pose.wxyz)
            limits = robot.lower[step.column], robot.upper[step.column]
            body.add_joint(axis=step.joint.axis, range=limits)
            body.add_geom(size=[0.01, 0, 0], contype=0, conaffinity=0)
            self.columns.append(step.column)
        tip = Pose.of(path.tip)
        body.add_site(name="tool", pos=tip.xyz, quat=tip.wxyz)
        model = spec.compile()
        self.configuration, self.limits = (
            mink.Configuration(model),
            [mink.ConfigurationLimit(model)],
        )
        self.task = mink.FrameTask("tool", "site", position_cost=50, orientation_cost=10)

    def solve(self, poses, joints):
        joints = joints.copy()
        self.configuration.update(joints[0, self.columns])
        for row, wxyz_xyz in zip(joints, np.hstack([poses.wxyz, poses.xyz]), strict=True):
            self.task.set_target(mink.SE3(wxyz_xyz))
            for _ in range(MINK_STEPS):
                velocity = mink.solve_ik(
                    self.configuration, [self.task], 1, "daqp", damping=0.01, limits=self.limits
                )
                self.configuration.integrate_inplace(velocity, 1)
            row[self.columns] = self.configuration.q
        return (joints,)


def reachable_path(robot, arm, random):
    """A smooth move of up to 0.5 rad in each joint, from anywhere within the limits."""
    span = robot.spans[arm]
    start, end = robot.home.copy(), robot.home.copy()
    start[span] = random.uniform(robot.lower[span], robot.upper[span])
    end[span] = start[span] + random.uniform(-0.5, 0.5, span.stop - span.start)
    progress = (1 - np.cos(np.linspace(0, np.pi, ROWS + 1)[:, None])) / 2
    return start + progress * (end.clip(robot.lower, robot.upper) - start)


def measure(robot, arm, solve):
    random, seconds, errors, excess = np.random.default_rng(0), [], [], 0.0
    for _ in range(CHUNKS):
        path = reachable_path(robot, arm, random)
        poses, start = tool_poses(robot, path[1:], "root")[arm], np.tile(path[0], (ROWS, 1))
        # Targets that leave the arm's reach press it against its limits. They also warm it up.
        away = Pose(poses.xyz + np.linspace(0, 2, ROWS)[:, None], poses.wxyz)
        pressed = solve(away, start)[0]
        began = time.process_time()
        joints = solve(poses, start)[0]
        seconds.append(time.process_time() - began)
        errors += [np.linalg.norm(tool_poses(robot, joints, "root")[arm].xyz - poses.xyz, axis=1)]
        both = np.vstack([joints, pressed])
        excess = max(excess, (both - robot.upper).max(), (robot.lower - both).max())
    return 1e3 * np.median(seconds), 1e3 * np.median(errors), 1e3 * np.max(errors), excess


def main():
    print("| Robot | Solver | CPU ms a chunk | Median error, mm | Worst, mm | Past a limit, rad |")
    print("|---|---|---|---|---|---|")
    for name in ROBOTS:
        robot = load_robot(name)
        arm = robot.arms[0]
        for label, solver in {"eva": Solver(robot, arm, "root"), "mink": Mink(robot, arm)}.items():
            ms, median, worst, excess = measure(robot, arm, solver.solve)
            print(f"| {name} | {label} | {ms:.1f} | {median:.4f} | {worst:.3f} | {excess:.1g} |")
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "XDG_CACHE_HOME": folder}
        for label in ("with no cache", "from the cache"):
            print(f"First solve in a new process, imports included, {label}: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", FIRST_SOLVE], env=environment, check=True)


if __name__ == "__main__":
    main()

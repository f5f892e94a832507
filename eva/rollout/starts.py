"""Where trials start: the reset, and the pose that the protocol or the policies ask for."""

from collections.abc import Mapping

import numpy as np

from eva.core.errors import InputError
from eva.core.interfaces import Reset
from eva.core.rig import ResetEffect
from eva.core.settings import parse
from eva.core.task import Task
from eva.core.values import Floats
from eva.design.locked import Design
from eva.robots.body import start_pose
from eva.robots.description import Robot
from eva.rollout.plan import PlannedTrial
from eva.runtime.deployment import Deployment
from eva.runtime.loop import MotionEnd
from eva.runtime.policy_client import PolicyClient
from eva.runtime.resetting import StopCheck, run_reset

SAME_RAD = 1e-4

type ArmPose = tuple[float, ...]  # one arm's joints, in radians


class Starts:
    """A rig's reset. `clients` are the candidates' policies, which may ask for a pose."""

    def __init__(self, design: Design, reset: Reset, clients: Mapping[str, PolicyClient]) -> None:
        self.reset = reset
        declared = getattr(reset, "effect", ResetEffect())
        self.effect = parse(ResetEffect, declared, f"{type(reset).__name__}.effect: ")
        if not self.effect.draws and any(each.within for each in design.protocol.conditions):
            raise InputError(
                "A condition's within needs a simulator and reset=scene. Remove it, and say in "
                "setup where to start."
            )
        self._design, self._clients = design, clients
        # One rate for all, or homing would tell a blind operator who is next.
        self._rate_hz = max((c.command_hz for c in design.candidates.values()), default=30)

    def posed(self, task: Task) -> Task:
        """With the pose that the connected policies ask for, in the groups that it leaves open."""
        body = self._design.body
        if not (isinstance(body, Robot) and self.effect.moves) or self._design.rig.recorded:
            return task
        wishes = {name: client.start_pose for name, client in self._clients.items()}
        return with_start_pose(task, body, wishes)

    def pose(self, task: Task) -> Floats:
        return start_pose(self._design.robot, self.posed(task).start_pose)

    def run(self, deployment: Deployment, plan: PlannedTrial, stop: StopCheck) -> MotionEnd:
        task = self.posed(plan.task)
        return run_reset(self.reset, deployment, task, plan.scene_seed, self._rate_hz, stop)

    def park(self, deployment: Deployment, task: Task) -> str | None:
        if not (self.effect.homes and isinstance(self._design.body, Robot)):
            return None
        return deployment.home(self.pose(task), self._rate_hz, lambda: None).error


def with_start_pose(task: Task, robot: Robot, wishes: Mapping[str, ArmPose | None]) -> Task:
    """The task, with the one start pose that all candidates share. None stands for the home."""
    if not any(wishes.values()) or robot.spans.keys() <= task.start_pose.keys():
        return task
    poses = {name: _whole_pose(robot, name, wish) for name, wish in wishes.items()}
    first = max(poses, key=lambda name: wishes[name] is not None)
    pose, groups = poses[first], dict(task.start_pose)
    for group, span in robot.spans.items():
        if group in task.start_pose:
            continue
        for name, other in poses.items():
            if not np.allclose(other[span], pose[span], rtol=0, atol=SAME_RAD):
                raise InputError(
                    f"{first} starts {group} at {_shown(robot, pose, span)} and {name} at "
                    f"{_shown(robot, other, span)}, but a comparison needs one start. "
                    f"Choose it in the protocol's start_pose.{group}."
                )
        excess = abs(pose - pose.clip(robot.lower, robot.upper))[span]
        if excess.max() > SAME_RAD:
            raise InputError(
                f"{first} starts at {_shown(robot, pose, span)}, which puts "
                f"{robot.names[span][excess.argmax()]} past its limit. Check that the checkpoint "
                "is for this robot. If so, set the protocol's start_pose or policy.start_pose=null."
            )
        groups[group] = tuple(robot.to_native(pose)[span].tolist())
    return task.model_copy(update={"start_pose": groups})


def _whole_pose(robot: Robot, candidate: str, wish: ArmPose | None) -> Floats:
    """Each group with that many joints takes the wish, and opens its gripper."""
    pose = robot.home.copy()
    if wish is None:
        return pose
    arms = [
        span for name, span in robot.spans.items() if len(robot.groups[name].joints) == len(wish)
    ]
    if not arms:
        raise InputError(
            f"{candidate} starts at a pose of {len(wish)} joints, and no arm of {robot.name} has "
            "that many. Set the protocol's start_pose, or policy.start_pose."
        )
    for span in arms:
        pose[span] = 1.0
        pose[span][: len(wish)] = wish
    return pose


def _shown(robot: Robot, pose: Floats, span: slice) -> str:
    """As a protocol would have it."""
    return f"[{', '.join(f'{value:.4g}' for value in robot.to_native(pose)[span])}]"

"""A stochastic flow policy around the scripted expert."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from eva.core.errors import InputError, PolicyError
from eva.core.interfaces import ActionSpace
from eva.core.values import Floats, Frame, PolicyInfo, Reply, Request
from eva.policies.demo.motion import IdleMotion, TaskMotion
from eva.policies.demo.sampler import FlowSampler, Guide, Mask, Mixture, prefix_weights
from eva.robots.description import Robot
from eva.sim.scenes import Environment
from eva.sim.tasks import NO_TASK, Tag, find_task, task_tagged

CAVEAT = (
    "The demo policy is a scripted expert that sees the true scene: "
    "its results show the mechanism and rank no real policy."
)

_SIDES = {"both": (1, -1), "far": (1,), "near": (-1,)}
_SMOOTH_S = 1 / 3
_FLOW_STEPS = 10


class DemoPolicy:
    """Reads the joints, the scene's true state and the RTC prefix. Only its noise has a memory."""

    def __init__(
        self,
        robot: Robot,
        space: ActionSpace,
        rate_hz: float,
        routes: Literal["both", "far", "near"] = "both",
        horizon: Annotated[int, Field(ge=2, le=500)] = 50,
        spread: Annotated[float, Field(ge=0, le=1)] = 0.03,
        mask: Mask = "exp",
        max_guidance: PositiveFloat = 5,
        task: str | None = None,
    ) -> None:
        """`task` names a user's task, for a process in which no simulator has loaded it."""
        if task is not None:
            find_task(task, "policy.task")
        probe = robot.home + np.linspace(0.01, 0.1, robot.width)
        state = space.state(probe)
        if state.shape != probe.shape or not np.allclose(state, robot.to_native(probe)):
            raise InputError(
                "The demo policy reads the robot's joints. Set policy.state.kind=robot."
            )
        if space.from_measured:
            raise InputError("The demo policy plans positions. Change policy.actions.relative_to.")
        self._robot, self._space, self._rate_hz = robot, space, rate_hz
        self._sides, self._horizon, self._mask = _SIDES[routes], horizon, mask
        self._max_guidance = max_guidance
        self._sampler = FlowSampler(horizon, spread, _SMOOTH_S * rate_hz, _FLOW_STEPS)
        self._idle = IdleMotion(robot, horizon, rate_hz)
        self._working: dict[Tag, TaskMotion] = {}
        self._rng = np.random.default_rng(0)

    def connect(self, timeout_s: float) -> PolicyInfo:
        return PolicyInfo(rtc=True, identity={"policy": "demo"}, caveat=CAVEAT)

    def reset(self, seed: int, timeout_s: float) -> None:
        self._rng = np.random.default_rng(seed)

    def infer(self, request: Request) -> Reply:
        joints, motion, state = self._read(request.frame)
        plans, log_weights = motion.plans(joints, state, self._rng)
        span, scale, origin = motion.span, motion.scale, joints[motion.span]
        guide = None
        if request.prefix is not None and len(request.prefix):
            queued = self._space.decode(request.prefix[: self._horizon], joints)
            queued = (self._space.to_joints(queued, joints)[:, span] - origin) / scale
            weights = prefix_weights(request.delay_ticks, len(queued), self._horizon, self._mask)
            guide = Guide(np.resize(queued, plans.shape[1:]), weights, self._max_guidance)
        noise = self._rng.standard_normal(plans.shape[1:])
        sample = self._sampler.sample(Mixture((plans - origin) / scale, log_weights), noise, guide)
        # To command a joint to where it is measured would let a torso drift under the arm.
        commands = self._idle.creep(joints, self._robot.home)
        commands[:, span] = origin + sample * scale
        commands = commands.clip(self._robot.lower, self._robot.upper)
        targets = np.array([self._space.from_joints(command) for command in commands])
        return Reply(self._space.encode(targets, joints), guided=request.prefix is not None)

    def close(self) -> None:
        pass

    def _read(self, frame: Frame) -> tuple[Floats, TaskMotion | IdleMotion, list[float]]:
        """The joints, the motion for the frame's task, and that task's state."""
        values = list(map(float, Environment() if frame.environment is None else frame.environment))
        tag = (values[0], values[1]) if len(values) > 1 else NO_TASK
        task = task_tagged(tag)
        if task is None and tag != NO_TASK:
            raise PolicyError(
                "The demo policy does not know this scene's task. It works in eva's simulator; "
                "if it is served apart from a task of your own, name that in policy.task."
            )
        width = len(tag) + len(task.columns) if task else len(Environment._fields)
        if len(frame.state) != self._robot.width or len(values) != width:
            raise PolicyError(
                f"The demo policy reads {self._robot.name}'s {self._robot.width} joints and the "
                f"simulator's {width} scene values, but got {len(frame.state)} "
                f"and {len(values)}. Use the same robot on both sides."
            )
        if task and tag not in self._working:
            motion = TaskMotion(self._robot, task, self._sides, self._horizon, self._rate_hz)
            self._working[tag] = motion
        joints = self._robot.from_native(frame.state)
        return joints, self._working.get(tag, self._idle), values[len(tag) :]

"""A robot's MuJoCo body, generated from its kinematic table.

Links are capsules that touch nothing. Every arm that can grasp gets the same two-finger hand.
Each column of eva's vector becomes a joint and an actuator that bear the column's name.
"""

from contextlib import suppress
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from eva.core.values import Floats
from eva.robots.chain import PathJoint
from eva.robots.description import Grasp, Robot
from eva.sim.scenes import GRIPPER_SPAN
from eva.sim.settings import SimSettings
from eva.sim.shapes import BOX, CAPSULE, CYLINDER, HAND, Layer, add_shape
from eva.sim.workcell import arm_length, hand_frame, hands

FINGER_TRAVEL = GRIPPER_SPAN / 2

_SHELL, _HUB, _FINGER = (0.93, 0.94, 0.96), (0.36, 0.40, 0.47), (0.20, 0.45, 0.85)
_HINGE, _SLIDE = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE
_PALM_Z = -0.056  # in the hand frame
_WRIST_RADIUS = 0.02


class RobotBody:
    def __init__(self, spec: Any, robot: Robot, settings: SimSettings, from_world: Floats) -> None:
        self.hands: dict[str, Any] = {}  # by arm: the body whose frame is the hand frame
        self.mimics: list[tuple[str, int, float]] = []  # a joint, its column and its multiplier
        self._spec, self._robot, self._settings = spec, robot, settings
        self._world, self._from_world = spec.worldbody, from_world
        self._bodies: dict[str, Any] = {}  # by their joints' names; arms share those of a torso
        self._rods: set[tuple[Any, ...]] = set()  # likewise
        for arm in robot.arms:
            last = self._add_limb(arm, str(robot.groups[arm].tool))
            if grasp := hands(robot).get(arm):
                self._add_hand(arm, last, grasp)
        for link in _other_tips(robot):  # of a head, say, or of each finger
            if carrier := _arm_that_places(robot, link):
                self._add_limb(carrier, link)
        for column, name in enumerate(robot.names):
            if name not in self._bodies:  # the chain does not say where it is
                self._add_body(self._world, np.eye(4)).add_joint(name=name, armature=0.05)
            self._add_actuator(column)

    def _add_limb(self, arm: str, link: str) -> Any:
        """Add what is missing of the way to a link, and return its last body."""
        assert self._robot.chain
        root = self._from_world @ self._robot.groups[arm].mount.matrix
        body, frame, point = self._world, root, root[:3, 3]
        steps = self._robot.path(arm, link).steps
        base_radius = max(_WRIST_RADIUS, 0.052 * arm_length(self._robot, arm))
        radii = np.linspace(base_radius, _WRIST_RADIUS, len(steps) + 1)
        stand = (*point[:2], point[2] - 1.2, *point[:2], point[2] + 0.015)
        add_shape(body, CYLINDER, 1.6 * base_radius, _HUB, Layer.GROUND, fromto=stand)
        done = 0
        for joint in self._robot.chain.leading_to(steps[-1].joint.child):
            moves = joint.name == steps[done].joint.name
            pose = frame @ (steps[done].origin if moves else self._robot.path(arm, joint.child).tip)
            self._add_rod(body, point, pose[:3, 3], radii[done])
            point = pose[:3, 3]
            if moves:
                body = self._add_step(body, pose, steps[done], radii[done])
                frame, point, done = np.eye(4), np.zeros(3), done + 1
        return body

    def _add_step(self, parent: Any, pose: Floats, step: PathJoint, radius: float) -> Any:
        joint, driven = step.joint, self._robot.names[step.column]
        name = driven if step.multiplier is None else f"{driven}.{joint.name}"
        if name not in self._bodies:
            body = self._bodies[name] = self._add_body(parent, pose, max(joint.mass, 0.01))
            body.add_joint(
                name=name,
                type=_SLIDE if joint.type == "prismatic" else _HINGE,
                axis=joint.axis,
                armature=0.05,
            )
            half = np.multiply(joint.axis, 1.15 * radius)
            add_shape(body, CYLINDER, 1.15 * radius, _HUB, fromto=[*-half, *half])
            if name != driven:
                self._couple(name, driven, step.gain)
                self.mimics.append((name, step.column, step.gain))
        return self._bodies[name]

    def _couple(self, follower: str, driven: str, multiplier: float) -> None:
        self._spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT,
            name1=follower,
            name2=driven,
            data=multiplier * np.eye(mujoco.mjNEQDATA)[1],
            solref=(0.008, 1),
        )

    def _add_hand(self, arm: str, wrist: Any, grasp: Grasp) -> None:
        pose = self._robot.path(arm).tip @ hand_frame(grasp)
        hand = self.hands[arm] = self._add_body(wrist, pose, name=f"{arm}.hand")
        cuff = pose @ (0, 0, _PALM_Z - _WRIST_RADIUS / 2, 1)
        self._add_rod(wrist, np.zeros(3), cuff[:3], _WRIST_RADIUS)
        add_shape(hand, BOX, (0.021, 0.045, 0.012), _HUB, pos=(0, 0, _PALM_Z), **HAND)
        column = self._robot.spans[arm].stop - 1
        names = self._robot.names[column], f"{arm}.follower"
        for side, name in zip((1, -1), names, strict=True):
            finger = self._add_body(hand, np.eye(4), mass=0.025, name=f"{arm}.finger{side}")
            finger.add_joint(
                name=name, type=_SLIDE, axis=(0, side, 0), range=(0, FINGER_TRAVEL), armature=0.1
            )
            place = (0, side * 0.004, -0.016)
            add_shape(finger, BOX, (0.01, 0.004, 0.028), _FINGER, pos=place, condim=4, **HAND)
        self._bodies[names[0]] = hand
        self._couple(names[0], names[1], 1)

    def _add_actuator(self, column: int) -> None:
        name = self._robot.names[column]
        actuator = self._spec.add_actuator(
            name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT
        )
        if self._robot.grippers[column]:
            actuator.set_to_position(kp=800, kv=40)
        else:
            # Whatever the load, a joint at a steady speed trails its command by kv / kp.
            stiffness = self._settings.stiffness
            actuator.set_to_position(kp=stiffness, kv=stiffness * self._settings.lag_s)

    def _add_body(self, parent: Any, pose: Floats, mass: float = 0.1, name: str = "") -> Any:
        quat = np.empty(4)
        mujoco.mju_mat2Quat(quat, pose[:3, :3].ravel())
        return parent.add_body(
            name=name,
            pos=pose[:3, 3],
            quat=quat,
            gravcomp=1,
            explicitinertial=True,
            ipos=(0, 0, 0),
            mass=mass,
            inertia=[0.002 * mass] * 3,
        )

    def _add_rod(self, body: Any, start: ArrayLike, end: ArrayLike, radius: float) -> None:
        ends = np.array([start, end], float)
        key = (id(body), *ends.round(4).ravel())
        if np.linalg.norm(ends[1] - ends[0]) > 0.005 and key not in self._rods:
            self._rods.add(key)
            add_shape(body, CAPSULE, radius, _SHELL, fromto=ends.ravel())


def _other_tips(robot: Robot) -> list[str]:
    """The outermost links that the groups which are no arms move."""
    if robot.chain is None:
        return []
    others = [robot.groups[name] for name in robot.spans if name not in robot.arms]
    names = {joint for group in others if not group.velocity for joint in group.joints}
    joints = [joint for joint in robot.chain.joints if joint.name in names]
    inner = {each.name for joint in joints for each in robot.chain.leading_to(joint.child)[:-1]}
    return [joint.child for joint in joints if joint.name not in inner]


def _arm_that_places(robot: Robot, link: str) -> str | None:
    """A hand hangs on one arm only."""
    for arm in robot.arms:
        with suppress(ValueError):  # a joint on the way is another arm's
            robot.path(arm, link)
            return arm
    return None

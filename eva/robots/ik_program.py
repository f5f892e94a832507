"""The IK solver as a JAX program: Levenberg-Marquardt over PyRoki's forward kinematics.

An arm's geometry is an argument, so that all arms with as many joints share one program.
"""

import io
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import pyroki
import yourdfpy
from jaxlie import SE3

# Cost weights, for a metre or a radian. Velocity and rest are weak enough only to choose among
# the postures that reach the pose: a strong pull to rest would cost millimetres.
_POSITION, _ROTATION, _VELOCITY, _REST = 50.0, 10.0, 0.1, 0.003
_REACHED_M, _REACHED_RAD = 1e-5, 1e-4
_MAX_ITERATIONS = 60
_STALLED = 1e-4  # a relative change in cost that is not worth another iteration


class _Arm(NamedTuple):
    kinematics: Any  # a pyroki.Robot whose links are the base, one for each joint, and the tool
    coupling: Any  # (steps, joints): a mimic joint is a step, but no joint to solve for
    lower: Any
    upper: Any
    rest: Any


class _Fit(NamedTuple):
    """How well some joints meet a goal."""

    joints: Any
    errors: Any  # metres, radians
    cost: Any
    gradient: Any
    hessian: Any  # Gauss-Newton's


def export(step_count: int, joint_count: int, capacity: int) -> bytes:
    """The serialised program. Its arguments are those of `follow`."""
    skeleton = _skeleton(step_count)

    def follow(links: Any, coupling: Any, posture: Any, rows: Any, count: Any) -> Any:
        """Gives, for each of the first `count` rows, the joints and then their two errors.

        `links` has a pose and a twist for each step and for the tool. `posture` has the lower,
        upper, rest and starting joints. `rows` have a base's pose and a goal. Poses are wxyz, xyz.
        """
        joints = replace(skeleton.joints, parent_transforms=links[:, :7], twists=links[:, 7:])
        lower, upper, rest, start = posture
        arm = _Arm(replace(skeleton, joints=joints), coupling, lower, upper, rest)

        def solve_row(index: Any, state: tuple[Any, Any]) -> tuple[Any, Any]:
            previous, solved = state
            fit = _reach(arm, SE3(rows[index, :7]).inverse() @ SE3(rows[index, 7:]), previous)
            return fit.joints, solved.at[index].set(jnp.concatenate([fit.joints, fit.errors]))

        empty = jnp.zeros((capacity, joint_count + 2))
        return jax.lax.fori_loop(0, count, solve_row, (start.clip(lower, upper), empty))[1]

    shapes = (step_count + 1, 13), (step_count, joint_count), (4, joint_count), (capacity, 14)
    arguments = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes]
    program = jax.export.export(jax.jit(follow), platforms=["cpu"])
    return bytes(program(*arguments, jax.ShapeDtypeStruct((), jnp.int32)).serialize())


def _skeleton(joint_count: int) -> Any:
    """A serial arm whose geometry is yet to be filled in."""
    links = "".join(f'<link name="link{index}"/>' for index in range(joint_count + 2))
    joints = "".join(
        f'<joint name="joint{index}" type="{kind}">'
        f'<parent link="link{index}"/><child link="link{index + 1}"/><origin/><axis xyz="0 0 1"/>'
        '<limit lower="0" upper="0" velocity="0" effort="0"/></joint>'
        for index, kind in enumerate(["revolute"] * joint_count + ["fixed"])
    )
    text = io.StringIO(f'<robot name="arm">{links}{joints}</robot>')
    return pyroki.Robot.from_urdf(yourdfpy.URDF.load(text, load_meshes=False))


def _fit(arm: _Arm, goal: SE3, previous: Any, joints: Any) -> _Fit:
    links = arm.kinematics.forward_kinematics(arm.coupling @ joints)
    frames, tool = SE3(links[1:-1]), SE3(links[-1])
    twists = arm.kinematics.joints.twists[:-1]
    slide, spin = frames.rotation() @ twists[:, :3], frames.rotation() @ twists[:, 3:]
    sweep = slide + jnp.cross(spin, tool.translation() - frames.translation())
    jacobian = arm.coupling.T @ jnp.hstack([_POSITION * sweep, _ROTATION * spin])  # a row a joint
    shift = tool.translation() - goal.translation()
    turn = (tool.rotation() @ goal.rotation().inverse()).log()
    pose = jnp.concatenate([_POSITION * shift, _ROTATION * turn])
    velocity, rest = _VELOCITY * (joints - previous), _REST * (joints - arm.rest)
    return _Fit(
        joints,
        errors=jnp.linalg.norm(jnp.stack([shift, turn]), axis=1),
        cost=pose @ pose + velocity @ velocity + rest @ rest,
        gradient=jacobian @ pose + _VELOCITY * velocity + _REST * rest,
        hessian=jacobian @ jacobian.T + (_VELOCITY**2 + _REST**2) * jnp.eye(len(joints)),
    )


def _reach(arm: _Arm, goal: SE3, previous: Any) -> _Fit:
    """A goal that is already met takes no step, so a still target gives still joints."""

    def unfinished(state: tuple[_Fit, Any, Any, Any]) -> Any:
        fit, _, iteration, stalled = state
        missed = (fit.errors > jnp.array([_REACHED_M, _REACHED_RAD])).any()
        return missed & ~stalled & (iteration < _MAX_ITERATIONS)

    def improve(state: tuple[_Fit, Any, Any, Any]) -> tuple[_Fit, Any, Any, Any]:
        fit, damping, iteration, _ = state
        # A joint that presses on its limit is left out, so that the others make up for it.
        free = jnp.where(fit.gradient > 0, fit.joints > arm.lower, fit.joints < arm.upper)
        hessian = fit.hessian * jnp.outer(free, free) + damping * jnp.eye(len(free))
        step = jax.scipy.linalg.solve(hessian, fit.gradient * free, assume_a="pos")
        tried = _fit(arm, goal, previous, jnp.clip(fit.joints - step, arm.lower, arm.upper))
        better = tried.cost < fit.cost
        return (
            jax.tree.map(lambda new, old: jnp.where(better, new, old), tried, fit),
            damping * jnp.where(better, 0.3, 10),
            iteration + 1,
            jnp.abs(tried.cost - fit.cost) <= _STALLED * fit.cost,
        )

    first = _fit(arm, goal, previous, previous)
    # Far from the goal, heavy damping keeps the arm from leaping to another posture.
    best: _Fit = jax.lax.while_loop(unfinished, improve, (first, 0.01 + first.cost, 0, False))[0]
    return best

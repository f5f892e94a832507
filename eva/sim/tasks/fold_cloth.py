"""Fold a towel in half with two arms.

The towel is a MuJoCo flex that touches the table and itself, and no hand. A gripper that closes on
it holds one of its points by a constraint.
"""

import math
from dataclasses import replace
from typing import Any, Literal

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from eva.core.errors import InputError
from eva.core.values import Floats
from eva.robots.description import Robot
from eva.sim.body import FINGER_TRAVEL
from eva.sim.scenario import HandPlan, Outlook, Physics, Scenario, Stage
from eva.sim.scenes import Scene
from eva.sim.shapes import Layer, add_shape
from eva.sim.workcell import Workcell, hands, set_up

_SIDE, _COUNT, _RADIUS = 0.2, 9, 0.003  # the count is of points along a side
_CENTRE = np.array([-0.03, 0, _RADIUS])
# Where the corners of a square towel lie: near left, near right, far left and far right.
_MARKS = _CENTRE + _SIDE / 2 * np.array([[-1, 1, 0], [-1, -1, 0], [1, 1, 0], [1, -1, 0]])
_POINTS = ("near_left", "near_right", "far_left", "far_right", "middle_left", "middle_right")
_ROWS, _COLUMNS = [0, 0, -1, -1, _COUNT // 2, _COUNT // 2], [0, -1] * 3  # of those in the grid
_TIP = 0.012  # a pinched point hangs this far along the fingers
_PINCH = 0.02  # how near that a point must be as they close
_SLIP = 0.02  # it slips out when it is pulled this far
_SHUT, _AJAR = 0.2, 0.35  # the openings at which the fingers pinch and let go
_NOTHING, _ELSEWHERE = -1, 4  # what a hand holds, if no corner
_TOWEL = {"contype": 8, "conaffinity": 8}

# The expert.
_SPEED = 0.15  # m/s
_SETTLE_S = 0.08
_GRIP_PER_S = 3.0
_LOW, _DRAG, _HIGH = 0.016, 0.03, 0.07  # heights of the hand
_TAUT = _CENTRE + 1.12 * (_MARKS - _CENTRE)  # where it pulls the corners, which spring back


class Towel(Scene):
    towel: Literal["flat", "turned", "crumpled"] = "flat"


class FoldCloth(Scenario):
    milestones = ("grasp", "carry", "fold", "release")
    columns = ("left_holds", "right_holds", *(f"{at}_{axis}" for at in _POINTS for axis in "xyz"))
    keys = Towel
    steps_per_s, steps_per_look = 150, 5
    framing = 0.8, (0, 0.06, -0.04)

    @classmethod
    def workcells(cls, robot: Robot) -> tuple[Workcell, ...]:
        """The left arm and the right, with the work frame moved to midway between them."""
        first = set_up(robot)
        if len(arms := list(hands(robot))[:2]) < 2:
            raise InputError(
                f"The simulated towel needs two arms that can grasp, and {robot.name} has one. "
                "Choose another robot, such as piper."
            )
        cells = [replace(first, arm=arm) for arm in arms]
        cells = [replace(cell, ready=robot.home[cell.columns]) for cell in cells]
        cells.sort(key=lambda cell: -cell.hand(cell.ready)[1, 3])
        frame = first.from_world.copy()
        frame[1, 3] -= np.mean([cell.hand(cell.ready)[1, 3] for cell in cells])
        found = []
        for cell, side in zip(cells, (1, -1), strict=True):
            low_y, high_y = sorted((-0.02 * side, 0.14 * side))
            reach = (-0.15, low_y, _LOW), (0.07, high_y, _HIGH)
            cell = replace(cell, from_world=frame, wait=(-0.06, 0.11 * side, _HIGH), reach=reach)
            if (ready := cell.find_ready()) is None:
                raise InputError(
                    f"{cell.arm} cannot point down at its half of the simulated towel, between "
                    "the arms. Move robot.sim.work_area, or choose another robot, such as piper."
                )
            found.append(replace(cell, ready=ready))
        return tuple(found)

    def __init__(self, stage: Stage, scene: Towel) -> None:
        self._lies, self._rng, self._arms = scene.towel, stage.rng, [c.arm for c in stage.cells]
        self._pinched: list[int | None] = [None, None]  # by hand, a point's number
        self._was_open = [True, True]
        self._grid = self._folding = np.arange(_COUNT**2).reshape(_COUNT, _COUNT)
        _add_towel(stage.spec, self._arms)

    def begin(self, physics: Physics) -> None:
        model, data, rng = physics.model, physics.data, self._rng
        first = model.body(model.flex_vertbodyid[0])
        places = data.qpos[model.jnt_qposadr[first.jntadr[0]] :].reshape(-1, 3)
        self._velocities = data.qvel[first.dofadr[0] :].reshape(-1, 3)
        self._points, flat = data.flexvert_xpos, model.body_pos[model.flex_vertbodyid]
        self._openings = [data.joint(f"{arm}.follower").qpos for arm in self._arms]
        for arm in self._arms:  # the anchors, in the hand and in whichever point it holds
            model.eq(f"{arm}.pinch").data[:6] = 0, 0, _TIP, 0, 0, 0
        yaw = rng.uniform(-5, 5) + (45 * rng.choice((-1, 1)) if self._lies == "turned" else 0)
        centre = _CENTRE + np.append(rng.uniform(-0.01, 0.01, 2), 0)
        points = Rotation.from_euler("z", yaw, degrees=True).apply(flat)
        if self._lies == "crumpled":
            places[:] = _hanging(flat, rng) - flat
            self._velocities[:] = rng.normal(0, 0.2, flat.shape)
            for _ in range(round(1.2 * self.steps_per_s)):
                # Air slows a real towel. At full speed this one would pass through itself.
                self._velocities.clip(-0.6, 0.6, out=self._velocities)
                mujoco.mj_step(model, data)
            points, self._velocities[:], data.time = places + flat, 0, 0
            points -= (*(points.min(axis=0) + points.max(axis=0))[:2] / 2, _RADIUS)
        places[:] = points + centre - flat
        mujoco.mj_forward(model, data)
        # The corners take their names from where they now lie. Rows run from near to far.
        self._grid = self._folding = min(
            (grid for turned in _turns(self._grid) for grid in (turned, turned[:, ::-1])),
            key=lambda grid: ((self._points[grid[_ROWS, _COLUMNS][:4]] - _MARKS) ** 2).sum(),
        )

    def drive(self, physics: Physics) -> None:
        """Pinch and let go."""
        model, data = physics.model, physics.data
        for hand, arm in enumerate(self._arms):
            opening, pinch = self._openings[hand][0] / FINGER_TRAVEL, model.eq(f"{arm}.pinch")
            tip = data.site(f"{arm}.tip").xpos
            held = self._pinched[hand]
            if held is not None and (opening > _AJAR or math.dist(tip, self._points[held]) > _SLIP):
                held = None
            if opening < _SHUT and self._was_open[hand]:
                held = self._nearest(tip)
            if not _SHUT <= opening <= _AJAR:
                self._was_open[hand] = opening > _AJAR
            if held is not None:
                pinch.obj2id = model.flex_vertbodyid[held]
            self._pinched[hand], data.eq_active[pinch.id] = held, held is not None

    def met(self, physics: Physics) -> tuple[bool, ...]:
        lifted = False
        for grid in _turns(self._grid) if None not in self._pinched else ():
            near, far = self._points[grid[[0, -1]][:, [0, -1]]]
            held = set(self._pinched) == {grid[0, 0], grid[0, -1]}
            if held and near[:, 0].sum() < far[:, 0].sum() and near[:, 2].min() > 0.02:
                lifted, self._folding = True, grid
        near, middle, far = self._points[self._folding[[0, _COUNT // 2, -1]]]
        spread = _is_spread(far[[0, -1]], middle[[0, -1]], 0.8)
        passed = ((near - middle) * (far - middle))[[0, -1], :2].sum(axis=1).min() > 0
        folded = spread and np.linalg.norm(near - far, axis=1).max() < 0.03
        released = folded and self._is_left_alone(physics)
        return lifted, spread and passed, folded, released

    def state(self, physics: Physics) -> tuple[float, ...]:
        named = self._grid[_ROWS, _COLUMNS]
        holds = {None: _NOTHING} | {point: corner for corner, point in enumerate(named[:4])}
        points = self._points[named].ravel().tolist()
        return *(holds.get(point, _ELSEWHERE) for point in self._pinched), *points

    @classmethod
    def plans(cls, outlook: Outlook) -> list[HandPlan]:
        rollout = _FoldRollout(outlook)
        return [HandPlan(np.array([rollout.tick() for _ in range(outlook.ticks)]))]

    def _nearest(self, tip: Floats) -> int | None:
        """A corner comes first, since it sticks out of whatever lies by it."""
        distances = np.linalg.norm(self._points - tip, axis=1)
        for points in (self._grid[_ROWS, _COLUMNS][:4], self._grid.ravel()):
            if distances[points].min() < _PINCH:
                return int(points[distances[points].argmin()])
        return None

    def _is_left_alone(self, physics: Physics) -> bool:
        gaps = np.linalg.norm(self._points[:, None] - physics.hands, axis=2)
        return bool(gaps.min() > 0.04 and np.abs(self._velocities).max() < 0.02)


class _FoldRollout:
    """A feedback rule, rolled forward. Arrays have a row for the left hand and one for the right.

    It lays a heap out by its far corners and then its near ones, and folds once the far half lies
    spread. It imagines that the corners in its hands move, and nothing else.
    """

    def __init__(self, outlook: Outlook) -> None:
        self._holds = np.array(outlook.state[:2])
        self._near, self._far, self._middle = np.reshape(outlook.state[2:], (3, 2, 3))
        self._hands, self._openings = np.array(outlook.hands), np.array(outlook.openings)
        self._dt = outlook.dt
        away = (self._far - self._middle)[:, 0].sum() > 0.3 * _SIDE
        # A fold starts only on a smooth half, and goes on even if that wrinkles.
        passed = (_apart(self._near, self._far) < _apart(self._middle, self._far)).all()
        begun = passed or self._near[:, 2].min() > _DRAG
        self._spread = away and _is_spread(self._far, self._middle, 0.8 if begun else 0.9)
        # Only what it sees can tell it that pulling the near corners has not spread the towel.
        self._in_vain = not self._spread and _apart(self._near, _TAUT[:2]).max() < 0.015

    def tick(self) -> Floats:
        far_done = self._spread or _apart(self._far, _MARKS[2:]).max() < 0.045
        far_turn = self._in_vain or not (far_done or (self._holds == (0, 1)).all())
        far_turn |= (self._holds == (2, 3)).all()
        corners, names = (self._far, (2, 3)) if far_turn else (self._near, (0, 1))
        held = self._holds == names
        if held.all():
            goals, grips = self._drag(_TAUT[2:], 1) if far_turn else self._carry()
        else:
            goals, grips = self._fetch(corners, held)
        steps = goals - self._hands
        distances = np.sqrt((steps * steps).sum(axis=1, keepdims=True)) + 1e-9
        steps *= np.minimum(1 - math.exp(-self._dt / _SETTLE_S), _SPEED * self._dt / distances)
        self._hands += steps
        corners += steps * held[:, None]
        before = self._openings
        self._openings = (before + (2 * grips - 1) * _GRIP_PER_S * self._dt).clip(0, 1)
        pinches = (before >= _SHUT) & (self._openings < _SHUT)
        self._holds = np.where(pinches, names, self._holds)
        self._holds[self._openings > _AJAR] = _NOTHING
        return np.column_stack([self._hands, grips])

    def _fetch(self, corners: Floats, held: Any) -> tuple[Floats, Floats]:
        """The points to make for, and the grippers' commands."""
        goals = self._hands.copy()
        if self._spread and _apart(self._near, self._far).max() < 0.025:  # it is folded
            goals[self._openings > 0.6, 2] = _HIGH
            return goals, np.ones(2)
        miss, low = _apart(self._hands, corners), np.maximum(corners[:, 2] + _TIP, _LOW)
        goals[~held, :2] = corners[~held, :2]
        goals[~held, 2] = (low + 0.03 * ((miss - 0.012) / 0.025).clip(0, 1))[~held]
        off = np.maximum(miss, abs(self._hands[:, 2] - low))
        closing = (off < np.where(self._openings < 0.8, 0.014, 0.007)) & (self._openings > 0.1)
        return goals, 1.0 - (held | closing & (self._holds == _NOTHING))

    def _drag(self, marks: Floats, then: float) -> tuple[Floats, Floats]:
        """Put the corners on their marks, and `then` command the grippers so."""
        miss = _apart(self._hands, marks)
        goals = marks.copy()
        goals[:, 2] = _LOW + (_DRAG - _LOW) * (miss / 0.03).clip(0, 1)
        arrived = miss.max() < (0.02 if self._openings.min() > 0.1 else 0.008)
        return goals, np.full(2, then * arrived)

    def _carry(self) -> tuple[Floats, Floats]:
        """Take the near corners over the middle, abreast, and let go on the far ones."""
        if not self._spread:
            return self._drag(_TAUT[:2], 0)
        along = (self._far - self._middle).mean(axis=0) * (1, 1, 0)
        along /= math.hypot(*along)
        left = ((self._far - self._hands) @ along).max()
        ahead = min(max(left - 0.03, 0), _SIDE)
        goals = self._far - ahead * along + 0.02 * (self._far - self._far[::-1])  # keep it taut
        goals[:, 2] = _LOW + (_HIGH - _LOW) * math.sqrt(math.sin(math.pi * ahead / _SIDE))
        off = max(_apart(self._hands, self._far).max(), self._hands[:, 2].max() - _LOW)
        return goals, np.full(2, float(off < (0.02 if self._openings.min() > 0.1 else 0.01)))


def _apart(points: Floats, others: Floats) -> Floats:
    """As seen from above."""
    offsets = points - others
    return np.asarray(np.hypot(offsets[..., 0], offsets[..., 1]))


def _is_spread(far: Floats, middle: Floats, share: float) -> bool:
    """Whether the half with these left and right corners has that share of its diagonals."""
    across = _apart(far, middle[::-1]).min() > share * math.hypot(_SIDE, _SIDE / 2)
    return bool(across and _apart(far, middle).min() > (share - 0.15) * _SIDE / 2)


def _turns(grid: Any) -> list[Any]:
    return [grid, grid.T[::-1], grid[::-1, ::-1], grid.T[:, ::-1]]


def _hanging(flat: Floats, rng: np.random.Generator) -> Floats:
    """The towel on edge, at any angle, with its centre 30 cm above the table."""
    angles = rng.uniform((0, 80, 0), (360, 100, 360))
    return np.add(Rotation.from_euler("zxz", angles, degrees=True).apply(flat), (0, 0, 0.3))


def _add_towel(spec: Any, arms: list[str]) -> None:
    # The solver that suits a few rigid bodies is several times slower on a flex.
    spec.option.solver, spec.option.cone = (
        mujoco.mjtSolver.mjSOL_CG,
        mujoco.mjtCone.mjCONE_PYRAMIDAL,
    )
    spec.option.tolerance, spec.option.iterations, spec.option.impratio = 1e-8, 30, 1
    spec.memory = 2**24
    # Likewise a plane, beside the table's box.
    add_shape(spec.worldbody, mujoco.mjtGeom.mjGEOM_PLANE, 1, (0, 0, 0), Layer.HIDDEN, **_TOWEL)
    towel = spec.worldbody.add_body(name="towel").make_flex(
        name="towel",
        type="grid",
        dim=2,
        count=(_COUNT, _COUNT, 1),
        spacing=[_SIDE / (_COUNT - 1)] * 3,
        radius=_RADIUS,
        mass=0.03,
        equality=1,
    )
    towel.contype, towel.conaffinity, towel.rgba = *_TOWEL.values(), (0.15, 0.62, 0.66, 1)
    for arm in arms:
        spec.body(f"{arm}.hand").add_site(name=f"{arm}.tip", pos=(0, 0, _TIP), group=Layer.HIDDEN)
        spec.add_equality(
            name=f"{arm}.pinch",
            type=mujoco.mjtEq.mjEQ_CONNECT,
            objtype=mujoco.mjtObj.mjOBJ_BODY,
            name1=f"{arm}.hand",
            name2=towel.vertbody[0],
            active=False,
        )

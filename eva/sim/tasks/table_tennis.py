"""Return a fed ball over the net, with a paddle that hangs from the hand as in a penhold grip.

The table is a small one, and lies below the work area so that any arm reaches the ball with its
hand pointing down. The ball meets no air and takes no spin.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from eva.core.values import Floats
from eva.robots.description import Robot
from eva.sim.scenario import HandPlan, Outlook, Physics, Scenario, Stage
from eva.sim.scenes import REACH, Scene
from eva.sim.shapes import BOX, CAPSULE, CYLINDER, FIXTURE, HAND, PROP, Layer, add_shape
from eva.sim.workcell import Workcell, set_up

_GRAVITY = 9.81
_TOP_Z, _NET_X, _NET_HEIGHT = -0.43, 0.6, 0.07
_HALF_LENGTH, _HALF_WIDTH = 0.55, 0.32
_BALL_RADIUS, _BLADE_RADIUS, _BLADE_THICKNESS = 0.02, 0.075, 0.012
_SPRING = (-1e5, -30)  # MuJoCo's stiffness and damping: a contact lasts about 10 ms
_RESTITUTION = 0.86  # what that gives
_TILT = math.radians(20)  # of the blade's face, upwards
_FACE = np.array([math.cos(_TILT), 0, math.sin(_TILT)])
_UP_BLADE = np.array([-_FACE[2], 0, _FACE[0]])
_BLADE = -0.1 * _UP_BLADE  # its centre, from the point between the fingertips
_FEEDER = np.array([1.5, 0, _TOP_Z + 0.15])
_WAIT = (-0.05, 0, 0.05)

# The expert.
_SPEED = 0.5  # m/s, to where the stroke starts
_SETTLE_S = 0.05
_STROKE = 0.06  # metres before and after the hit
_AIM_X = _NET_X + 0.25
_PLACE_ERROR, _SPEED_ERROR = 0.01, 0.04  # m and m/s, for each metre that the ball is away


class Feed(Scene):
    feed_y: float = Field(0, ge=-0.11, le=0.11)  # where the ball comes, left of the arm's middle


class TableTennis(Scenario):
    milestones = ("contact", "over", "land")
    columns = ("fed", "ball_x", "ball_y", "ball_z", "ball_vx", "ball_vy", "ball_vz")
    keys = Feed
    steps_per_s, steps_per_look = 1500, 10
    has_table = False
    framing = 2.3, (0.6, 0.15, -0.42)

    @classmethod
    def workcells(cls, robot: Robot) -> tuple[Workcell, ...]:
        cell = set_up(robot)
        ready, _ = cell.solve(np.array([_WAIT]), cell.hand(cell.ready)[:3, :3], cell.ready, 20)
        return (replace(cell, ready=ready[0], wait=_WAIT),)

    def __init__(self, stage: Stage, scene: Feed) -> None:
        rng, (cell,), (hand,) = stage.rng, stage.cells, stage.hands
        self._delay_s = rng.uniform(0.5, 1)
        self._feed = _feed(scene.feed_y + rng.uniform(-0.03, 0.03), rng)
        self._feed_at_s, self._fed = math.inf, False
        self._bounces = 0  # before the hit
        self._on_table = self._hit = False
        _add_table(stage.spec.worldbody)
        _add_paddle(hand, cell.hand(cell.ready)[:3, :3])
        ball = stage.spec.worldbody.add_body(name="ball", pos=_FEEDER)
        ball.add_freejoint(name="ball")
        # Its priority gives every contact the ball's own spring, and no friction.
        contact: dict[str, Any] = {"solref": _SPRING, "solimp": (0.99, 0.99, 0.001, 0.5, 2)}
        size, colour = (_BALL_RADIUS, 1e-4), (1, 0.6, 0.1)
        add_shape(ball, CAPSULE, size, colour, mass=0.0027, priority=1, condim=1, **contact | PROP)

    def begin(self, physics: Physics) -> None:
        joint = physics.data.joint("ball")
        self._ball, self._velocity = joint.qpos[:3], joint.qvel[:3]

    def drive(self, physics: Physics) -> None:
        """The feed comes a moment after the hand is in place."""
        if self._fed:
            touched = physics.touching("ball")
            self._hit |= "paddle" in touched
            self._bounces += "table" in touched and not (self._on_table or self._hit)
            self._on_table = "table" in touched
            return
        now_s = physics.data.time
        if math.dist(physics.hands[0], _WAIT) < 0.04:
            self._feed_at_s = min(self._feed_at_s, now_s + self._delay_s)
        self._fed = now_s >= self._feed_at_s
        self._ball[:], self._velocity[:] = _FEEDER, self._feed * self._fed

    def lost(self, physics: Physics) -> bool | str:
        x, _, z = self._ball
        short = self._hit and self._on_table and x < _NET_X
        if not (short or self._bounces > 1 or z < _TOP_Z - _BALL_RADIUS):
            return False
        return "missed" if not self._hit else "fell short" if x < _NET_X else "off the table"

    def met(self, physics: Physics) -> tuple[bool, ...]:
        x, y, z = self._ball
        over = x > _NET_X and z > _TOP_Z and abs(y) < _HALF_WIDTH
        return self._hit, over, over and self._on_table

    def state(self, physics: Physics) -> tuple[float, ...]:
        return self._fed, *self._ball.tolist(), *self._velocity.tolist()

    @classmethod
    def plans(cls, outlook: Outlook) -> list[HandPlan]:
        fed, *seen = outlook.state
        ball, velocity = np.reshape(seen, (2, 3))
        hand, times = np.array(outlook.hands[0]), outlook.dt * np.arange(outlook.ticks + 1.0)
        goals = np.tile(_WAIT, (len(times), 1))
        if fed and velocity[0] < -0.1:
            # It misjudges the ball in proportion to its distance, afresh at each look.
            errors = math.dist(ball, hand + _BLADE) * outlook.rng.standard_normal((2, 3))
            ball, velocity = ball + _PLACE_ERROR * errors[0], velocity + _SPEED_ERROR * errors[1]
            goals = _stroke(ball, velocity, times)
        rows = np.zeros((outlook.ticks, 1, 4))
        gap = hand - goals[0]
        for row, goal in zip(rows, goals[1:], strict=True):
            most = _SPEED * outlook.dt / max(math.hypot(*gap), 1e-9)
            gap *= 1 - min(1 - math.exp(-outlook.dt / _SETTLE_S), most)
            row[0, :3] = goal + gap
        return [HandPlan(rows)]


def _feed(arrival_y: float, rng: np.random.Generator) -> Floats:
    """The velocity of a lob that bounces on the near half and then comes to the paddle."""
    bounce_x, flight_s = rng.uniform((0.46, 0.6), (0.51, 0.64))
    fall = _FEEDER[2] - _TOP_Z - _BALL_RADIUS
    speed = (_FEEDER[0] - bounce_x) / flight_s
    across = speed * arrival_y / (_FEEDER[0] - _BLADE[0])
    return np.array([-speed, across, _GRAVITY * flight_s / 2 - fall / flight_s])


def _stroke(ball: Floats, velocity: Floats, times: Floats) -> Floats:
    """Where the hand should be at each time, to meet the ball in the middle of a level push."""
    reach = _BLADE + (_BALL_RADIUS + _BLADE_THICKNESS / 2) * _FACE  # from the hand to the ball
    hit_s = (reach[0] - ball[0]) / min(velocity[0], -0.1)
    ball, velocity = _flown(ball, velocity, hit_s)
    hit = (ball - reach).clip(*REACH)
    speeds = np.linspace(0.1, 0.6, 26)
    closing = speeds * _FACE[0] - velocity @ _FACE
    out_x, _, out_z = (velocity + np.outer((1 + _RESTITUTION) * closing, _FACE)).T
    landings = ball[0] + out_x * _time_to_table(ball[2], out_z)
    speed = speeds[np.abs(landings - _AIM_X).argmin()]
    pushed = (speed * (times - hit_s)).clip(-_STROKE, _STROKE)
    return np.asarray(hit + np.outer(pushed, (1, 0, 0)))


def _flown(ball: Floats, velocity: Floats, seconds: float) -> tuple[Floats, Floats]:
    """The ball's place and velocity that much later, after a bounce if one is due."""
    free_s = min(seconds, float(_time_to_table(ball[2], velocity[2])))
    fall = np.array([0, 0, -_GRAVITY])
    ball, velocity = ball + velocity * free_s + fall * free_s**2 / 2, velocity + fall * free_s
    if rest_s := seconds - free_s:
        velocity = velocity * (1, 1, -_RESTITUTION)
        ball, velocity = ball + velocity * rest_s + fall * rest_s**2 / 2, velocity + fall * rest_s
    return ball, velocity


def _time_to_table(z: float, rise: Any) -> Any:
    height = max(z - _TOP_Z - _BALL_RADIUS, 0)
    return (rise + np.sqrt(rise**2 + 2 * _GRAVITY * height)) / _GRAVITY


def _add_table(world: Any) -> None:
    table = world.add_body(name="table", pos=(_NET_X, 0, _TOP_Z))
    size = (_HALF_LENGTH, _HALF_WIDTH, 0.02)
    add_shape(table, BOX, size, (0.16, 0.40, 0.70), Layer.GROUND, pos=(0, 0, -0.02), **FIXTURE)
    white = (0.95, 0.95, 0.95)
    for y in (0.005 - _HALF_WIDTH, 0, _HALF_WIDTH - 0.005):
        add_shape(table, BOX, (_HALF_LENGTH, 0.005, 0.0005), white, Layer.GROUND, pos=(0, y, 0))
    net = world.add_body(name="net", pos=(_NET_X, 0, _TOP_Z + _NET_HEIGHT / 2))
    add_shape(net, BOX, (0.003, _HALF_WIDTH, _NET_HEIGHT / 2), white, **FIXTURE)
    post = (*(_FEEDER - (0, 0, _BALL_RADIUS)), *(_FEEDER - (0, 0, 1)))
    add_shape(world, CYLINDER, 0.025, (0.55, 0.60, 0.68), Layer.GROUND, fromto=post)


def _add_paddle(hand: Any, down: Floats) -> None:
    """It is fixed to the hand, whose turn in the work frame is `down`."""
    paddle = hand.add_body(name="paddle")
    centre, half = _BLADE @ down, _FACE @ down * _BLADE_THICKNESS / 2
    blade = (*(centre - half), *(centre + half))
    add_shape(paddle, CYLINDER, _BLADE_RADIUS, (0.80, 0.15, 0.15), fromto=blade, **HAND)
    add_shape(paddle, CAPSULE, 0.008, (0.78, 0.62, 0.42), fromto=(0, 0, -0.01, *(0.3 * centre)))

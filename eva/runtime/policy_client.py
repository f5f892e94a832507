"""The runtime's end of a policy: its thread, its deadlines and its latency."""

import json
import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Protocol, runtime_checkable

import numpy as np

from eva.core.clock import Clock
from eva.core.errors import EvaError, InputError, PolicyError, PolicyLost
from eva.core.hosting import HostedError
from eva.core.interfaces import ActionSpace, Policy, Strategy
from eva.core.settings import build, parse
from eva.core.values import (
    Chunk,
    ExecuteTicks,
    Floats,
    Frame,
    Image,
    Observation,
    PolicyInfo,
    Reply,
    Request,
)
from eva.node.pictures import LazyPictures
from eva.robots.body import Body, space_of
from eva.robots.description import Robot
from eva.runtime.guard import Guard
from eva.runtime.settings import POLICY_CONTEXT, PolicySettings
from eva.runtime.vetting import Fault, first_fault
from eva.runtime.worker import Worker

GRACE_S = 1.0  # a policy's own time-out fires first, since its message says more
EARLY_S = 1e-6  # so that a latency of exactly n ticks takes n ticks


@dataclass(frozen=True)
class CheckedReply:
    """A reply that has passed the guard, up to its `fault`."""

    rows: Floats  # as returned
    targets: Floats
    guided: bool
    latency_s: float
    fault: Fault | None


@runtime_checkable
class Separable(Protocol):
    """A policy that runs other people's code in eva's process, unless it is told not to."""

    def run_apart(self) -> None:
        """Before `connect`. In real time, a crash or a held GIL must not reach the loop."""


@runtime_checkable
class Inheriting(Protocol):
    """A policy that loads sooner in the process of another."""

    def inherit(self, other: Policy) -> None:
        """Before `other` is closed, and this one connects."""


def make_policy(
    config: Mapping[str, Any], body: Body, given: object = None
) -> tuple[Policy, ActionSpace, PolicySettings]:
    """Build what a `policy` config describes, with no I/O. `given` is a caller's own object."""
    shared = {key: value for key, value in config.items() if key in PolicySettings.model_fields}
    settings = parse(PolicySettings, shared, "policy.")
    space = space_of(body, settings.actions, settings.state, settings.rate_hz)
    own = {key: value for key, value in config.items() if key not in shared}
    robot = body if isinstance(body, Robot) else None
    context = dict(zip(POLICY_CONTEXT, (robot, body, space, settings.rate_hz, given), strict=True))
    return build(own, "policy", Policy, **context), space, settings


class PolicyClient:
    """Keeps at most one request in flight.

    On a virtual clock a reply is computed at once and delivered when its latency has passed.
    """

    def __init__(self, policy: Policy, space: ActionSpace, settings: PolicySettings, clock: Clock):
        if not clock.virtual and isinstance(policy, Separable):
            policy.run_apart()
        self.space = space
        self.settings = settings
        self.info = PolicyInfo()
        self.warm_latency_s = 0.0
        self.reconnected = False  # other weights may answer now. Whoever checks that clears it
        self.saw_pictures = False
        self._policy = policy
        self._clock = clock
        self._worker = Worker("policy")
        self._draws = random.Random(0)  # of latencies
        self._flight: tuple[Future[CheckedReply], float] | None = None  # and when it left

    @property
    def busy(self) -> bool:
        return self._flight is not None

    @property
    def warm_delay_ticks(self) -> int:
        return math.ceil((self.warm_latency_s - EARLY_S) * self.settings.rate_hz)

    @property
    def execute_ticks(self) -> ExecuteTicks:
        chosen = self.settings.execute_ticks
        return self.info.execute_ticks if chosen == "auto" else chosen

    @property
    def start_pose(self) -> tuple[float, ...] | None:
        chosen = self.settings.start_pose
        return self.info.start_pose if chosen == "auto" else chosen

    def connect(self) -> None:
        timeouts = self.settings.timeouts
        # A policy in this process loads its weights here, which takes as long as a warm-up.
        info = self._call(lambda: self._policy.connect(timeouts.connect_s), timeouts.warmup_s)
        self.info = _declared(info)

    def unload(self, heir: "PolicyClient") -> None:
        """Free the model to make room for another's. `connect` loads it again."""
        self.abandon()

        def free() -> None:
            if isinstance(heir._policy, Inheriting):
                heir._policy.inherit(self._policy)
            self._policy.close()

        with suppress(EvaError):  # it hangs, and its process must end all the same
            return self._call(free, self.settings.timeouts.reply_s)
        return self._policy.close()

    def warm_up(self, instruction: str, observation: Observation, guard: Guard) -> Floats:
        """Ask twice, time the second reply, and return its rows.

        Only their shape is checked: the robot is not yet at its start pose.
        """
        self.reset(0)
        for _ in range(2):
            rows, self.warm_latency_s = self.answer(instruction, observation, guard)
        # IK compiles on its first call for a row, and on its first for a chunk.
        hold = guard.hold(observation.joints, None)
        here = self.space.from_joints(hold)[None]
        for count in (1, len(rows)):
            self.space.to_joints(here.repeat(count, axis=0), hold)
        self._still = here.repeat(len(rows), axis=0)
        return rows

    def rows_run(self, strategy: Strategy) -> tuple[int, int]:
        """How many rows run for each reply, and how many one has, going by the warm-up."""
        horizon, delay = len(self._still), self.warm_delay_ticks
        strategy.start(self.space, self._still[0], delay)
        strategy.merge(Chunk(1, 0, self._still, delay, self.execute_ticks), 0)
        for tick in range(1, horizon):
            if strategy.target(tick) is None or (tick >= delay and strategy.wants_chunk(tick)):
                return tick, horizon
        return horizon, horizon

    def answer(
        self, instruction: str, observation: Observation, guard: Guard
    ) -> tuple[Floats, float]:
        """Ask outside a trial, and wait for the rows and their latency."""
        timeout_s = self.settings.timeouts.warmup_s
        frame = self.frame(observation)
        request = Request(instruction, frame, timeout_s, (frame,) * len(self.info.history))
        reply, latency_s = self._call(lambda: self._infer(request), timeout_s)
        return guard.check_rows(reply.rows, self.space.columns), latency_s

    def reset(self, seed: int) -> None:
        """Begin a trial. A reply still in flight is awaited and thrown away."""
        self.abandon()
        timeouts = self.settings.timeouts
        anew = self._call(
            lambda: self._policy.reset(seed, timeouts.connect_s),
            timeouts.reply_s + timeouts.connect_s,
        )
        self.reconnected |= anew is True
        self._draws.seed(seed)

    def frame(self, observation: Observation) -> Frame:
        """The policy's own copy: what it writes there reaches neither the guard nor the record."""
        images, environment = observation.images, observation.environment

        def look_up(camera: str) -> Image:
            self.saw_pictures = True
            return np.array(images[camera])

        return Frame(
            np.array(self.space.state(observation.joints)),
            LazyPictures(images, look_up),
            None if environment is None else np.array(environment),
            observation.raw,
        )

    def ask(self, request: Request, measured: Floats, commanded: Floats, guard: Guard) -> None:
        """Send a request. The reply is decoded and checked off the control thread."""

        def answer() -> CheckedReply:
            reply, latency_s = self._infer(request)
            if request.prefix is not None and not reply.guided:
                raise PolicyError("The policy did not confirm that it used the RTC prefix.")
            rows = guard.check_rows(reply.rows, self.space.columns)
            targets = self.space.decode(rows, measured)
            rate_hz = self.settings.rate_hz
            fault = first_fault(targets, self.space, guard, measured, commanded, rate_hz)
            return CheckedReply(rows, targets, reply.guided, latency_s, fault)

        self._flight = self._worker.submit(answer), self._clock.now()

    def poll(self) -> CheckedReply | None:
        """The reply, once it is due. Raises what the request raised."""
        if self._flight is None:
            return None
        future, sent = self._flight
        waited_s, deadline_s = self._clock.now() - sent, self.settings.timeouts.reply_s
        if not (self._clock.virtual or future.done() or waited_s > deadline_s + GRACE_S):
            return None
        answer = _result(
            future, deadline_s, wait_s=deadline_s + GRACE_S if self._clock.virtual else 0
        )
        if waited_s < answer.latency_s - EARLY_S:
            return None
        self._flight = None
        return answer

    def abandon(self) -> None:
        """Never deliver the reply that is in flight."""
        self._flight = None

    def close(self) -> None:
        self._policy.close()
        # A daemon thread that frees native objects while Python exits can crash the process.
        self._worker.close(wait_s=0.5)

    def _call[T](self, call: Callable[[], T], deadline_s: float) -> T:
        return _result(self._worker.submit(call), deadline_s, wait_s=deadline_s + GRACE_S)

    def _reply(self, request: Request) -> Reply:
        reply = self._policy.infer(request)
        if not (isinstance(reply, Reply) and isinstance(reply.rows, np.ndarray)):
            raise PolicyError(
                f"The policy returned {reply!r:.60}. Return a Reply of a numpy array."
            )
        return reply

    def _infer(self, request: Request) -> tuple[Reply, float]:
        """A reply, and the latency that is charged for it."""
        if isinstance(least_ms := self.settings.latency_ms, tuple):
            least_ms = self._draws.choice(least_ms)
        least_s = None if least_ms is None else least_ms / 1000
        if self._clock.virtual and least_s is not None:
            return self._reply(request), least_s
        drawing_s: list[float] = []
        if self._clock.virtual:  # a simulator draws a picture when the policy looks it up
            frame, *history = (
                replace(frame, images=_timed(frame.images, drawing_s))
                for frame in (request.frame, *request.history)
            )
            request = replace(request, frame=frame, history=tuple(history))
        began = time.monotonic()
        reply = self._reply(request)
        return reply, max(least_s or 0.0, time.monotonic() - began - sum(drawing_s))


def _timed(images: Mapping[str, Image], spent_s: list[float]) -> Mapping[str, Image]:
    """Adds to `spent_s` how long each picture took to look up."""

    def look_up(camera: str) -> Image:
        began = time.monotonic()
        image = images[camera]
        spent_s.append(time.monotonic() - began)
        return image

    return LazyPictures(images, look_up)


def _declared(info: object) -> PolicyInfo:
    """What a policy's `connect` returned, once each field is known to mean one thing."""
    if not isinstance(info, PolicyInfo):
        raise InputError(f"The policy's connect returned {info!r:.60}. Return a PolicyInfo.")
    rows, history = info.execute_ticks, info.history
    if rows is not None and not (isinstance(rows, Integral) and rows >= 1):
        raise InputError(f"PolicyInfo.execute_ticks is {rows!r:.60}. Give a count from 1, or None.")
    if not isinstance(history, Sequence) or not all(
        isinstance(tick, Integral) and tick <= 0 for tick in history
    ):
        raise InputError(f"PolicyInfo.history is {history!r:.60}. Give ticks, such as (-2, 0).")
    try:
        json.dumps(dict(info.identity))
    except (TypeError, ValueError) as error:
        raise InputError(f"PolicyInfo.identity must be a dict of JSON values: {error}.") from None
    return replace(info, execute_ticks=rows and int(rows))


def _result[T](future: Future[T], deadline_s: float, wait_s: float) -> T:
    try:
        future.exception(wait_s)
    except TimeoutError:
        future.cancel()
        raise PolicyLost(
            f"The policy gave no answer in {deadline_s:g} s. See policy.timeouts."
        ) from None
    try:
        return future.result()
    except EvaError:
        raise
    except (Exception, SystemExit) as error:  # in this process, no server reports them
        raise PolicyError(f"The policy raised {HostedError.of(error)}") from error

"""The runtime's end of a policy: its thread, its deadlines and its latency."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from eva.core.clock import Clock
from eva.core.errors import EvaError, PolicyError, PolicyLost
from eva.core.interfaces import ActionSpace, Policy
from eva.core.settings import build, parse
from eva.core.values import Floats, Frame, Observation, PolicyInfo, Request
from eva.robots.description import Robot
from eva.robots.spaces import make_space
from eva.runtime.guard import Guard
from eva.runtime.settings import PolicySettings
from eva.runtime.worker import Worker

GRACE_S = 1.0  # a policy's own time-out fires first, since its message says more
EARLY_S = 1e-6  # so that a latency of exactly n ticks takes n ticks


@dataclass(frozen=True)
class Answer:
    """A reply that has passed the guard."""

    rows: Floats  # as returned
    targets: Floats
    guided: bool
    latency_s: float


def make_policy(
    config: Mapping[str, Any], robot: Robot
) -> tuple[Policy, ActionSpace, PolicySettings]:
    """Build what a `policy` config describes, with no I/O."""
    shared = {key: value for key, value in config.items() if key in PolicySettings.model_fields}
    settings = parse(PolicySettings, shared, "policy.")
    space = make_space(robot, settings.actions, settings.state, settings.rate_hz)
    own = {key: value for key, value in config.items() if key not in shared}
    policy = build(own, "policy", robot=robot, space=space, rate_hz=settings.rate_hz)
    return policy, space, settings


class PolicyClient:
    """Keeps at most one request in flight.

    On a virtual clock a reply is computed at once and delivered when its latency has passed.
    """

    def __init__(self, policy: Policy, space: ActionSpace, settings: PolicySettings, clock: Clock):
        self.space = space
        self.settings = settings
        self.info = PolicyInfo()
        self.warm_latency_s = 0.0
        self._policy = policy
        self._clock = clock
        self._worker = Worker("policy")
        self._flight: tuple[Future[Answer], float] | None = None  # and when it left

    @property
    def busy(self) -> bool:
        return self._flight is not None

    @property
    def warm_delay_ticks(self) -> int:
        return math.ceil((self.warm_latency_s - EARLY_S) * self.settings.rate_hz)

    def connect(self) -> None:
        timeouts = self.settings.timeouts
        # A policy in this process loads its weights here, which takes as long as a warm-up.
        self.info = self._call(lambda: self._policy.connect(timeouts.connect_s), timeouts.warmup_s)

    def warm_up(self, instruction: str, observation: Observation, guard: Guard) -> Floats:
        """Ask twice, time the second reply, and return its rows.

        Only their shape is checked: the robot is not yet at its start pose.
        """
        timeout_s = self.settings.timeouts.warmup_s
        frame = self.frame(observation)
        request = Request(instruction, frame, timeout_s, (frame,) * len(self.info.history))
        self.reset(0)
        for _ in range(2):
            began = time.monotonic()
            reply = self._call(lambda: self._policy.infer(request), timeout_s)
            self.warm_latency_s = self._latency(time.monotonic() - began)
            rows = guard.check_rows(reply.rows, self.space.columns)
        # IK compiles on its first call for a row, and on its first for a chunk.
        here = self.space.from_joints(observation.joints)[None]
        for count in (1, len(rows)):
            self.space.to_joints(here.repeat(count, axis=0), observation.joints)
        return rows

    def reset(self, seed: int) -> None:
        """Begin a trial. A reply still in flight is awaited and thrown away."""
        self.abandon()
        timeouts = self.settings.timeouts
        self._call(
            lambda: self._policy.reset(seed, timeouts.connect_s),
            timeouts.reply_s + timeouts.connect_s,
        )

    def frame(self, observation: Observation) -> Frame:
        state = self.space.state(observation.joints)
        return Frame(state, observation.images, observation.environment)

    def ask(self, request: Request, measured: Floats, commanded: Floats, guard: Guard) -> None:
        """Send a request. The reply is decoded and checked off the control thread."""

        def answer() -> Answer:
            began = time.monotonic()
            reply = self._policy.infer(request)
            latency_s = self._latency(time.monotonic() - began)
            if request.prefix is not None and not reply.guided:
                raise PolicyError("The policy did not confirm that it used the RTC prefix.")
            rows = guard.check_rows(reply.rows, self.space.columns)
            targets = self.space.decode(rows, measured)
            joints = self.space.to_joints(targets, commanded)
            guard.check_path(joints)
            guard.check_jump(joints[0], measured, commanded)
            return Answer(rows, targets, reply.guided, latency_s)

        self._flight = self._worker.submit(answer), self._clock.now()

    def poll(self) -> Answer | None:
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

    def _latency(self, measured_s: float) -> float:
        if self.settings.latency_ms is None:
            return measured_s
        least_s = self.settings.latency_ms / 1000
        return least_s if self._clock.virtual else max(least_s, measured_s)


def _result[T](future: Future[T], deadline_s: float, wait_s: float) -> T:
    if not wait([future], wait_s).done:
        future.cancel()
        raise PolicyLost(f"The policy gave no answer in {deadline_s:g} s. See policy.timeouts.")
    try:
        return future.result()
    except EvaError:
        raise
    except Exception as error:  # a policy in this process has no server to report its errors
        raise PolicyError(f"The policy raised {error!r}") from error
